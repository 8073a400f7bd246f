//! What tasks do.

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::Spec;
use crate::{Harness, plan::Work, schedule::PlannedTask};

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
/// lost its core look as if it were working.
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

enum Kind {
    Cpu(Calibration),
    Sleep,
    Registered(Body),
}

/// The work of each class.
pub(super) struct Works(Vec<Kind>);

impl Works {
    pub(super) fn new(spec: &Spec, harness: &Harness) -> anyhow::Result<Self> {
        let kind = |work: &Work| match work {
            Work::Cpu => Ok(Kind::Cpu(spec.calibration)),
            Work::Sleep => Ok(Kind::Sleep),
            Work::Registered(name) => (harness.works.get(name).cloned().map(Kind::Registered))
                .with_context(|| format!("this binary has no work called `{name}`")),
        };
        spec.works
            .iter()
            .map(kind)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Does the task's work. Returns false if it panicked.
    pub(super) fn perform(&self, index: usize, task: &PlannedTask) -> bool {
        let service = || Duration::from_nanos(task.service_ns);
        match &self.0[usize::from(task.class)] {
            Kind::Cpu(speed) => compute((task.service_ns as f64 * speed.steps_per_ns) as u64),
            Kind::Sleep => thread::sleep(service()),
            Kind::Registered(body) => {
                let job = Job {
                    index,
                    service: service(),
                };
                return panic::catch_unwind(AssertUnwindSafe(|| body(job))).is_ok();
            }
        }
        true
    }
}
