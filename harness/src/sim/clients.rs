//! Requests: how they arrive, are given up and sent again, and end.

use super::agenda::Event;
use super::jobs::{Job, JobId};
use super::world::{BATCH, World};
use super::{NEVER, Nanos};
use crate::limits;
use crate::schedule::{PlannedTask, nanos};
use crate::trial::{Fate, Times};

/// Of a closed loop whose tasks take no time.
const SHORTEST_ROUND: Nanos = 100;

impl World<'_> {
    /// A request of an open loop is due.
    #[inline(always)]
    pub(super) fn arrive(&mut self, task: &PlannedTask, producer: u16) {
        let id = self.request(*task, producer);
        // As in a real trial, a backlog at its limit ends the offers.
        self.ledger.overflowed |= self.jobs.len() > limits::BACKLOG;
        if self.ledger.overflowed {
            self.record(id, Fate::Unfinished);
            self.jobs.remove(id);
        } else {
            self.send(id);
        }
    }

    /// Makes the first attempt of the schedule's next request.
    #[inline(always)]
    fn request(&mut self, task: PlannedTask, producer: u16) -> JobId {
        self.requests += 1;
        self.longest_service = self.longest_service.max(task.service_ns);
        self.jobs.add(Job::new(task, self.requests - 1, producer))
    }

    /// Has a producer of a closed loop send a new request after `pause`, while the trial lasts.
    pub(super) fn request_another(&mut self, producer: u16, pause: Nanos) {
        let due_ns = self.agenda.now + pause;
        if self.requests == limits::TASKS_PER_TRIAL as u64 {
            self.flaw =
                Some("its closed loop would offer over 50 million tasks; lower the duration");
        } else if let Some(task) = self.tasks.next().filter(|_| due_ns < self.end_ns) {
            let id = self.request(PlannedTask { due_ns, ..task }, producer);
            self.agenda.at(due_ns, Event::Sent, id);
        }
    }

    #[inline(always)]
    pub(super) fn send(&mut self, id: JobId) {
        if self.timeout != NEVER {
            self.jobs[id].timeout = self.agenda.now + self.timeout;
            self.agenda.after(self.timeout, Event::TimedOut, id);
        }
        self.offer(id);
    }

    /// The client gives up, if this is still the attempt that was to time out now. The pool keeps it.
    pub(super) fn time_out(&mut self, id: JobId) {
        let job = &mut self.jobs[id];
        if job.is_awaited && job.timeout == self.agenda.now {
            job.is_awaited = false;
            self.answer(id, Fate::TimedOut);
        }
    }

    pub(super) fn expire(&mut self, id: JobId) {
        self.counts.expired += 1;
        self.leave(id, Fate::Discarded);
    }

    /// The pool is done with an attempt.
    #[inline(always)]
    pub(super) fn end(&mut self, id: JobId, fate: Fate) {
        self.counts.ran_in_caller += u64::from(fate == Fate::RanInCaller);
        *match fate {
            Fate::Rejected => &mut self.counts.rejected,
            Fate::Discarded => &mut self.counts.discarded,
            _ => &mut self.counts.completed,
        } += 1;
        self.leave(id, fate);
    }

    #[inline(always)]
    fn leave(&mut self, id: JobId, fate: Fate) {
        if self.jobs[id].is_awaited {
            self.answer(id, fate);
        }
        self.jobs.remove(id);
    }

    /// The client learns what became of an attempt, and tries again or is done.
    #[inline(always)]
    fn answer(&mut self, id: JobId, fate: Fate) {
        if !fate.is_completed() && self.retry(id) {
            return;
        }
        self.record(id, fate);
        let job = &self.jobs[id];
        match (self.spec.in_flight, job.task.due_ns == self.agenda.now) {
            (None, _) => {}
            (Some(_), false) => self.request_another(job.producer, 0),
            // A loop of requests that end at once would stop the clock.
            (Some(_), true) if fate.is_completed() => {
                self.request_another(job.producer, SHORTEST_ROUND)
            }
            (Some(_), true) => self.turned_away.push_back(job.producer),
        }
    }

    fn retry(&mut self, id: JobId) -> bool {
        let job = self.jobs[id];
        let Some(pause) = self.order.load.clients.pause(job.retry.into()) else {
            return false;
        };
        let again = self.jobs.add(Job {
            retry: job.retry + 1,
            ..Job::new(job.task, job.request, job.producer)
        });
        self.agenda
            .after(nanos(pause.div_f64(self.spec.speedup)), Event::Sent, again);
        let is_measured = self.ledger.is_measured(&job.task);
        self.ledger.classes[usize::from(job.task.class)]
            .counts
            .retried += u64::from(is_measured);
        true
    }

    #[inline(always)]
    pub(super) fn record(&mut self, id: JobId, fate: Fate) {
        let (job, now) = (&self.jobs[id], self.agenda.now);
        let times = Times {
            due: job.task.due_ns,
            started: if fate == Fate::Unfinished {
                job.started
            } else {
                job.started.min(now)
            },
            finished: now,
        };
        self.ended.push((job.task, fate, times));
        if let Some(witness) = &mut self.witness {
            witness(job.request, &job.task, fate, times);
        }
        if self.ended.len() == BATCH {
            self.add_up();
        }
    }

    #[inline(never)]
    pub(super) fn add_up(&mut self) {
        (self.ended.iter()).for_each(|(task, fate, times)| self.ledger.task(task, *fate, *times));
        self.ended.clear();
    }
}
