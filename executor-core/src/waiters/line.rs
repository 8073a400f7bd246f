//! The one line of the threads and futures that wait for room.
//!
//! A free slot becomes a *permit* for the first waiter, who is woken and offers its own task. A
//! waiter joins and then serves the line, and whoever frees a slot then looks at the line's mode, so
//! one of the two sees the other.
//!
//! Waking a thread for each slot would cost each task a context switch. So while only threads wait,
//! the line *batches*: newcomers may pass, and the first waiter is woken when half of the queue is
//! free. One waiter times that. If the time runs out the line is *overdue*, and nobody passes until
//! it moves quickly again.

use std::task::Waker;

use crossbeam_utils::CachePadded;

use super::lanes::{Labels, Lanes, Rank};
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicU64, AtomicUsize, Deadline, Mutex};
use crate::task::TaskInfo;

/// What the line needs of its pool. It calls these under no lock.
pub(crate) trait Slots: Sync {
    /// How many more tasks the pool may be able to take.
    fn free(&self) -> usize;

    fn wake(&self, waker: Waker);
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Mode {
    Empty,
    /// As `Batching`, but a waiter is on its way, so a refill would wake nobody.
    Refilling,
    /// Newcomers pass, and a free slot wakes nobody until [`Line::refill`].
    Batching,
    /// Newcomers pass, and a free slot wakes a waiter.
    Open,
    /// Newcomers take only what the waiters leave.
    Guarded,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) lanes: Lanes<Waker>,
    pub(super) arrivals: u64,
    /// The waiters that no newcomer may pass.
    pub(super) eager: usize,
    /// The waiter that times the batching.
    pub(super) timekeeper: Option<Rank>,
    /// While the line is overdue: the time by which it must move to count as quick again.
    pub(super) overdue: Option<Deadline>,
    /// Advances whenever the queue may take what it has refused.
    pub(super) epoch: u64,
    closed: bool,
}

impl State {
    pub(super) fn mode(&self) -> Mode {
        if self.lanes.is_empty() {
            Mode::Empty
        } else if self.eager > 0 || self.overdue.is_some() || self.closed {
            Mode::Guarded
        } else if self.timekeeper.is_none() {
            Mode::Open
        } else if self.lanes.permits() == 0 {
            Mode::Batching
        } else {
            Mode::Refilling
        }
    }

    fn reopen(&mut self, left: Option<TaskInfo>) {
        self.epoch += 1;
        self.lanes.reopen(left);
    }

    /// Threads are woken one after another. That keeps their order, and the first may use up the
    /// slots. A future may be polled late, so it must not hold up the next.
    fn most_permits(&self, free: usize) -> usize {
        match self.mode() {
            Mode::Empty | Mode::Refilling | Mode::Batching => 0,
            _ if self.closed => usize::MAX,
            _ if self.eager > 0 => free,
            _ => free.min(1),
        }
    }
}

#[derive(Default)]
pub(crate) struct Line {
    mode: AtomicUsize,
    state: CachePadded<Mutex<State>>,
    /// How many waiters have left with a permit. Written under the lock.
    pub(super) used_permits: AtomicU64,
}

impl Line {
    #[inline]
    pub(crate) fn mode(&self) -> Mode {
        match self.mode.load(SeqCst) {
            0 => Mode::Empty,
            1 => Mode::Refilling,
            2 => Mode::Batching,
            3 => Mode::Open,
            _ => Mode::Guarded,
        }
    }

    /// Changes the state, and then the mode that is read without the lock.
    pub(super) fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let (before, mode) = (self.mode.load(Relaxed), state.mode());
        if before != mode as usize {
            self.mode.store(mode as usize, SeqCst);
            if before <= Mode::Batching as usize && mode > Mode::Batching {
                // Nobody has told the line of the tasks that left meanwhile.
                state.reopen(None);
            }
        }
        result
    }

    /// A task with these labels has left the queue, or something else may have made room.
    #[inline]
    pub(crate) fn slot_freed(&self, slots: &dyn Slots, left: Option<TaskInfo>) {
        if self.mode() > Mode::Batching {
            self.change(|state| state.reopen(left));
            self.serve(slots, None);
        }
    }

    /// Half of the queue is free, so a line that is batching wakes its first waiter.
    pub(crate) fn refill(&self, slots: &dyn Slots) {
        let first = self.change(|state| {
            state.reopen(None);
            (state.lanes.permits() == 0).then(|| state.lanes.grant())?
        });
        first.into_iter().for_each(|(_, waker)| slots.wake(waker));
    }

    /// Whether a newcomer with these labels may try for a slot.
    pub(crate) fn lets_pass(&self, slots: &dyn Slots, labels: Labels) -> bool {
        let leaves_slot = |free| self.state.lock().lanes.leaves_slot_for(labels, free);
        self.mode() < Mode::Guarded || self.serve(slots, None).is_none_or(leaves_slot)
    }

    /// Wakes every waiter, now and as soon as it joins.
    pub(crate) fn close(&self, slots: &dyn Slots) {
        self.change(|state| {
            (state.closed, state.epoch) = (true, state.epoch + 1);
            state.lanes.lift_caps();
        });
        self.serve(slots, None);
    }

    /// Wakes the waiters that the free slots are for, except one that is `awake` anyway. Returns the
    /// free slots, if it had to count them.
    ///
    /// It counts once and grants at most that many, so wakers that poll at once cannot keep it going.
    pub(super) fn serve(&self, slots: &dyn Slots, awake: Option<Rank>) -> Option<usize> {
        let used = (self.mode() > Mode::Batching).then(|| self.used_permits.load(SeqCst))?;
        let mut free = slots.free();
        let granted = self.change(|state| {
            // A waiter that has left since may have filled one of them. It serves the line itself.
            free = free.saturating_sub((self.used_permits.load(Relaxed) - used) as usize);
            let missing = state
                .most_permits(free)
                .saturating_sub(state.lanes.permits());
            Vec::from_iter(std::iter::from_fn(|| state.lanes.grant()).take(missing))
        });
        for (_, waker) in granted.into_iter().filter(|it| Some(it.0) != awake) {
            slots.wake(waker);
        }
        Some(free)
    }
}

#[cfg(all(test, not(loom)))]
#[path = "tests.rs"]
mod tests;
