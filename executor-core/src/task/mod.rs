//! The unit of work that queues and policies handle.

mod job;
mod storage;

use std::fmt;

pub use job::Outcome;
pub(crate) use job::{Job, Plain, Runner};

use crate::Panic;
use crate::handle::{Claim, Ticket, cell};
use crate::pool::PoolId;
use crate::sync::Instant;
use crate::wait::Deadline;
use job::Expiring;
use storage::Stored;

/// The labels of a task, as the [hooks](crate::Builder::before_task) see them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its [priority](crate::TaskBuilder::priority).
    pub priority: i32,
    /// Its [tag](crate::TaskBuilder::tag).
    pub tag: u32,
}

/// A closure that has not run yet, with its priority, tag and deadline.
///
/// A closure of up to 40 bytes is stored without an allocation. Dropping a task resolves its
/// [`Handle`](crate::Handle), if it has one.
pub struct Task {
    stored: Stored,
    info: TaskInfo,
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

    /// Whether nothing is left to run, because the task's handle cancelled it, saw it expire or ran
    /// it. A queue may [purge](crate::WorkQueue::purge) such a task.
    pub fn is_spent(&self) -> bool {
        self.ticket().is_some_and(Ticket::is_claimed)
    }

    /// Runs the task on the calling thread, unless it is spent or expired.
    ///
    /// # Panics
    ///
    /// If the closure panics and was not submitted for a handle.
    pub fn run(self) {
        if let Some(panic) = self.run_nested(&()) {
            panic.resume();
        }
    }

    #[inline]
    pub(crate) fn run_with(self, runner: &dyn Runner) -> Option<Panic> {
        self.stored.run(runner)
    }

    /// Runs the task where another may be running, whose interrupt is not meant for this one.
    pub(crate) fn run_nested(self, runner: &dyn Runner) -> Option<Panic> {
        cell::apart_from_running(|| self.run_with(runner))
    }

    #[inline]
    pub(crate) fn info(&self) -> TaskInfo {
        self.info
    }

    /// Tells the task's handle, if it has one, which pool holds the task now. Returns the claim that
    /// has left the task spent.
    pub(crate) fn move_to(&self, home: PoolId) -> Option<Claim> {
        self.ticket()?.move_to(home)
    }

    pub(crate) fn ticket(&self) -> Option<&Ticket> {
        self.stored.job().ticket()
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("priority", &self.priority())
            .field("tag", &self.tag())
            .finish_non_exhaustive()
    }
}
