//! The count of the held tasks that wait for one thing.

use std::sync::atomic::AtomicUsize as Gauge;

use crate::sync::AtomicUsize;
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::task::{PoolId, Task};

/// A task that is cancelled here stays as a tombstone, so that cancelling takes no lock and no search.
/// It counts against no bound.
pub(super) struct Stock {
    /// What the handles of its tasks take for their owner.
    owner: PoolId,
    /// Written under the lock of whatever holds the tasks, and exact only there.
    len: Gauge,
    /// Signed, since a tombstone can leave before it is counted.
    dead: AtomicUsize,
}

impl Stock {
    pub(super) fn new(owner: PoolId) -> Self {
        let (len, dead) = (Gauge::new(0), AtomicUsize::new(0));
        Self { owner, len, dead }
    }

    /// Counts the task, unless its handle has claimed it.
    #[inline]
    #[must_use]
    pub(super) fn enter(&self, task: &Task) -> bool {
        let is_live = task.move_to(self.owner).is_none();
        self.len.store(self.len() + usize::from(is_live), Relaxed);
        is_live
    }

    /// Gives the task to another owner. Returns false if it is a tombstone.
    #[inline]
    pub(super) fn leave(&self, task: &Task, owner: PoolId) -> bool {
        self.len.store(self.len() - 1, Relaxed);
        let claim = task.move_to(owner);
        claim
            .inspect(|_| _ = self.dead.fetch_sub(1, SeqCst))
            .is_none()
    }

    pub(super) fn add_tombstone(&self) {
        self.dead.fetch_add(1, SeqCst);
    }

    /// With the tombstones.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    #[inline]
    pub(super) fn dead(&self) -> usize {
        self.dead.load(SeqCst).cast_signed().max(0) as usize
    }

    #[inline]
    pub(super) fn live(&self) -> usize {
        match self.len() {
            0 => 0,
            len => len.saturating_sub(self.dead()),
        }
    }
}
