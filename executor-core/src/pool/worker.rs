//! The worker loop: take a task, run it, and leave when the pool has no more use for the worker.

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};

use super::context::Context;
use super::control::Snapshot;
use super::pulse::Meter;
use super::search::{Found, Search};
use super::{Fate, Shared};
use crate::panic::contain;
use crate::sync::thread;
use crate::task::Runner;
use crate::{Growth, Outcome, Task, TaskInfo};

/// The worker has been taken off the pool's count.
struct Left;

pub(super) struct WorkerLoop<'a> {
    context: &'a Context,
    pool: &'a Shared,
    search: Search<'a>,
    meter: Meter<'a>,
    /// The task in hand, until the worker is available again.
    task: Cell<Option<TaskInfo>>,
    /// Tasks to take before a dozing submitter could be worth waking.
    until_refill: usize,
    /// The worker left the count as its task ended.
    has_left: Cell<bool>,
}

impl<'a> WorkerLoop<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self {
            context,
            pool: &context.pool,
            search: Search::new(context),
            meter: Meter::new(&context.pool),
            task: Cell::new(None),
            until_refill: 0,
            has_left: Cell::new(false),
        }
    }

    /// Returns when the worker has been taken off the pool's count.
    pub(super) fn run(mut self, first: Option<Task>, ready: impl FnOnce()) {
        if first.is_none() {
            self.search.start();
            self.offer_services();
        }
        ready();
        if let Some(task) = first {
            self.run_task(task);
        }
        while !self.has_left.get() && self.step().is_continue() {}
    }

    #[inline]
    fn step(&mut self) -> ControlFlow<Left> {
        let control = self.pool.control.load();
        if !control.is_running() || control.is_above_max() {
            self.leave_if_unwanted(control)?;
        }
        match self.pool.queue.poll() {
            Some(task) => self.take(task),
            None if !control.is_running() => self.leave_if_drained()?,
            None => self.wait_for_work()?,
        }
        Continue(())
    }

    #[inline(always)]
    fn take(&mut self, task: Task) {
        self.search.took_task();
        if self.pool.room.has_waiters() {
            self.announce_room();
        }
        self.run_task(task);
        self.meter.count_task();
    }

    #[inline(always)]
    fn run_task(&self, task: Task) {
        self.task.set(Some(task.info()));
        self.context.set_active(true);
        if !contain(|| drop(task.run_with(self))) {
            self.stray_panic();
        }
        self.available();
    }

    #[inline(never)]
    fn wait_for_work(&mut self) -> ControlFlow<Left> {
        self.until_refill = 0;
        self.meter.found_queue_empty();
        match self.search.wait() {
            Found::Task(task) => self.take(task),
            Found::News => {}
            Found::Nothing => self.retire_if(Snapshot::has_spare_worker)?,
        }
        Continue(())
    }

    fn announce_room(&mut self) {
        self.pool.announce_room();
        if self.pool.has_dozer() {
            self.meter.saw_blocked_submitter();
            // The other workers free places too, so look again when half of this one's share is free.
            let share = || self.pool.wake_for_refill() / (2 * self.pool.workers());
            self.until_refill = self.until_refill.checked_sub(1).unwrap_or_else(share);
        }
    }

    /// Shows the worker as free wherever admission goes by that.
    #[inline]
    fn offer_services(&self) {
        if self.pool.hands_off {
            self.pool.queue.worker_available();
            self.pool.announce_room();
        }
        if self.pool.growth == Growth::ThreadsFirst && self.pool.is_below_floor() {
            self.search.start();
        }
    }

    #[cold]
    fn leave_if_unwanted(&self, control: Snapshot) -> ControlFlow<Left> {
        if self.pool.forsakes_queue(control) {
            self.pool.control.remove_worker();
            Break(Left)
        } else if control.is_above_max() {
            self.retire_if(Snapshot::is_above_max)
        } else {
            Continue(())
        }
    }

    /// After shutdown the queue only shrinks, so once it is empty there is nothing to wait for.
    #[cold]
    fn leave_if_drained(&self) -> ControlFlow<Left> {
        if self.pool.queue.is_empty() {
            self.pool.control.remove_worker();
            return Break(Left);
        }
        Continue(())
    }

    /// Leaves if the count still allows it, and no task was handed off for this worker.
    fn retire_if(&self, spare: fn(Snapshot) -> bool) -> ControlFlow<Left> {
        let pool = self.pool;
        let retired = pool.retirements.during(|| {
            pool.queue.worker_leaving() && {
                let removed = pool.control.remove_worker_if(spare);
                if !removed {
                    pool.queue.worker_available();
                }
                removed
            }
        });
        if retired {
            return Break(Left);
        }
        pool.announce_room();
        // A submitter may be between taking this worker's credit and storing its task.
        thread::yield_now();
        Continue(())
    }
}

impl Runner for WorkerLoop<'_> {
    fn starting(&self) {
        self.context.before(self.task.get().unwrap_or_default());
    }

    fn finished(&self, outcome: Outcome<'_>) {
        self.context
            .after(self.task.get().unwrap_or_default(), outcome);
    }

    fn skipped(&self, fate: Option<Fate>) {
        self.pool.skipped(fate);
    }

    #[inline]
    fn available(&self) {
        if self.task.take().is_some() {
            if self.pool.hands_off && self.pool.control.remove_worker_if(Snapshot::is_above_max) {
                // Once it is shown as free, a quick submitter could keep it from ever leaving.
                self.has_left.set(true);
            } else {
                self.offer_services();
            }
            self.context.set_active(false);
        }
    }

    fn stray_panic(&self) {
        self.pool.stray_panic();
    }
}
