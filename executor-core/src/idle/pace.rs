//! Whether the running workers keep up so well that another would only get in their way.
//!
//! A stream of tiny tasks is limited by the queue's cache lines, not by the workers. Unparking more
//! of them costs the submitter a system call each and slows the stream down.

use std::mem;
use std::time::Duration;

use super::Source;
use crate::heuristics::{BATCH, KEEPING_UP, MOST_SKIPPED_PAUSES, QUEUE_BOUND, WINDOW};
use crate::parts::WorkQueue;
use crate::sync::Ordering::Relaxed;
use crate::sync::{self, AtomicU64, Instant};

/// Without a CPU to itself, a worker spends longer between tasks and help is worth less.
fn keeping_up() -> Duration {
    KEEPING_UP * if sync::shares_cpu() { 3 } else { 1 }
}

pub(super) struct Pace {
    origin: Instant,
    /// Nanoseconds from the origin.
    keeps_up_until: AtomicU64,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            origin: Instant::now(),
            keeps_up_until: AtomicU64::new(0),
        }
    }
}

impl Pace {
    pub(super) fn keeps_up(&self) -> bool {
        let until = self.keeps_up_until.load(Relaxed);
        until > 0 && self.origin.elapsed() < Duration::from_nanos(until)
    }

    pub(super) fn keep_up(&self, now: Instant) {
        let until = (now - self.origin + keeping_up()).as_nanos();
        self.keeps_up_until.store(until as u64, Relaxed);
    }

    pub(super) fn fall_behind(&self) {
        if self.keeps_up_until.load(Relaxed) > 0 {
            self.keeps_up_until.store(0, Relaxed);
        }
    }
}

/// One worker's measure of the stream, over a window of tasks.
pub(super) struct Meter {
    began: Instant,
    tasks: usize,
    ran_dry: bool,
    /// Tasks that are known to be queued, while the queue sets the pace.
    backlog: usize,
    /// The windows to sit out before it pauses again, and how many the last wasted pause cost.
    skips: (u32, u32),
}

impl Meter {
    pub(super) fn new() -> Self {
        Self {
            began: Instant::now(),
            tasks: 0,
            ran_dry: false,
            backlog: 0,
            skips: (0, 0),
        }
    }

    pub(super) fn found_queue_empty(&mut self) {
        (self.ran_dry, self.backlog) = (true, 0);
    }

    /// Returns true at the end of a window.
    #[inline]
    pub(super) fn count_task(&mut self) -> bool {
        self.tasks += 1;
        self.tasks == WINDOW
    }

    /// Ends a window, and returns true if this worker needs help.
    pub(super) fn judge(&mut self, pace: &Pace, source: &impl Source) -> bool {
        let now = Instant::now();
        let took = now - mem::replace(&mut self.began, now);
        let behind = !mem::take(&mut self.ran_dry) || source.has_blocked_submitter();
        (self.tasks, self.backlog) = (0, self.backlog.saturating_sub(WINDOW));
        if source.has_work_to_steal() {
            return true;
        }
        if took < QUEUE_BOUND {
            pace.keep_up(self.began);
            self.keep_distance(source.queue());
        } else if took < keeping_up() && !behind {
            pace.keep_up(self.began);
        }
        behind && took >= QUEUE_BOUND
    }

    /// A worker on the heels of a submitter takes each cache line from it as it is written. Letting
    /// a batch of tasks pile up first makes both of them faster. But none piles up if the submitters
    /// wait for their results, or are the workers themselves, so a pause that was in vain is long not
    /// repeated.
    fn keep_distance(&mut self, queue: &dyn WorkQueue) {
        let (left, (skips, penalty)) = (self.backlog, self.skips);
        if left >= WINDOW || skips > 0 {
            return self.skips.0 = skips.saturating_sub(1);
        }
        let (batch, before) = (BATCH.min(queue.capacity().limit() / 2), queue.len());
        self.backlog = before;
        if left < before && before < batch {
            sync::pause((batch - before) as u32);
            (self.backlog, self.began) = (queue.len(), Instant::now());
            let has_paid = self.backlog >= before + (batch - before) / 4;
            let penalty = if has_paid {
                0
            } else {
                (2 * penalty + 1).min(MOST_SKIPPED_PAUSES)
            };
            self.skips = (penalty / 2, penalty);
        }
    }
}
