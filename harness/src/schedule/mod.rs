//! Fixes when each task arrives and how long it takes, for a real trial and a simulated one alike.
//!
//! Nothing that the pool does can change a schedule, so a stalled pool cannot hide its stall.

mod arrivals;
mod replay;
mod service;
mod stream;

use std::time::Duration;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::plan::{Arrivals, Class, Load, Method};
use service::Mix;
pub(crate) use stream::Stream;

/// Draws the tasks, which must be quick. Its output is the same on every platform and in every version.
type Random = rand::rngs::Xoshiro256PlusPlus;

/// Tasks that a real closed loop goes round.
const CYCLE: usize = 8192;

/// One task. Times are real nanoseconds from the trial's start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedTask {
    pub due_ns: u64,
    pub service_ns: u64,
    pub priority: i32,
    pub class: u16,
    /// Travel apart, since the first trial protocol has none.
    #[serde(skip)]
    pub details: Details,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Details {
    /// Of the service time. A task computes first, and then waits.
    pub cpu_share: f32,
    pub tag: u32,
    /// `u64::MAX` if the task has no deadline of its own.
    pub start_within_ns: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schedule<Tasks = Vec<PlannedTask>> {
    /// Tasks due before this are not measured.
    pub warmup: Duration,
    /// No task is due after this.
    pub end: Duration,
    /// In order of arrival. A closed loop ignores when they are due, and never runs out of them.
    pub tasks: Tasks,
}

/// A generator for one purpose, independent of those for other `stream`s.
pub(crate) fn random(seed: u32, stream: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed.into());
    random.set_stream(stream);
    random
}

#[inline]
pub(crate) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// By way of a signed number, which takes one instruction where an unsigned one takes ten.
#[inline]
fn whole_ns(ns: f64) -> u64 {
    (ns as i64).max(0).unsigned_abs()
}

impl Default for Details {
    fn default() -> Self {
        Self {
            cpu_share: 0.0,
            tag: 0,
            start_within_ns: u64::MAX,
        }
    }
}

impl PlannedTask {
    fn of(classes: &[Class], class: usize, due_ns: u64, service_ns: f64) -> Self {
        let Class {
            priority,
            tag,
            ref work,
            ..
        } = classes[class];
        Self {
            due_ns,
            service_ns: whole_ns(service_ns),
            priority,
            class: class as u16,
            details: Details {
                cpu_share: work.cpu_share() as f32,
                tag,
                ..Details::default()
            },
        }
    }

    /// The service time, as the part that computes and the part that waits.
    #[inline]
    pub(crate) fn parts_ns(&self) -> (u64, u64) {
        let cpu = match self.details.cpu_share {
            0.0 => 0,
            share => {
                whole_ns(self.service_ns as i64 as f64 * f64::from(share)).min(self.service_ns)
            }
        };
        (cpu, self.service_ns - cpu)
    }
}

impl Schedule {
    pub(crate) fn new(load: &Load, method: &Method, seed: u32) -> Self {
        let Schedule { warmup, end, tasks } = Schedule::stream(load, method, seed);
        let most = if load.is_closed() { CYCLE } else { usize::MAX };
        let tasks = tasks.take(most).collect();
        Self { warmup, end, tasks }
    }

    pub(crate) fn longest_service(&self) -> Duration {
        let services = self.tasks.iter().map(|task| task.service_ns);
        Duration::from_nanos(services.max().unwrap_or(0))
    }
}

impl<'a> Schedule<Stream<'a>> {
    pub(crate) fn stream(load: &'a Load, method: &Method, seed: u32) -> Self {
        let (measured, speedup) = (load.measured(method), load.speedup());
        let (warmup, mut end) = (measured.start, measured.end);
        // Separate streams keep the tasks the same at every rate.
        let [timing, draws] = [0, 1].map(|stream| Random::from_rng(&mut random(seed, stream)));
        let tasks = match load.arrivals {
            Arrivals::Trace(ref trace) => {
                let tasks;
                (tasks, end) = replay::tasks(load, trace, end, timing, draws);
                tasks
            }
            Arrivals::Closed { .. } => drawn(load, std::iter::repeat(0.0), end, draws),
            Arrivals::Constant { rate } => {
                drawn(load, arrivals::bursts(rate, 1, measured), end, draws)
            }
            Arrivals::Bursts { rate, burst } => {
                drawn(load, arrivals::bursts(rate, burst, measured), end, draws)
            }
            Arrivals::Poisson { rate } => drawn(load, arrivals::poisson(rate, timing), end, draws),
        };
        if speedup == 1.0 {
            return Self { warmup, end, tasks };
        }
        Self {
            warmup: warmup.div_f64(speedup),
            end: end.div_f64(speedup),
            tasks: Stream::new(tasks.map(move |task| sped_up(task, speedup))),
        }
    }
}

/// A task for each of the times `due`, in seconds, before `end`.
fn drawn<'a>(
    load: &'a Load,
    due: impl Iterator<Item = f64> + 'a,
    end: Duration,
    mut draws: Random,
) -> Stream<'a> {
    let (mix, end_ns) = (Mix::new(&load.classes), nanos(end));
    let due = due.map(|seconds| whole_ns(seconds * 1e9 + 0.5));
    Stream::new(
        due.take_while(move |due_ns| *due_ns < end_ns)
            .map(move |due_ns| {
                let class = mix.class(&mut draws);
                PlannedTask::of(
                    &load.classes,
                    class,
                    due_ns,
                    mix.service_ns(class, &mut draws),
                )
            }),
    )
}

fn sped_up(mut task: PlannedTask, speedup: f64) -> PlannedTask {
    let deadline = &mut task.details.start_within_ns;
    for time in [&mut task.due_ns, &mut task.service_ns, deadline] {
        if *time != u64::MAX {
            *time = (*time as f64 / speedup) as u64;
        }
    }
    task
}

#[cfg(test)]
mod tests;
