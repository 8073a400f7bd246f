//! Admission: a core thread, the queue, an extra thread, the policy.

use std::io;

use super::start::NotStarted;
use super::{Fate, Shared, Stall};
use crate::sync::AtomicUsize;
use crate::sync::Ordering::SeqCst;
use crate::wait::{self, Deadline, Spin};
use crate::{Growth, Reason, Rejected, Task};

/// What became of a task that was not [`Rejected`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Admission {
    /// A worker has it, or will get it from the queue.
    Accepted,
    /// The policy ran it on the submitting thread.
    RanInCaller,
    /// The policy dropped it, or was to run it and found it expired.
    Discarded,
}

/// What a submitting call does about a saturated pool.
#[derive(Clone, Copy)]
pub(crate) enum WhenFull {
    AskPolicy,
    Refuse,
    /// Wait for room, on behalf of a call that ends at this limit. Without a limit, a worker of the
    /// pool runs the task itself unless a free one is about to make room.
    Wait(Deadline),
}

/// Whether a task may take a place that a waiting submitter has a right to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turn {
    /// It may take only what the waiters leave.
    Newcomer,
    /// A place was made for it.
    Granted,
}

/// Counts the workers that have begun and ended an attempt to retire.
///
/// In between, a worker neither takes a hand-off nor leaves room for a new thread. A submitter that
/// overlapped with one tries again, so that it is never refused beside an idle worker.
#[derive(Default)]
pub(super) struct Retirements {
    begun: AtomicUsize,
    ended: AtomicUsize,
}

impl Retirements {
    pub(super) fn during<R>(&self, retire: impl FnOnce() -> R) -> R {
        self.begun.fetch_add(1, SeqCst);
        let result = retire();
        self.ended.fetch_add(1, SeqCst);
        result
    }
}

impl Shared {
    /// Admits a task, counting the attempt and any fate that it meets here.
    #[inline]
    pub(crate) fn admit(&self, task: Task, when_full: WhenFull) -> Result<Admission, Rejected> {
        match self.admit_quickly(task) {
            Ok(()) => Ok(Admission::Accepted),
            Err(task) => self.admit_slowly(task, when_full),
        }
    }

    /// The usual case: enough workers, nobody in line, and room in the queue.
    #[inline]
    pub(super) fn admit_quickly(&self, task: Task) -> Result<(), Task> {
        if self.is_below_floor() || self.room.entitled() > 0 {
            return Err(task);
        }
        let Some(pass) = self.gate.try_enter() else {
            return Err(task);
        };
        self.queue.offer(task)?;
        pass.count_attempt();
        drop(pass);
        self.attend_to_offer();
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn admit_slowly(&self, task: Task, when_full: WhenFull) -> Result<Admission, Rejected> {
        self.ledger.count_attempt();
        let rejected = match self.try_admit(task, Turn::Newcomer) {
            Ok(()) => return Ok(Admission::Accepted),
            Err(rejected) => rejected,
        };
        let result = match (rejected.reason(), when_full) {
            (Reason::Saturated, WhenFull::AskPolicy) => self.ask_policy(rejected.into_task()),
            (Reason::Saturated, WhenFull::Wait(limit)) => {
                self.wait_or_run(rejected.into_task(), limit)
            }
            _ => Err(rejected),
        };
        result.inspect_err(|rejected| self.count_departure(rejected.task(), Fate::Rejected))
    }

    fn wait_or_run(&self, task: Task, limit: Deadline) -> Result<Admission, Rejected> {
        let patience = if limit.is_never() && self.is_own_worker() {
            self.head_start().unwrap_or_else(Deadline::now)
        } else {
            // The task's own deadline includes the limit, so a task that is late expires here.
            Deadline::NEVER
        };
        match self.wait_for_room(task, patience, &Stall::default()) {
            Ok(()) => Ok(Admission::Accepted),
            Err(rejected) if rejected.reason() == Reason::Saturated => {
                self.run_here(rejected.into_task());
                Ok(Admission::RanInCaller)
            }
            Err(rejected) => Err(rejected),
        }
    }

    /// Admission up to the policy. It counts nothing.
    pub(super) fn try_admit(&self, mut task: Task, turn: Turn) -> Result<(), Rejected> {
        let mut spin = Spin::new();
        loop {
            let retired = self.retirements.ended.load(SeqCst);
            task = match self.try_admit_once(task, turn) {
                Err(rejected) if rejected.reason() == Reason::Saturated => rejected.into_task(),
                settled => return settled,
            };
            if self.retirements.begun.load(SeqCst) != retired {
                spin.pause_or_sleep(1);
            } else if !self.reclaim() {
                return Err(Rejected::new(Reason::Saturated, task));
            }
        }
    }

    fn try_admit_once(&self, mut task: Task, turn: Turn) -> Result<(), Rejected> {
        let mut failure = None;
        if self.is_below_floor() && !self.prefers_idle_worker() {
            match self.start_with(task, |control| self.floor(control)) {
                Ok(()) => return Ok(()),
                Err(NotStarted { task: back, cause }) => (task, failure) = (back, cause),
            }
        }
        // After a failed start, a task is queued only for a worker that is there.
        if failure.is_some() && self.workers() == 0 {
            return Err(self.refusal(task, failure));
        }
        match self.offer(task, turn) {
            Ok(()) => return Ok(()),
            Err(back) => task = back,
        }
        if failure.is_none() {
            match self.start_with(task, |control| control.max()) {
                Ok(()) => return Ok(()),
                Err(NotStarted { task: back, cause }) => (task, failure) = (back, cause),
            }
        }
        Err(self.refusal(task, failure.filter(|_| self.workers() == 0)))
    }

    fn refusal(&self, task: Task, failure: Option<io::Error>) -> Rejected {
        match failure {
            _ if self.gate.is_closing() => Rejected::new(Reason::ShutDown, task),
            Some(cause) => Rejected::no_thread(cause, task),
            None => Rejected::new(Reason::Saturated, task),
        }
    }

    fn prefers_idle_worker(&self) -> bool {
        self.growth == Growth::ThreadsFirst && self.idle.workers() > self.queue.len()
    }

    pub(super) fn offer(&self, task: Task, turn: Turn) -> Result<(), Task> {
        let allowed =
            turn == Turn::Granted || self.room.entitled() == 0 || self.has_unclaimed_room();
        let Some(pass) = allowed.then(|| self.gate.enter()).flatten() else {
            return Err(task);
        };
        self.queue.offer(task)?;
        drop(pass);
        self.attend_to_offer();
        Ok(())
    }

    pub(super) fn has_unclaimed_room(&self) -> bool {
        self.queue.room() > self.room.entitled()
    }

    /// Makes sure that a worker is coming for the task just offered. Usually this only reads.
    #[inline]
    fn attend_to_offer(&self) {
        if self.is_unattended() {
            self.summon_worker();
        }
    }

    /// Makes sure that a worker is coming for whatever is queued. For a backlog it sends for several,
    /// so that the workers wake as a tree rather than as a chain.
    pub(super) fn attend_to_queue(&self) {
        if self.is_unattended() && !self.queue.is_empty() {
            self.summon_worker();
            if self.idle.load().sleeping() > 0 && !self.pulse.is_brisk() {
                let searchers = (self.queue.len() / 2).min(2 * wait::cpus());
                (2..=searchers).for_each(|enough| _ = self.idle.wake_one(enough));
            }
        }
    }

    /// Whether nobody is searching or keeping watch, though somebody could be.
    #[inline]
    fn is_unattended(&self) -> bool {
        let idle = self.idle.load();
        idle.searching() == 0
            && (idle.sleeping() > 0 || self.is_below_floor())
            && !self.idle.is_watched()
    }

    #[cold]
    fn summon_worker(&self) {
        if !self.idle.wake_one(1) && self.is_below_floor() && !self.queue.is_empty() {
            self.start_for_queue();
        }
    }
}
