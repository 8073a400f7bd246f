//! The worker loop: take a task, run it, and leave when the pool has no more use for the worker.

use std::cell::Cell;

use super::{Context, Shared};
use crate::idle::{Found, Searcher};
use crate::panic::contain;
use crate::rules::{Census, Growth};
use crate::stats::{Event, Stopwatch};
use crate::task::{Incident, Outcome, PoolId, Runner, Task, TaskInfo, Times};
use crate::waiters::Mode;

pub(super) struct WorkerLoop<'a> {
    context: &'a Context,
    pool: &'a Shared,
    searcher: Searcher<'a, Shared>,
    /// The task in hand, until the worker is available again.
    task: Cell<Option<TaskInfo>>,
    /// Tasks to take before a line that is batching could be worth waking.
    until_refill: usize,
    stopwatch: Stopwatch,
    /// Admission goes by which workers are free.
    admission_counts_on_it: bool,
}

impl<'a> WorkerLoop<'a> {
    /// Makes a reserved worker ready, and returns when it has left the pool's count.
    pub(super) fn run(context: &'a Context, first: Option<Task>) {
        let pool = &*context.pool;
        let mut worker = Self {
            context,
            pool,
            searcher: Searcher::new(&pool.idle, pool, context.index),
            task: Cell::new(None),
            until_refill: 0,
            stopwatch: Stopwatch::default(),
            admission_counts_on_it: pool.backlog.hands_off()
                || pool.census().growth == Growth::ThreadsFirst,
        };
        pool.contain(|| pool.queue().worker_started());
        if first.is_none() {
            worker.searcher.start();
            pool.contain(|| worker.offer_services());
        }
        pool.control.arrive();
        pool.changed.notify();
        // Only a faulty queue gets a panic this far.
        if !contain(|| worker.work(first)) && !context.has_left.get() {
            worker.leave_if(|_| true);
        }
    }

    fn work(&mut self, first: Option<Task>) {
        if let Some(mut task) = first {
            self.pool.grow_for_held();
            self.run_task(&mut task);
        }
        while !self.context.has_left.get() {
            let is_running = self.pool.control.wants_every_worker() || {
                let pool = self.pool.census();
                if self.leave_if_unwanted(pool) {
                    return;
                }
                pool.is_running()
            };
            match &mut self.pool.queue().poll() {
                Some(task) => self.take(task),
                None => self.found_none(is_running),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, task: &mut Task) {
        self.searcher.took_task();
        if self.pool.held.lacks_room() {
            self.pool.feed(Some(task.info()));
            self.pool.grow_for_held();
        }
        if self.pool.line.mode() != Mode::Empty && !self.pool.backlog.hands_off() {
            self.announce_slot(task.info());
        }
        let charge = self.pool.backlog.begin_charge(task.tag());
        self.run_task(task);
        self.pool.backlog.end_charge(charge);
        self.searcher.ran_task();
    }

    #[inline(always)]
    fn run_task(&self, task: &mut Task) {
        self.task.set(Some(task.info()));
        self.stopwatch.task_starts(&self.context.tally.activity);
        self.pool
            .record(Event::Active(&self.context.tally, Some(task.tag())));
        (self as &dyn Runner).contain(|| drop(task.run_with(self)));
        self.available();
    }

    #[inline(never)]
    fn found_none(&mut self, was_running: bool) {
        self.until_refill = 0;
        if was_running {
            match self.searcher.search() {
                Found::Task(mut task) => self.take(&mut task),
                Found::News => self.stopwatch.reset(),
                Found::Nothing => _ = self.retire_if(Census::has_spare_worker),
            }
        } else if self.pool.queue().is_empty() {
            // After shutdown the queue only shrinks, so there is nothing to wait for.
            self.leave_if(|_| true);
        } else {
            self.searcher.back_off();
        }
    }

    fn announce_slot(&mut self, left: TaskInfo) {
        let pool = self.pool;
        pool.line.slot_freed(pool, Some(left));
        if pool.line.mode() == Mode::Batching {
            // The other workers free slots too, so look again when half of this one's share is free.
            let share = || pool.refill() / (2 * pool.census().workers);
            self.until_refill = self.until_refill.checked_sub(1).unwrap_or_else(share);
        }
    }

    /// Shows the worker as free wherever admission goes by that.
    #[inline]
    fn offer_services(&self) {
        let pool = self.pool;
        if pool.backlog.hands_off() {
            pool.queue().worker_available();
            pool.slot_freed(None);
        }
        let census = pool.census();
        if census.growth == Growth::ThreadsFirst && census.is_short_of_workers() {
            self.searcher.start();
        }
    }

    #[inline(never)]
    fn offer_services_or_leave(&self) {
        // Once it is shown as free, a quick submitter could keep it from ever leaving.
        if !(self.pool.backlog.hands_off() && self.leave_if(Census::is_above_max)) {
            self.offer_services();
        }
    }

    #[cold]
    fn leave_if_unwanted(&mut self, pool: Census) -> bool {
        if pool.serves_queue() {
            pool.is_above_max() && self.retire_if(Census::is_above_max)
        } else {
            self.leave_if(|_| true)
        }
    }

    /// Leaves if the count still allows it, and no task was handed off for this worker.
    fn retire_if(&mut self, spare: fn(Census) -> bool) -> bool {
        let retired = self.pool.backlog.retire(|| self.leave_if(spare));
        if !retired {
            self.pool.slot_freed(None);
            // A submitter may be between taking this worker's credit and storing its task.
            self.searcher.back_off();
        }
        retired
    }

    fn leave_if(&self, spare: fn(Census) -> bool) -> bool {
        self.context.has_left.set(self.pool.control.leave_if(spare));
        self.context.has_left.get()
    }
}

impl Runner for WorkerLoop<'_> {
    fn pool(&self) -> PoolId {
        self.pool.id
    }

    fn named(&self, name: Option<&'static str>) {
        let tag = self.task.get().unwrap_or_default().tag;
        self.context.tally.activity.named(name, tag);
    }

    fn starting(&self) {
        self.context.before(|| self.task.get().unwrap_or_default());
    }

    fn timed(&self, times: Times) {
        self.pool.record(Event::Timed(times));
    }

    fn finished(&self, outcome: Outcome<'_>) {
        (self.context).after(|| self.task.get().unwrap_or_default(), outcome);
    }

    #[inline]
    fn available(&self) {
        if self.task.take().is_some() {
            if self.admission_counts_on_it {
                self.offer_services_or_leave();
            }
            self.pool.record(Event::Active(&self.context.tally, None));
        }
    }

    fn report(&self, incident: Incident) {
        match incident {
            // It is about to poll, so it need not wake another worker for the key's next task.
            Incident::TurnEnded(turn) => self.pool.end_turn(turn, || self.searcher.start()),
            _ => self.pool.report(incident),
        }
    }
}
