//! A resizable or unbounded first-in, first-out queue for `poolsmith`.
#![forbid(unsafe_code)]

mod chain;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;
#[cfg(loom)]
use poolsmith_core::model::{AtomicBool, AtomicUsize};
use poolsmith_core::queue_tools::{SpinLock, take_spent};
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

use chain::{Chain, Segment};

/// A first-in, first-out queue whose memory follows its length.
///
/// Its capacity can [change](poolsmith_core::ThreadPool::set_queue_capacity) while the pool runs,
/// and the slots of cancelled tasks are reclaimed.
///
/// It is a chain of segments with a lock at each end. Submitters fill the last segment and workers
/// empty the first, so the two sides meet once for each segment rather than for each task.
///
/// ```
/// # use poolsmith_core::{Task, WorkQueue};
/// # use poolsmith_queue_linked::LinkedQueue;
/// let queue = LinkedQueue::bounded(1)?;
/// assert!(queue.offer(Task::new(|| ())).is_ok());
/// assert_eq!(queue.room(), 0);
/// queue.set_capacity(10.into())?;
/// assert_eq!(queue.room(), 9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct LinkedQueue {
    /// Whoever needs both locks takes this one first.
    head: CachePadded<SpinLock<Segment>>,
    tail: CachePadded<Tail>,
    /// Written under both locks.
    limit: AtomicUsize,
}

#[derive(Debug, Default)]
#[repr(C)]
struct Tail {
    /// Whether the chain has a task, so that a searching worker need not take the lock. Written
    /// under the lock, and only a hint: `len` does not go by it.
    filled: AtomicBool,
    chain: SpinLock<Chain>,
}

impl Tail {
    /// Stores the task if the chain and the head together are known to be below `limit`.
    #[inline]
    fn push(&self, chain: &mut Chain, task: Task, limit: usize) -> Result<(), Task> {
        if chain.len() + chain.handed_over >= limit {
            return Err(task);
        }
        chain.push(task);
        self.filled.store(true, Relaxed);
        Ok(())
    }
}

impl LinkedQueue {
    /// A queue that holds at most `capacity` tasks, which must be at least 1.
    pub fn bounded(capacity: usize) -> Result<Self, CapacityError> {
        let queue = Self::unbounded();
        queue.set_capacity(capacity.into())?;
        Ok(queue)
    }

    /// A queue that never refuses a task. Under lasting overload it grows until memory runs out.
    pub fn unbounded() -> Self {
        Self {
            head: CachePadded::default(),
            tail: CachePadded::default(),
            limit: AtomicUsize::new(usize::MAX),
        }
    }

    /// Gives the emptied head the next segment. Returns a segment to free outside the locks.
    #[inline(never)]
    fn refill(&self, head: &mut Segment) -> Option<Segment> {
        if head.capacity() <= chain::SEGMENT && !self.tail.filled.load(SeqCst) {
            return None;
        }
        let mut chain = self.tail.chain.lock();
        let surplus = chain.hand_over(head);
        self.tail.filled.store(chain.len() > 0, Relaxed);
        surplus
    }
}

impl WorkQueue for LinkedQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let offered = (self.tail).push(&mut self.tail.chain.lock(), task, self.limit.load(Relaxed));
        offered.or_else(|task| self.offer_beyond(task, 0))
    }

    /// Offers with an exact count, which takes both locks.
    #[cold]
    fn offer_beyond(&self, task: Task, extra: usize) -> Result<(), Task> {
        let head = self.head.lock();
        let mut chain = self.tail.chain.lock();
        chain.handed_over = head.len();
        let limit = self.limit.load(Relaxed).saturating_add(extra);
        self.tail.push(&mut chain, task, limit)
    }

    fn poll(&self) -> Option<Task> {
        let mut head = self.head.lock();
        if !head.is_empty() {
            return head.pop_front();
        }
        let surplus = self.refill(&mut head);
        let task = head.pop_front();
        drop(head);
        drop(surplus);
        task
    }

    fn len(&self) -> usize {
        let head = self.head.lock();
        head.len() + self.tail.chain.lock().len()
    }

    fn capacity(&self) -> Capacity {
        self.limit.load(Relaxed).into()
    }

    fn evict(&self, _newcomer: &Task) -> Option<Task> {
        self.poll()
    }

    fn purge(&self) -> Vec<Task> {
        let mut head = self.head.lock();
        let mut spent = self.tail.chain.lock().purge();
        take_spent(&mut head, &mut spent);
        spent
    }

    fn set_capacity(&self, capacity: Capacity) -> Result<(), CapacityError> {
        if capacity.limit() == 0 {
            return Err(CapacityError::Zero);
        }
        let _locks = (self.head.lock(), self.tail.chain.lock());
        self.limit.store(capacity.limit(), Relaxed);
        Ok(())
    }

    fn name(&self) -> &'static str {
        "linked"
    }
}
