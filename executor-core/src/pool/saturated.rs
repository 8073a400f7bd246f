//! What a rejection policy can do with a pool.

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use super::admission::Turn;
use super::{Fate, PoolId, Shared, Stall};
use crate::panic::contain;
use crate::task::Runner;
use crate::wait::Deadline;
use crate::{Admission, JoinError, Outcome, Rejected, Stats, Task};

/// A [`RejectionPolicy`](crate::RejectionPolicy)'s view of the pool that had no room for a task.
///
/// It gives no access to the queue itself, so a policy cannot strand a task there.
pub struct SaturatedPool<'a> {
    pool: &'a Shared,
    /// The fate to count when the policy is done, unless the pool has counted or admitted the task.
    uncounted: Cell<Option<Fate>>,
    turn: Cell<Turn>,
    /// Whether the last call of `evict_for` spared the queue because it had room.
    spared: Cell<bool>,
}

impl SaturatedPool<'_> {
    /// Tries again to admit the task, without asking the policy.
    pub fn retry(&self, task: Task) -> Result<Admission, Rejected> {
        let turn = self.turn.replace(Turn::Newcomer);
        self.admit_with(task, |task| self.pool.try_admit(task, turn))
    }

    /// Waits until the task is admitted, the pool is shut down, or `limit` or the task's own
    /// [deadline](Task::deadline) passes.
    ///
    /// A worker of this pool is refused, as [`Saturated`](crate::Reason::Saturated), when no other
    /// worker is left to make room.
    pub fn wait_for_room(&self, task: Task, limit: Duration) -> Result<Admission, Rejected> {
        // A refusal is what this wait would end in, so under a limit too it comes at once.
        let stall = Stall::within(self.pool.id);
        self.admit_with(task, |task| {
            self.pool
                .wait_for_room(task, Deadline::after(limit), &stall)
        })
    }

    /// Discards the queued task that the [queue picks](crate::WorkQueue::evict) to give way to
    /// `newcomer`, and says whether a place is now free for the next [`retry`](Self::retry).
    ///
    /// Nothing is evicted from a queue that is above a lowered capacity. Nor from one that has room
    /// again, unless the last call found room too and that did not help.
    pub fn evict_for(&self, newcomer: &Task) -> bool {
        let pool = self.pool;
        if pool.queue.len() > pool.queue.capacity().limit() {
            return false;
        }
        if !self.spared.take() && pool.has_unclaimed_room() {
            self.spared.set(true);
            return true;
        }
        let Some(victim) = pool
            .gate
            .enter()
            .and_then(|_pass| pool.queue.evict(newcomer))
        else {
            // The workers may have emptied the queue meanwhile.
            return pool.queue.is_empty() && pool.has_unclaimed_room();
        };
        self.turn.set(Turn::Granted);
        pool.dispose(victim, Fate::Discarded, JoinError::Discarded);
        true
    }

    /// Runs the task on this thread. As on a worker, a panic is counted and goes to the task's
    /// handle rather than to the submitter. The hooks around tasks do not run.
    ///
    /// A task that is past its [deadline](Task::deadline) expires instead, and the answer is
    /// `Discarded`.
    pub fn run_in_caller(&self, task: Task) -> Admission {
        self.uncounted.set(None);
        self.pool.announce_room();
        let caller = Caller(self.pool, Cell::new(Admission::Discarded));
        self.pool.run_nested(task, &caller);
        caller.1.get()
    }

    /// Drops the task. Its handle resolves as [`JoinError::Discarded`].
    pub fn discard(&self, task: Task) -> Admission {
        self.uncounted.set(None);
        self.pool
            .dispose(task, Fate::Discarded, JoinError::Discarded);
        Admission::Discarded
    }

    /// The pool's [statistics](crate::ThreadPool::stats).
    pub fn stats(&self) -> Stats {
        self.pool.stats()
    }

    fn admit_with(
        &self,
        task: Task,
        admit: impl FnOnce(Task) -> Result<(), Rejected>,
    ) -> Result<Admission, Rejected> {
        task.move_to(self.pool.id);
        admit(task).inspect_err(|rejected| _ = rejected.task().move_to(PoolId::NONE))?;
        self.uncounted.set(None);
        Ok(Admission::Accepted)
    }
}

/// Counting in the destructor covers a policy that panics.
impl Drop for SaturatedPool<'_> {
    fn drop(&mut self) {
        if let Some(fate) = self.uncounted.get() {
            self.pool.count(fate);
        }
        // The policy may have evicted a task without taking its place.
        self.pool.announce_room();
    }
}

impl fmt::Debug for SaturatedPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SaturatedPool")
            .field(&self.pool.name)
            .finish()
    }
}

impl Shared {
    /// Counts the task's fate, unless the policy admits it or hands it back.
    pub(super) fn ask_policy(&self, task: Task) -> Result<Admission, Rejected> {
        task.move_to(PoolId::NONE);
        let view = SaturatedPool {
            pool: self,
            uncounted: Cell::new(Some(Fate::Discarded)),
            turn: Cell::new(Turn::Newcomer),
            spared: Cell::new(false),
        };
        let result = self.policy.load().reject(task, &view);
        let fate = result.as_ref().ok().map(|admission| match admission {
            Admission::Accepted => Fate::Forwarded,
            Admission::RanInCaller => Fate::RanInCaller,
            Admission::Discarded => Fate::Discarded,
        });
        view.uncounted.set(view.uncounted.get().and(fate));
        result
    }

    /// Runs a task within a submitting call.
    pub(super) fn run_nested(&self, task: Task, runner: &dyn Runner) {
        if !contain(|| drop(task.run_nested(runner))) {
            self.stray_panic();
        }
    }
}

/// A submitter that runs its own task, and the answer that it has earned.
struct Caller<'a>(&'a Shared, Cell<Admission>);

impl Runner for Caller<'_> {
    fn finished(&self, outcome: Outcome<'_>) {
        self.1.set(Admission::RanInCaller);
        self.0.count(match outcome {
            Outcome::Completed => Fate::RanInCaller,
            Outcome::Panicked(_) => Fate::Panicked,
        });
    }

    fn skipped(&self, fate: Option<Fate>) {
        self.0.skipped(fate);
    }

    fn stray_panic(&self) {
        self.0.stray_panic();
    }
}
