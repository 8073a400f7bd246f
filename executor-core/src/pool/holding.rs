//! Accepted tasks that wait outside the queue, and threads that wait for a key.

use std::task::Waker;

use super::helping::HEAD_START;
use super::{Answer, Context, Shared, worker_of};
use crate::parts::Admission;
use crate::rules::RunState;
use crate::sync::{Deadline, Parker};
use crate::task::key::caller_holds_a_key;
use crate::task::{Fate, Reason, Rejected, Task, TaskInfo, Turn};
use crate::waiters::{Labels, Moved, Slots};

impl Shared {
    /// Gives free slots to the held tasks that lack one.
    #[inline]
    pub(super) fn feed(&self, left: Option<TaskInfo>) {
        if self.held.lacks_room() {
            self.feed_held(left);
        }
    }

    #[cold]
    fn feed_held(&self, left: Option<TaskInfo>) {
        self.after_move(&mut self.held.feed(&self.backlog, left), || {
            self.summon_worker()
        });
    }

    /// Lets the next task of a key go. If no worker would look for it, `summon` sees to that.
    #[inline]
    pub(super) fn end_turn(&self, turn: Turn, summon: impl FnOnce()) {
        let mut moved = Moved::default();
        self.held.end_turn(&self.backlog, turn, &mut moved);
        self.after_move(&mut moved, summon);
        if moved.freed_slot.is_some() {
            self.line.slot_freed(self, moved.freed_slot);
            self.grow_for_held();
        }
    }

    #[inline(always)]
    pub(super) fn after_move(&self, moved: &mut Moved, summon: impl FnOnce()) {
        if moved.expires_next {
            self.watch_expiry();
        }
        if moved.queued && self.is_unattended() {
            summon();
        }
        if moved.waker.is_some() || moved.ended.is_some() || !moved.spent.is_empty() {
            self.let_go(moved);
        }
    }

    /// Wakes and drops what may be user code.
    fn let_go(&self, moved: &mut Moved) {
        moved
            .waker
            .take()
            .into_iter()
            .for_each(|waker| self.wake(waker));
        self.contain(|| drop(moved.ended.take()));
        if !moved.spent.is_empty() {
            self.dispose_all(std::mem::take(&mut moved.spent), Fate::Expired, || {
                self.refresh()
            });
        }
    }

    /// Of a task that has its turn, if it has a key. `waker` is woken when it is the first of that.
    pub(super) fn labels(&self, task: &Task, waker: Option<&Waker>) -> Labels {
        let is_behind = |turn| !self.held.is_first(turn, waker.cloned());
        Labels {
            info: task.info(),
            is_behind_key: task.turn().is_some_and(is_behind),
        }
    }

    /// Whether the task is behind another of its key, and the calling thread must not wait for that.
    /// Two threads that each hold a key could otherwise wait for each other's.
    pub(super) fn may_not_wait_for_key(&self, task: &Task) -> bool {
        caller_holds_a_key(self.id) && self.labels(task, None).is_behind_key
    }

    /// Runs a task that is in no queue on the calling thread, in its turn. It counts no refusal.
    pub(super) fn run_in_turn(&self, task: Task, worker: Option<&Context>) -> Answer {
        let task = match task.turn() {
            Some(turn) => self.await_turn(task, turn)?,
            None => task,
        };
        Ok(match self.run_here(task, worker) {
            true => Admission::RanInCaller,
            false => Admission::Discarded,
        })
    }

    /// Also returns when the task has expired.
    fn await_turn(&self, task: Task, turn: Turn) -> Result<Task, Rejected> {
        let (worker, parker) = (worker_of(self.id), Parker::new());
        let deadline = Deadline::at(task.deadline());
        loop {
            let is_first = self.held.is_first(turn, Some(parker.waker()));
            // The tasks ahead of it may have been handed back.
            if self.census().state >= RunState::Stop {
                return Err(Rejected::new(Reason::ShutDown, task));
            }
            if is_first || deadline.has_passed() {
                return Ok(task);
            }
            if caller_holds_a_key(self.id) || !self.may_block() {
                return Err(Rejected::new(Reason::Saturated, task));
            }
            match &worker {
                None => parker.park(deadline),
                Some(worker) if worker.run_first_of(turn.key) => {}
                // Unlike a joiner it may run no other task, which could wait for the turn that it keeps.
                Some(worker) if worker.is_last_resort() => {
                    return Err(Rejected::new(Reason::Saturated, task));
                }
                Some(worker) => {
                    worker.stall(
                        &parker,
                        false,
                        deadline.earlier(Deadline::after(HEAD_START)),
                    );
                }
            }
        }
    }
}
