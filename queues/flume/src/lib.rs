//! A flume channel as a queue for `poolsmith`.
#![forbid(unsafe_code)]

use flume::{Receiver, Sender, TrySendError};
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

/// A first-in, first-out queue on a [flume] channel, to compare with the others.
///
/// Its capacity is fixed. A cancelled or expired task keeps its slot until a worker reaches it.
///
/// ```
/// # use poolsmith_core::{Task, WorkQueue};
/// # use poolsmith_queue_flume::FlumeQueue;
/// let queue = FlumeQueue::new(1)?;
/// assert!(queue.offer(Task::new(|| ())).is_ok());
/// assert!(queue.offer(Task::new(|| ())).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct FlumeQueue {
    sender: Sender<Task>,
    receiver: Receiver<Task>,
    /// The channel would take its lock to tell.
    capacity: Capacity,
}

impl FlumeQueue {
    /// A queue for at least 1 task, or an unbounded one.
    pub fn new(capacity: impl Into<Capacity>) -> Result<Self, CapacityError> {
        let capacity = capacity.into();
        let (sender, receiver) = match capacity {
            Capacity::Bounded(0) => return Err(CapacityError::Zero),
            Capacity::Bounded(slots) => flume::bounded(slots),
            Capacity::Unbounded => flume::unbounded(),
        };
        Ok(Self {
            sender,
            receiver,
            capacity,
        })
    }
}

impl WorkQueue for FlumeQueue {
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
        self.capacity
    }

    fn evict(&self, _: &Task) -> Option<Task> {
        self.poll()
    }

    fn name(&self) -> &'static str {
        "flume"
    }
}
