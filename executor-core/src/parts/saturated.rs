//! What a rejection policy can do with a pool.

use std::fmt;
use std::time::Duration;

use super::Admission;
use crate::stats::Stats;
use crate::task::{Rejected, Task};

/// A [`RejectionPolicy`](crate::RejectionPolicy)'s view of the pool that had no room for a task.
///
/// It gives no access to the queue itself, so a policy cannot strand a task there.
pub struct SaturatedPool<'a>(&'a dyn Saturation, &'a str);

impl<'a> SaturatedPool<'a> {
    /// A view of something other than a live pool, such as a simulation or a test's stand-in.
    pub fn new(name: &'a str, pool: &'a dyn Saturation) -> Self {
        Self(pool, name)
    }

    /// Tries again to admit the task, without asking the policy.
    pub fn retry(&self, task: Task) -> Result<Admission, Rejected> {
        self.0.retry(task)
    }

    /// Waits until the task is admitted, the pool is shut down, or `limit` or the task's own
    /// [deadline](Task::deadline) passes.
    ///
    /// A worker of this pool is refused, as [`Saturated`](crate::Reason::Saturated), when no other
    /// worker is left to make room. If it submits for a scope or a group, it runs a task instead.
    pub fn wait_for_room(&self, task: Task, limit: Duration) -> Result<Admission, Rejected> {
        self.0.wait_for_room(task, limit)
    }

    /// Discards the queued task that the [queue picks](crate::WorkQueue::evict) to give way to
    /// `newcomer`, and says whether a slot is now free for the next [`retry`](Self::retry).
    ///
    /// A newcomer whose [key](crate::TaskBuilder::key) is busy evicts the oldest task that waits for
    /// that key, if there is one.
    ///
    /// Nothing is evicted from a queue that is above a lowered capacity. Nor from one that has room
    /// again, unless the last call found room too and that did not help. A queue that keeps claiming
    /// room is believed only a few times, so a loop on this call ends.
    pub fn evict_for(&self, newcomer: &Task) -> bool {
        self.0.evict_for(newcomer)
    }

    /// Runs the task on this thread. As on a worker, a panic is counted and goes to the task's
    /// handle rather than to the submitter. The hooks around tasks do not run.
    ///
    /// A task that is past its [deadline](Task::deadline) expires instead, and the answer is
    /// `Discarded`. One with a [key](crate::TaskBuilder::key) first waits for its turn. If it may not,
    /// the submitter gets it back as refused, whatever the policy returns.
    pub fn run_in_caller(&self, task: Task) -> Admission {
        self.0.run_in_caller(task)
    }

    /// Drops the task. Its handle resolves as [`Discarded`](crate::JoinError::Discarded).
    pub fn discard(&self, task: Task) -> Admission {
        self.0.discard(task);
        Admission::Discarded
    }

    /// The pool's [statistics](crate::ThreadPool::stats).
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }
}

impl fmt::Debug for SaturatedPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SaturatedPool").field(&self.1).finish()
    }
}

/// What stands behind a [`SaturatedPool`], whose methods say what each of these must do. Implement
/// it to run real policies without a live pool.
///
/// ```
/// use std::{cell::Cell, time::Duration};
/// use poolsmith::{Admission, Reason, Rejected, RejectionPolicy, SaturatedPool, Saturation, Stats, Task};
///
/// /// A pool that stays full, and counts what is dropped.
/// struct Full(Cell<u32>);
///
/// impl Saturation for Full {
///     fn retry(&self, task: Task) -> Result<Admission, Rejected> {
///         Err(Rejected::new(Reason::Saturated, task))
///     }
///     fn wait_for_room(&self, task: Task, _: Duration) -> Result<Admission, Rejected> {
///         self.retry(task)
///     }
///     fn evict_for(&self, _: &Task) -> bool {
///         false
///     }
///     fn run_in_caller(&self, task: Task) -> Admission {
///         task.run();
///         Admission::RanInCaller
///     }
///     fn discard(&self, _: Task) {
///         self.0.update(|dropped| dropped + 1);
///     }
///     fn stats(&self) -> Stats {
///         Stats::default()
///     }
/// }
///
/// let full = Full(Cell::new(0));
/// let view = SaturatedPool::new("full", &full);
/// let answer = poolsmith::policy::DiscardOldest.reject(Task::new(|| ()), &view);
/// assert_eq!((answer?, full.0.get()), (Admission::Discarded, 1));
/// # Ok::<(), Rejected>(())
/// ```
pub trait Saturation {
    /// See [`SaturatedPool::retry`].
    fn retry(&self, task: Task) -> Result<Admission, Rejected>;
    /// See [`SaturatedPool::wait_for_room`].
    fn wait_for_room(&self, task: Task, limit: Duration) -> Result<Admission, Rejected>;
    /// See [`SaturatedPool::evict_for`].
    fn evict_for(&self, newcomer: &Task) -> bool;
    /// See [`SaturatedPool::run_in_caller`].
    fn run_in_caller(&self, task: Task) -> Admission;
    /// See [`SaturatedPool::discard`].
    fn discard(&self, task: Task);
    /// See [`SaturatedPool::stats`].
    fn stats(&self) -> Stats;
}
