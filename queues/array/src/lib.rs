//! A bounded ring-buffer queue for `poolsmith`.
#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::ops::DerefMut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;
#[cfg(loom)]
use poolsmith_core::model::{AtomicBool, AtomicUsize};
use poolsmith_core::queue_tools::{Backoff, SpinLock, take_spent};
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

/// A first-in, first-out queue of a fixed capacity, allocated up front at 64 bytes a slot.
///
/// It is the fastest queue. Each slot has its own lock, which is the one atomic operation of an
/// offer or a poll. The slots of cancelled tasks are reclaimed.
///
/// ```
/// # use poolsmith_core::{Task, WorkQueue};
/// # use poolsmith_queue_array::ArrayQueue;
/// let queue = ArrayQueue::new(1)?;
/// assert!(queue.offer(Task::new(|| ())).is_ok());
/// assert!(queue.offer(Task::new(|| ())).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ArrayQueue {
    slots: Box<[Slot]>,
    head: CachePadded<Head>,
    tail: CachePadded<End>,
    /// The tasks that were accepted in the place of cancelled ones. While there are any the ring is
    /// full, so its head and tail are one slot, whose lock comes before this one.
    overflow: SpinLock<VecDeque<Task>>,
}

#[derive(Debug, Default)]
#[repr(align(64))]
struct Slot(SpinLock<Option<Task>>);

/// A position, which counts two laps so that a full ring differs from an empty one. It moves only
/// under the lock of the slot that it points at.
type End = AtomicUsize;

#[derive(Debug, Default)]
struct Head {
    position: End,
    /// The last poll found nothing, so the next one looks at the tail before it takes a lock.
    ran_dry: AtomicBool,
    /// Whether there is an overflow. Written under the lock of that, and of the slot at the tail.
    overflows: AtomicBool,
}

impl ArrayQueue {
    /// The largest capacity, which takes 1 GiB.
    pub const MAX_CAPACITY: usize = Capacity::MAX_PREALLOCATED;

    /// A queue with `capacity` slots, from 1 to [`MAX_CAPACITY`](Self::MAX_CAPACITY).
    pub fn new(capacity: usize) -> Result<Self, CapacityError> {
        Capacity::Bounded(capacity).preallocated()?;
        Ok(Self {
            slots: (0..capacity).map(|_| Slot::default()).collect(),
            head: CachePadded::default(),
            tail: CachePadded::default(),
            overflow: SpinLock::default(),
        })
    }

    #[inline]
    fn slot(&self, position: usize) -> &SpinLock<Option<Task>> {
        &self.slots[position.checked_sub(self.slots.len()).unwrap_or(position)].0
    }

    #[inline]
    fn advance(&self, position: usize, steps: usize) -> usize {
        let ahead = position + steps;
        ahead.checked_sub(2 * self.slots.len()).unwrap_or(ahead)
    }

    /// Locks the slot at `end`, which then stays where it is.
    #[inline]
    fn hold(&self, end: &End) -> (usize, impl DerefMut<Target = Option<Task>>) {
        let mut backoff = Backoff::new();
        loop {
            let position = end.load(Acquire);
            if let Some(slot) = self.slot(position).try_lock()
                && end.load(Acquire) == position
            {
                return (position, slot);
            }
            backoff.pause();
        }
    }

    /// Polls a full ring whose head the caller holds, and gives that slot to the overflow.
    #[cold]
    fn poll_and_refill(&self, head: usize, slot: &mut Option<Task>) -> Option<Task> {
        let mut overflow = self.overflow.lock();
        let task = std::mem::replace(slot, overflow.pop_front());
        if overflow.is_empty() {
            *overflow = VecDeque::new();
            self.head.overflows.store(false, Relaxed);
        }
        let next = self.advance(head, 1);
        (self.tail).store(self.advance(next, self.slots.len()), Release);
        self.head.position.store(next, Release);
        task
    }

    /// The tasks in the ring, for a caller that holds the head.
    fn len_from(&self, head: usize) -> usize {
        self.advance(self.tail.load(Acquire), 2 * self.slots.len() - head)
    }
}

impl WorkQueue for ArrayQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let (tail, mut slot) = self.hold(&self.tail);
        if slot.is_some() {
            return Err(task);
        }
        *slot = Some(task);
        self.tail.store(self.advance(tail, 1), Release);
        Ok(())
    }

    fn poll(&self) -> Option<Task> {
        let Head {
            position,
            ran_dry,
            overflows,
        } = &*self.head;
        if ran_dry.load(Relaxed) && position.load(Acquire) == self.tail.load(Acquire) {
            return None;
        }
        let (head, mut slot) = self.hold(position);
        ran_dry.store(slot.is_none(), Relaxed);
        if overflows.load(Relaxed) {
            return self.poll_and_refill(head, &mut slot);
        }
        if slot.is_some() {
            position.store(self.advance(head, 1), Release);
        }
        slot.take()
    }

    fn len(&self) -> usize {
        let (head, _slot) = self.hold(&self.head.position);
        let overflows = self.head.overflows.load(Relaxed);
        self.len_from(head)
            + if overflows {
                self.overflow.lock().len()
            } else {
                0
            }
    }

    fn capacity(&self) -> Capacity {
        Capacity::Bounded(self.slots.len())
    }

    fn evict(&self, _newcomer: &Task) -> Option<Task> {
        self.poll()
    }

    /// Moves the live tasks toward the tail, and the head after them. Holding the head keeps polls
    /// away meanwhile, and offers cannot pass it.
    fn purge(&self) -> Vec<Task> {
        let (head, mut first) = self.hold(&self.head.position);
        let len = self.len_from(head);
        let slot = |offset| self.slot(self.advance(head, offset)).lock();
        let mut spent = Vec::new();
        for offset in (0..len).rev() {
            let task = if offset == 0 {
                first.take()
            } else {
                slot(offset).take()
            };
            match task {
                Some(task) if task.is_spent() => spent.push(task),
                live if offset + spent.len() == 0 => *first = live,
                live => *slot(offset + spent.len()) = live,
            }
        }
        let freed = spent.len();
        let mut overflow = std::mem::take(&mut *self.overflow.lock());
        take_spent(&mut overflow, &mut spent);
        // The ring was full, so the freed slots begin at the tail.
        let refilled = freed.min(overflow.len());
        for (offset, task) in overflow.drain(..refilled).enumerate() {
            match offset {
                0 => *first = Some(task),
                _ => *slot(offset) = Some(task),
            }
        }
        self.head.overflows.store(!overflow.is_empty(), Relaxed);
        *self.overflow.lock() = overflow;
        if refilled > 0 {
            let tail = self.advance(self.advance(head, len), refilled);
            self.tail.store(tail, Release);
        }
        (self.head.position).store(self.advance(head, freed), Release);
        spent
    }

    fn offer_beyond(&self, task: Task, extra: usize) -> Result<(), Task> {
        let (tail, mut slot) = self.hold(&self.tail);
        if slot.is_none() {
            *slot = Some(task);
            self.tail.store(self.advance(tail, 1), Release);
            return Ok(());
        }
        let mut overflow = self.overflow.lock();
        if overflow.len() >= extra {
            return Err(task);
        }
        overflow.push_back(task);
        self.head.overflows.store(true, Relaxed);
        Ok(())
    }

    fn name(&self) -> &'static str {
        "array"
    }
}
