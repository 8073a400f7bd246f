//! The crate concurrent-queue as a queue for `poolsmith`.
#![forbid(unsafe_code)]

use concurrent_queue::PushError;
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

/// A first-in, first-out queue on the crate [concurrent-queue](concurrent_queue), to compare with the others.
///
/// Its capacity is fixed. A cancelled or expired task keeps its slot until a worker reaches it.
///
/// ```
/// # use poolsmith_core::{Task, WorkQueue};
/// # use poolsmith_queue_concurrent::ConcurrentQueue;
/// let queue = ConcurrentQueue::new(1)?;
/// assert!(queue.offer(Task::new(|| ())).is_ok());
/// assert!(queue.offer(Task::new(|| ())).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ConcurrentQueue(concurrent_queue::ConcurrentQueue<Task>);

impl ConcurrentQueue {
    /// A queue for 1 to 16,777,216 tasks, which is allocated up front, or an unbounded one.
    pub fn new(capacity: impl Into<Capacity>) -> Result<Self, CapacityError> {
        Ok(Self(match capacity.into().preallocated()? {
            Some(slots) => concurrent_queue::ConcurrentQueue::bounded(slots),
            None => concurrent_queue::ConcurrentQueue::unbounded(),
        }))
    }
}

impl WorkQueue for ConcurrentQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.0.push(task).map_err(PushError::into_inner)
    }

    fn poll(&self) -> Option<Task> {
        self.0.pop().ok()
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn capacity(&self) -> Capacity {
        self.0
            .capacity()
            .map_or(Capacity::Unbounded, Capacity::from)
    }

    fn evict(&self, _: &Task) -> Option<Task> {
        self.poll()
    }

    fn name(&self) -> &'static str {
        "concurrent-queue"
    }
}
