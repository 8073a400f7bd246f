//! The real queue, with counts in place of threads.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use poolsmith::rules::{self, Census};
use poolsmith::{Capacity, Stats, Task, WorkQueue};

use super::{NEVER, Nanos};
use crate::plan;

pub(super) struct Pool {
    pub queue: Rc<dyn WorkQueue>,
    shares_by_tag: bool,
    census: Census,
    /// When each parked worker parked. As in the core, the latest is woken first.
    parked: VecDeque<Nanos>,
    /// Workers on their way to the queue.
    waking: usize,
    /// Counted here, since asking the queue takes its lock.
    queued: usize,
    pub peak_threads: usize,
    pub peak_queued: usize,
}

/// Who sees to a task that was admitted.
pub(super) enum Taker {
    /// A thread that is started for it.
    NewThread(Task),
    /// It is queued, and a parked worker was woken.
    Woken,
    /// It is queued, and a thread was started for the queue.
    Summoned,
    /// It is queued, for the next worker that polls.
    Anybody,
}

impl Pool {
    /// As in a real trial, the core threads are started beforehand.
    pub(super) fn new(queue: Box<dyn WorkQueue>, settings: &plan::Pool) -> Self {
        let mut census = Census::new(settings.core_threads, settings.max_threads, settings.growth);
        census.allow_core_timeout = settings.allow_core_timeout;
        census.hands_off = queue.capacity() == Capacity::Bounded(0);
        census.workers = census.core;
        let pool = Self {
            shares_by_tag: queue.shares_by_tag(),
            queue: queue.into(),
            census,
            parked: vec![0; census.core].into(),
            waking: 0,
            queued: 0,
            peak_threads: census.core,
            peak_queued: 0,
        };
        (0..census.core).for_each(|_| pool.offer_services());
        pool
    }

    /// Admission up to the policy.
    #[inline(always)]
    pub(super) fn admit(&mut self, task: impl FnOnce() -> Task) -> Result<Taker, Task> {
        if (self.census).starts_before_queue(self.parked.len() + self.waking, self.queued) {
            self.add_worker();
            return Ok(Taker::NewThread(task()));
        }
        match self.queue.offer(task()) {
            Ok(()) => Ok(self.attend()),
            Err(task) if self.census.starts_after_queue(self.queued) => {
                self.add_worker();
                Ok(Taker::NewThread(task))
            }
            Err(task) => Err(task),
        }
    }

    /// Makes sure that a worker is coming for the task just queued.
    #[inline(always)]
    fn attend(&mut self) -> Taker {
        self.queued += 1;
        self.peak_queued = self.peak_queued.max(self.queued);
        if self.waking >= self.queued {
            Taker::Anybody
        } else if self.parked.pop_back().is_some() {
            self.waking += 1;
            Taker::Woken
        } else if self.census.starts_for_queue() {
            self.add_worker();
            self.waking += 1;
            self.offer_services();
            Taker::Summoned
        } else {
            Taker::Anybody
        }
    }

    fn add_worker(&mut self) {
        self.census.workers += 1;
        self.peak_threads = self.peak_threads.max(self.census.workers);
    }

    /// Tells a hand-off that a worker has become free.
    #[inline]
    pub(super) fn offer_services(&self) {
        if self.census.hands_off {
            self.queue.worker_available();
        }
    }

    #[inline]
    pub(super) fn woke(&mut self) {
        self.waking -= 1;
    }

    /// Takes the next task and drops it where it lies, since copying it would stall the processor.
    #[inline(always)]
    pub(super) fn poll(&mut self) -> bool {
        let found = self.queued > 0 && self.queue.poll().is_some();
        self.queued -= usize::from(found);
        found
    }

    /// A task that came from the queue has kept its worker for so long.
    #[inline(always)]
    pub(super) fn ran(&self, tag: u32, elapsed: Nanos) {
        if self.shares_by_tag {
            self.queue.ran(tag, Duration::from_nanos(elapsed));
        }
    }

    /// Whether it would refuse any task. A queue with quotas may refuse one and take the next.
    pub(super) fn is_full(&self) -> bool {
        self.queue.room() == 0 && self.queued >= self.queue.capacity().limit()
    }

    #[inline]
    pub(super) fn park(&mut self, now: Nanos) {
        self.parked.push_back(now);
    }

    /// Since when the worker that is next to time out has been parked.
    #[inline]
    pub(super) fn spare_since(&self) -> Nanos {
        match self.census.has_spare_worker() {
            true => self.parked.front().map_or(NEVER, |since| *since),
            false => NEVER,
        }
    }

    /// Lets that worker go, or has it wait anew if a hand-off has a task for it.
    pub(super) fn retire(&mut self, now: Nanos) {
        self.parked.pop_front();
        match self.queue.worker_leaving() {
            true => self.census.workers -= 1,
            false => self.park(now + 1),
        }
    }

    /// The policy has taken a task from the queue.
    pub(super) fn evicted(&mut self) {
        self.queued -= 1;
    }

    /// Removes what has expired by `now`, and also returns the next deadline.
    pub(super) fn purge(&mut self, now: Instant) -> (Vec<Task>, Option<Instant>) {
        let purged = rules::purge_at(&*self.queue, now);
        self.queued -= purged.0.len();
        purged
    }

    /// With the levels alone, and no counts.
    pub(super) fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        (stats.threads, stats.peak_threads) = (self.census.workers, self.peak_threads);
        stats.active = self.census.workers - self.parked.len() - self.waking;
        stats.queued = if self.census.hands_off {
            0
        } else {
            self.queued
        };
        stats
    }
}
