//! A live pool, as a rejection policy sees it.

use std::cell::Cell;
use std::time::Duration;

use super::admission::{Caller, Standing};
use super::{Answer, Shared, worker_of};
use crate::parts::{Admission, SaturatedPool, Saturation};
use crate::stats::{Event, Stats};
use crate::sync::Deadline;
use crate::task::{Fate, Incident, Reason, Rejected, Runner, Task, Turn};

/// How often a policy is told to retry without an eviction. Only other submitters, who keep taking
/// the slots that workers free, make it come to that; or a queue that cannot take the task at all.
const RETRIES: u8 = 16;

struct Saturated<'a> {
    pool: &'a Shared,
    caller: Caller,
    /// The fate to count when the policy is done, unless the pool has counted or admitted the task.
    uncounted: Cell<Option<Fate>>,
    standing: Cell<Standing>,
    /// Whether the last call of `evict_for` spared the queue because it had room.
    spared: Cell<bool>,
    retries: Cell<u8>,
    has_evicted: Cell<bool>,
    /// An evicted task with a key. The next of that key would take its slot before the newcomer could.
    victim: Cell<Option<Task>>,
    /// A task that the policy meant to run, but that may not wait for its key.
    refusal: Cell<Option<Rejected>>,
    /// The task's turn, which ends with the policy's call unless the task is admitted or comes back.
    turn: Cell<Option<Turn>>,
}

impl Shared {
    /// Counts the task's fate, unless the policy admits it or hands it back.
    pub(super) fn ask_policy(&self, task: Task, caller: Caller) -> Answer {
        let Some(policy) = &*self.policy.load() else {
            return Err(Rejected::new(Reason::ShutDown, task));
        };
        self.backlog.release(&task);
        let view = Saturated {
            pool: self,
            caller,
            uncounted: Cell::new(Some(Fate::Discarded)),
            standing: Cell::new(Standing::Newcomer),
            spared: Cell::new(false),
            retries: Cell::new(0),
            has_evicted: Cell::new(false),
            victim: Cell::new(None),
            refusal: Cell::new(None),
            turn: Cell::new(task.turn()),
        };
        let result = policy.reject(task, &SaturatedPool::new(&self.name, &view));
        let result = view.refusal.take().map_or(result, Err);
        let fate = result.as_ref().ok().map(|admission| match admission {
            Admission::Accepted => Fate::Forwarded,
            Admission::RanInCaller => Fate::RanInCaller,
            Admission::Discarded => Fate::Discarded,
        });
        view.uncounted.set(view.uncounted.get().and(fate));
        // Whoever gets the refusal ends the turn, and may run the task first.
        let returned = result.as_ref().err().and_then(|it| it.task().turn());
        view.turn
            .set(view.turn.get().filter(|turn| returned != Some(*turn)));
        result
    }
}

impl Saturated<'_> {
    fn admit_with(&self, task: Task, admit: impl FnOnce(Task) -> Answer) -> Answer {
        task.move_to(self.pool.id);
        let release = |rejected: &Rejected| _ = self.pool.backlog.release(rejected.task());
        let admission = admit(task).inspect_err(release)?;
        self.uncounted.set(None);
        self.turn.set(None);
        Ok(admission)
    }

    fn is_worth_a_retry(&self, newcomer: &Task) -> bool {
        let pool = self.pool;
        let has_room =
            pool.queue().room() > 0 && pool.line.lets_pass(pool, pool.labels(newcomer, None));
        has_room && self.retries.replace((self.retries.get() + 1).min(RETRIES)) < RETRIES
    }

    /// The policy may have evicted a task without taking its slot.
    fn announce_evictions(&self) {
        if self.has_evicted.take() {
            self.drop_victim(self.victim.take());
            self.pool.refresh();
        }
    }

    fn drop_victim(&self, victim: Option<Task>) {
        if let Some(victim) = victim {
            let fate = victim.is_spent().then_some(Fate::Expired);
            self.pool.dispose(victim, fate.unwrap_or(Fate::Discarded));
        }
    }
}

impl Saturation for Saturated<'_> {
    fn retry(&self, task: Task) -> Answer {
        let standing = self.standing.replace(Standing::Newcomer);
        self.admit_with(task, |task| self.pool.try_admit(task, standing))
    }

    fn wait_for_room(&self, task: Task, limit: Duration) -> Answer {
        let (pool, limit) = (self.pool, Deadline::after(limit));
        self.announce_evictions();
        // A refusal is what the wait of the last worker would end in, so it comes at once.
        let wait = |task| pool.wait_for_room(task, limit, true);
        self.admit_with(task, |task| match (self.caller, worker_of(pool.id)) {
            (Caller::Scope, Some(_)) => pool.wait_for_batch(task, Deadline::NEVER),
            (Caller::Group, Some(worker)) => worker.wait_or_run(task, wait),
            _ => wait(task),
        })
    }

    fn evict_for(&self, newcomer: &Task) -> bool {
        let (pool, queue) = (self.pool, self.pool.queue());
        if pool.backlog.queued() > queue.capacity().limit() {
            return false;
        }
        if !self.spared.take() && self.is_worth_a_retry(newcomer) {
            self.spared.set(true);
            return true;
        }
        let follower = newcomer.turn().and_then(|turn| pool.held.evict(turn.key));
        // A queued task's slot is of no use to one that another bound keeps from waiting for its key.
        let has_other_bound = || {
            pool.backlog.shares_by_tag() || pool.held.waiting_for_key() >= queue.capacity().limit()
        };
        let is_in_vain = || has_other_bound() && pool.labels(newcomer, None).is_behind_key;
        let from_queue = || (!is_in_vain()).then(|| pool.backlog.evict(newcomer))?;
        let Some(victim) = follower.or_else(from_queue) else {
            // The workers may have emptied the queue meanwhile.
            return queue.is_empty() && self.is_worth_a_retry(newcomer);
        };
        self.standing.set(Standing::Replacing);
        self.has_evicted.set(true);
        self.drop_victim(match victim.turn() {
            Some(_) => self.victim.replace(Some(victim)),
            None => Some(victim),
        });
        true
    }

    fn run_in_caller(&self, task: Task) -> Admission {
        self.uncounted.set(None);
        self.announce_evictions();
        self.pool
            .run_in_turn(task, None)
            .unwrap_or_else(|rejected| {
                self.refusal.set(Some(rejected));
                Admission::Discarded
            })
    }

    fn discard(&self, task: Task) {
        self.uncounted.set(None);
        self.pool.dispose(task, Fate::Discarded);
    }

    fn stats(&self) -> Stats {
        self.pool.stats()
    }
}

/// Counting in the destructor covers a policy that panics.
impl Drop for Saturated<'_> {
    fn drop(&mut self) {
        if let Some(fate) = self.uncounted.get() {
            self.pool.record(Event::Settled(fate));
        }
        self.announce_evictions();
        (self.turn.get().into_iter()).for_each(|turn| self.pool.report(Incident::TurnEnded(turn)));
    }
}
