//! The two ends of a result cell: one in the task, one in its handle.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::task::Waker;

use super::state::{Claim, State};
use super::{CellRef, Claimed, Front, update};
use crate::panic::Panic;
use crate::sync::Ordering::AcqRel;
use crate::task::{Fate, Incident, Job, JoinError, PoolId, Runner};

/// The side of a cell that travels in a [`Task`](crate::Task).
pub(crate) struct Ticket(pub(crate) CellRef);

impl Ticket {
    pub(crate) fn is_claimed(&self) -> bool {
        self.0.header().state().claim().is_some()
    }

    pub(crate) fn borrows(&self) -> bool {
        self.0.header().state().has(State::BORROWS)
    }

    /// Records which pool owns the task now. If the closure has been claimed, and so is not in
    /// this task any more, it returns that claim instead.
    pub(crate) fn move_to(&self, owner: PoolId) -> Option<Claim> {
        let moved = |state: State| state.claim().is_none().then_some(state.with_owner(owner).0);
        update(&self.0.header().state, moved).err()?.claim()
    }

    /// Whether this is a tombstone that its owner still counts. It says so once.
    pub(crate) fn clear_tombstone(&self) -> bool {
        let before = self.0.header().state.fetch_and(!State::TOMBSTONE, AcqRel);
        State(before).has(State::TOMBSTONE)
    }

    /// Resolves the handle with `error`, unless the closure has been claimed.
    pub(crate) fn dismiss(&self, error: JoinError, runner: &dyn Runner) {
        if let Some((claimed, _)) = self.0.claim(Claim::Holder) {
            claimed.fail(error, runner);
        }
    }

    /// Skips the task because it is late.
    pub(crate) fn expire(&self, runner: &dyn Runner) {
        let Some((claimed, _)) = self.0.claim(Claim::Holder) else {
            return self.skip(runner);
        };
        runner.report(Incident::Skipped(Fate::Expired));
        claimed.fail(JoinError::Expired, runner);
    }

    /// Skips a task whose handle has claimed the closure.
    #[cold]
    fn skip(&self, runner: &dyn Runner) {
        if self.clear_tombstone() {
            runner.report(Incident::TombstoneLeft);
        }
        if let Some(fate) = self.0.header().state().claim().and_then(Claim::fate) {
            runner.report(Incident::Skipped(fate));
        }
    }
}

impl Job for Ticket {
    #[inline]
    fn run(self, runner: &dyn Runner) -> Option<Panic> {
        match self.0.claim_if(Claim::Holder, |_| true) {
            // The ticket's reference passes to the claim.
            Ok(_) => Claimed(CellRef(ManuallyDrop::new(self).0.0)).run(runner),
            Err(_) => self.skip(runner),
        }
        None
    }

    fn ticket(&self) -> Option<&Ticket> {
        Some(self)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.dismiss(JoinError::Dropped, &());
    }
}

/// The side of a cell that gets the result.
pub(crate) struct Receiver<T> {
    pub(super) cell: ManuallyDrop<CellRef>,
    pub(super) _result: PhantomData<fn() -> T>,
}

impl<T> Receiver<T> {
    #[inline]
    pub(crate) fn cell(&self) -> &CellRef {
        &self.cell
    }

    /// The result, if it is there and has not been taken.
    #[inline]
    pub(crate) fn take(&mut self) -> Option<Result<T, JoinError>> {
        if !self.cell.is_done() {
            return None;
        }
        // SAFETY: the cell is alive and begins with a `Front<T>`.
        let front = unsafe { self.cell.0.cast::<Front<T>>().as_ref() };

        // SAFETY: after `DONE` the result belongs to the receiver, which is borrowed exclusively.
        front.result.with_mut(|slot| unsafe { (*slot).take() })
    }

    /// Has `waker` woken when the result arrives. Look for the result again afterwards.
    #[inline]
    pub(crate) fn register(&mut self, waker: Waker) {
        let header = self.cell.header();
        let unless_done = |change: fn(u64) -> u64| {
            update(&header.state, |it| {
                (!it.has(State::DONE)).then(|| change(it.0))
            })
            .is_ok()
        };
        if header.state().has(State::AWAITED) && !unless_done(|it| it & !State::AWAITED) {
            return;
        }
        let swap = |waker| {
            // SAFETY: `AWAITED` is clear, so the waker belongs to the receiver, borrowed exclusively.
            (header.receiver).with_mut(|slot| unsafe { slot.replace(waker) })
        };
        let _replaced = swap(Some(waker));
        if !unless_done(|it| it | State::AWAITED) {
            drop(swap(None));
        }
    }

    /// Gives up the result of a task that has not been sent yet, but not the cell.
    #[inline]
    pub(crate) fn detach(self) -> CellRef {
        let cell = CellRef(ManuallyDrop::new(self).cell.0);
        cell.header().state.fetch_or(State::DETACHED, AcqRel);
        cell
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        let detached = update(&self.cell.header().state, |state| {
            (!state.has(State::DONE)).then_some((state.0 | State::DETACHED) - State::ONE_REFERENCE)
        });
        let unread = if detached.is_ok() { None } else { self.take() };
        // SAFETY: the field is not used again.
        let cell = unsafe { ManuallyDrop::take(&mut self.cell) };
        match detached {
            Ok(before) => cell.released(before),
            Err(_) => drop(cell),
        }
        drop(unread);
    }
}
