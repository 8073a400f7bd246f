//! Tasks under one lock, and the free slots that are kept beside them.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use poolsmith_core::Task;
use poolsmith_core::queue_tools::{SpinLock, prefetch_for_write};

use crate::age::Age;

/// A deque with room for more tasks than this shrinks when it is down to a quarter.
const SMALL: usize = 3072;
/// Tasks that a submitter queues in the time that a cache line takes to arrive.
const LOOK_AHEAD: usize = 16;
/// The most slots that go to or from the [`Reserve`] at a time.
const MOST_SLOTS: isize = 256;

/// The free slots that no deque has taken. It is negative while the queue is above its capacity.
///
/// It changes only under the lock of a deque, so whoever holds them all may set it.
#[derive(Debug)]
pub(crate) struct Reserve(AtomicIsize);

impl Reserve {
    pub(crate) fn new(limit: usize) -> Self {
        Self(AtomicIsize::new(Self::free(limit, 0)))
    }

    pub(crate) fn set(&self, limit: usize, len: usize) {
        self.0.store(Self::free(limit, len), Relaxed);
    }

    fn free(limit: usize, len: usize) -> isize {
        isize::try_from(limit).unwrap_or(isize::MAX) - len as isize
    }

    /// Takes up to half, so that slots are left for other threads.
    #[cold]
    fn take(&self) -> isize {
        let share = |free: isize| (free - free / 2).min(MOST_SLOTS);
        let take = |free| (free > 0).then(|| free - share(free));
        self.0.fetch_update(Relaxed, Relaxed, take).map_or(0, share)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub(crate) tasks: VecDeque<Task>,
    /// Free slots, so that a task seldom touches the reserve.
    pub(crate) slots: isize,
    /// Only of a worker's own deque.
    pub(crate) age: Age,
}

impl Contents {
    #[inline]
    pub(crate) fn push(&mut self, task: Task, reserve: &Reserve) -> Result<(), Task> {
        if self.slots == 0 {
            self.slots = reserve.take();
            if self.slots == 0 {
                return Err(task);
            }
        }
        self.slots -= 1;
        let slot: *const Task = self.tasks.push_back_mut(task);
        prefetch_for_write(slot.wrapping_add(LOOK_AHEAD));
        Ok(())
    }

    /// Removes the task that the owner of the deque should run next.
    #[inline]
    pub(crate) fn pop_own(&mut self, reserve: &Reserve) -> Option<Task> {
        match self.age.takes_oldest(self.tasks.len()) {
            true => self.pop(reserve, VecDeque::pop_front),
            false => self.pop(reserve, VecDeque::pop_back),
        }
    }

    /// Removes a task with `remove`, and frees its slot.
    #[inline]
    pub(crate) fn pop(
        &mut self,
        reserve: &Reserve,
        remove: impl FnOnce(&mut VecDeque<Task>) -> Option<Task>,
    ) -> Option<Task> {
        if self.tasks.capacity() > SMALL.max(4 * self.tasks.len()) {
            self.tasks.shrink_to(SMALL.max(2 * self.tasks.len()));
        }
        let task = remove(&mut self.tasks)?;
        self.slots += 1;
        if self.slots > 2 * MOST_SLOTS || reserve.0.load(Relaxed) < 0 {
            reserve
                .0
                .fetch_add(std::mem::take(&mut self.slots), Relaxed);
        }
        Some(task)
    }
}

#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Deque {
    contents: SpinLock<Contents>,
    /// Written under the lock. It is only a hint, which spares a searching worker that lock.
    filled: AtomicBool,
}

impl Deque {
    #[inline]
    pub(crate) fn lock(&self) -> impl DerefMut<Target = Contents> {
        Guard(self.contents.lock(), &self.filled)
    }

    #[inline]
    pub(crate) fn seems_filled(&self) -> bool {
        self.filled.load(Relaxed)
    }
}

/// Sets the hint as it lets go.
struct Guard<'a, G: Deref<Target = Contents>>(G, &'a AtomicBool);

impl<G: Deref<Target = Contents>> Deref for Guard<'_, G> {
    type Target = Contents;

    #[inline]
    fn deref(&self) -> &Contents {
        &self.0
    }
}

impl<G: DerefMut<Target = Contents>> DerefMut for Guard<'_, G> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Contents {
        &mut self.0
    }
}

impl<G: Deref<Target = Contents>> Drop for Guard<'_, G> {
    #[inline]
    fn drop(&mut self) {
        self.1.store(!self.0.tasks.is_empty(), Relaxed);
    }
}
