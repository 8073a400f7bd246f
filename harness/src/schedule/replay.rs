//! The tasks of a trace: all of it, a stretch of it, or a resampling.

use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Mix, PlannedTask, Random, Stream, nanos};
use crate::plan::{Load, Replay, Variant, Work};
use crate::trace::Row;

/// The fewest and the most rows that a resampling keeps together, give or take half.
const BLOCK_ROWS: (usize, usize) = (50, 1000);
/// How many blocks away a block's stand-in may be. Staying near keeps a day's rise and fall.
const REACH: usize = 2;
/// A recorded wait below this is the error of reading two clocks, and a sleep would take longer.
const SHORTEST_WAIT_NS: f32 = 20_000.0;

/// Rows, and the time on the trace's clock to which the first is moved.
type Block = (Range<usize>, u64);

/// Also returns the time after which none is due, which is `length` unless the load is resampled.
pub(super) fn tasks<'a>(
    load: &'a Load,
    replay: &'a Replay,
    length: Duration,
    mut timing: Random,
    mut draws: Random,
) -> (Stream<'a>, Duration) {
    let (trace, rows, crowding) = (replay.trace(), replay.trace().rows(), replay.crowding);
    let (blocks, end) = match load.variant {
        Some(Variant::Resampled) => {
            let (blocks, end_ns) = resampled(rows, &mut timing);
            (blocks, Duration::from_nanos(end_ns).div_f64(crowding))
        }
        Some(Variant::Stretch { from, .. }) => {
            let [from, to] = [from, from + length].map(|time| time.mul_f64(crowding));
            let first = rows.partition_point(|row| row.arrival() < from);
            (
                vec![(first..rows.partition_point(|row| row.arrival() <= to), 0)],
                length,
            )
        }
        _ => (vec![(0..rows.len(), 0)], length),
    };
    // A task that was never run has no duration, but was offered: it borrows another's.
    let mut peers = vec![Vec::new(); trace.classes().len().max(1)];
    if rows.iter().any(|row| row.service().is_none()) {
        (rows.iter().filter(|row| row.service().is_some()))
            .for_each(|row| peers[row.class()].push(row));
    }
    let (mix, has_priorities) = (Mix::new(&load.classes), trace.has_priorities());
    let moved = blocks.into_iter().flat_map(move |(block, start_ns)| {
        let first = rows.get(block.start).map_or(0, arrival_ns);
        (rows[block].iter()).map(move |row| (row, arrival_ns(row) - first + start_ns))
    });
    let tasks = moved.map(move |(row, at_ns)| {
        let class = match trace.classes() {
            [] => mix.class(&mut draws),
            _ => row.class(),
        };
        let run = match row.service() {
            Some(_) => row,
            None => peers[row.class()].choose(&mut draws).unwrap_or(&row),
        };
        let drawn = || mix.service_ns(class, &mut draws);
        let service_ns = run.service().map_or_else(drawn, |time| nanos(time) as f64);
        let mut task = PlannedTask::of(
            &load.classes,
            class,
            (at_ns as f64 / crowding) as u64,
            service_ns,
        );
        if has_priorities {
            task.priority = row.priority();
        }
        if row.tag() != 0 {
            task.details.tag = row.tag();
        }
        task.details.start_within_ns = row.start_within().map_or(u64::MAX, nanos);
        if let (Work::Recorded(_), Some(share)) = (&load.classes[class].work, run.cpu_share()) {
            let never_waited =
                share > 0.5 && (1.0 - share) * (service_ns as f32) < SHORTEST_WAIT_NS;
            task.details.cpu_share = if never_waited { 1.0 } else { share };
        }
        task
    });
    (Stream::new(tasks), end)
}

#[inline]
fn arrival_ns(row: &Row) -> u64 {
    nanos(row.arrival())
}

/// Another sample of the same load: each block is replaced by one of its neighbours, or by itself.
/// Also returns the time that they take.
fn resampled(rows: &[Row], random: &mut Random) -> (Vec<Block>, u64) {
    let size = (rows.len() / 50).clamp(BLOCK_ROWS.0, BLOCK_ROWS.1);
    let gap_before = |index: &usize| rows[*index].arrival() - rows[index - 1].arrival();
    // Blocks end in lulls, so that bursts stay whole and keep their distance.
    let next_cut = |cut: &usize| {
        let later = cut + size / 2..cut + 3 * size / 2;
        (later.end < rows.len()).then(|| later.max_by_key(gap_before))?
    };
    let cuts = Vec::from_iter(std::iter::successors(Some(0), next_cut));
    // The rows after the last cut have no lull after them, so they stay where they are.
    let whole = cuts.len() - 1;
    let (mut blocks, mut at_ns) = (Vec::new(), 0);
    for place in 0..whole {
        let block = random.random_range(place.saturating_sub(REACH)..whole.min(place + REACH + 1));
        blocks.push((cuts[block]..cuts[block + 1], at_ns));
        at_ns += arrival_ns(&rows[cuts[block + 1]]) - arrival_ns(&rows[cuts[block]]);
    }
    blocks.push((cuts[whole]..rows.len(), at_ns));
    let rest = arrival_ns(&rows[rows.len() - 1]) - arrival_ns(&rows[cuts[whole]]);
    (blocks, at_ns + rest)
}
