//! Keys, and the job that holds one while it runs.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU64;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use super::cell::Ticket;
use super::{Incident, Job, Outcome, PoolId, Runner, Times};
use crate::panic::Panic;
use crate::sync::{Deadline, thread_local};

/// The hash of a user's key. It is the same in every pool, so that a task can move between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(NonZeroU64);

impl Key {
    #[inline]
    pub(crate) fn of(value: impl Hash) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self(NonZeroU64::new(HASHER.hash_one(value)).unwrap_or(NonZeroU64::MIN))
    }

    /// Whether a task with this key is running further down this thread's own stack.
    pub(crate) fn is_held_by_caller(self, pool: PoolId) -> bool {
        caller_holds(|held| *held == (pool, self))
    }
}

/// A task's place in the order of its key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Turn {
    pub(crate) key: Key,
    /// The pool counts these from 1, across its keys.
    pub(crate) number: u64,
}

thread_local!(static HELD: RefCell<Vec<(PoolId, Key)>> = const { RefCell::new(Vec::new()) });

fn caller_holds(wanted: impl Fn(&(PoolId, Key)) -> bool) -> bool {
    HELD.try_with(|held| held.borrow().iter().any(wanted))
        .unwrap_or(false)
}

/// Whether this thread is within a keyed task of `pool`.
pub(crate) fn caller_holds_a_key(pool: PoolId) -> bool {
    caller_holds(|held| held.0 == pool)
}

/// Calls `run`, which does not panic, and ends the turn before a result becomes visible. So whoever
/// sees that result finds the key free.
#[inline]
pub(crate) fn during<R>(turn: Turn, runner: &dyn Runner, run: impl FnOnce(&dyn Runner) -> R) -> R {
    _ = HELD.try_with(|held| held.borrow_mut().push((runner.pool(), turn.key)));
    let holder = Holder(runner, Cell::new(Some(turn)));
    let result = run(&holder);
    holder.end_turn();
    result
}

struct Holder<'a>(&'a dyn Runner, Cell<Option<Turn>>);

impl Holder<'_> {
    #[inline]
    fn end_turn(&self) {
        if let Some(turn) = self.1.take() {
            _ = HELD.try_with(|held| held.borrow_mut().pop());
            self.0.report(Incident::TurnEnded(turn));
        }
    }
}

impl Runner for Holder<'_> {
    fn pool(&self) -> PoolId {
        self.0.pool()
    }

    fn named(&self, name: Option<&'static str>) {
        self.0.named(name);
    }

    fn starting(&self) {
        self.0.starting();
    }

    fn timed(&self, times: Times) {
        self.0.timed(times);
    }

    fn finished(&self, outcome: Outcome<'_>) {
        self.0.finished(outcome);
    }

    fn available(&self) {
        self.end_turn();
        self.0.available();
    }

    fn report(&self, incident: Incident) {
        self.0.report(incident);
    }
}

/// A job with a key. The pool lets it reach a worker only in its turn.
pub(super) struct Keyed<J> {
    job: J,
    turn: Turn,
}

impl<J> Keyed<J> {
    #[inline]
    pub(super) fn new(job: J, key: Key) -> Self {
        let turn = Turn { key, number: 0 };
        Self { job, turn }
    }
}

impl<J: Job> Job for Keyed<J> {
    fn run(self, runner: &dyn Runner) -> Option<Panic> {
        during(self.turn, runner, |runner| self.job.run(runner))
    }

    fn ticket(&self) -> Option<&Ticket> {
        self.job.ticket()
    }

    fn deadline(&self) -> Deadline {
        self.job.deadline()
    }

    fn turn(&self) -> Option<Turn> {
        Some(self.turn)
    }

    fn number(&mut self, number: u64) {
        self.turn.number = number;
    }
}
