//! A worker that runs tasks within the one that waits for them, so that tasks can wait for tasks.

use std::cell::Cell;
use std::time::Duration;

use super::{Answer, Context, Shared, is_stopping, worker_of};
use crate::parts::Admission;
use crate::rules::RunState;
use crate::stats::Event;
use crate::sync::{Deadline, with_stack};
use crate::task::cell::CellRef;
use crate::task::{
    Fate, Incident, JoinError, Key, Outcome, PoolId, Reason, Rejected, Runner, Task, TaskInfo,
    Times, Wait, key,
};

/// How long a worker leaves a task to a free one before it looks again.
pub(super) const HEAD_START: Duration = Duration::from_millis(1);

/// How soon a worker that joins a delayed task notices that `shutdown_now` has handed it back.
const LONGEST_UNSEEN: Duration = Duration::from_millis(100);

/// Runs a task within a call: as a worker, with the hooks, or else as a submitter.
struct Nested<'a> {
    pool: &'a Shared,
    worker: Option<(&'a Context, TaskInfo)>,
    ran: Cell<bool>,
}

impl<'a> Nested<'a> {
    fn new(pool: &'a Shared, worker: Option<(&'a Context, TaskInfo)>) -> Self {
        let ran = Cell::new(false);
        Self { pool, worker, ran }
    }
}

impl Runner for Nested<'_> {
    fn pool(&self) -> PoolId {
        self.pool.id
    }

    fn named(&self, name: Option<&'static str>) {
        (self.worker).inspect(|(worker, task)| worker.tally.activity.named(name, task.tag));
    }

    fn starting(&self) {
        self.ran.set(true);
        self.worker
            .inspect(|(worker, task)| worker.before(|| *task));
    }

    fn timed(&self, times: Times) {
        self.pool.record(Event::Timed(times));
    }

    fn finished(&self, outcome: Outcome<'_>) {
        match self.worker {
            Some((worker, task)) => worker.after(|| task, outcome),
            None => self
                .pool
                .record(Event::Settled(outcome.fate(Fate::RanInCaller))),
        }
    }

    fn report(&self, incident: Incident) {
        self.pool.report(incident);
    }
}

impl Context {
    /// Whether a task with this owner is one of its pool's, or one that its pool may have handed back.
    pub(crate) fn answers_for(&self, owner: PoolId) -> bool {
        owner.pool() == self.pool.id || owner == PoolId::NONE && is_stopping()
    }

    /// Whether this worker could run the task now, or may be able to later. That includes one on its
    /// way into a hand-off, which may yet refuse it.
    pub(crate) fn can_help(&self, cell: &CellRef) -> bool {
        (cell.owner_if_unclaimed()).is_some_and(|owner| owner.pool() == self.pool.id)
    }

    /// A task that was handed off has a worker already.
    fn may_claim(&self, owner: PoolId) -> bool {
        let pool = &self.pool;
        owner == pool.id && !pool.backlog.hands_off() || owner == pool.id.waiting_for(Wait::Room)
    }

    /// Runs an unstarted task of its pool, or one that must come before it. Says whether it ran any.
    pub(crate) fn help(&self, cell: &CellRef, info: TaskInfo, key: Option<Key>) -> bool {
        let run_it = || {
            let (claimed, owner) = cell.claim_within(|owner| self.may_claim(owner))?;
            self.pool.add_tombstone(owner);
            with_stack(|| claimed.run(&Nested::new(&self.pool, Some((self, info)))));
            Some(())
        };
        let is_due = self.can_help(cell) && cell.owner().wait() != Some(Wait::Time);
        let run_awaited = || match key {
            None => self.take_back(cell) || run_it().is_some(),
            Some(key) => self.run_first_of(key) || self.run_next_as_last_resort(),
        };
        is_due && (self.run_next_in_order() || run_awaited())
    }

    /// Runs the task if the queue hands it back, which leaves no tombstone.
    fn take_back(&self, cell: &CellRef) -> bool {
        let is_awaited = |task: &Task| task.ticket().is_some_and(|ticket| ticket.0.is(cell));
        self.run_taken(self.pool.queue().take_back(&is_awaited))
    }

    /// Runs the task whose turn it is at this key, if it can be claimed.
    pub(super) fn run_first_of(&self, key: Key) -> bool {
        let pool = &*self.pool;
        let run_first = || {
            let claim = |cell: &CellRef| cell.claim_within(|owner| self.may_claim(owner));
            let ((claimed, owner), first, turn) = pool.held.claim_first(key, claim)?;
            pool.add_tombstone(owner);
            let run = |runner: &dyn Runner| match first.start_by.has_passed() {
                false => claimed.run(runner),
                true => {
                    runner.report(Incident::Skipped(Fate::Expired));
                    claimed.fail(JoinError::Expired, runner);
                }
            };
            with_stack(|| key::during(turn, &Nested::new(pool, Some((self, first.info))), run));
            Some(())
        };
        !pool.keeps_order() && run_first().is_some()
    }

    /// When to try again after [`help`](Self::help) has found nothing to do. Nothing announces that a
    /// task has moved into the queue, or that its key has passed on.
    pub(crate) fn next_look(&self, cell: &CellRef) -> Deadline {
        let is_pending = || cell.owner().wait() == Some(Wait::Time);
        // In this order, so that the task is among those that the schedule answers for.
        let due = is_pending()
            .then(|| self.pool.schedule.next())
            .filter(|_| is_pending());
        match due.filter(|due| !due.has_passed()) {
            _ if !self.can_help(cell) => Deadline::NEVER,
            Some(due) => due.earlier(Deadline::after(LONGEST_UNSEEN)),
            None => Deadline::after(HEAD_START),
        }
    }

    /// Runs the task that the queue would serve next, if this pool keeps that order.
    pub(crate) fn run_next_in_order(&self) -> bool {
        self.pool.keeps_order() && self.run_next()
    }

    /// For the first task of a key that it cannot claim, when every other worker waits too.
    fn run_next_as_last_resort(&self) -> bool {
        let (pool, census) = (&*self.pool, self.pool.census());
        if census.state >= RunState::Stop || !self.is_last_resort() {
            return false;
        }
        let run_held = |task| pool.run_here(task, Some(self));
        match census.hands_off {
            true => pool.held.take_next().map(run_held).is_some(),
            false => self.run_next(),
        }
    }

    /// Whether tasks wait for a worker, and every other one waits for the pool.
    pub(super) fn is_last_resort(&self) -> bool {
        let pool = &*self.pool;
        pool.needs_worker() && pool.stalls.reach(pool.census().workers.saturating_sub(1))
    }

    fn run_next(&self) -> bool {
        self.run_taken(self.pool.queue().poll())
    }

    /// Runs a task that has come out of the queue, if there is one.
    fn run_taken(&self, task: Option<Task>) -> bool {
        let pool = &*self.pool;
        let Some(task) = task else {
            return false;
        };
        pool.slot_freed(Some(task.info()));
        let charge = pool.backlog.begin_charge(task.tag());
        pool.run_here(task, Some(self));
        pool.backlog.end_charge(charge);
        true
    }

    /// The [`head_start`](Self::head_start) for a task that is due.
    pub(crate) fn head_start_on(&self, cell: &CellRef) -> Option<Deadline> {
        self.head_start()
            .filter(|_| cell.owner().wait() != Some(Wait::Time))
    }

    /// Until when it should wait rather than run a task itself, because another worker is free or has
    /// just taken the last task. `None` if there is no such worker.
    pub(super) fn head_start(&self) -> Option<Deadline> {
        let pool = &self.pool;
        let is_coming = pool.idle.workers() > 0
            || pool.control.is_starting_worker()
            || !pool.backlog.hands_off() && pool.queue().is_empty();
        is_coming.then(|| Deadline::after(HEAD_START))
    }

    /// Makes room itself, or runs the task, each time that `wait` finds none.
    pub(super) fn wait_or_run(&self, mut task: Task, wait: impl Fn(Task) -> Answer) -> Answer {
        loop {
            task = match wait(task) {
                Err(rejected) => rejected.if_saturated()?,
                admitted => return admitted,
            };
            if !self.run_next_in_order() {
                return self
                    .pool
                    .run_in_turn(task, Some(self))
                    .map(|_| Admission::RanInCaller);
            }
        }
    }
}

impl Shared {
    /// Runs a task that is in no queue on the calling thread, and says whether it was still to run.
    pub(super) fn run_here(&self, mut task: Task, worker: Option<&Context>) -> bool {
        let runner = Nested::new(self, worker.map(|worker| (worker, task.info())));
        self.contain(|| drop(task.run_nested(&runner)));
        runner.ran.get()
    }

    /// Waits for room for a call that waits for its results until `limit`, which the task's own
    /// deadline includes. A worker runs tasks meanwhile, unless that could break the limit.
    pub(super) fn wait_for_batch(&self, task: Task, limit: Deadline) -> Answer {
        let Some(worker) = worker_of(self.id).filter(|_| limit.is_never()) else {
            return self.wait_for_room(task, Deadline::NEVER, false);
        };
        let patience = || worker.head_start().unwrap_or_else(Deadline::now);
        worker.wait_or_run(task, |task| self.wait_for_room(task, patience(), false))
    }

    /// Counts a final refusal. But an accepted task may finish what it has to do after a shutdown,
    /// so its worker runs the tasks that it waits for, until the `limit` of that wait.
    pub(super) fn refuse_or_run(&self, rejected: Rejected, limit: Option<Deadline>) -> Answer {
        let is_draining = || self.backlog.is_closing() && self.census().state < RunState::Stop;
        // The tasks ahead could outlast the limit.
        let may_run =
            |it: &Deadline| it.is_never() || !self.keeps_order() || self.queue().is_empty();
        let limit = limit.filter(|it| rejected.reason() == Reason::ShutDown && may_run(it));
        let Some((limit, worker)) = limit.filter(|_| is_draining()).zip(worker_of(self.id)) else {
            self.count_unrun(rejected.task(), rejected.reason().fate());
            return Err(rejected);
        };
        let task = rejected.into_task();
        while worker.run_next_in_order() {}
        let cell = task.ticket().map(|ticket| ticket.0.share());
        let _alarm = cell.and_then(|cell| self.at(limit, move |_| cell.interrupt()));
        let count = |it: &Rejected| self.count_unrun(it.task(), Fate::Rejected);
        self.run_in_turn(task, Some(&worker)).inspect_err(count)?;
        Ok(Admission::RanInCaller)
    }

    fn keeps_order(&self) -> bool {
        let pool = self.census();
        self.strict_order && pool.max == 1 && pool.serves_queue() && !pool.hands_off
    }
}
