//! Turns a trace into a load: its classes, and how fast it may be replayed.

use std::{path::Path, sync::Arc, time::Duration};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::class::ClassKeys;
use super::experiment::Context;
use super::fault::{Fault, require, within};
use super::load::mean_service;
use super::{Arrivals, Class, Clock, Incidental, Objective, Service, Work, Workload};
use crate::trace::Trace;
use crate::{limits, number};

/// Sleeps and wake-ups run tens of microseconds late, which would swamp shorter tasks than this.
const SHORTEST_MEAN: Duration = Duration::from_micros(500);
/// The default speed-up keeps tasks, and the objective's times, at least this long.
const SAFE_MEAN: Duration = Duration::from_millis(5);
/// The default speed-up keeps the rate to what one producer offers on time.
const SAFE_RATE: f64 = 20_000.0;
/// A trace with fewer rows, or that is over within fewer mean tasks, is a batch.
const LASTING: (usize, u32) = (50, 20);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub rows: usize,
    #[serde(with = "humantime_serde")]
    pub span: Duration,
    /// Tells one trace from another with as many rows.
    pub checksum: u32,
    /// Shrinks arrivals and service times alike, so the load stays the same.
    pub speedup: f64,
    /// Shrinks the gaps between arrivals only, so the load grows.
    pub crowding: f64,
    /// Whether its backlog may be worked off afterwards. Otherwise it stands for a load that goes on.
    #[serde(default)]
    pub is_batch: Incidental<bool>,
    /// Where in the file it begins.
    #[serde(default)]
    offset_s: Incidental<f64>,
    /// Stored results do not hold the rows, and comparisons leave them to the checksum.
    #[serde(skip)]
    trace: Incidental<Option<Arc<Trace>>>,
    #[serde(skip)]
    pub longest_service: Incidental<Duration>,
}

impl Replay {
    pub(crate) fn trace(&self) -> &Trace {
        self.trace
            .0
            .as_ref()
            .expect("loads are scheduled from a plan, not from stored results")
    }

    /// A moment of the load's own time, as `from` and `to` count in the file.
    pub(crate) fn in_file(&self, seconds: f64) -> String {
        let seconds = (seconds * self.crowding).min(self.span.as_secs_f64()) + self.offset_s.0;
        number::offset(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }

    pub(super) fn rate(&self) -> Option<f64> {
        let rate = self.rows as f64 / self.span.as_secs_f64() * self.crowding;
        rate.is_finite().then_some(rate)
    }

    /// From the first arrival to the last, in the load's own time.
    pub(crate) fn length(&self) -> Duration {
        let seconds = self.span.as_secs_f64() / self.crowding;
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }
}

/// Reads the workload's trace, and replaces `classes` by what the trace says of them.
pub(super) fn resolve(
    keys: &Workload,
    classes: &mut Vec<Class>,
    context: &mut Context<'_>,
) -> Result<Vec<Arrivals>, Fault> {
    let missing = || Fault::new("arrivals", "a replay needs a file: add trace = \"FILE\"");
    let path: &Path = keys.trace.as_deref().ok_or_else(missing)?;
    let mut trace = Trace::read(path, &keys.reading).map_err(|error| Fault::new("trace", error))?;
    trace.spread_over_ticks();
    context.notes.extend_from_slice(trace.notes());
    let ranked = keys.class.iter().position(|class| class.priority.is_some());
    if let Some(index) = ranked.filter(|_| trace.has_priorities()) {
        let message =
            "the trace has priorities too; remove this, or set priority_column = \"none\"";
        return Err(Fault::new("priority", message).under_nth("class", index));
    }
    if !trace.classes().is_empty() {
        if keys.class.iter().any(|class| class.share.is_some()) {
            let note = "The trace has classes, so `share` is not used.";
            context.notes.push(note.into());
        }
        *classes = recorded_classes(keys, &trace, context)?;
    }
    take_service_times(keys, &trace, classes, context)?;

    let recorded = Replay {
        rows: trace.rows().len(),
        span: trace.span(),
        checksum: checksum(&trace),
        speedup: speedup(keys, &trace, classes, context)?,
        crowding: 1.0,
        is_batch: Incidental(keys.rate.is_empty() && is_batch(&trace, classes)),
        offset_s: Incidental(keys.reading.from.unwrap_or_default().as_secs_f64()),
        longest_service: Incidental(trace.longest_service().unwrap_or_default()),
        trace: Incidental(Some(Arc::new(trace))),
    };
    let mut replays = vec![recorded.clone()];
    if !keys.rate.is_empty() {
        let no_rate = || {
            Fault::new(
                "rate",
                "the trace's tasks all arrive at once, so it has no rate",
            )
        };
        for &rate in &keys.rate {
            within("rate", rate, 0.0..=1e9)?;
        }
        let own_rate = recorded.rate().ok_or_else(no_rate)?;
        let at = |rate| Replay {
            crowding: rate / own_rate,
            ..recorded.clone()
        };
        replays = keys.rate.iter().map(at).collect();
    }
    let limit = match context.clock {
        Clock::Real => limits::TIME,
        Clock::Virtual => limits::SIMULATED_TIME,
    };
    let fits = |replay: &Replay| replay.length() <= limit.mul_f64(replay.speedup);
    let days = limit.as_secs() / 86_400;
    let message =
        format_args!("one replay would take over {days} days; choose a part with `from` and `to`");
    require(replays.iter().all(fits), "trace", message)?;
    Ok(replays.into_iter().map(Arrivals::Trace).collect())
}

fn is_batch(trace: &Trace, classes: &[Class]) -> bool {
    let (rows, span, mean) = (trace.rows(), trace.span(), mean_service(classes));
    // One task that outlasts the trace says nothing of the others.
    let work: Duration = rows
        .iter()
        .map(|row| row.service().unwrap_or(mean).min(span))
        .sum();
    rows.len() < LASTING.0 || work / rows.len() as u32 * LASTING.1 >= span
}

fn recorded_classes(
    keys: &Workload,
    trace: &Trace,
    context: &Context<'_>,
) -> Result<Vec<Class>, Fault> {
    let names = trace.classes();
    if let Some((index, class)) = keys
        .class
        .iter()
        .find_position(|c| !names.contains(&c.name))
    {
        return Err(Fault::unknown("name", &class.name, names).under_nth("class", index));
    }
    let class = |(name, rows): (&String, usize)| {
        let unlisted = ClassKeys {
            name: name.clone(),
            ..ClassKeys::default()
        };
        let listed = keys.class.iter().find(|class| class.name == *name);
        let class = keys.class(listed.unwrap_or(&unlisted), context)?;
        Ok(Class {
            share: rows as f64 / trace.rows().len() as f64,
            ..class
        })
    };
    names
        .iter()
        .zip(trace.rows_per_class())
        .map(class)
        .collect()
}

fn take_service_times(
    keys: &Workload,
    trace: &Trace,
    classes: &mut [Class],
    context: &mut Context<'_>,
) -> Result<(), Fault> {
    let planned = keys.mean.is_some() || keys.class.iter().any(|class| class.mean.is_some());
    let Some(mean) = trace.service_mean() else {
        let real_work = classes.iter().all(Class::is_registered);
        let message = "the trace has no durations, so say how long a task takes: --mean 20ms, \
                       or mean = \"20ms\" in a plan";
        return require(planned || real_work, "trace", message);
    };
    if planned || keys.service.is_some() {
        context
            .notes
            .push("The trace has durations, so `mean` and `service` are not used.".into());
    }
    let (recorded, unstated) = (trace.cpu_share(), |class: &Class| {
        !keys.states_work(&class.name)
    });
    if recorded.is_some() && !classes.iter().all(unstated) {
        let note = "The plan says how much tasks compute, which overrules the trace's CPU times.";
        context.notes.push(note.into());
    }
    let too_short_to_sleep =
        mean < SHORTEST_MEAN && recorded.is_none() && classes.iter().all(unstated);
    if too_short_to_sleep {
        context
            .notes
            .push("The trace's tasks are too short to sleep, so they run as CPU work.".into());
    }
    for class in classes {
        (class.service, class.mean) = (Service::Recorded, mean);
        if too_short_to_sleep {
            class.work = Work::Cpu;
        } else if let Some(share) = recorded.filter(|_| unstated(class)) {
            class.work = Work::Recorded(share);
        }
    }
    Ok(())
}

fn speedup(
    keys: &Workload,
    trace: &Trace,
    classes: &[Class],
    context: &mut Context<'_>,
) -> Result<f64, Fault> {
    let real_work = classes.iter().any(Class::is_registered);
    let mean = mean_service(classes);
    let Some(speedup) = keys.speedup else {
        if real_work || context.clock == Clock::Virtual {
            return Ok(1.0);
        }
        let rows = trace.rows().len() as f64;
        // The seconds that the arrivals take, at the highest rate and at the lowest.
        let spans = keys.rate.iter().map(|rate| rows / rate).minmax();
        let own_span = trace.span().as_secs_f64();
        let (densest, longest) = spans.into_option().unwrap_or((own_span, own_span));
        let wanted = longest / context.method.duration.as_secs_f64();
        return Ok(safe_speedup(
            wanted,
            mean,
            rows / densest,
            context.objective,
        ));
    };
    within("speedup", speedup, 0.001..=1e9)?;
    if context.clock == Clock::Virtual {
        context
            .notes
            .push("`speedup` has no effect on a simulation.".into());
        return Ok(1.0);
    }
    let real_time = !real_work || speedup == 1.0;
    require(
        real_time,
        "speedup",
        "registered work cannot be sped up; `rate` packs arrivals closer",
    )?;
    let fastest = mean.div_duration_f64(SHORTEST_MEAN).max(1.0);
    let message = format_args!(
        "the mean task would shrink to {}, too short for the timer to honour; use {} or less, \
         or replay a part of the trace with `from` and `to`",
        number::time(mean.div_f64(speedup)),
        round_down(fastest),
    );
    require(speedup <= fastest, "speedup", message)?;
    Ok(speedup)
}

/// As much of the speed-up `wanted` as a real trial can bear with tasks that take `typical`.
pub(crate) fn safe_speedup(
    wanted: f64,
    typical: Duration,
    rate: f64,
    objective: &Objective,
) -> f64 {
    let shortest = objective
        .tightest()
        .map_or(typical, |time| time.min(typical));
    let bounds = [shortest.div_duration_f64(SAFE_MEAN), SAFE_RATE / rate];
    round_down(bounds.into_iter().fold(wanted, f64::min))
}

/// Rounds down to one significant digit, but not below 1.
fn round_down(factor: f64) -> f64 {
    let factor = factor.max(1.0);
    let unit = 10_f64.powf(factor.log10().floor());
    (factor / unit).floor() * unit
}

fn checksum(trace: &Trace) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for row in trace.rows() {
        let times = [row.arrival(), row.service().unwrap_or_default()];
        let [arrival, service] = times.map(|time| time.as_nanos() as u64);
        let kind = (row.class() as u64) << 32 | u64::from(row.priority().cast_unsigned());
        sum.update(
            [arrival, service, kind]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        // Rows without these keep the checksum that stored results have for them.
        if row.cpu_share().is_some() || row.start_within().is_some() || row.tag() != 0 {
            let deadline = row
                .start_within()
                .map_or(u64::MAX, |it| it.as_nanos() as u64);
            let cpu = u64::from(row.cpu_share().unwrap_or(-1.0).to_bits());
            sum.update(
                [deadline, cpu << 32 | u64::from(row.tag())]
                    .map(u64::to_le_bytes)
                    .as_flattened(),
            );
        }
    }
    sum.finalize()
}
