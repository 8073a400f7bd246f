//! The unit of work that queues and policies handle.

pub(crate) mod block;
pub(crate) mod cell;
mod error;
mod fate;
mod job;
pub(crate) mod key;
mod storage;

use std::cell::Cell;

pub use error::{JoinError, Reason, Rejected};
pub use fate::Outcome;
pub(crate) use fate::{Fate, PoolId, Wait};
pub(crate) use job::{Body, Incident, Job, Plain, Runner, Times};
pub(crate) use key::{Key, Turn};

use crate::panic::Panic;
use crate::sync::{Deadline, Instant, thread_local, with_stack};
use cell::{Claim, Ticket};
use job::Expiring;
use key::Keyed;
use storage::Stored;

/// The labels of a task, as the [hooks](crate::Builder::before_task) see them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its [priority](crate::TaskBuilder::priority).
    pub priority: i32,
    /// Its [tag](crate::TaskBuilder::tag).
    pub tag: u32,
}

/// A closure that has not run yet, with its priority, tag, deadline and key.
///
/// A closure of up to 40 bytes is stored in the task itself. Dropping a task resolves its
/// [`Handle`](crate::Handle), if it has one.
#[repr(C)] // For the vtable to come last.
pub struct Task {
    info: TaskInfo,
    stored: Stored,
}

impl Task {
    /// A task that belongs to no pool yet, such as for testing a queue.
    #[inline]
    pub fn new(f: impl FnOnce() + Send + 'static) -> Self {
        Self::of(Plain(f), TaskInfo::default(), Deadline::NEVER)
    }

    #[inline]
    pub(crate) fn of(job: impl Job, info: TaskInfo, deadline: Deadline) -> Self {
        let stored = if deadline.is_never() {
            Stored::new(job)
        } else {
            Stored::new(Expiring { job, deadline })
        };
        Self { stored, info }
    }

    #[inline]
    pub(crate) fn with_terms(
        job: impl Job,
        info: TaskInfo,
        deadline: Deadline,
        key: Option<Key>,
    ) -> Self {
        match key {
            Some(key) => Self::of(Keyed::new(job, key), info, deadline),
            None => Self::of(job, info, deadline),
        }
    }

    /// For a task that has no key. Unlike [`with_terms`](Self::with_terms) this takes a block,
    /// but is not compiled for each closure.
    #[inline]
    pub(crate) fn with_key(self, key: Option<Key>) -> Self {
        match key {
            Some(key) => Self::of(Keyed::new(self.stored, key), self.info, Deadline::NEVER),
            None => self,
        }
    }

    /// Replaces the priority.
    #[must_use]
    pub fn with_priority(mut self, priority: i32) -> Self {
        self.info.priority = priority;
        self
    }

    /// Replaces the tag.
    #[must_use]
    pub fn with_tag(mut self, tag: u32) -> Self {
        self.info.tag = tag;
        self
    }

    /// Has the task expire at `deadline`, unless it does so earlier. This boxes the closure.
    #[must_use]
    pub fn with_deadline(self, deadline: Instant) -> Self {
        let deadline = (self.stored.job().deadline()).earlier(Deadline::at(Some(deadline)));
        Self::of(self.stored, self.info, deadline)
    }

    /// How urgent the task is. Higher is more urgent, and the default is 0.
    #[inline]
    pub fn priority(&self) -> i32 {
        self.info.priority
    }

    /// The submitter's [label](crate::TaskBuilder::tag), such as a tenant.
    #[inline]
    pub fn tag(&self) -> u32 {
        self.info.tag
    }

    /// When the task [expires](crate::TaskBuilder::start_within) if it has not started.
    pub fn deadline(&self) -> Option<Instant> {
        self.stored.job().deadline().instant()
    }

    /// Whether it has a [key](crate::TaskBuilder::key). Such a task is queued by the worker that ran
    /// the one before it, and should not go ahead of other tasks for that reason.
    #[inline]
    pub fn has_key(&self) -> bool {
        self.turn().is_some()
    }

    /// Whether nothing is left to run, because the task has expired or its handle cancelled or ran
    /// it. A queue may [purge](crate::WorkQueue::purge) such a task.
    pub fn is_spent(&self) -> bool {
        self.is_tombstone() || self.deadline().is_some_and(has_passed)
    }

    /// Whether its handle has taken the closure away.
    pub(crate) fn is_tombstone(&self) -> bool {
        self.ticket().is_some_and(Ticket::is_claimed)
    }

    /// Runs the task on the calling thread, unless it is spent or expired. It waits neither for its
    /// [key](crate::TaskBuilder::key) nor for its [time](crate::TaskBuilder::after).
    ///
    /// # Panics
    ///
    /// If the closure panics and was not submitted for a handle.
    pub fn run(mut self) {
        if let Some(panic) = self.run_nested(&()) {
            panic.resume();
        }
    }

    #[inline]
    pub(crate) fn run_with(&mut self, runner: &dyn Runner) -> Option<Panic> {
        Stored::run(&mut self.stored, runner)
    }

    /// Runs the task where another may be running, whose interrupt is not meant for this one.
    pub(crate) fn run_nested(&mut self, runner: &dyn Runner) -> Option<Panic> {
        with_stack(|| cell::running::within(None, || self.run_with(runner)))
    }

    #[inline]
    pub(crate) fn info(&self) -> TaskInfo {
        self.info
    }

    /// Tells the task's handle, if it has one, which pool owns the task now. Returns the claim that
    /// has left a tombstone.
    pub(crate) fn move_to(&self, owner: PoolId) -> Option<Claim> {
        self.ticket()?.move_to(owner)
    }

    #[inline]
    pub(crate) fn turn(&self) -> Option<Turn> {
        self.stored.job().turn()
    }

    #[inline]
    pub(crate) fn number(&mut self, number: u64) {
        self.stored.number(number);
    }

    pub(crate) fn ticket(&self) -> Option<&Ticket> {
        self.stored.job().ticket()
    }
}

crate::debug::summarise!(Task, |it| { priority: it.priority(), tag: it.tag() });

// The time at which the purge on this thread began, and the earliest deadline that it has spared.
thread_local!(static PURGE: Cell<Option<(Instant, Deadline)>> = const { Cell::new(None) });

/// Runs a queue's purge as of `now`, and also returns the earliest deadline among the tasks that it
/// kept. Only [`Task::is_spent`] sees those.
pub(crate) fn purging<R>(now: Instant, purge: impl FnOnce() -> R) -> (R, Deadline) {
    PURGE.with(|state| state.set(Some((now, Deadline::NEVER))));
    let purged = Panic::catch(purge);
    let earliest = PURGE.with(Cell::take).map_or(Deadline::NEVER, |it| it.1);
    (purged.unwrap_or_else(|panic| panic.resume()), earliest)
}

fn has_passed(deadline: Instant) -> bool {
    PURGE.with(|state| match state.get() {
        None => deadline <= Instant::now(),
        Some((now, _)) if deadline <= now => true,
        Some((now, earliest)) => {
            state.set(Some((now, earliest.earlier(Deadline::at(Some(deadline))))));
            false
        }
    })
}
