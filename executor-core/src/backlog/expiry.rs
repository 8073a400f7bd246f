//! When a queued task may next expire.

use std::time::Duration;

use crate::heuristics::{REST_PER_STEP, STEPS_PER_PURGED_TASK};
use crate::sync::Ordering::SeqCst;
use crate::sync::{AtomicU64, Deadline, Instant};
use crate::task::{self, Task};

const NEVER: u64 = u64::MAX;

/// Its times are nanoseconds from the origin.
pub(crate) struct Expiry {
    origin: Instant,
    /// No queued task has an earlier deadline. The one that had it may have left.
    earliest: AtomicU64,
    /// Until then the last purge has yet to pay for its walk.
    resting_until: AtomicU64,
}

impl Expiry {
    pub(crate) fn new() -> Self {
        Self {
            origin: Instant::now(),
            earliest: AtomicU64::new(NEVER),
            resting_until: AtomicU64::new(0),
        }
    }

    fn nanos(&self, at: Instant) -> u64 {
        let since = at.saturating_duration_since(self.origin);
        since.as_nanos().try_into().unwrap_or(NEVER)
    }

    /// Notes the deadline of a task that is in the queue. Returns true if it is the earliest.
    #[inline]
    pub(crate) fn note(&self, deadline: Deadline) -> bool {
        let lower =
            |at| at < self.earliest.load(SeqCst) && at < self.earliest.fetch_min(at, SeqCst);
        deadline.instant().is_some_and(|at| lower(self.nanos(at)))
    }

    /// When a purge for expired tasks is next worth its walk.
    pub(crate) fn next(&self) -> Deadline {
        match self.earliest.load(SeqCst) {
            NEVER => Deadline::NEVER,
            earliest => {
                let at = earliest.max(self.resting_until.load(SeqCst));
                Deadline::at(self.origin.checked_add(Duration::from_nanos(at)))
            }
        }
    }

    /// Runs a purge that walks so many tasks, and learns the next deadline from it.
    pub(crate) fn purge(&self, walked: usize, purge: impl FnOnce() -> Vec<Task>) -> Vec<Task> {
        // Before the walk, so that each task is seen by that or noted afterwards.
        self.earliest.store(NEVER, SeqCst);
        let now = Instant::now();
        let (purged, earliest) = task::purging(now, purge);
        let wasted = walked.saturating_sub((purged.len() + 1) * STEPS_PER_PURGED_TASK);
        let rest = REST_PER_STEP.saturating_mul(wasted.try_into().unwrap_or(u32::MAX));
        self.resting_until.store(self.nanos(now + rest), SeqCst);
        self.note(earliest);
        purged
    }
}
