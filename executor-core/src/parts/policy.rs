use super::SaturatedPool;
use crate::task::{Rejected, Task};

/// What became of a task that was not [`Rejected`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Admission {
    /// A worker has it, or will get it from the queue.
    Accepted,
    /// It ran on the submitting thread.
    RanInCaller,
    /// The policy dropped it, or was to run it and found it expired.
    Discarded,
}

/// Decides what becomes of a task when every thread is busy and the queue is full.
///
/// The policy runs on the submitting thread, under no lock, and never after shutdown. What it
/// returns is what the submitter gets.
///
/// # Contract
///
/// | Return | When the task |
/// |---|---|
/// | `Ok(Admission::Accepted)` | was admitted through the [`SaturatedPool`], or passed on to something else that will run it |
/// | `Ok(Admission::RanInCaller)` | has run |
/// | `Ok(Admission::Discarded)` | was dropped |
/// | `Err(Rejected)` | is inside the error |
///
/// A task with a [key](crate::TaskBuilder::key) keeps its order through the methods of the
/// `SaturatedPool`. One that the policy runs itself, or passes on, leaves that order.
///
/// A panic in the policy reaches the submitter, and the task counts as discarded.
///
/// # Example
///
/// A closure is a policy. This one waits for room for urgent tasks, and refuses the others:
///
/// ```
/// use std::time::Duration;
/// use poolsmith::{Reason, Rejected, SaturatedPool, Task, ThreadPool, queue::ArrayQueue};
///
/// let policy = |task: Task, pool: &SaturatedPool<'_>| {
///     if task.priority() > 0 {
///         pool.wait_for_room(task, Duration::from_secs(1))
///     } else {
///         Err(Rejected::new(Reason::Saturated, task))
///     }
/// };
/// let pool = ThreadPool::builder(ArrayQueue::new(64)?, policy).build()?;
/// pool.task().priority(1).execute(|| ())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait RejectionPolicy: Send + Sync + 'static {
    /// Deals with a task that `pool` has no room for.
    fn reject(&self, task: Task, pool: &SaturatedPool<'_>) -> Result<Admission, Rejected>;
}

impl<F> RejectionPolicy for F
where
    F: Fn(Task, &SaturatedPool<'_>) -> Result<Admission, Rejected> + Send + Sync + 'static,
{
    fn reject(&self, task: Task, pool: &SaturatedPool<'_>) -> Result<Admission, Rejected> {
        self(task, pool)
    }
}

impl RejectionPolicy for Box<dyn RejectionPolicy> {
    fn reject(&self, task: Task, pool: &SaturatedPool<'_>) -> Result<Admission, Rejected> {
        (**self).reject(task, pool)
    }
}
