//! A queue for `poolsmith` that shares the workers among tenants by run time.
#![forbid(unsafe_code)]

mod shares;
mod tenant;
mod tenants;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use poolsmith_core::queue_tools::SpinLock;
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

use shares::Shares;

/// Shares the workers among tenants, which tasks name by their
/// [tag](poolsmith_core::TaskBuilder::tag).
///
/// The next task is the oldest of the tenant that has had the least run time for its weight. So a
/// tenant with long tasks gets no more than one with short ones, and one that has been quiet goes
/// first but has saved nothing up. No worker is kept idle, and a running task is never cut short.
///
/// A tenant holds no more slots than are still free: one alone gets half of them, and two a third
/// each. So there is room for a newcomer, unless each slot has a tenant of its own. Eviction takes the
/// oldest task of the tenant with the most. The capacity can change while the pool runs.
///
/// ```
/// # use poolsmith_core::{Task, WorkQueue};
/// # use poolsmith_queue_fair::FairQueue;
/// const NOISY: u32 = 1;
/// const QUIET: u32 = 2;
///
/// let queue = FairQueue::bounded(64)?.weight(QUIET, 3);
/// let offer = |tag| queue.offer(Task::new(|| ()).with_tag(tag)).is_ok();
/// assert_eq!((0..1000).filter(|_| offer(NOISY)).count(), 32);
/// assert!(offer(QUIET));
///
/// let next = || queue.poll().map(|task| task.tag());
/// assert_eq!([next(), next(), next()], [NOISY, QUIET, NOISY].map(Some));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct FairQueue {
    shares: CachePadded<SpinLock<Shares>>,
    /// Written under the lock.
    limit: AtomicUsize,
    per_tag: Option<usize>,
}

impl FairQueue {
    /// A queue that holds at most `capacity` tasks, which must be at least 1.
    pub fn bounded(capacity: usize) -> Result<Self, CapacityError> {
        let queue = Self::unbounded();
        queue.set_capacity(capacity.into())?;
        Ok(queue)
    }

    /// A queue that refuses a task only by [`per_tag`](Self::per_tag).
    pub fn unbounded() -> Self {
        Self {
            shares: CachePadded::default(),
            limit: AtomicUsize::new(usize::MAX),
            per_tag: None,
        }
    }

    /// Bounds each tenant by this many slots, at least 1, instead of by how many are still free. A few
    /// tenants can then fill the queue between them.
    pub fn per_tag(mut self, slots: usize) -> Self {
        self.per_tag = Some(slots.max(1));
        self
    }

    /// Gives a tenant `weight` times the run time of one with the default weight of 1, while both have
    /// tasks waiting. The least is 1.
    pub fn weight(self, tag: u32, weight: u32) -> Self {
        self.shares.lock().set_weight(tag, weight);
        self
    }

    /// How many more tasks it takes of a tenant that has `own` of `all`.
    #[inline]
    fn room_for(&self, own: usize, all: usize) -> usize {
        let free = self.limit.load(Relaxed).saturating_sub(all);
        free.min(match self.per_tag {
            Some(most) => most.saturating_sub(own),
            None => (free.saturating_sub(own) / 2).max(usize::from(own == 0)),
        })
    }
}

impl WorkQueue for FairQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        (self.shares.lock()).push_if(task, |own, all| self.room_for(own, all) > 0)
    }

    fn poll(&self) -> Option<Task> {
        self.shares.lock().pop()
    }

    fn len(&self) -> usize {
        self.shares.lock().len()
    }

    fn capacity(&self) -> Capacity {
        self.limit.load(Relaxed).into()
    }

    fn room(&self) -> usize {
        let shares = self.shares.lock();
        self.room_for(shares.longest_at_most(), shares.len())
    }

    fn evict(&self, newcomer: &Task) -> Option<Task> {
        self.shares.lock().evict(newcomer.tag())
    }

    fn purge(&self) -> Vec<Task> {
        self.shares.lock().purge()
    }

    fn set_capacity(&self, capacity: Capacity) -> Result<(), CapacityError> {
        if capacity.limit() == 0 {
            return Err(CapacityError::Zero);
        }
        let _shares = self.shares.lock();
        self.limit.store(capacity.limit(), Relaxed);
        Ok(())
    }

    fn shares_by_tag(&self) -> bool {
        true
    }

    fn ran(&self, tag: u32, elapsed: Duration) {
        self.shares.lock().settle(tag, elapsed);
    }

    /// The others' queued tasks are left out. They were taken without regard to those that wait for a
    /// key, so one tenant's two kinds could add up to every slot.
    fn has_room_beside(&self, tag: u32, own: usize, all: usize) -> bool {
        let queued = self.shares.lock().len_of(tag);
        self.room_for(queued + own, queued + all) > 0
    }

    fn name(&self) -> &'static str {
        "fair"
    }
}
