//! After a failed start: finding its task another worker, trying again, and giving up.

use super::Shared;
use crate::rules::Census;
use crate::stats::Event;
use crate::sync::{Deadline, thread};
use crate::task::Fate;
use crate::threads::Reservation;

/// How a start failed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Failure {
    /// The factory said so.
    NoThread,
    /// The factory succeeded, but its thread never ran the worker.
    Dropped,
    /// The thread's start hook failed or panicked.
    Hook,
}

impl Shared {
    /// Settles a reservation that got no worker.
    pub(super) fn start_failed(&self, mut reservation: Reservation, failure: Failure) {
        self.record(Event::FailedStart);
        self.reap();
        if self.census().workers > 1 {
            reservation.first = reservation.first.and_then(|task| self.enqueue(task).err());
        }
        let ready = self.control.ready();
        let is_waiting = ready == 0 && self.needs_worker() && self.census().serves_queue();
        let mut abandoned = Vec::new();
        if self.retries.fail(is_waiting) && self.control.threads() == 1 {
            abandoned.extend(self.held.take_all());
            abandoned.extend(std::iter::from_fn(|| self.queue().poll()));
            self.retries.reset();
        }
        // Any worker that goes on will have room for the task, or take it on when it leaves.
        let has_hope = failure == Failure::Hook && !self.stalls.reach(ready);
        if reservation.fail(has_hope) {
            abandoned.extend(reservation.first.take());
        }
        self.dispose_all(abandoned, Fate::Abandoned, || {
            if reservation.first.is_some() {
                self.retries.add_orphan(reservation);
            } else {
                self.control.release();
                (failure != Failure::NoThread).then(|| self.retries.add_missing());
            }
            // Beside a worker, waiters hear of it at the retry. They would only fail in turn.
            match self.census().workers {
                0 => self.refresh(),
                _ => self.refresh_but_line(),
            }
        });
        if failure != Failure::NoThread || self.census().workers > 0 || self.is_deserted() {
            self.plan_retry();
        }
    }

    /// Whether tasks are queued and there is no worker.
    pub(super) fn is_deserted(&self) -> bool {
        let pool = self.census();
        pool.workers == 0 && pool.serves_queue() && self.needs_worker()
    }

    /// On a hand-off, tasks that have come due wait beside an empty queue.
    pub(super) fn needs_worker(&self) -> bool {
        self.held.lacks_room() || !self.queue().is_empty()
    }

    fn plan_retry(&self) {
        let is_stranded = || self.is_deserted() || self.retries.has_orphan();
        while let Some(delay) = self.retries.plan() {
            if let Some(alarm) = self.at(Deadline::after(delay), Self::retry) {
                return alarm.detach();
            }
            // The timer cannot have a thread either. Tasks with no other hope are waited for here.
            if is_stranded() {
                thread::sleep(delay);
                self.start_orphans();
                _ = self.is_deserted() && self.start_if(Census::starts_for_queue);
            }
            self.retries.end_plan();
            if !is_stranded() {
                return;
            }
        }
    }

    fn retry(&self) {
        let missing = self.retries.end_plan();
        self.start_orphans();
        self.grow_for_queue();
        self.start_core_threads(missing);
        self.refresh();
    }

    fn start_orphans(&self) {
        let orphans = Vec::from_iter(std::iter::from_fn(|| self.retries.take_orphan()));
        orphans.into_iter().for_each(|it| _ = self.start(it));
    }

    /// Joins the threads that have ended. After shutdown that is left to whoever awaits the end.
    pub(super) fn reap(&self) {
        if self.census().is_running() {
            self.roster.reap(self.census().workers);
        }
    }
}
