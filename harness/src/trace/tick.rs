//! Times that a coarse clock has cut, which makes a steady flow look like bursts.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    Row, Trace, TraceOptions, error::Fault, load::Reading, options::setting, start_at_zero,
};
use crate::number;

/// What clocks count in, from a minute down to a millisecond.
const TICKS_MS: [i64; 5] = [60_000, 1_000, 100, 10, 1];

/// A tick is nothing beside tasks that are this many times as long.
const NEGLIGIBLE: i64 = 100;

pub(super) fn check(options: &TraceOptions) -> Result<(), Fault> {
    match options
        .tick
        .is_none_or(|tick| tick <= Duration::from_hours(24))
    {
        true => Ok(()),
        false => Err(Fault::new(format!(
            "{} must be between 0s and 1day",
            setting("tick")
        ))),
    }
}

/// The step of the file's clock, if a tenth of the rows share their time with the one before.
/// Rows come in neighbouring steps too, or they are taken for true bursts.
pub(super) fn of(rows: &[Row], reading: &Reading, options: &TraceOptions) -> Option<Duration> {
    if let Some(stated) = options.tick {
        return Some(stated).filter(|tick| !tick.is_zero());
    }
    let written = || rows.iter().map(|row| reading.written_ns(row));
    let first = written().next()?;
    let divides = |tick: &i64| written().all(|time| (time - first) % tick == 0);
    let tick = TICKS_MS
        .map(|ms| ms * 1_000_000)
        .into_iter()
        .find(divides)?;
    let is_longer = |row: &&Row| row.service_ns / NEGLIGIBLE > tick;
    if 2 * rows.iter().filter(is_longer).count() > rows.len() {
        return None;
    }
    let mut times = Vec::from_iter(written());
    times.sort_unstable();
    let gaps = || times.windows(2).map(|pair| pair[1] - pair[0]);
    let is_cut =
        gaps().any(|gap| gap == tick) && 10 * gaps().filter(|gap| *gap == 0).count() >= rows.len();
    is_cut.then(|| Duration::from_nanos(tick.unsigned_abs()))
}

pub(super) fn note(tick: Duration) -> String {
    format!(
        "the times are cut to steps of {}, so a replay spreads each step's arrivals over it at \
         random; if they came together, set {} to 0s",
        number::time(tick),
        setting("tick")
    )
}

impl Trace {
    /// Moves each arrival to a random moment within its tick, the same one every time.
    pub(crate) fn spread_over_ticks(&mut self) {
        let Some(tick) = self.tick.take() else { return };
        let (mut random, mut offsets) = (ChaCha8Rng::seed_from_u64(0), Vec::new());
        for together in self.rows.chunk_by_mut(|a, b| a.arrival_ns == b.arrival_ns) {
            offsets.extend(
                together
                    .iter()
                    .map(|_| random.random_range(0..tick.as_nanos() as i64)),
            );
            // Sorted, so that rows with one time keep the file's order.
            offsets.sort_unstable();
            (together.iter_mut().zip(offsets.drain(..))).for_each(|(row, by)| row.arrival_ns += by);
        }
        self.rows.sort_by_key(|row| row.arrival_ns);
        start_at_zero(&mut self.rows);
    }
}
