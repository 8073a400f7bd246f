//! The calls that submit work.

mod group;
mod invoke;
mod map;
mod scope;
mod task_builder;

pub use group::Group;
pub use invoke::InvokeAnyError;
pub use map::Map;
pub use scope::{Scope, ScopeError, ScopedHandle};
pub use task_builder::TaskBuilder;

use crate::pool::WhenFull;
use crate::{Admission, Handle, Rejected, Task, ThreadPool};

impl ThreadPool {
    /// Runs `f` on the pool. If the pool is saturated, the [policy](crate::RejectionPolicy) decides.
    ///
    /// A panic in `f` is counted and shown to the [hook](crate::Builder::after_task), and the worker
    /// lives on.
    #[inline]
    pub fn execute(&self, f: impl FnOnce() + Send + 'static) -> Result<Admission, Rejected> {
        self.task().execute(f)
    }

    /// Like [`execute`](Self::execute), with a [`Handle`] to the result.
    #[inline]
    pub fn submit<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Handle<T>, Rejected> {
        self.task().submit(f)
    }

    /// Like [`execute`](Self::execute), but a saturated pool refuses without asking the policy.
    ///
    /// ```
    /// # use std::time::Duration;
    /// use poolsmith::{Reason, ThreadPool, policy::Block, queue::SynchronousQueue};
    ///
    /// let pool = ThreadPool::builder(SynchronousQueue::new(), Block::forever()).threads(1).build()?;
    /// pool.try_execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    /// assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), Reason::Saturated);
    /// # pool.shutdown_now();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn try_execute(&self, f: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        self.task().try_execute(f)
    }

    /// Like [`submit`](Self::submit), but a saturated pool refuses without asking the policy.
    #[inline]
    pub fn try_submit<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Handle<T>, Rejected> {
        self.task().try_submit(f)
    }

    /// Submits `f` as soon as there is room, under any async runtime.
    ///
    /// The policy is not asked, so the task never runs on the event loop and the loop never blocks.
    /// Waiters are served in order of arrival. Dropping the future before it is ready cancels the
    /// task and passes its place on.
    ///
    /// ```
    /// # let pool = poolsmith::presets::fixed(2).build()?;
    /// # pollster::block_on(async {
    /// let handle = pool.submit_async(|| 6 * 7).await?;
    /// assert_eq!(handle.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn submit_async<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<Handle<T>, Rejected>> + Send {
        self.task().submit_async(f)
    }

    /// Begins a task with options, such as a priority or a deadline.
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(&self.shared)
    }

    /// Submits a task that this or another pool handed back. It keeps its options and its handle.
    ///
    /// A [spent](Task::is_spent) task has nothing left to run, and is answered with `Discarded`.
    pub fn execute_task(&self, task: Task) -> Result<Admission, Rejected> {
        if task.move_to(self.shared.id).is_some() {
            return Ok(Admission::Discarded);
        }
        let admission = self.shared.admit(task, WhenFull::AskPolicy);
        self.shared.publish_attempt();
        admission
    }
}
