//! What the [`Overheads`] come to for one task, under one load.

use super::cores::Cores;
use super::{Nanos, Overheads};
use crate::plan::Order;
use crate::schedule::nanos;

// A real scheduler shares busy cores less well than equal shares would. These two figures give that
// its shape, and `Overheads::crowding_ns` its size. They are fitted to Linux on two cores.
/// A short task leaves at most this part of its own time unused.
const STRANDED_PART: u64 = 18;
/// A waking thread waits this many times as long as a core goes unused for it.
const LAG_IN_STRANDED: u64 = 4;
/// While sleeps take less of the cores than this, a task that only waits is not put on one.
const SWITCHING_SHARE: f64 = 0.25;

pub(super) struct Kernel {
    overheads: Overheads,
    /// Whether tasks come so far apart that a producer sleeps before each.
    producers_sleep: bool,
    switching_matters: bool,
    lag: Nanos,
}

impl Kernel {
    pub(super) fn new(
        overheads: Overheads,
        Order { load, pool, .. }: Order<'_>,
        cores: usize,
    ) -> Self {
        let mean = load.mean_service().div_f64(load.speedup());
        let closed = pool.max_threads as f64 / mean.as_secs_f64();
        let per_ns = load.rate().map_or(closed, |rate| rate * load.speedup()) / 1e9;
        let mean_cpu = nanos(mean.mul_f64(load.cpu_share()));
        Self {
            overheads,
            producers_sleep: per_ns * (overheads.wake_ns as f64) < load.producers as f64,
            switching_matters: per_ns * overheads.switch_ns as f64 > SWITCHING_SHARE * cores as f64,
            lag: LAG_IN_STRANDED * overheads.crowding_ns.min(mean_cpu / STRANDED_PART),
        }
    }

    #[inline]
    pub(super) fn needs_core(&self, cpu: Nanos) -> bool {
        cpu > 0 || self.switching_matters
    }

    /// The CPU time of the sleeps for one task: its worker's, its producer's, and its own wait.
    #[inline]
    pub(super) fn switching(&self, worker_slept: bool, wait: Nanos) -> Nanos {
        let sleeps =
            u64::from(worker_slept) + u64::from(self.producers_sleep) + u64::from(wait > 0);
        sleeps * self.overheads.switch_ns
    }

    /// The core time that goes unused for a task that starts now. After a wait it wants a core again.
    #[inline]
    pub(super) fn stranded(&self, cores: &Cores, cpu: Nanos, wait: Nanos) -> Nanos {
        let wake_ups = u64::from(cores.are_busy()) * (1 + u64::from(wait > 0));
        wake_ups * self.overheads.crowding_ns.min(cpu / STRANDED_PART)
    }

    /// How long a thread that wakes now has to wait for a core, however little it has to do.
    #[inline]
    pub(super) fn lag(&self, cores: &Cores) -> Nanos {
        if cores.are_busy() { self.lag } else { 0 }
    }
}
