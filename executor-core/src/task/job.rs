//! What a [`Task`](super::Task) can hold, and whom it tells as it runs.

use super::block::{Block, Successor};
use super::cell::Ticket;
use super::{Fate, Outcome, PoolId, Turn, key};
use crate::panic::{Panic, contain};
use crate::sync::Deadline;

/// What can happen to a job besides running.
pub(crate) enum Incident {
    /// It will not run.
    Skipped(Fate),
    /// It was a tombstone that its pool still counted.
    TombstoneLeft,
    /// The next task of its key may run.
    TurnEnded(Turn),
    /// A destructor, a waker or a hook panicked.
    StrayPanic,
}

/// The nanoseconds for which a task waited and ran.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub(crate) wait: u64,
    pub(crate) run: u64,
}

/// Whoever runs a job. A job calls these before its result becomes visible, and none of them panics.
pub(crate) trait Runner {
    fn pool(&self) -> PoolId {
        PoolId::NONE
    }

    /// A task with this name is about to start, or with none, the last such task has ended.
    fn named(&self, _name: Option<&'static str>) {}

    fn starting(&self) {}

    /// For a task that is observed, as soon as its closure has ended.
    fn timed(&self, _times: Times) {}

    fn finished(&self, _outcome: Outcome<'_>) {}

    /// All that is left to do is to show the result. Whoever sees it must find the worker free.
    fn available(&self) {}

    fn report(&self, incident: Incident);
}

impl dyn Runner + '_ {
    /// Runs user code whose panic must go no further.
    #[inline]
    pub(crate) fn contain(&self, f: impl FnOnce()) {
        if !contain(f) {
            self.report(Incident::StrayPanic);
        }
    }
}

/// Runs a job outside any pool.
impl Runner for () {
    fn report(&self, _: Incident) {}
}

/// A user's closure, with whatever observes it.
pub(crate) trait Body<T> {
    /// Calls the closure between the runner's `starting` and `finished`. It does not panic.
    fn call(self, runner: &dyn Runner) -> Result<T, Panic>;
}

impl<T, F: FnOnce() -> T> Body<T> for F {
    #[inline]
    fn call(self, runner: &dyn Runner) -> Result<T, Panic> {
        runner.starting();
        let result = Panic::catch(self);
        runner.finished(Outcome::of(&result));
        result
    }
}

pub(crate) trait Job: Send + 'static {
    /// Returns the job's panic if no handle takes it.
    fn run(self, runner: &dyn Runner) -> Option<Panic>
    where
        Self: Sized;

    fn ticket(&self) -> Option<&Ticket> {
        None
    }

    fn deadline(&self) -> Deadline {
        Deadline::NEVER
    }

    fn turn(&self) -> Option<Turn> {
        None
    }

    /// Sets the number of its turn, if it has a key.
    fn number(&mut self, _number: u64) {}
}

/// A closure that nobody waits for.
pub(crate) struct Plain<F>(pub(crate) F);

impl<F: Body<()> + Send + 'static> Job for Plain<F> {
    #[inline]
    fn run(self, runner: &dyn Runner) -> Option<Panic> {
        self.0.call(runner).err()
    }
}

/// A job that must start before a deadline.
pub(crate) struct Expiring<J> {
    pub(crate) job: J,
    pub(crate) deadline: Deadline,
}

impl<J: Job> Job for Expiring<J> {
    fn run(self, runner: &dyn Runner) -> Option<Panic> {
        if !self.deadline.has_passed() {
            return self.job.run(runner);
        }
        let turn = self.job.turn();
        let expire = |runner: &dyn Runner| {
            match self.job.ticket() {
                Some(ticket) => ticket.expire(runner),
                None => runner.report(Incident::Skipped(Fate::Expired)),
            }
            runner.contain(|| drop(self.job));
        };
        match turn {
            Some(turn) => key::during(turn, runner, expire),
            None => expire(runner),
        }
        None
    }

    fn ticket(&self) -> Option<&Ticket> {
        self.job.ticket()
    }

    fn deadline(&self) -> Deadline {
        self.deadline
    }

    fn turn(&self) -> Option<Turn> {
        self.job.turn()
    }

    fn number(&mut self, number: u64) {
        self.job.number(number);
    }
}

/// A job that is too large for a task to hold.
pub(super) struct Boxed<J>(Block<J>, Successor);

impl<J> Boxed<J> {
    #[inline]
    pub(super) fn new(job: J) -> Self {
        let mut next = None;
        let block = Block::new(|successor| {
            next = Some(successor);
            job
        });
        Self(block, next.expect("it was made"))
    }
}

impl<J: Job> Job for Boxed<J> {
    fn run(self, runner: &dyn Runner) -> Option<Panic> {
        self.1.prefetch(size_of::<J>());
        self.0.into_inner().run(runner)
    }

    fn ticket(&self) -> Option<&Ticket> {
        self.0.ticket()
    }

    fn deadline(&self) -> Deadline {
        self.0.deadline()
    }

    fn turn(&self) -> Option<Turn> {
        self.0.turn()
    }

    fn number(&mut self, number: u64) {
        self.0.number(number);
    }
}
