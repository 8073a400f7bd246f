//! The producers that wait for room, in the order in which the queue would serve their tasks.

use poolsmith::{Reason, Rejected, Task};

use super::Nanos;
use super::agenda::Event;
use super::world::World;

/// A producer that waits for room.
pub(super) struct Waiter {
    producer: u16,
    task: Task,
    urgency: i64,
    until: Nanos,
}

impl World<'_> {
    pub(super) fn line_up(&mut self, index: u16, task: Task, until: Nanos) {
        let waiter = Waiter {
            producer: index,
            urgency: self.pool.queue.urgency(&task),
            until,
            task,
        };
        self.agenda.at(waiter.until, Event::GaveUp, index.into());
        let place = self
            .line
            .partition_point(|other| other.urgency >= waiter.urgency);
        self.line.insert(place, waiter);
        self.watch_expiry();
    }

    /// Gives the room that has come free to the waiters, in their order.
    #[inline]
    pub(super) fn serve_line(&mut self) {
        if !self.line.is_empty() {
            self.serve_waiters();
        }
        if let Some(producer) = self.turned_away.pop_front() {
            self.request_another(producer, 0);
        }
    }

    #[inline(never)]
    fn serve_waiters(&mut self) {
        let mut place = 0;
        while let Some(waiter) = self.line.remove(place) {
            let deadline = self.jobs.time(waiter.task.deadline());
            let Err(task) = self.admit(waiter.task, deadline) else {
                self.producers[usize::from(waiter.producer)].is_undecided = false;
                (self.agenda).after(
                    self.overheads.wake_ns,
                    Event::Resumed,
                    waiter.producer.into(),
                );
                continue;
            };
            self.line.insert(place, Waiter { task, ..waiter });
            if self.pool.is_full() {
                break;
            }
            place += 1;
        }
        self.watch_expiry();
    }

    /// A task that expires makes room without any worker.
    fn watch_expiry(&mut self) {
        let is_set = (self.agenda.now + 1..=self.next_expiry).contains(&self.expiry_alarm);
        if !self.line.is_empty() && !is_set {
            self.expiry_alarm = self.next_expiry.max(self.agenda.now + 1);
            self.agenda.at(self.expiry_alarm, Event::Expiry, 0);
        }
    }

    /// Ends the producer's wait for room, if that is still the one that was to end now.
    pub(super) fn give_up(&mut self, index: u16) {
        let now = self.agenda.now;
        let is_over = |waiter: &Waiter| waiter.producer == index && waiter.until <= now;
        let place = self.line.iter().position(is_over);
        if let Some(Waiter { task, .. }) = place.and_then(|place| self.line.remove(place)) {
            let reason = match self.jobs.time(task.deadline()) <= now {
                true => Reason::Expired,
                false => Reason::Saturated,
            };
            self.resume(index, Err(Rejected::new(reason, task)));
        }
    }
}
