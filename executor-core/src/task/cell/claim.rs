//! References to a result cell, and the claim on its closure.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::task::Waker;

use super::state::{Claim, State};
use super::{Erased, Header, running, update};
use crate::sync::Ordering::{AcqRel, Relaxed};
use crate::task::block::Block;
use crate::task::{JoinError, PoolId, Runner};

/// One counted reference to a cell.
pub(crate) struct CellRef(pub(super) NonNull<dyn Erased>);

// SAFETY: the closure and the result are `Send` and the watcher is `Sync`, as `new_borrowing`
// demands, and the state word gives each to one thread at a time.
unsafe impl Send for CellRef {}
// SAFETY: as for `Send`.
unsafe impl Sync for CellRef {}

impl CellRef {
    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the reference keeps the cell alive, and `repr(C)` puts the header first.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline]
    fn cell(&self) -> &dyn Erased {
        // SAFETY: the reference keeps the cell alive.
        unsafe { self.0.as_ref() }
    }

    /// Another reference. There are never more than a few.
    pub(crate) fn share(&self) -> Self {
        let before = State(self.header().state.fetch_add(State::ONE_REFERENCE, Relaxed));
        // As in `Arc`, long before the count could overflow.
        if before.references() > 512 {
            std::process::abort();
        }
        Self(self.0)
    }

    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.header().state().has(State::DONE)
    }

    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.header().position.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_position(&self, position: usize) {
        self.header().position.store(position, Relaxed);
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        ptr::eq(self.header(), other.header())
    }

    /// The pool that owns the task, or owned it when it started.
    pub(crate) fn owner(&self) -> PoolId {
        self.header().state().owner()
    }

    /// The [owner](Self::owner), unless the closure has been claimed.
    pub(crate) fn owner_if_unclaimed(&self) -> Option<PoolId> {
        let state = self.header().state();
        state.claim().is_none().then_some(state.owner())
    }

    /// A reference that may be copied without limit, as the cell's own count is short.
    pub(crate) fn shared(&self) -> Arc<Self> {
        self.header().with_waiters(|it| {
            it.shared.upgrade().unwrap_or_else(|| {
                let new = Arc::new(self.share());
                it.shared = Arc::downgrade(&new);
                new
            })
        })
    }

    /// Has the opener of the task's scope woken when the cell is done, or at once if it is.
    pub(crate) fn wake_when_done(&self, opener: &Waker) {
        let header = self.header();
        header.with_waiters(|it| it.opener = Some(opener.clone()));
        if State(header.state.fetch_or(State::WATCHED, AcqRel)).has(State::DONE) {
            opener.wake_by_ref();
        }
    }

    /// Whether the closure is running further down this thread's own stack.
    pub(crate) fn encloses_caller(&self) -> bool {
        let is_this =
            |cell: Option<&Header>| cell.filter(|&it| ptr::eq(it, self.header())).map(drop);
        self.header().state().claim().is_some() && running::find(is_this).is_some()
    }

    /// Claims the closure if nobody has, and if `allowed` of the pool that owns the task.
    #[inline]
    pub(super) fn claim_if(
        &self,
        claim: Claim,
        allowed: impl Fn(PoolId) -> bool,
    ) -> Result<State, State> {
        update(&self.header().state, |state| {
            (state.claim().is_none() && allowed(state.owner())).then_some(state.with_claim(claim).0)
        })
    }

    /// Claims the closure if nobody has. Also names the pool that is left with a tombstone.
    pub(crate) fn claim(&self, claim: Claim) -> Option<(Claimed, PoolId)> {
        let before = self.claim_if(claim, |_| true).ok()?;
        Some((Claimed(self.share()), before.owner()))
    }

    /// Claims the closure for a waiting worker, if its owner is `allowed`, and names that owner.
    pub(crate) fn claim_within(
        &self,
        allowed: impl Fn(PoolId) -> bool,
    ) -> Option<(Claimed, PoolId)> {
        let before = self.claim_if(Claim::Joiner, allowed).ok()?;
        Some((Claimed(self.share()), before.owner()))
    }

    pub(crate) fn interrupt(&self) {
        self.header().state.fetch_or(State::INTERRUPTED, AcqRel);
        let sleeper = self.header().with_waiters(|it| it.sleeper.take());
        if let Some(sleeper) = sleeper {
            sleeper.unpark();
        }
    }

    /// Gives up the reference, which the update from `before` has already subtracted.
    #[inline]
    pub(super) fn released(self, before: State) {
        let cell = ManuallyDrop::new(self).0;
        if before.references() == 1 {
            // SAFETY: that was the last reference, and the cell came from a block.
            drop(unsafe { Block::from_raw(cell) });
        }
    }
}

impl Drop for CellRef {
    #[inline]
    fn drop(&mut self) {
        let mut before = self.header().state();
        if before.references() > 1 {
            before = State(self.header().state.fetch_sub(State::ONE_REFERENCE, AcqRel));
        }
        Self(self.0).released(before);
    }
}

/// The won claim on a closure, and the duty to finish its cell.
#[must_use]
pub(crate) struct Claimed(pub(super) CellRef);

impl Claimed {
    #[inline]
    pub(crate) fn run(self, runner: &dyn Runner) {
        // SAFETY: `self` is the claim, and is used up here.
        unsafe { self.0.cell().run(runner) };
        self.publish(runner);
    }

    pub(crate) fn fail(self, error: JoinError, runner: &dyn Runner) {
        // SAFETY: `self` is the claim, and is used up here.
        unsafe { self.0.cell().fail(error, runner) };
        self.publish(runner);
    }

    #[inline]
    fn publish(self, runner: &dyn Runner) {
        const HEARD: u64 = State::AWAITED | State::WATCHED;
        let Self(cell) = self;
        // SAFETY: this is the claim, and the calls come before `DONE` is set.
        let drop_result = || unsafe { cell.cell().drop_result(runner) };
        let mut is_dropped = cell.header().state().has(State::DETACHED);
        if is_dropped {
            drop_result();
        }
        runner.available();
        let before = loop {
            let finish = |state: State| {
                let released = u64::from(!state.has(HEARD)) * State::ONE_REFERENCE;
                (is_dropped || !state.has(State::DETACHED))
                    .then_some((state.0 | State::DONE) - released)
            };
            match update(&cell.header().state, finish) {
                Ok(before) => break before,
                Err(_) => drop_result(),
            }
            is_dropped = true;
        };
        match before.has(HEARD) {
            true => cell.announce(before, runner),
            false => cell.released(before),
        }
    }
}

impl CellRef {
    /// For the one who has set `DONE`, in an update from `before`.
    fn announce(self, before: State, runner: &dyn Runner) {
        let header = self.header();
        // SAFETY: `AWAITED` was set as this thread set `DONE`, so the waker belongs to it.
        let take_waker = || header.receiver.with_mut(|waker| unsafe { (*waker).take() });
        let receiver = before.has(State::AWAITED).then(take_waker).flatten();
        if before.has(State::WATCHED) {
            let opener = header
                .waiters
                .lock()
                .as_mut()
                .and_then(|it| it.opener.take());
            opener.into_iter().for_each(Waker::wake);
            runner.contain(|| self.cell().announce());
        }
        // First, so that the receiver is the last and keeps the cell's memory on its own core.
        drop(self);
        runner.contain(|| receiver.into_iter().for_each(Waker::wake));
    }
}
