//! Whether the running workers keep up so well that another would only get in their way.
//!
//! A stream of tiny tasks is limited by the queue's cache lines, not by the workers. Unparking more
//! of them costs the submitter a system call each and slows the stream down.

use std::time::Duration;

use super::Source;
use crate::heuristics::{BATCH, KEEPING_UP, QUEUE_BOUND, WINDOW};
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
}

impl Meter {
    pub(super) fn new() -> Self {
        Self {
            began: Instant::now(),
            tasks: 0,
            ran_dry: false,
            backlog: 0,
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
        let window = std::mem::replace(self, Self::new());
        let (took, behind) = (
            self.began - window.began,
            !window.ran_dry || source.has_blocked_submitter(),
        );
        if took < QUEUE_BOUND {
            pace.keep_up(self.began);
            if !source.has_tasks_behind_keys() {
                self.keep_distance(source.queue(), window.backlog.saturating_sub(WINDOW));
            }
        } else if took < keeping_up() && !behind {
            pace.keep_up(self.began);
        }
        behind && took >= QUEUE_BOUND
    }

    /// A worker on the heels of a submitter takes each cache line from it as it is written. Letting
    /// a batch of tasks pile up first makes both of them faster.
    fn keep_distance(&mut self, queue: &dyn WorkQueue, left: usize) {
        self.backlog = left;
        if left < WINDOW {
            let batch = BATCH.min(queue.capacity().limit() / 2);
            self.backlog = queue.len();
            if left < self.backlog && self.backlog < batch {
                sync::pause((batch - self.backlog) as u32);
                (self.backlog, self.began) = (queue.len(), Instant::now());
            }
        }
    }
}
