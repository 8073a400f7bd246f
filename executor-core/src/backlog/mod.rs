//! A pool's queue, with what the pool must know of it: whether it is closed, and which of its slots
//! hold tasks that will never run.
//!
//! Such a task is a *tombstone*, whose handle has taken the closure, or it has expired. Neither
//! keeps a live task out. Finding them walks the queue, so each rule here also bounds that cost.

mod expiry;
mod gate;

use crossbeam_utils::CachePadded;

use crate::heuristics::STEPS_PER_PURGED_TASK;
use crate::parts::{Capacity, WorkQueue};
use crate::sync::Ordering::SeqCst;
use crate::sync::{AtomicBool, AtomicUsize, Deadline, Instant, Mutex};
use crate::task::cell::{Claim, Ticket};
use crate::task::{PoolId, Task};
pub(crate) use expiry::Expiry;
use gate::Gate;

/// A queue that cannot [go beyond](WorkQueue::offer_beyond) its capacity is purged for a single
/// slot while it is no longer than this.
const SHORT_QUEUE: usize = 2048;

/// Whether to walk `len` tasks for the slots of `dead` ones, when a submitter needs one.
pub(crate) fn is_worth_a_walk(len: usize, dead: usize) -> bool {
    dead > 0 && len <= SHORT_QUEUE.max(dead * STEPS_PER_PURGED_TASK)
}

/// Tells a refused submitter whether slots were in transit while it tried.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Version(usize);

pub(crate) struct Backlog {
    queue: Box<dyn WorkQueue>,
    hands_off: bool,
    shares_by_tag: bool,
    gate: Gate,
    /// Signed, since a tombstone can leave before it is counted.
    tombstones: CachePadded<AtomicUsize>,
    /// Since the last was added, the queue has shown that it cannot give their slots away.
    keeps_tombstones: AtomicBool,
    expiry: Expiry,
    /// Held by a purge or a retirement, during which a slot is neither taken nor to be had.
    transit: CachePadded<Mutex<()>>,
    /// Odd during a transit, and higher after one that has changed anything.
    version: AtomicUsize,
}

impl Backlog {
    pub(crate) fn new(queue: Box<dyn WorkQueue>) -> Self {
        Self {
            hands_off: queue.capacity() == Capacity::Bounded(0),
            shares_by_tag: queue.shares_by_tag(),
            queue,
            gate: Gate::new(),
            tombstones: CachePadded::default(),
            keeps_tombstones: AtomicBool::new(false),
            expiry: Expiry::new(),
            transit: CachePadded::default(),
            version: AtomicUsize::new(0),
        }
    }

    /// For looking and polling. Tasks go in through this type's own methods.
    #[inline]
    pub(crate) fn queue(&self) -> &dyn WorkQueue {
        &*self.queue
    }

    #[inline]
    pub(crate) fn hands_off(&self) -> bool {
        self.hands_off
    }

    #[inline]
    pub(crate) fn shares_by_tag(&self) -> bool {
        self.shares_by_tag
    }

    /// Before a task with this tag that came from the queue runs, which may want to hear for how long.
    #[inline(always)]
    pub(crate) fn begin_charge(&self, tag: u32) -> Option<(u32, Instant)> {
        self.shares_by_tag.then(|| (tag, Instant::now()))
    }

    #[inline(always)]
    pub(crate) fn end_charge(&self, charge: Option<(u32, Instant)>) {
        if let Some((tag, began)) = charge {
            self.queue.ran(tag, began.elapsed());
        }
    }

    /// Offers a new task if it `may` and if that takes no waiting, and counts it if it is accepted.
    /// The task is made last, since copying one that was just written stalls the processor.
    #[inline]
    pub(crate) fn offer_quickly(&self, may: bool, task: impl FnOnce() -> Task) -> Result<(), Task> {
        let pass = may.then(|| self.gate.try_enter()).flatten();
        let task = task();
        let Some(pass) = pass else {
            return Err(task);
        };
        self.queue.offer(task)?;
        pass.count_attempt();
        Ok(())
    }

    /// How many tasks [`offer_quickly`](Self::offer_quickly) has accepted.
    pub(crate) fn quick_offers(&self) -> u64 {
        self.gate.attempts()
    }

    pub(crate) fn offer(&self, task: Task) -> Result<(), Task> {
        let Some(_pass) = self.gate.enter() else {
            return Err(task);
        };
        self.offer_accepted(task)
    }

    /// Offers a task that the pool has accepted already, which the gate does not stop. The caller
    /// holds a lock that shutdown takes before it trusts the queue to be empty.
    #[inline]
    pub(crate) fn offer_accepted(&self, task: Task) -> Result<(), Task> {
        self.queue.offer(task).or_else(|task| {
            if self.tombstones() == 0 || self.queue.len() < STEPS_PER_PURGED_TASK {
                return Err(task);
            }
            let _no_purge = self.transit.lock();
            self.queue.offer_beyond(task, self.tombstones())
        })
    }

    /// Notes the deadline of a task that was offered. Returns true if it is the next to pass.
    #[inline]
    pub(crate) fn note_deadline(&self, deadline: Deadline) -> bool {
        self.expiry.note(deadline)
    }

    /// When [`reclaim`](Self::reclaim) may next find expired tasks.
    pub(crate) fn next_expiry(&self) -> Deadline {
        self.expiry.next()
    }

    pub(crate) fn evict(&self, newcomer: &Task) -> Option<Task> {
        let _pass = self.gate.enter()?;
        self.queue.evict(newcomer)
    }

    /// Refuses all further offers, and returns when those in flight have ended.
    pub(crate) fn close(&self) {
        self.gate.close();
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.gate.is_closing()
    }

    /// The tasks that wait in the queue. Tombstones count, but not beyond the capacity.
    pub(crate) fn queued(&self) -> usize {
        let len = self.queue.len() * usize::from(!self.hands_off);
        let beyond = len.saturating_sub(self.queue.capacity().limit().max(STEPS_PER_PURGED_TASK));
        len - beyond.min(self.tombstones())
    }

    /// The slots that no live task holds. A queue with quotas may still refuse a task.
    pub(crate) fn free_slots(&self) -> usize {
        let dead = self.tombstones() * usize::from(!self.keeps_tombstones.load(SeqCst));
        let unused = self.queue.capacity().limit().saturating_add(dead);
        self.queue
            .room()
            .max(unused.saturating_sub(self.queue.len()))
    }

    fn tombstones(&self) -> usize {
        self.tombstones.load(SeqCst).cast_signed().max(0) as usize
    }

    /// Counts a new tombstone, and purges once they are half of the queue.
    pub(crate) fn add_tombstone(&self) -> Vec<Task> {
        self.tombstones.fetch_add(1, SeqCst);
        self.keeps_tombstones.store(false, SeqCst);
        self.purge_if(|| 2 * self.tombstones() >= self.queue.len().max(1))
    }

    pub(crate) fn remove_tombstone(&self) {
        self.tombstones.fetch_sub(1, SeqCst);
    }

    /// Gives up the pool's ownership of a task. Returns the claim that has made it a tombstone.
    pub(crate) fn release(&self, task: &Task) -> Option<Claim> {
        let claim = task.move_to(PoolId::NONE)?;
        if task.ticket().is_some_and(Ticket::clear_tombstone) {
            self.remove_tombstone();
        }
        Some(claim)
    }

    /// Removes the tasks that will never run, if a submitter who needs a slot may gain by it.
    pub(crate) fn reclaim(&self) -> Vec<Task> {
        // A short queue does not go beyond its capacity, even if that has been lowered.
        let slots = self.queue.capacity().limit().max(STEPS_PER_PURGED_TASK);
        let are_in_the_way = |dead| dead > 0 && self.queue.len() < slots.saturating_add(dead);
        if are_in_the_way(self.tombstones()) {
            // Before the purge, so that a tombstone that it misses sets this right.
            self.keeps_tombstones.store(true, SeqCst);
        }
        self.purge_if(|| {
            let dead = self.tombstones();
            are_in_the_way(dead) && is_worth_a_walk(self.queue.len(), dead)
                || self.expiry.next().has_passed()
        })
    }

    fn purge_if(&self, due: impl Fn() -> bool) -> Vec<Task> {
        let mut purged = Vec::new();
        if due() {
            self.in_transit(|| {
                // Another thread may have purged meanwhile.
                if due() {
                    purged = self.purge();
                }
                !purged.is_empty()
            });
        }
        purged
    }

    fn purge(&self) -> Vec<Task> {
        let purged = self.expiry.purge(self.queue.len(), || self.queue.purge());
        purged.iter().for_each(|task| _ = self.release(task));
        purged
    }

    /// Lets a free worker retire if no task was handed off for it and `leave` agrees.
    pub(crate) fn retire(&self, leave: impl FnOnce() -> bool) -> bool {
        let mut left = false;
        self.in_transit(|| {
            let withdrawn = self.queue.worker_leaving();
            left = withdrawn && leave();
            if withdrawn && !left {
                self.queue.worker_available();
            }
            withdrawn
        });
        left
    }

    /// `change` says whether it has changed anything.
    fn in_transit(&self, change: impl FnOnce() -> bool) {
        let _alone = self.transit.lock();
        let before = self.version().0;
        self.version.store(before + 1, SeqCst);
        self.version
            .store(before + 2 * usize::from(change()), SeqCst);
    }

    pub(crate) fn version(&self) -> Version {
        Version(self.version.load(SeqCst) & !1)
    }

    /// Whether a refusal since `seen` may be out of date. It waits for a transit to end.
    pub(crate) fn has_changed(&self, seen: Version) -> bool {
        self.version.load(SeqCst) != seen.0 && {
            let _ended = self.transit.lock();
            self.version() != seen
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests;
