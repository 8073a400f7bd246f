//! A bounded ring-buffer queue for `poolsmith`.
#![forbid(unsafe_code)]

use std::ops::DerefMut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;
#[cfg(loom)]
use poolsmith_core::model::{AtomicBool, AtomicUsize};
use poolsmith_core::queue_tools::{Backoff, SpinLock};
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

/// A first-in, first-out queue of a fixed capacity, allocated up front at 64 bytes a place.
///
/// It is the fastest queue. Each place has its own lock, which is the one atomic operation of an
/// offer or a poll. The places of cancelled tasks are reclaimed.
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
    places: Box<[Place]>,
    head: CachePadded<Head>,
    tail: CachePadded<End>,
}

#[derive(Debug, Default)]
#[repr(align(64))]
struct Place(SpinLock<Option<Task>>);

/// A position, which counts two laps so that a full ring differs from an empty one. It moves only
/// under the lock of the place that it points at.
type End = AtomicUsize;

#[derive(Debug, Default)]
struct Head {
    position: End,
    /// The last poll found nothing, so the next one looks at the tail before it takes a lock.
    ran_dry: AtomicBool,
}

impl ArrayQueue {
    /// The largest capacity, which takes 1 GiB.
    pub const MAX_CAPACITY: usize = 1 << 24;

    /// A queue with `capacity` places, from 1 to [`MAX_CAPACITY`](Self::MAX_CAPACITY).
    pub fn new(capacity: usize) -> Result<Self, CapacityError> {
        let limit = Self::MAX_CAPACITY;
        match capacity {
            0 => Err(CapacityError::Zero),
            _ if capacity > limit => Err(CapacityError::TooLarge { limit }),
            _ => Ok(Self {
                places: (0..capacity).map(|_| Place::default()).collect(),
                head: CachePadded::default(),
                tail: CachePadded::default(),
            }),
        }
    }

    #[inline]
    fn place(&self, position: usize) -> &SpinLock<Option<Task>> {
        &self.places[position.checked_sub(self.places.len()).unwrap_or(position)].0
    }

    #[inline]
    fn advance(&self, position: usize, steps: usize) -> usize {
        let ahead = position + steps;
        ahead.checked_sub(2 * self.places.len()).unwrap_or(ahead)
    }

    /// Locks the place at `end`, which then stays where it is.
    #[inline]
    fn hold(&self, end: &End) -> (usize, impl DerefMut<Target = Option<Task>>) {
        let mut backoff = Backoff::new();
        loop {
            let position = end.load(Acquire);
            if let Some(place) = self.place(position).try_lock()
                && end.load(Acquire) == position
            {
                return (position, place);
            }
            backoff.pause();
        }
    }

    /// The length, for a caller that holds the head.
    fn len_from(&self, head: usize) -> usize {
        self.advance(self.tail.load(Acquire), 2 * self.places.len() - head)
    }
}

impl WorkQueue for ArrayQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let (tail, mut place) = self.hold(&self.tail);
        if place.is_some() {
            return Err(task);
        }
        *place = Some(task);
        self.tail.store(self.advance(tail, 1), Release);
        Ok(())
    }

    fn poll(&self) -> Option<Task> {
        let Head { position, ran_dry } = &*self.head;
        if ran_dry.load(Relaxed) && position.load(Acquire) == self.tail.load(Acquire) {
            return None;
        }
        let (head, mut place) = self.hold(position);
        ran_dry.store(place.is_none(), Relaxed);
        if place.is_some() {
            position.store(self.advance(head, 1), Release);
        }
        place.take()
    }

    fn len(&self) -> usize {
        let (head, _place) = self.hold(&self.head.position);
        self.len_from(head)
    }

    fn capacity(&self) -> Capacity {
        Capacity::Bounded(self.places.len())
    }

    fn evict(&self, _newcomer: &Task) -> Option<Task> {
        self.poll()
    }

    /// Moves the live tasks toward the tail, and the head after them. Holding the head keeps polls
    /// away meanwhile, and offers cannot pass it.
    fn purge(&self) -> Vec<Task> {
        let (head, mut first) = self.hold(&self.head.position);
        let len = self.len_from(head);
        let place = |offset| self.place(self.advance(head, offset)).lock();
        let mut spent = Vec::new();
        for offset in (0..len).rev() {
            let task = if offset == 0 {
                first.take()
            } else {
                place(offset).take()
            };
            match task {
                Some(task) if task.is_spent() => spent.push(task),
                live if offset + spent.len() == 0 => *first = live,
                live => *place(offset + spent.len()) = live,
            }
        }
        self.head
            .position
            .store(self.advance(head, spent.len()), Release);
        spent
    }

    fn name(&self) -> &'static str {
        "array"
    }
}
