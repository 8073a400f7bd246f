use std::time::Duration;

use crate::sync::{Mutex, Stripes};

/// How long tasks waited and ran, since the pool was built.
///
/// The totals only grow, so the difference of two readings describes the time between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The tasks that have run.
    pub tasks: u64,
    /// Their time from submission to start, summed.
    pub wait_total: Duration,
    /// The longest wait.
    pub wait_max: Duration,
    /// Their time from start to finish, summed.
    pub run_total: Duration,
    /// The longest run.
    pub run_max: Duration,
}

impl Timing {
    /// The mean wait, or zero before the first task.
    pub fn wait_mean(&self) -> Duration {
        self.mean(self.wait_total)
    }

    /// The mean run time, or zero before the first task.
    pub fn run_mean(&self) -> Duration {
        self.mean(self.run_total)
    }

    fn mean(&self, total: Duration) -> Duration {
        total.div_f64(self.tasks.max(1) as f64)
    }

    fn merge(self, other: Self) -> Self {
        Self {
            tasks: self.tasks + other.tasks,
            wait_total: self.wait_total + other.wait_total,
            wait_max: self.wait_max.max(other.wait_max),
            run_total: self.run_total + other.run_total,
            run_max: self.run_max.max(other.run_max),
        }
    }
}

pub(super) struct Times(Stripes<Mutex<Timing>>);

impl Times {
    pub(super) fn new() -> Self {
        Self(Stripes::new())
    }

    pub(super) fn add(&self, wait: Duration, run: Duration) {
        let mut timing = self.0.mine().lock();
        *timing = timing.merge(Timing {
            tasks: 1,
            wait_total: wait,
            wait_max: wait,
            run_total: run,
            run_max: run,
        });
    }

    pub(super) fn sum(&self) -> Timing {
        self.0
            .iter()
            .map(|stripe| *stripe.lock())
            .fold(Timing::default(), Timing::merge)
    }
}
