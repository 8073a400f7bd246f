//! One worker's part in the idle protocol. While the queue is empty it spins, watches and parks.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::pace::Meter;
use super::{Idle, Sleeper};
use crate::heuristics::{PAUSES_PER_YIELD, WATCH_INTERVAL};
use crate::parts::WorkQueue;
use crate::rules::Census;
use crate::sync::Ordering::{Acquire, SeqCst};
use crate::sync::{self, AtomicBool, Backoff, Deadline, Instant, thread};
use crate::task::Task;

/// What a searcher asks of its pool, and tells it.
pub(crate) trait Source {
    fn queue(&self) -> &dyn WorkQueue;

    fn census(&self) -> Census;

    fn keep_alive(&self) -> Duration;

    /// Makes sure that a worker is coming for whatever is queued.
    fn attend_to_queue(&self);

    fn has_blocked_submitter(&self) -> bool;

    /// Whether the calling worker has tasks to spare, and the machine a CPU.
    fn has_work_to_steal(&self) -> bool;

    /// It is plain that no running submitter is about to fill the queue.
    fn ran_dry(&self);

    /// The worker counts as parked.
    fn parking(&self);
}

/// How a search ended. The worker still counts as searching.
pub(crate) enum Found {
    Task(Task),
    /// Something has changed, so poll again.
    News,
    /// The keep-alive ran out.
    Nothing,
}

pub(crate) struct Searcher<'a, S> {
    idle: &'a Idle,
    source: &'a S,
    index: usize,
    sleeper: Arc<Sleeper>,
    searching: Cell<bool>,
    idle_since: Option<Instant>,
    /// Tasks taken since the queue was last found empty.
    streak: usize,
    /// Between two looks at the queue while spinning. A power of two.
    pauses: u32,
    meter: Meter,
    backoff: Backoff,
}

impl<'a, S: Source> Searcher<'a, S> {
    pub(crate) fn new(idle: &'a Idle, source: &'a S, index: usize) -> Self {
        let (thread, unparked) = (thread::current(), AtomicBool::new(true));
        Self {
            idle,
            source,
            index,
            sleeper: Arc::new(Sleeper { thread, unparked }),
            searching: Cell::new(false),
            idle_since: None,
            streak: 0,
            pauses: 1,
            meter: Meter::new(),
            backoff: Backoff::new(),
        }
    }

    pub(crate) fn start(&self) {
        if !self.searching.replace(true) {
            self.idle.transition_to_searching();
        }
    }

    /// Before a task runs: submitters may have counted on this searcher, so it passes the duty on.
    #[inline]
    pub(crate) fn took_task(&mut self) {
        self.streak = self.streak.wrapping_add(1);
        if self.searching.get() {
            self.searching.set(false);
            (self.idle_since, self.backoff) = (None, Backoff::new());
            self.idle.transition_from_searching();
            self.source.attend_to_queue();
        }
    }

    #[inline]
    pub(crate) fn ran_task(&mut self) {
        if self.meter.count_task() {
            self.end_window();
        }
    }

    #[inline(never)]
    fn end_window(&mut self) {
        if self.meter.judge(&self.idle.pace, self.source) {
            self.idle.fall_behind();
            self.source.attend_to_queue();
        }
    }

    /// Waits a little longer each time for a thread that is in the middle of an offer.
    pub(crate) fn back_off(&mut self) {
        self.backoff.pause();
    }

    #[inline(never)]
    pub(crate) fn search(&mut self) -> Found {
        self.meter.found_queue_empty();
        self.start();
        self.adapt_pauses();
        let blocked = self.source.has_blocked_submitter();
        match self.idle.spinning(blocked, || self.spin()) {
            Some(Some(task)) => return Found::Task(task),
            Some(None) => self.idle.fall_behind(),
            // Another worker got there first and is free again. Wake-ups like this one can slow a
            // stream so much that it never seems to keep up.
            None if self.idle_since.is_some() => self.idle.pace.keep_up(Instant::now()),
            None => {}
        }
        self.source.ran_dry();
        self.idle_since.get_or_insert_with(Instant::now);
        while self.park() {
            if !self.idle.pace.keeps_up() {
                self.backoff = Backoff::new();
                return Found::News;
            }
        }
        if self.keep_alive().has_passed() && self.source.queue().is_empty() {
            return Found::Nothing;
        }
        self.back_off();
        Found::News
    }

    /// Each look takes a cache line from the submitter. A stream of tasks is best left to pile up
    /// between looks, while a lone task wants to be seen at once.
    fn adapt_pauses(&mut self) {
        let before_full = self.source.queue().capacity().limit() / 4;
        let most = before_full
            .min(PAUSES_PER_YIELD as usize)
            .next_power_of_two();
        self.pauses = match std::mem::take(&mut self.streak) {
            0 | 1 => (self.pauses / 2).max(1),
            _ => (self.pauses * 2).min(most as u32),
        };
    }

    fn spin(&self) -> Option<Task> {
        let mut paused = 0;
        sync::spin_until(self.pauses, false, || {
            paused += self.pauses;
            if paused == PAUSES_PER_YIELD {
                self.source.ran_dry();
            }
            self.source.queue().poll()
        })
    }

    /// Parks, and ends as a searcher. Returns true if another thread unparked it.
    fn park(&self) -> bool {
        let (idle, unparked) = (self.idle, || self.sleeper.unparked.load(Acquire));
        idle.transition_to_parked(&self.sleeper);
        self.source.parking();

        let pool = self.source.census();
        if pool.is_running() && !pool.is_above_max() {
            if idle.parked() >= pool.workers {
                // Each of the workers may have left the stream to another.
                idle.fall_behind();
            }
            if idle.pace.keeps_up() && idle.begin_watch(self.index) {
                let goes_on =
                    || idle.pace.keeps_up() && idle.watcher.load(SeqCst) == self.index + 1;
                // Each check takes the CPU from a thread that has work, if there is none to spare.
                let interval = WATCH_INTERVAL * if sync::cpus() > 1 { 1 } else { 4 };
                while !Deadline::after(interval).park_until(unparked) && goes_on() {}
                idle.end_watch();
            }
            let unneeded = idle.is_watched() || self.source.queue().is_empty();
            if unneeded && self.keep_alive().park_until(unparked) {
                return true;
            }
        }
        idle.transition_from_parked(&self.sleeper);
        false
    }

    /// When this worker may leave for want of work.
    fn keep_alive(&self) -> Deadline {
        let since = (self.idle_since).filter(|_| self.source.census().has_spare_worker());
        Deadline::at(since.and_then(|since| since.checked_add(self.source.keep_alive())))
    }
}

/// The worker attends to the queue after it has left.
impl<S> Drop for Searcher<'_, S> {
    fn drop(&mut self) {
        if self.searching.get() {
            self.idle.transition_from_searching();
        }
    }
}
