//! After a failed start: finding its task another worker, trying again, and giving up.

use super::Shared;
use crate::stats::Event;
use crate::sync::{Deadline, thread};
use crate::task::Fate;
use crate::threads::Reservation;

impl Shared {
    /// Settles a reservation that got no worker. Its thread `died` if the factory had succeeded.
    pub(super) fn start_failed(&self, mut reservation: Reservation, died: bool) {
        self.record(Event::FailedStart);
        self.reap();
        let (gives_up, gives_up_first) = (self.retries.fail(), reservation.fail());
        let mut abandoned = Vec::new();
        if self.control.ready() > 0 {
            reservation.first = reservation.first.and_then(|task| self.enqueue(task).err());
        } else if gives_up && self.census().serves_queue() {
            abandoned.extend(std::iter::from_fn(|| self.queue().poll()));
        }
        abandoned.extend(reservation.first.take_if(|_| gives_up_first));
        if !abandoned.is_empty() {
            self.retries.reset();
        }
        self.dispose_all(abandoned, Fate::Abandoned, || {
            if reservation.first.is_some() {
                self.retries.add_orphan(reservation);
            } else {
                self.control.release();
                (died && !gives_up).then(|| self.retries.add_missing());
            }
            // Beside a worker, waiters hear of it at the retry. They would only fail in turn.
            match self.census().workers {
                0 => self.refresh(),
                _ => self.refresh_but_line(),
            }
        });
        if died || self.census().workers > 0 || !self.queue().is_empty() {
            self.plan_retry();
        }
    }

    fn plan_retry(&self) {
        let Some(delay) = self.retries.plan() else {
            return;
        };
        if let Some(alarm) = self.at(Deadline::after(delay), Self::retry) {
            return alarm.detach();
        }
        // The timer cannot have a thread either. Tasks that have no other hope are waited for here.
        self.retries.drop_plan();
        let pool = self.census();
        let is_deserted = pool.workers == 0 && pool.serves_queue() && !self.queue().is_empty();
        if is_deserted || self.retries.has_orphan() {
            thread::sleep(delay);
            self.retry();
        }
    }

    fn retry(&self) {
        let (orphans, missing) = self.retries.begin();
        orphans
            .into_iter()
            .for_each(|orphan| _ = self.start(orphan));
        self.grow_for_queue();
        self.start_core_threads(missing);
        self.refresh();
    }

    /// Joins the threads that have ended. After shutdown that is left to whoever awaits the end.
    pub(super) fn reap(&self) {
        let pool = self.census();
        if pool.is_running() {
            self.roster.reap(pool.workers);
        }
    }
}
