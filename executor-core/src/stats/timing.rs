use std::time::Duration;

use crate::queue_tools::SpinLock;
use crate::sync::Stripes;
use crate::task::Times;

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
}

/// In nanoseconds. A million waiting tasks would overflow a shorter total within hours.
#[derive(Clone, Copy, Default)]
struct Sum {
    total: u128,
    max: u64,
}

impl Sum {
    #[inline]
    fn add(&mut self, total: u128, max: u64) {
        (self.total, self.max) = (self.total + total, self.max.max(max));
    }
}

/// The tasks, their waits and their runs.
pub(super) struct Totals(Stripes<SpinLock<(u64, Sum, Sum)>>);

impl Totals {
    pub(super) fn new() -> Self {
        Self(Stripes::new())
    }

    #[inline]
    pub(super) fn add(&self, Times { wait, run }: Times) {
        let (tasks, waits, runs) = &mut *self.0.mine().lock();
        *tasks += 1;
        waits.add(wait.into(), wait);
        runs.add(run.into(), run);
    }

    pub(super) fn sum(&self) -> Timing {
        let (mut tasks, mut waits, mut runs) = (0, Sum::default(), Sum::default());
        for (more, wait, run) in self.0.iter().map(|stripe| *stripe.lock()) {
            tasks += more;
            waits.add(wait.total, wait.max);
            runs.add(run.total, run.max);
        }
        Timing {
            tasks,
            wait_total: Duration::from_nanos_u128(waits.total),
            wait_max: Duration::from_nanos(waits.max),
            run_total: Duration::from_nanos_u128(runs.total),
            run_max: Duration::from_nanos(runs.max),
        }
    }
}
