//! A task's options, and the one path from a closure into the pool.

use std::future::poll_fn;
use std::time::Duration;

use super::handle::{Handle, Terms};
use crate::parts::Admission;
use crate::pool::{Answer, Caller, Shared, Waiter, WhenFull};
use crate::stats::Probe;
use crate::sync::Deadline;
use crate::task::cell::{self, Receiver, Ticket, Watcher};
use crate::task::{JoinError, Plain, Rejected, Task, TaskInfo};

const ASK_POLICY: WhenFull = WhenFull::AskPolicy(Caller::MovesOn);

/// The options of one task, from [`ThreadPool::task`](crate::ThreadPool::task).
///
/// ```
/// use std::time::Duration;
/// use poolsmith::{ThreadPool, policy::Abort, queue::PriorityQueue};
///
/// let pool = ThreadPool::builder(PriorityQueue::unbounded(), Abort).build()?;
/// let quote = pool.task().priority(5).start_within(Duration::from_secs(60)).submit(|| 42)?;
/// assert_eq!(quote.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct TaskBuilder<'pool> {
    pub(super) pool: &'pool Shared,
    pub(super) info: TaskInfo,
    start_within: Option<Duration>,
}

impl<'pool> TaskBuilder<'pool> {
    #[inline]
    pub(super) fn new(pool: &'pool Shared) -> Self {
        Self {
            pool,
            info: TaskInfo::default(),
            start_within: None,
        }
    }

    /// Sets how urgent the task is, for a queue that orders by it. Higher runs first, and the
    /// default is 0.
    #[inline]
    pub fn priority(mut self, priority: i32) -> Self {
        self.info.priority = priority;
        self
    }

    /// Labels the task for custom queues, policies and hooks, such as with its tenant.
    #[inline]
    pub fn tag(mut self, tag: u32) -> Self {
        self.info.tag = tag;
        self
    }

    /// Drops the task unrun if it has not started this long after it was submitted.
    ///
    /// Its slot then goes to whoever needs it, and its handle resolves as [`JoinError::Expired`]. A
    /// blocking join returns at the deadline. An awaited handle may resolve only when a worker reaches
    /// the task. A wait for room ends at the deadline, with [`Reason::Expired`](crate::Reason::Expired).
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::single().build()?;
    /// pool.execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    ///
    /// let late = pool.task().start_within(Duration::from_millis(1)).submit(|| ())?;
    /// assert!(matches!(late.join(), Err(poolsmith::JoinError::Expired)));
    /// # pool.shutdown_now();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn start_within(mut self, limit: Duration) -> Self {
        self.start_within = Some(limit);
        self
    }

    /// [`ThreadPool::execute`](crate::ThreadPool::execute) with these options.
    #[inline]
    pub fn execute(self, f: impl FnOnce() + Send + 'static) -> Result<Admission, Rejected> {
        self.send(f, ASK_POLICY)
    }

    /// [`ThreadPool::try_execute`](crate::ThreadPool::try_execute) with these options.
    #[inline]
    pub fn try_execute(self, f: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        self.send(f, WhenFull::Refuse).map(drop)
    }

    /// [`ThreadPool::submit`](crate::ThreadPool::submit) with these options.
    #[inline]
    pub fn submit<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Handle<T>, Rejected> {
        let (handle, admission) = self.send_watched(f, (), ASK_POLICY);
        admission.map(|_| handle)
    }

    /// [`ThreadPool::try_submit`](crate::ThreadPool::try_submit) with these options.
    #[inline]
    pub fn try_submit<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Handle<T>, Rejected> {
        let (handle, admission) = self.send_watched(f, (), WhenFull::Refuse);
        admission.map(|_| handle)
    }

    /// [`ThreadPool::submit_async`](crate::ThreadPool::submit_async) with these options.
    pub async fn submit_async<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Handle<T>, Rejected> {
        let (handle, waiter) = self.send_or_line_up(f, (), Deadline::NEVER);
        if let Some(mut waiter) = waiter {
            poll_fn(|context| waiter.poll(context.waker(), None)).await?;
        }
        Ok(handle)
    }

    pub(super) fn execute_task(self, task: Task) -> Result<Admission, Rejected> {
        if task.move_to(self.pool.id).is_some() {
            return Ok(Admission::Discarded);
        }
        let task = match task.deadline().is_none().then(|| self.deadline().instant()) {
            Some(Some(deadline)) => task.with_deadline(deadline),
            _ => task,
        };
        let deadline = Deadline::at(task.deadline());
        self.pool.admit(|| task, deadline, ASK_POLICY)
    }

    #[inline]
    fn send(self, f: impl FnOnce() + Send + 'static, when_full: WhenFull) -> Answer {
        let deadline = self.deadline();
        let Some(probe) = self.probe() else {
            return (self.pool).admit(
                || Task::of(Plain(f), self.info, deadline),
                deadline,
                when_full,
            );
        };
        let task = || Task::of(Plain(probe.around(f)), self.info, deadline);
        self.pool.admit(task, deadline, when_full)
    }

    /// Submits at once, or returns the waiter that will. The task must also start by `limit`.
    #[inline]
    pub(super) fn send_or_line_up<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
        limit: Deadline,
    ) -> (Handle<T>, Option<Waiter<'pool>>) {
        let deadline = self.deadline().earlier(limit);
        let (task, handle) = self.pair(self.cell(f, watcher), deadline);
        (handle, Waiter::unless_admitted(self.pool, task, deadline))
    }

    #[inline]
    pub(super) fn send_watched<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
        when_full: WhenFull,
    ) -> (Handle<T>, Answer) {
        self.send_cell(self.cell(f, watcher), when_full)
    }

    /// Submits whatever the policy, for a call that ends at `limit`. A refusal goes to the handle.
    pub(super) fn send_waiting<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        limit: Deadline,
    ) -> Handle<T> {
        let (handle, admission) = self.send_watched(f, (), WhenFull::Wait(limit));
        if let Err(rejected) = admission {
            handle.revoke(JoinError::refused(rejected.reason()));
        }
        handle
    }

    #[inline]
    pub(super) fn send_cell<T>(
        self,
        cell: (Ticket, Receiver<T>),
        when_full: WhenFull,
    ) -> (Handle<T>, Answer) {
        let deadline = match when_full {
            WhenFull::Wait(limit) => self.deadline().earlier(limit),
            _ => self.deadline(),
        };
        let (task, handle) = self.pair(cell, deadline);
        let admission = self.pool.admit(|| task, deadline, when_full);
        if let Ok(Admission::Discarded) = admission {
            // A policy may say so and yet keep the task.
            handle.revoke(JoinError::Discarded);
        }
        (handle, admission)
    }

    #[inline]
    fn cell<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
    ) -> (Ticket, Receiver<T>) {
        match self.probe() {
            None => cell::new(f, watcher, self.pool.id),
            Some(probe) => cell::new(probe.around(f), watcher, self.pool.id),
        }
    }

    #[inline]
    fn pair<T>(self, cell: (Ticket, Receiver<T>), start_by: Deadline) -> (Task, Handle<T>) {
        let (task, info) = (Task::of(cell.0, self.info, start_by), self.info);
        (task, Handle::new(cell.1, Terms { info, start_by }))
    }

    /// It reads the clock, so call it once for each task.
    #[inline]
    fn deadline(self) -> Deadline {
        let limit = self.start_within.or_else(|| self.pool.start_within.get());
        limit.map_or(Deadline::NEVER, Deadline::after)
    }

    #[inline]
    pub(super) fn probe(self) -> Option<Probe> {
        self.pool.probe(self.info, self.start_within)
    }
}

crate::debug::summarise!(TaskBuilder<'pool>, |it| {
    priority: it.info.priority, tag: it.info.tag, start_within: it.start_within
});
