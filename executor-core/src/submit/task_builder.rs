//! A task's options, and the one path from a closure into the pool.

use std::fmt;
use std::future::poll_fn;
use std::time::Duration;

use crate::handle::{Receiver, Ticket, Watcher, cell};
use crate::observe::Probe;
use crate::pool::{Shared, Waiter, WhenFull};
use crate::task::{Job, Plain};
use crate::wait::Deadline;
use crate::{Admission, Handle, JoinError, Rejected, Task, TaskInfo};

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
    info: TaskInfo,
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
    /// Its handle resolves as [`JoinError::Expired`]. A blocking join returns at the deadline. An
    /// awaited handle has no timer, and resolves when a worker reaches the task or at its next poll.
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
        self.send(f, WhenFull::AskPolicy)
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
        let (handle, admission) = self.send_watched(f, (), WhenFull::AskPolicy);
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
        let (handle, waiter) = self.send_or_line_up(f, ());
        if let Some(mut waiter) = waiter {
            poll_fn(|context| waiter.poll(context.waker())).await?;
        }
        Ok(handle)
    }

    /// Submits at once, or returns the waiter that will.
    #[inline]
    pub(super) fn send_or_line_up<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
    ) -> (Handle<T>, Option<Waiter<'pool>>) {
        let (task, handle) = self.pair(self.cell(f, watcher));
        let waiter = Waiter::unless_admitted(self.pool, task);
        self.pool.publish_attempt();
        (handle, waiter)
    }

    /// Tightens the start limit to `deadline`.
    pub(super) fn start_by(mut self, deadline: Deadline) -> Self {
        self.start_within = self
            .start_within
            .into_iter()
            .chain(deadline.remaining())
            .min();
        self
    }

    #[inline]
    fn send(
        self,
        f: impl FnOnce() + Send + 'static,
        when_full: WhenFull,
    ) -> Result<Admission, Rejected> {
        match self.probe() {
            None => self
                .pool
                .admit(self.task(Plain(f), self.deadline()), when_full),
            Some(probe) => {
                let task = self.task(Plain(probe.around(f)), self.deadline());
                let admission = self.pool.admit(task, when_full);
                self.pool.publish_attempt();
                admission
            }
        }
    }

    #[inline]
    pub(super) fn send_watched<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
        when_full: WhenFull,
    ) -> (Handle<T>, Result<Admission, Rejected>) {
        let (task, handle) = self.pair(self.cell(f, watcher));
        let admission = self.admit(task, &handle, when_full);
        (handle, admission)
    }

    /// Submits whatever the policy, for a call that ends at `limit`. A refusal goes to the handle.
    pub(super) fn send_waiting<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        limit: Deadline,
    ) -> Handle<T> {
        let (handle, admission) = self
            .start_by(limit)
            .send_watched(f, (), WhenFull::Wait(limit));
        if let Err(rejected) = admission {
            handle.revoke(JoinError::Rejected(rejected.reason()));
        }
        handle
    }

    #[inline]
    pub(super) fn admit<T>(
        self,
        task: Task,
        handle: &Handle<T>,
        when_full: WhenFull,
    ) -> Result<Admission, Rejected> {
        let admission = self.pool.admit(task, when_full);
        self.pool.publish_attempt();
        if let Ok(Admission::Discarded) = admission {
            // A policy may say so and yet keep the task.
            handle.revoke(JoinError::Discarded);
        }
        admission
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
    pub(super) fn pair<T>(self, (ticket, receiver): (Ticket, Receiver<T>)) -> (Task, Handle<T>) {
        let deadline = self.deadline();
        (
            self.task(ticket, deadline),
            Handle::new(receiver, self.info, deadline),
        )
    }

    #[inline]
    pub(super) fn probe(self) -> Option<Probe> {
        let observers = self.pool.observers.as_ref()?;
        Some(Probe::new(observers, self.info))
    }

    #[inline]
    pub(super) fn deadline(self) -> Deadline {
        self.start_within.map_or(Deadline::NEVER, Deadline::after)
    }

    #[inline]
    fn task(self, job: impl Job, deadline: Deadline) -> Task {
        Task::of(job, self.info, deadline)
    }
}

impl fmt::Debug for TaskBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskBuilder")
            .field("priority", &self.info.priority)
            .field("tag", &self.info.tag)
            .field("start_within", &self.start_within)
            .finish()
    }
}
