//! Admission: a core thread, the queue, an extra thread, the policy.

use std::io;

use super::{Answer, Shared};
use crate::parts::Admission;
use crate::stats::Event;
use crate::sync::Deadline;
use crate::task::{Key, Reason, Rejected, Task};
use crate::waiters::{First, Hold, Mode, Taken};

/// What a submitting call does about a saturated pool.
#[derive(Clone, Copy)]
pub(crate) enum WhenFull {
    Refuse,
    AskPolicy(Caller),
    /// Wait for room, for a call that waits for its results until this limit.
    Wait(Deadline),
}

/// Whether the submitter will wait for the task. If so, a worker of the pool may run it itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caller {
    MovesOn,
    /// It may want only some of its results, so it runs a task only rather than being refused.
    Group,
    Scope,
}

/// Whether a task may take a slot that a waiter has a right to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Newcomer,
    /// A slot was set aside for it.
    Permitted,
    /// A task was evicted for it.
    Replacing,
}

impl Shared {
    /// Admits a task that has this deadline, counting the attempt and any fate that it meets here.
    #[inline]
    pub(crate) fn admit(
        &self,
        task: impl FnOnce() -> Task,
        deadline: Deadline,
        when_full: WhenFull,
    ) -> Answer {
        match self.admit_quickly(task, deadline) {
            Ok(()) => Ok(Admission::Accepted),
            Err(task) => self.admit_slowly(task, when_full),
        }
    }

    /// The usual case: enough workers, nobody to let go first, and room in the queue.
    #[inline]
    pub(super) fn admit_quickly(
        &self,
        task: impl FnOnce() -> Task,
        deadline: Deadline,
    ) -> Result<(), Task> {
        self.backlog.offer_quickly(self.is_usual(), task)?;
        self.enqueued(deadline);
        self.record(Event::Queued);
        Ok(())
    }

    #[inline(always)]
    fn is_usual(&self) -> bool {
        !self.census().is_short_of_workers()
            && self.line.mode() != Mode::Guarded
            && !self.held.lacks_room()
    }

    /// [`admit`](Self::admit) for a task that has this deadline, and this key if it has one.
    #[inline(always)]
    pub(crate) fn admit_in_order(
        &self,
        task: Task,
        terms: (Option<Key>, Deadline),
        when_full: WhenFull,
    ) -> Answer {
        match self.admit_quickly_in_order(task, terms) {
            Ok(()) => Ok(Admission::Accepted),
            Err(task) => self.admit_slowly(task, when_full),
        }
    }

    /// [`admit_quickly`](Self::admit_quickly) for such a task.
    #[inline(always)]
    pub(super) fn admit_quickly_in_order(
        &self,
        task: Task,
        (key, deadline): (Option<Key>, Deadline),
    ) -> Result<(), Task> {
        match key {
            None => self.admit_quickly(|| task, deadline),
            Some(key) => self.take_turn(task, (key, deadline)),
        }
    }

    /// The task keeps its turn even if it comes back.
    #[inline]
    fn take_turn(&self, task: Task, (key, deadline): (Key, Deadline)) -> Result<(), Task> {
        match (self.held).take_turn(&self.backlog, task, (key, deadline), self.is_usual()) {
            Taken::Queued => self.enqueued(deadline),
            Taken::Held { expires_next } => _ = expires_next.then(|| self.watch_expiry()),
            Taken::Reserved(task) => return Err(task),
        }
        self.record(Event::Queued);
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn admit_slowly(&self, task: Task, when_full: WhenFull) -> Answer {
        self.record(Event::Submitted);
        let admitted = self.try_admit(task, Standing::Newcomer);
        let result = admitted.or_else(|rejected| match when_full {
            WhenFull::Refuse => Err(rejected),
            WhenFull::AskPolicy(caller) => self.ask_policy(rejected.if_saturated()?, caller),
            WhenFull::Wait(limit) => self.wait_for_batch(rejected.if_saturated()?, limit),
        });
        result.or_else(|rejected| {
            let awaited_until = match when_full {
                WhenFull::Refuse | WhenFull::AskPolicy(Caller::MovesOn) => None,
                WhenFull::AskPolicy(_) => Some(Deadline::NEVER),
                WhenFull::Wait(limit) => Some(limit),
            };
            self.refuse_or_run(rejected, awaited_until)
        })
    }

    /// Admission up to the policy. It counts nothing.
    pub(super) fn try_admit(&self, mut task: Task, standing: Standing) -> Answer {
        loop {
            let seen = self.backlog.version();
            let Some(rejected) = self.try_admit_once(task, standing) else {
                self.record(Event::Changed);
                return Ok(Admission::Accepted);
            };
            task = rejected.if_saturated()?;
            if !self.reclaim() && !self.backlog.has_changed(seen) {
                return Err(Rejected::new(Reason::Saturated, task));
            }
        }
    }

    /// Returns the refusal, unless a step takes the task.
    fn try_admit_once(&self, task: Task, standing: Standing) -> Option<Rejected> {
        if standing == Standing::Newcomer {
            self.feed(Some(task.info()));
            if !self.line.lets_pass(self, self.labels(&task, None)) {
                return Some(self.refusal(task, None));
            }
        }
        let Some(turn) = task.turn() else {
            return self.start_or_enqueue(task);
        };
        match self
            .held
            .hold(&self.backlog, (task, turn), standing == Standing::Replacing)
        {
            Hold::Held => self.watch_expiry(),
            Hold::NoRoom(task) => return Some(self.refusal(task, None)),
            Hold::First(task) => {
                let first = First::of(&task);
                if let Some(rejected) = self.start_or_enqueue(task) {
                    return Some(rejected);
                }
                first
                    .into_iter()
                    .for_each(|first| self.held.admitted(turn, first));
            }
        }
        None
    }

    fn start_or_enqueue(&self, task: Task) -> Option<Rejected> {
        let (pool, mut task, mut failure) = (self.census(), task, None);
        // While starts are failing, a task goes to the workers that there are.
        if pool.is_short_of_workers() && (pool.workers == 0 || !self.retries.is_planned()) {
            let (idle, queued) = (self.idle.workers(), self.queue().len());
            (task, failure) = self.start_with(task, |it| it.starts_before_queue(idle, queued))?;
        }
        if failure.is_some() && self.census().workers == 0 {
            return Some(self.refusal(task, failure));
        }
        task = self.enqueue(task).err()?;
        if failure.is_none() && self.census().starts_after_queue(0) {
            let queued = self.queue().len();
            (task, failure) = self.start_with(task, |it| it.starts_after_queue(queued))?;
        }
        Some(self.refusal(task, failure.filter(|_| self.census().workers == 0)))
    }

    fn refusal(&self, task: Task, failure: Option<io::Error>) -> Rejected {
        match failure {
            _ if self.backlog.is_closing() => Rejected::new(Reason::ShutDown, task),
            Some(cause) => Rejected::no_thread(cause, task),
            None => Rejected::new(Reason::Saturated, task),
        }
    }

    pub(super) fn enqueue(&self, task: Task) -> Result<(), Task> {
        let deadline = Deadline::at(task.deadline());
        self.backlog.offer(task)?;
        self.enqueued(deadline);
        Ok(())
    }

    /// Makes sure that a worker is coming for the task just offered. Usually this only reads.
    #[inline]
    fn enqueued(&self, deadline: Deadline) {
        if self.backlog.note_deadline(deadline) {
            self.watch_expiry();
        }
        if self.is_unattended() {
            self.summon_worker();
        }
    }

    #[inline]
    pub(super) fn is_unattended(&self) -> bool {
        (self.idle).is_unattended(|| self.census().is_short_of_workers())
    }

    #[cold]
    pub(super) fn summon_worker(&self) {
        if !self.idle.unpark_one() && !self.queue().is_empty() {
            self.start_for_queue();
        }
    }
}
