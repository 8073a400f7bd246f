//! What tasks do.

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::Spec;
use crate::schedule::{PlannedTask, nanos};
use crate::{Harness, os, plan::Work};

/// Less CPU work than this is not worth a reading of the clock.
const UNCLOCKED_NS: u64 = 50_000;

/// What a registered task body is told of the task that it runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job {
    /// The task's place in the schedule, for picking an input. It is the same for every pool.
    /// A closed loop goes round its schedule, so there an index comes again and again.
    pub index: usize,
    /// The service time that the plan or the trace gives the task, which the body may ignore.
    pub service: Duration,
}

pub(crate) type Body = Arc<dyn Fn(Job) + Send + Sync>;

/// The speed of this machine at CPU work.
///
/// CPU work is a count of steps, because spinning until a deadline would make a thread that has
/// lost its core look as if it were working. A processor's speed drifts by several percent, which
/// matters near saturation, so longer work also goes by its thread's CPU clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    steps_per_ns: f64,
}

impl Calibration {
    /// How many times as fast as `other` this is.
    pub(crate) fn relative_to(self, other: Self) -> f64 {
        self.steps_per_ns / other.steps_per_ns
    }

    /// Takes the fastest of many short runs, since interference only ever slows one down.
    pub(crate) fn measure() -> Self {
        const STEPS: u64 = 200_000;
        let time = |_| {
            let started = Instant::now();
            compute(STEPS);
            started.elapsed()
        };
        let fastest = (0..40).map(time).min().unwrap_or_default();
        Self {
            steps_per_ns: STEPS as f64 / fastest.as_nanos().max(1) as f64,
        }
    }
}

/// Each step needs the one before, so its cost hardly depends on how the loop is compiled.
#[inline(never)]
fn compute(steps: u64) {
    let mut state = black_box(0x9E37_79B9_7F4A_7C15_u64);
    for _ in 0..steps {
        state = (state ^ (state >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    }
    black_box(state);
}

/// What the tasks of a trial do.
pub(super) struct Works {
    /// For each class that has one.
    bodies: Vec<Option<Body>>,
    speed: Calibration,
    is_clocked: bool,
    /// Holds a token for each connection in use. Blocked senders get their turn in order.
    backend: Option<(flume::Sender<()>, flume::Receiver<()>)>,
}

impl Works {
    pub(super) fn new(spec: &Spec, harness: &Harness) -> anyhow::Result<Self> {
        let body = |work: &Work| match work {
            Work::Registered(name) => (harness.works.get(name).cloned().map(Some))
                .with_context(|| format!("this binary has no work called `{name}`")),
            _ => Ok(None),
        };
        Ok(Self {
            bodies: spec.works.iter().map(body).collect::<Result<_, _>>()?,
            speed: spec.calibration,
            is_clocked: spec.is_clocked,
            backend: spec.backend.map(flume::bounded),
        })
    }

    fn compute_for(&self, ns: u64) {
        let clock = || os::cpu_time_of_this_thread().map(nanos);
        let end = (self.is_clocked && ns > UNCLOCKED_NS)
            .then(clock)
            .flatten()
            .map(|now| now + ns);
        let mut left = ns;
        while let Some(end) = end.filter(|_| left > UNCLOCKED_NS) {
            compute((left as f64 * 0.75 * self.speed.steps_per_ns) as u64);
            left = end.saturating_sub(clock().unwrap_or(end));
        }
        compute((left as f64 * self.speed.steps_per_ns) as u64);
    }

    /// Does the task's work. Returns false if it panicked.
    pub(super) fn perform(&self, index: usize, task: &PlannedTask) -> bool {
        if let Some(body) = &self.bodies[usize::from(task.class)] {
            let service = Duration::from_nanos(task.service_ns);
            return panic::catch_unwind(AssertUnwindSafe(|| body(Job { index, service }))).is_ok();
        }
        let (cpu_ns, wait_ns) = task.parts_ns();
        if cpu_ns > 0 {
            self.compute_for(cpu_ns);
        }
        if wait_ns > 0 {
            // Neither call can fail while both ends are held here.
            self.backend
                .iter()
                .for_each(|(tokens, _)| _ = tokens.send(()));
            thread::sleep(Duration::from_nanos(wait_ns));
            self.backend
                .iter()
                .for_each(|(_, tokens)| _ = tokens.recv());
        }
        true
    }
}
