//! Waiting for room in the queue, as a thread or as a future.

use std::cell::Cell;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::admission::Turn;
use super::room::Number;
use super::{Fate, Shared, Stall};
use crate::panic::contain;
use crate::sync::thread_local;
use crate::task::Runner;
use crate::wait::{Deadline, Habit, Spin};
use crate::{JoinError, Reason, Rejected, Task};

/// The longest that a blocked thread overlooks a lone free place.
const DOZE: Duration = Duration::from_millis(1);

/// About what it costs to hand the CPU to another thread and to get it back.
const SWITCH: Duration = Duration::from_micros(8);
/// A task this short is not worth a switch.
const TINY_TASK: Duration = Duration::from_nanos(100);
/// Parking for fewer places than this costs more than it frees.
const FEW_PLACES: u32 = 8;

/// A place in the line. Dropping it passes a granted place on.
struct Place<'a> {
    pool: &'a Shared,
    number: Option<Number>,
}

impl<'a> Place<'a> {
    fn new(pool: &'a Shared) -> Self {
        Self { pool, number: None }
    }

    /// Tries to admit the task. After `Saturated`, `waker` is woken when it is worth trying again.
    fn try_admit(&mut self, mut task: Task, waker: &Waker) -> Result<(), Rejected> {
        let pool = self.pool;
        loop {
            let turn = match self.number {
                None => Turn::Newcomer,
                Some(number) if pool.room.is_granted(number, waker) => Turn::Granted,
                Some(_) => return Err(Rejected::new(Reason::Saturated, task)),
            };
            let epoch = pool.room.epoch();
            task = match pool.try_admit(task, turn) {
                Err(rejected) if rejected.reason() == Reason::Saturated => rejected.into_task(),
                settled => return settled,
            };
            let Ok(number) = pool.room.join(self.number, waker.clone(), epoch) else {
                continue;
            };
            self.number = Some(number);
            // A place that came free before the line was joined was announced to nobody.
            pool.reclaim();
            pool.announce_room();
            return Err(Rejected::new(Reason::Saturated, task));
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if let Some(number) = self.number {
            self.pool.room.leave(number);
            self.pool.announce_room();
        }
    }
}

/// A task that waits for room on behalf of a future. Dropping it cancels the task.
pub(crate) struct Waiter<'a> {
    place: Place<'a>,
    task: Option<Task>,
}

impl<'a> Waiter<'a> {
    /// Admits the task at once if that is quick, and otherwise returns its waiter.
    #[inline]
    pub(crate) fn unless_admitted(pool: &'a Shared, task: Task) -> Option<Self> {
        let task = Some(pool.admit_quickly(task).err()?);
        pool.ledger.count_attempt();
        let place = Place::new(pool);
        Some(Self { place, task })
    }

    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Result<(), Rejected>> {
        let task = self.task.take().expect("polled after completion");
        match self.place.try_admit(task, waker) {
            Ok(()) => Poll::Ready(Ok(())),
            Err(rejected) if rejected.reason() == Reason::Saturated => {
                self.task = Some(rejected.into_task());
                Poll::Pending
            }
            Err(rejected) => {
                self.place
                    .pool
                    .count_departure(rejected.task(), Fate::Rejected);
                Poll::Ready(Err(rejected))
            }
        }
    }

    /// Gives up its place until the next poll. Nobody may run a task while in line, since the place
    /// that it would be granted could be the one that the task waits for.
    pub(crate) fn leave_line(&mut self) {
        self.place = Place::new(self.place.pool);
    }

    pub(crate) fn run_here(&mut self) {
        if let Some(task) = self.task.take() {
            self.place.pool.run_here(task);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if let Some(task) = self.task.take() {
            self.place
                .pool
                .dispose(task, Fate::Cancelled, JoinError::Cancelled);
        }
    }
}

impl Shared {
    /// Blocks until the task is admitted or refused. It counts nothing.
    pub(super) fn wait_for_room(
        &self,
        mut task: Task,
        limit: Deadline,
        stall: &Stall,
    ) -> Result<(), Rejected> {
        let deadline = limit.earlier(Deadline::at(task.deadline()));
        let mut doze_ends = None;
        let mut end_of_doze = || *doze_ends.get_or_insert_with(|| Deadline::after(DOZE));
        loop {
            if deadline.has_passed() || stall.is_last() {
                return self.try_admit(task, Turn::Newcomer);
            }
            if !self.spin_for_room() {
                self.doze(end_of_doze().earlier(deadline));
            }
            task = match self.try_admit(task, Turn::Newcomer) {
                Err(rejected) if rejected.reason() == Reason::Saturated => rejected.into_task(),
                settled => return settled,
            };
            if end_of_doze().has_passed() {
                break;
            }
        }
        let (mut place, waker) = (Place::new(self), stall.waker());
        loop {
            let refused = match place.try_admit(task, &waker) {
                Err(rejected) if rejected.reason() == Reason::Saturated => rejected,
                settled => return settled,
            };
            if deadline.has_passed() || !stall.park_unless_last(deadline) {
                return Err(refused);
            }
            task = refused.into_task();
        }
    }

    /// Whether a thread waits for a queue to drain. On a hand-off, waiting is the normal state.
    pub(super) fn has_dozer(&self) -> bool {
        !self.hands_off && self.room.has_waiters()
    }

    /// The free places for which it pays to wake a blocked thread.
    fn refill(&self) -> usize {
        (self.queue.capacity().limit() / 2).max(1)
    }

    /// Spins if the tasks have been so short that the CPU is better spent here than on one of them.
    fn spin_for_room(&self) -> bool {
        thread_local!(static HABIT: Cell<Habit> = const { Cell::new(Habit::new()) });

        let mut habit = HABIT.with(Cell::get);
        let refill = self.refill();
        let mut found = false;
        if habit.wants_to_spin() {
            let places = u32::try_from(refill).unwrap_or(u32::MAX);
            let mut spin = if places < FEW_PLACES {
                Spin::new()
            } else {
                Spin::at_most(SWITCH + TINY_TASK * places)
            };
            let half_empty = || self.queue.room() >= refill + self.room.entitled();
            found = spin
                .until((places / 2).clamp(1, 64), || half_empty().then_some(()))
                .is_some();
            habit.spun(found && !spin.overran());
        }
        HABIT.with(|stored| stored.set(habit));
        found
    }

    fn doze(&self, deadline: Deadline) {
        self.room.dozing(|| {
            if self.queue.room() < self.refill() && !self.gate.is_closing() {
                deadline.park();
            }
        });
    }

    /// Wakes the waiters in line that the queue's free places are for.
    #[inline]
    pub(super) fn announce_room(&self) {
        if self.room.has_waiters() && self.room.entitled() > 0 {
            let places = self.queue.room();
            while let Some(waker) = self.room.grant(places) {
                self.wake(waker);
            }
        }
    }

    /// Wakes a dozing thread if the queue is half empty. Returns how many more places should come
    /// free before it is worth calling again.
    pub(super) fn wake_for_refill(&self) -> usize {
        let refill = self.refill();
        let missing = (refill + self.room.entitled()).saturating_sub(self.queue.room());
        if missing > 0 {
            return missing;
        }
        self.room.wake_dozer();
        refill
    }

    /// Has every waiter try again, after a change that free places do not show.
    pub(super) fn recall_waiters(&self) {
        self.room.recall().for_each(|waker| self.wake(waker));
    }

    fn wake(&self, waker: Waker) {
        if !contain(|| waker.wake()) {
            self.stray_panic();
        }
    }
}
