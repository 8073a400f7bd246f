//! One waiter's side of the [line](super::line).

use std::cmp::Reverse;
use std::task::Waker;

use super::lanes::{Labels, Rank};
use super::line::{Line, Mode, Slots, State};
use crate::heuristics::BATCHING;
use crate::sync::Deadline;
use crate::sync::Ordering::SeqCst;

/// Whether a waiter lets the line batch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    /// A thread, which can time the batching itself.
    Patient,
    /// A future, or a worker of the pool. It is woken for a single slot, and nobody passes it.
    Eager,
}

/// The right to try for a slot ahead of newcomers.
pub(crate) struct Permit {
    epoch: u64,
}

/// A place in the line. Dropping it passes its permit on.
pub(crate) struct Place<'a> {
    line: &'a Line,
    slots: &'a dyn Slots,
    labels: Labels,
    rank: Rank,
    patience: Patience,
    /// When the batching ends, if this waiter times it.
    batching_ends: Deadline,
}

impl Line {
    /// Takes a place. `waker` is woken for a permit, unless there is one at once.
    pub(crate) fn join<'a>(
        &'a self,
        slots: &'a dyn Slots,
        (labels, urgency): (Labels, i64),
        patience: Patience,
        waker: Waker,
    ) -> Place<'a> {
        let place = self.change(|state| {
            state.arrivals += 1;
            state.eager += usize::from(patience == Patience::Eager);
            let mut place = Place {
                line: self,
                slots,
                labels,
                rank: (Reverse(urgency), state.arrivals),
                patience,
                batching_ends: Deadline::NEVER,
            };
            state.lanes.join(labels, place.rank, waker);
            place.keep_time(state);
            place
        });
        // A slot that came free before now was announced to nobody.
        self.serve(slots, Some(place.rank));
        place
    }
}

impl Place<'_> {
    pub(crate) fn labels(&self) -> Labels {
        self.labels
    }

    fn keep_time(&mut self, state: &mut State) {
        if self.patience == Patience::Patient && state.timekeeper.is_none() {
            state.timekeeper = Some(self.rank);
            self.batching_ends = Deadline::after(BATCHING);
        }
    }

    /// The waiter's permit. If it has none, `waker` replaces its earlier one.
    pub(crate) fn permit(&mut self, waker: &Waker) -> Option<Permit> {
        if self.batching_ends.has_passed() {
            self.batching_ends = Deadline::NEVER;
            self.line.change(|state| {
                state.timekeeper = None;
                state.overdue.get_or_insert(Deadline::after(BATCHING));
            });
            self.line.serve(self.slots, Some(self.rank));
        }
        let mut waker = waker.clone();
        self.line.change(|state| {
            let listed = state.lanes.waker(self.labels, self.rank);
            let waits = listed.map(|old| std::mem::swap(old, &mut waker)).is_some();
            (!waits).then_some(Permit { epoch: state.epoch })
        })
    }

    /// When to ask for the [`permit`](Self::permit) again without being woken.
    pub(crate) fn next_look(&self) -> Deadline {
        self.batching_ends
    }

    /// The pool had no room after all. The waiter keeps its rank, and the permit passes on.
    pub(crate) fn refused(&mut self, permit: Permit, waker: Waker) {
        let has_free_slots = self.slots.free() > 0;
        self.line.change(|state| {
            // Only then is it sure that no newcomer took the slot and no task has left since.
            let is_sure = state.mode() == Mode::Guarded && state.epoch == permit.epoch;
            let is_capped = is_sure.then_some(has_free_slots);
            state.lanes.rejoin(self.labels, self.rank, waker, is_capped);
            if state.overdue.is_none() {
                self.keep_time(state);
            }
        });
        self.line.serve(self.slots, None);
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let _unwoken = self.line.change(|state| {
            let waker = state.lanes.leave(self.labels, self.rank);
            state.eager -= usize::from(self.patience == Patience::Eager);
            state.timekeeper.take_if(|rank| *rank == self.rank);
            if waker.is_none() {
                self.line.used_permits.fetch_add(1, SeqCst);
                let is_slow = state.overdue.is_some_and(Deadline::has_passed);
                state.overdue = is_slow.then(|| Deadline::after(BATCHING));
            }
            state.overdue.take_if(|_| state.lanes.is_empty());
            waker
        });
        self.line.serve(self.slots, None);
    }
}
