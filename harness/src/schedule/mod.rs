//! Fixes, before a trial starts, when each task arrives and how long it takes.
//!
//! Nothing that the pool does can change a schedule, so a stalled pool cannot hide its stall.

mod arrivals;
mod service;

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::plan::{Arrivals, Load, Method, Replay};
use service::Mix;

/// Tasks that a closed loop goes round.
const CYCLE: usize = 8192;

/// One task. Times are real nanoseconds from the trial's start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedTask {
    pub due_ns: u64,
    pub service_ns: u64,
    pub priority: i32,
    pub class: u16,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schedule {
    /// Tasks due before this are not measured.
    pub warmup: Duration,
    /// No task is due after this.
    pub end: Duration,
    /// In order of arrival. A closed loop repeats them and ignores when they are due.
    pub tasks: Vec<PlannedTask>,
}

/// A generator for one purpose, independent of those for other `stream`s.
pub(crate) fn random(seed: u32, stream: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed.into());
    random.set_stream(stream);
    random
}

pub(crate) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Schedule {
    pub(crate) fn new(load: &Load, method: &Method, seed: u32) -> Self {
        let (warmup, end) = (method.warmup, load.trial_time(method));
        // Separate streams keep the tasks the same at every rate.
        let (timing, mut draws) = (random(seed, 0), random(seed, 1));
        let due: Box<dyn Iterator<Item = f64>> = match load.arrivals {
            Arrivals::Trace(ref replay) => {
                let tasks = replayed(load, replay, &mut draws);
                return Self {
                    warmup: Duration::ZERO,
                    end,
                    tasks,
                };
            }
            Arrivals::Closed { .. } => Box::new(std::iter::repeat_n(0.0, CYCLE)),
            Arrivals::Constant { rate } => Box::new(arrivals::bursts(rate, 1, warmup..end)),
            Arrivals::Bursts { rate, burst } => {
                Box::new(arrivals::bursts(rate, burst, warmup..end))
            }
            Arrivals::Poisson { rate } => Box::new(arrivals::poisson(rate, timing)),
        };
        let mix = Mix::new(&load.classes);
        let tasks = (due.map(|seconds| (seconds * 1e9).round() as u64))
            .take_while(|due_ns| *due_ns < nanos(end))
            .map(|due_ns| {
                let class = mix.class(&mut draws);
                PlannedTask {
                    due_ns,
                    service_ns: mix.service_ns(class, &mut draws) as u64,
                    priority: load.classes[class].priority,
                    class: class as u16,
                }
            })
            .collect();
        Self { warmup, end, tasks }
    }

    pub(crate) fn longest_service(&self) -> Duration {
        Duration::from_nanos(
            self.tasks
                .iter()
                .map(|task| task.service_ns)
                .max()
                .unwrap_or(0),
        )
    }
}

fn replayed(load: &Load, replay: &Replay, draws: &mut ChaCha8Rng) -> Vec<PlannedTask> {
    let (trace, mix) = (replay.trace(), Mix::new(&load.classes));
    // A task that was never run has no duration, but was offered: it borrows another's.
    let mut recorded = vec![Vec::new(); trace.classes().len().max(1)];
    if trace.rows().iter().any(|row| row.service().is_none()) {
        trace
            .rows()
            .iter()
            .for_each(|row| recorded[row.class()].extend(row.service()));
    }
    let has_priorities = trace.has_priorities();
    let tasks = trace.rows().iter().map(|row| {
        let class = if trace.classes().is_empty() {
            mix.class(draws)
        } else {
            row.class()
        };
        let peers = &recorded[row.class()];
        let service_ns = match row.service() {
            Some(service) => nanos(service) as f64,
            None if peers.is_empty() => mix.service_ns(class, draws),
            None => nanos(peers[draws.random_range(0..peers.len())]) as f64,
        };
        PlannedTask {
            due_ns: (nanos(row.arrival()) as f64 / (replay.speedup * replay.crowding)) as u64,
            service_ns: (service_ns / replay.speedup) as u64,
            priority: if has_priorities {
                row.priority()
            } else {
                load.classes[class].priority
            },
            class: class as u16,
        }
    });
    tasks.collect()
}

#[cfg(test)]
mod tests;
