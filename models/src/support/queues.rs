//! The queues that the models run on.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard};

use poolsmith::queue::{ArrayQueue, LinkedQueue, PriorityQueue, StealingQueue, SynchronousQueue};
use poolsmith::{Capacity, Task, WorkQueue};
use poolsmith_core::model::AtomicUsize;

/// Makes a queue of a capacity.
type Queue = fn(usize) -> Box<dyn WorkQueue>;

pub(crate) const STORING: [Queue; 3] = [array, linked, quota];

pub(crate) fn array(capacity: usize) -> Box<dyn WorkQueue> {
    Box::new(ArrayQueue::new(capacity).unwrap())
}

pub(crate) fn linked(capacity: usize) -> Box<dyn WorkQueue> {
    Box::new(LinkedQueue::bounded(capacity).unwrap())
}

pub(crate) fn priority(capacity: usize) -> Box<dyn WorkQueue> {
    Box::new(PriorityQueue::bounded(capacity).unwrap())
}

pub(crate) fn stealing(capacity: usize) -> Box<dyn WorkQueue> {
    Box::new(StealingQueue::bounded(capacity).unwrap())
}

pub(crate) fn hand_off() -> Box<dyn WorkQueue> {
    let queue = SynchronousQueue::new();
    // The store inside uses loom's own atomics, whose initial value even a `SeqCst` load may return
    // for ever. One round trip leaves that value behind.
    queue.worker_available();
    queue.offer(Task::new(|| ())).unwrap();
    queue.poll().unwrap();
    Box::new(queue)
}

/// The tag of which a [`quota`] queue holds one task at most. Such a task goes first in the line.
pub(crate) const CAPPED: u32 = 1;

/// For tasks of any tag but [`CAPPED`] this is a plain queue, with the least synchronisation.
pub(crate) fn quota(capacity: usize) -> Box<dyn WorkQueue> {
    Box::new(LockFree {
        tasks: Mutex::default(),
        capacity,
        changes: AtomicUsize::new(0),
    })
}

/// Synchronises as little as the contract allows, where a lock would make up for an ordering that
/// the pool lacks. To loom each call is one `SeqCst` step: it does not see the mutex, and switches
/// threads only before a step.
struct LockFree {
    tasks: Mutex<VecDeque<Task>>,
    capacity: usize,
    changes: AtomicUsize,
}

impl LockFree {
    /// A call that changes nothing publishes nothing.
    fn step(&self, changes_at: impl FnOnce(usize) -> bool) -> MutexGuard<'_, VecDeque<Task>> {
        self.changes.load(SeqCst);
        if changes_at(self.tasks.lock().unwrap().len()) {
            self.changes.fetch_add(1, SeqCst);
        }
        self.tasks.lock().unwrap()
    }
}

impl WorkQueue for LockFree {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let mut tasks = self.step(|len| len < self.capacity);
        let is_capped = |task: &Task| task.tag() == CAPPED;
        if tasks.len() == self.capacity || is_capped(&task) && tasks.iter().any(is_capped) {
            return Err(task);
        }
        tasks.push_back(task);
        Ok(())
    }

    fn poll(&self) -> Option<Task> {
        self.step(|len| len > 0).pop_front()
    }

    fn len(&self) -> usize {
        self.step(|_| false).len()
    }

    fn capacity(&self) -> Capacity {
        self.capacity.into()
    }

    fn urgency(&self, task: &Task) -> i64 {
        task.tag().into()
    }
}
