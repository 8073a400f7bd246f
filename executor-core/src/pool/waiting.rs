//! Waiting for room in the queue, as a thread or as a future.

use std::cell::Cell;
use std::task::{Poll, Waker};

use super::admission::Standing;
use super::{Answer, Context, Shared, worker_of};
use crate::heuristics::PAUSES_PER_YIELD;
use crate::panic::Panic;
use crate::stats::Event;
use crate::sync::{self, Deadline, Parker, thread_local};
use crate::task::{Fate, Key, PoolId, Reason, Rejected, Task};
use crate::waiters::{Alarm, Mode, Patience, Place};

thread_local!(static UNBLOCKABLE: Cell<PoolId> = const { Cell::new(PoolId::NONE) });

impl Shared {
    /// Tries to admit a task that has a place in the line, or takes one for it. After `Saturated`,
    /// `waker` is woken when it is worth trying again. It counts nothing.
    fn try_in_line<'a>(
        &'a self,
        mut task: Task,
        place: &mut Option<Place<'a>>,
        patience: Patience,
        waker: &Waker,
    ) -> Answer {
        // A task whose turn has come needs a slot of another kind, and lines up for that afresh.
        let labels = self.labels(&task, Some(waker));
        place.take_if(|place| place.labels() != labels);
        if place.is_none() {
            task = match self.try_admit(task, Standing::Newcomer) {
                Err(rejected) => rejected.if_saturated()?,
                admitted => return admitted,
            };
        }
        if Deadline::at(task.deadline()).has_passed() {
            return Err(Rejected::new(Reason::Expired, task));
        }
        self.without_blocking(|| {
            let place = place.get_or_insert_with(|| {
                let rank = (labels, self.queue().urgency(&task));
                self.line.join(self, rank, patience, waker.clone())
            });
            self.watch_expiry();
            let Some(permit) = place.permit(waker) else {
                return Err(Rejected::new(Reason::Saturated, task));
            };
            let answer = self.try_admit(task, Standing::Permitted);
            if answer
                .as_ref()
                .is_err_and(|it| it.reason() == Reason::Saturated)
            {
                place.refused(permit, waker.clone());
            }
            answer
        })
    }

    /// Calls `f` on a thread that the line depends on: the timer's, or one that has a place in it. A
    /// destructor or a waker that submits there must not wait for room, as it would wait for itself.
    pub(super) fn without_blocking<R>(&self, f: impl FnOnce() -> R) -> R {
        let outer = UNBLOCKABLE.with(|pool| pool.replace(self.id));
        let result = Panic::catch(f);
        UNBLOCKABLE.with(|pool| pool.set(outer));
        result.unwrap_or_else(|panic| panic.resume())
    }

    pub(super) fn may_block(&self) -> bool {
        UNBLOCKABLE.with(Cell::get) != self.id
    }

    /// Blocks until the task is admitted, is refused or expires, or `limit` passes. A worker of the
    /// pool that `gives_way` is refused rather than be the last to wait. It counts nothing.
    pub(super) fn wait_for_room(&self, task: Task, limit: Deadline, gives_way: bool) -> Answer {
        if !self.may_block() || self.may_not_wait_for_key(&task) {
            return self.try_admit(task, Standing::Permitted);
        }
        let deadline = limit.earlier(Deadline::at(task.deadline()));
        let mut task = match self.spin_for_room(task, deadline) {
            Err(rejected) => rejected.if_saturated()?,
            admitted => return admitted,
        };
        let (worker, parker, mut place) = (worker_of(self.id), Parker::new(), None);
        let (patience, waker) = (
            worker
                .as_ref()
                .map_or(Patience::Patient, |_| Patience::Eager),
            parker.waker(),
        );
        while !limit.has_passed() {
            task = match self.try_in_line(task, &mut place, patience, &waker) {
                Err(rejected) => rejected.if_saturated()?,
                admitted => return admitted,
            };
            let until = deadline.earlier(place.as_ref().map_or(deadline, Place::next_look));
            match worker.as_ref().filter(|_| gives_way) {
                None => parker.park(until),
                Some(worker) if worker.stall(&parker, true, until) => {}
                Some(_) => break,
            }
        }
        // A line that is batching may have kept a free slot to itself.
        drop(place);
        self.try_admit(task, Standing::Newcomer)
    }

    /// If tasks are short, half of the queue comes free sooner than a thread can park.
    fn spin_for_room(&self, task: Task, deadline: Deadline) -> Answer {
        let half = self.half();
        let pauses = (half / 2).clamp(1, PAUSES_PER_YIELD as usize) as u32;
        let may_pass = self.line.mode() != Mode::Guarded && !deadline.has_passed();
        let look = || (self.room() >= half).then_some(());
        match may_pass
            .then(|| sync::spin_until(pauses, true, look))
            .flatten()
        {
            Some(()) => self.try_admit(task, Standing::Newcomer),
            None => Err(Rejected::new(Reason::Saturated, task)),
        }
    }

    /// The slots that a task with a busy key could have too.
    fn room(&self) -> usize {
        self.queue()
            .room()
            .saturating_sub(self.held.waiting_for_key())
    }

    /// The free slots for which it pays to wake a blocked thread.
    fn half(&self) -> usize {
        (self.queue().capacity().limit() / 2).max(1)
    }

    /// Wakes a blocked thread if half of the queue is free. Returns how many more slots should come
    /// free before it is worth calling again.
    pub(super) fn refill(&self) -> usize {
        let half = self.half();
        let missing = half.saturating_sub(self.room());
        if missing > 0 {
            return missing;
        }
        self.line.refill(self);
        half
    }
}

/// A task that waits for room without blocking a thread. Dropping it cancels the task.
pub(crate) struct Waiter<'a> {
    pool: &'a Shared,
    /// Or its refusal, which is counted.
    task: Option<Result<Task, Rejected>>,
    place: Option<Place<'a>>,
    /// For the task's deadline.
    alarm: Option<Alarm>,
}

impl<'a> Waiter<'a> {
    /// Admits the task at once if that is quick, and otherwise returns its waiter.
    #[inline]
    pub(crate) fn unless_admitted(
        pool: &'a Shared,
        task: Task,
        terms: (Option<Key>, Deadline),
        due: Option<Deadline>,
    ) -> Option<Box<Self>> {
        let task = match due {
            Some(due) => Err(pool.delay(task, due).err()?),
            None => {
                let task = pool.admit_quickly_in_order(task, terms).err()?;
                pool.record(Event::Submitted);
                Ok(task)
            }
        };
        Some(Box::new(Self {
            pool,
            task: Some(task),
            place: None,
            alarm: None,
        }))
    }

    /// Tries to admit the task. The caller of a batch call gives the limit of that call.
    pub(crate) fn poll(&mut self, waker: &Waker, batch: Option<Deadline>) -> Poll<Answer> {
        let (pool, task) = (
            self.pool,
            self.task.take().expect("polled after completion")?,
        );
        let answer = pool.try_in_line(task, &mut self.place, Patience::Eager, waker);
        let answer = match answer.map_err(Rejected::if_saturated) {
            Ok(admission) => Ok(admission),
            Err(Err(rejected)) => Err(rejected),
            Err(Ok(task)) if batch.is_some() && pool.may_not_wait_for_key(&task) => {
                Err(Rejected::new(Reason::Saturated, task))
            }
            Err(Ok(task)) => {
                self.alarm = pool.wake_at(Deadline::at(task.deadline()), waker);
                self.task = Some(Ok(task));
                return Poll::Pending;
            }
        };
        self.leave_line();
        Poll::Ready(answer.or_else(|rejected| pool.refuse_or_run(rejected, batch)))
    }

    /// Gives up its place until the next poll. Nobody may run a task while in line, since the slot
    /// that it would be permitted could be the one that the task waits for.
    pub(crate) fn leave_line(&mut self) {
        (self.place, self.alarm) = (None, None);
    }

    pub(crate) fn run_on(mut self, worker: &Context) {
        self.leave_line();
        if let Some(Ok(task)) = self.task.take()
            && let Err(rejected) = self.pool.run_in_turn(task, Some(worker))
        {
            self.pool.dispose(rejected.into_task(), Fate::Rejected);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.leave_line();
        if let Some(Ok(task)) = self.task.take() {
            self.pool.dispose(task, Fate::Cancelled);
        }
    }
}
