//! A crossbeam channel as a queue for `poolsmith`.
#![forbid(unsafe_code)]

use crossbeam_channel::{Receiver, Sender, TrySendError};
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

/// A first-in, first-out queue on a [crossbeam channel](crossbeam_channel), to compare with the others.
///
/// Its capacity is fixed. A cancelled or expired task keeps its slot until a worker reaches it.
///
/// ```
/// # use poolsmith_core::{Task, WorkQueue};
/// # use poolsmith_queue_crossbeam::CrossbeamQueue;
/// let queue = CrossbeamQueue::new(1)?;
/// assert!(queue.offer(Task::new(|| ())).is_ok());
/// assert!(queue.offer(Task::new(|| ())).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct CrossbeamQueue {
    sender: Sender<Task>,
    receiver: Receiver<Task>,
}

impl CrossbeamQueue {
    /// A queue for 1 to 16,777,216 tasks, which is allocated up front, or an unbounded one.
    pub fn new(capacity: impl Into<Capacity>) -> Result<Self, CapacityError> {
        let (sender, receiver) = match capacity.into().preallocated()? {
            Some(slots) => crossbeam_channel::bounded(slots),
            None => crossbeam_channel::unbounded(),
        };
        Ok(Self { sender, receiver })
    }
}

impl WorkQueue for CrossbeamQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.sender.try_send(task).map_err(TrySendError::into_inner)
    }

    fn poll(&self) -> Option<Task> {
        self.receiver.try_recv().ok()
    }

    fn len(&self) -> usize {
        self.receiver.len()
    }

    fn is_empty(&self) -> bool {
        self.receiver.is_empty()
    }

    fn capacity(&self) -> Capacity {
        self.sender
            .capacity()
            .map_or(Capacity::Unbounded, Capacity::from)
    }

    fn evict(&self, _: &Task) -> Option<Task> {
        self.poll()
    }

    fn name(&self) -> &'static str {
        "crossbeam"
    }
}
