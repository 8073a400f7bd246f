//! A record of each task's fate that owes nothing to the pool's own counters.

use std::mem;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

// Marks are added up, so that a second fate shows whichever two they are.
const RAN: u8 = 1;
const DROPPED: u8 = 16;

/// One slot for each task of a round. It is leaked, so that tasks share no reference count.
#[derive(Clone, Copy)]
pub(crate) struct Ledger(&'static [Slot]);

impl Ledger {
    pub(crate) fn new(slots: usize) -> Self {
        Self(Vec::leak((0..slots).map(|_| Slot::default()).collect()))
    }

    /// Equal shares of the first `tasks` slots.
    pub(crate) fn shares(self, tasks: usize, shares: usize) -> impl Iterator<Item = Account> {
        let account = |slots: &'static [Slot]| Account {
            slots,
            promises: Vec::with_capacity(slots.len()),
        };
        self.0.chunks(tasks / shares).take(shares).map(account)
    }
}

#[derive(Default)]
pub(crate) struct Slot(AtomicU8);

impl Slot {
    pub(crate) fn token(&'static self) -> Token {
        Token(self)
    }

    pub(crate) fn has_run(&self) -> bool {
        self.0.load(Relaxed) == RAN
    }

    pub(crate) fn was_dropped(&self) -> bool {
        self.0.load(Relaxed) == DROPPED
    }
}

/// Travels in a task, and marks its slot when the task runs or is dropped.
pub(crate) struct Token(&'static Slot);

impl Token {
    pub(crate) fn run(self) {
        self.0.0.fetch_add(RAN, Relaxed);
        mem::forget(self);
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.0.0.fetch_add(DROPPED, Relaxed);
    }
}

/// What the pool's answer to a submitter implies for a task.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Promise {
    Runs,
    NeverRuns,
    /// It may yet be evicted, drained or late.
    Either,
    /// The task before it submits it, so it exists only if that one ran.
    Child,
}

/// The slots of one submitter, and what it was promised for those that it has used.
pub(crate) struct Account {
    slots: &'static [Slot],
    promises: Vec<Promise>,
}

#[derive(Default)]
pub(crate) struct Fates {
    pub(crate) ran: u64,
    pub(crate) dropped: u64,
}

impl Account {
    fn used(&self) -> usize {
        self.promises.len()
    }

    pub(crate) fn left(&self) -> usize {
        self.slots.len() - self.used()
    }

    pub(crate) fn open(&mut self, promise: Promise) -> &'static Slot {
        self.promises.push(promise);
        &self.slots[self.used() - 1]
    }

    /// Replaces the promise for the slot that was opened last.
    pub(crate) fn amend(&mut self, promise: Promise) {
        *self.promises.last_mut().expect("a slot is open") = promise;
    }

    /// Checks each task against its promise, adds it to `fates` and clears its slot.
    pub(crate) fn audit(self, fates: &mut Fates) -> Result<(), String> {
        let mut previous = 0;
        for (task, (slot, promise)) in self.slots.iter().zip(self.promises).enumerate() {
            let marks = slot.0.load(Relaxed);
            slot.0.store(0, Relaxed);
            let kept = match promise {
                Promise::Runs => marks == RAN,
                Promise::NeverRuns => marks == DROPPED,
                Promise::Child if previous != RAN => marks == 0,
                Promise::Either | Promise::Child => marks == RAN || marks == DROPPED,
            };
            let (runs, drops) = (marks % DROPPED, marks / DROPPED);
            if !kept {
                return Err(format!(
                    "task {task} ({promise:?}) ran {runs} times and was dropped {drops} times"
                ));
            }
            fates.ran += u64::from(runs);
            fates.dropped += u64::from(drops);
            previous = marks;
        }
        Ok(())
    }
}
