//! The threads that submit. A policy that waits for room or runs a task holds one up, and the tasks
//! that fall due meanwhile wait for it.

use std::collections::VecDeque;

use poolsmith::{Admission, Reason, Rejected, Task};

use super::agenda::Event;
use super::jobs::{JobId, Jobs};
use super::policy::{Caller, Reply, Request, Verdict};
use super::pool::Taker;
use super::world::World;
use super::{NEVER, Nanos};
use crate::schedule::nanos;
use crate::trial::Fate;

/// Requests at one moment after which a policy is taken to be waiting for the real clock.
const MOST_REQUESTS: usize = 1_000;

#[derive(Default)]
pub(super) struct Producer {
    /// The job that is being submitted and since when, while the policy holds the producer.
    held: Option<(JobId, Nanos)>,
    /// Whether the policy still has that job's task.
    pub is_undecided: bool,
    /// Whether it is running the task after the policy has returned.
    has_returned: bool,
    overdue: VecDeque<JobId>,
    caller: Option<Caller>,
}

impl World<'_> {
    /// Gives the job to its producer.
    #[inline(always)]
    pub(super) fn offer(&mut self, id: JobId) {
        let producer = &mut self.producers[usize::from(self.jobs[id].producer)];
        match producer.held.is_none() && producer.overdue.is_empty() {
            true => self.submit(id),
            false => producer.overdue.push_back(id),
        }
    }

    #[inline(always)]
    fn submit(&mut self, id: JobId) {
        let job = &mut self.jobs[id];
        let limit = match job.task.details.start_within_ns {
            NEVER => self.start_within,
            own => own,
        };
        job.deadline = self.agenda.now.saturating_add(limit);
        let deadline = job.deadline;
        self.counts.attempts += 1;
        match self.pool.admit(|| self.jobs.task(id)) {
            Ok(taker) => self.admitted(taker, deadline),
            Err(task) => self.refused(id, task),
        }
    }

    #[inline(never)]
    fn refused(&mut self, id: JobId, task: Task) {
        let job = &self.jobs[id];
        let (index, deadline) = (job.producer, job.deadline);
        if let Err(task) = self.admit_after_purge(task, deadline) {
            let producer = &mut self.producers[usize::from(index)];
            (producer.held, producer.is_undecided) = (Some((id, self.agenda.now)), true);
            self.consult(index, Reply::Reject(task));
        }
    }

    /// Admission up to the policy.
    pub(super) fn admit(&mut self, task: Task, deadline: Nanos) -> Result<(), Task> {
        match self.pool.admit(|| task) {
            Ok(taker) => self.admitted(taker, deadline),
            Err(task) => self.admit_after_purge(task, deadline)?,
        }
        Ok(())
    }

    /// An expired task keeps no live one out.
    fn admit_after_purge(&mut self, task: Task, deadline: Nanos) -> Result<(), Task> {
        match self.purge() {
            true => self.admit(task, deadline),
            false => Err(task),
        }
    }

    #[inline(always)]
    fn admitted(&mut self, taker: Taker, deadline: Nanos) {
        self.next_expiry = self.next_expiry.min(deadline);
        match taker {
            Taker::Anybody => {}
            Taker::Woken => self.agenda.wake_after(self.overheads.wake_ns),
            Taker::Summoned => self.agenda.after(self.overheads.start_ns, Event::Woke, 0),
            Taker::NewThread(task) => {
                if let Some(id) = self.redeem(task) {
                    self.agenda
                        .after(self.overheads.start_ns, Event::Started, id);
                }
            }
        }
    }

    /// Says whether any task had expired.
    fn purge(&mut self) -> bool {
        if self.next_expiry > self.agenda.now {
            return false;
        }
        let (expired, next) = self.pool.purge(self.jobs.instant(self.agenda.now));
        self.next_expiry = self.jobs.time(next);
        let any = !expired.is_empty();
        for task in expired {
            self.redeem(task).into_iter().for_each(|id| self.expire(id));
        }
        any
    }

    /// The job of a task that has come back from the queue or the policy.
    #[inline]
    pub(super) fn redeem(&mut self, task: Task) -> Option<JobId> {
        self.known(Jobs::redeem(|| drop(task)))
    }

    #[inline]
    pub(super) fn known(&mut self, id: Option<JobId>) -> Option<JobId> {
        if id.is_none() {
            self.flaw = Some("a part has replaced a task by one of its own");
        }
        id
    }

    /// Lets the policy go on until it returns or holds the producer up.
    #[inline(never)]
    fn consult(&mut self, index: u16, mut reply: Reply) {
        for _ in 0..MOST_REQUESTS {
            let producer = &mut self.producers[usize::from(index)];
            let new_caller = || Caller::new(self.policy.clone(), self.pool.queue.clone());
            let request = producer.caller.get_or_insert_with(new_caller).resume(reply);
            let verdict = match request {
                Request::Done(verdict) => return self.conclude(index, verdict),
                Request::Stats => {
                    reply = Reply::Stats(Box::new(self.stats()));
                    continue;
                }
                Request::Admit(task, limit) => self.admit_for(index, task, limit.map(nanos)),
                Request::Evicted(task) => {
                    self.pool.evicted();
                    Some(self.discard(index, task))
                }
                Request::Discard(task) => Some(self.discard(index, task)),
                Request::Run(task) => match self.take_from_policy(index, task) {
                    Some(id) if self.run_in_caller(index, id) => None,
                    _ => Some(Ok(Admission::Discarded)),
                },
            };
            let Some(verdict) = verdict else { return };
            reply = Reply::Verdict(verdict);
        }
        self.flaw =
            Some("the policy keeps trying without `wait_for_room`, as if by the real clock");
    }

    /// `None` if the producer now waits for room.
    fn admit_for(&mut self, index: u16, task: Task, limit: Option<Nanos>) -> Option<Verdict> {
        let (deadline, now) = (self.jobs.time(task.deadline()), self.agenda.now);
        let Err(task) = self.admit(task, deadline) else {
            self.producers[usize::from(index)].is_undecided = false;
            return Some(Ok(Admission::Accepted));
        };
        let Some(limit) = limit else {
            return Some(Err(Rejected::new(Reason::Saturated, task)));
        };
        self.line_up(
            index,
            task,
            now.saturating_add(limit).min(deadline.max(now)),
        );
        None
    }

    fn take_from_policy(&mut self, index: u16, task: Task) -> Option<JobId> {
        let id = self.redeem(task)?;
        let producer = &mut self.producers[usize::from(index)];
        producer.is_undecided &= producer.held.is_none_or(|(own, _)| own != id);
        Some(id)
    }

    fn discard(&mut self, index: u16, task: Task) -> Verdict {
        (self.take_from_policy(index, task).into_iter())
            .for_each(|id| self.end(id, Fate::Discarded));
        Ok(Admission::Discarded)
    }

    /// False if the task has expired instead.
    fn run_in_caller(&mut self, index: u16, id: JobId) -> bool {
        (self.jobs[id].in_caller, self.jobs[id].producer) = (true, index);
        self.start(id, false)
    }

    /// The policy has returned. What it did with the task by itself is done now.
    fn conclude(&mut self, index: u16, verdict: Verdict) {
        let producer = &self.producers[usize::from(index)];
        let undecided = producer
            .held
            .filter(|_| producer.is_undecided)
            .map(|(id, _)| id);
        match (verdict, undecided) {
            (Err(rejected), _) => {
                let id = self.redeem(rejected.into_task());
                id.into_iter().for_each(|id| self.end(id, Fate::Rejected));
            }
            (Ok(_), None) => {}
            (Ok(Admission::Discarded), Some(id)) => self.end(id, Fate::Discarded),
            (Ok(Admission::RanInCaller), Some(id)) => {
                if self.run_in_caller(index, id) {
                    self.producers[usize::from(index)].has_returned = true;
                    return;
                }
            }
            (Ok(Admission::Accepted), Some(_)) => {
                self.flaw = Some("the policy passes tasks on to something outside the pool");
            }
        }
        self.release(index);
    }

    fn release(&mut self, index: u16) {
        let held = self.producers[usize::from(index)].held.take();
        if let Some((_, since)) = held.filter(|(_, since)| *since < self.agenda.now) {
            self.note_held(since);
        }
    }

    /// Gives a held producer what it was waiting for, and lets it catch up.
    pub(super) fn resume(&mut self, index: u16, verdict: Verdict) {
        match std::mem::take(&mut self.producers[usize::from(index)].has_returned) {
            true => self.release(index),
            false => self.consult(index, Reply::Verdict(verdict)),
        }
        self.agenda.after(0, Event::Behind, index.into());
    }

    /// Has a free producer submit its next overdue job. Each takes an event, so that workers which
    /// wake in no time do so in between.
    pub(super) fn catch_up(&mut self, index: u16) {
        let producer = &mut self.producers[usize::from(index)];
        let is_free = producer.held.is_none();
        if let Some(id) = producer.overdue.pop_front_if(|_| is_free) {
            self.submit(id);
            self.agenda.after(0, Event::Behind, index.into());
        }
    }
}
