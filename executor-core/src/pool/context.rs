//! What a worker thread knows of itself, and what code inside a task can ask of it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::Shared;
use super::builder::Hooks;
use crate::rules::RunState;
use crate::stats::{Event, Tally};
use crate::sync::{Deadline, Parker, thread_local};
use crate::task::{Fate, Outcome, PoolId, TaskInfo};

pub(crate) struct Context {
    pub(super) pool: Arc<Shared>,
    pub(super) index: usize,
    pub(super) tally: Arc<Tally>,
    /// It is no longer in the pool's count.
    pub(super) has_left: Cell<bool>,
    hooks: Arc<Hooks>,
    has_task_hooks: bool,
}

thread_local!(static CURRENT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) });

pub(crate) fn current() -> Option<Rc<Context>> {
    CURRENT.try_with(|current| current.borrow().clone()).ok()?
}

/// The calling thread, if it is a worker of `pool`.
pub(crate) fn worker_of(pool: PoolId) -> Option<Rc<Context>> {
    current().filter(|context| context.pool.id == pool)
}

impl Context {
    /// Runs `work` with the calling thread as a worker of `pool`.
    pub(super) fn enter(pool: &Arc<Shared>, index: usize, work: impl FnOnce(&Self)) {
        let hooks = pool.hooks();
        let context = Rc::new(Self {
            pool: Arc::clone(pool),
            index,
            tally: pool.monitor.add_worker(index),
            has_left: Cell::new(false),
            has_task_hooks: hooks.before_task.is_some() || hooks.after_task.is_some(),
            hooks,
        });
        let outer = CURRENT.with(|current| current.replace(Some(Rc::clone(&context))));
        work(&context);
        CURRENT.with(|current| current.replace(outer));
        pool.monitor.remove_worker(&context.tally);
    }

    #[inline]
    pub(super) fn before(&self, task: impl FnOnce() -> TaskInfo) {
        if self.has_task_hooks {
            self.call_before(task());
        }
    }

    #[inline]
    pub(super) fn after(&self, task: impl FnOnce() -> TaskInfo, outcome: Outcome<'_>) {
        if self.has_task_hooks {
            self.call_after(task(), outcome);
        }
        let fate = outcome.fate(Fate::Completed);
        self.pool.record(Event::Ran(&self.tally, fate));
    }

    #[inline(never)]
    fn call_before(&self, task: TaskInfo) {
        (self.pool).contain(|| self.hooks.before_task.iter().for_each(|hook| hook(task)));
    }

    #[inline(never)]
    fn call_after(&self, task: TaskInfo, outcome: Outcome<'_>) {
        (self.pool).contain(|| {
            self.hooks
                .after_task
                .iter()
                .for_each(|hook| hook(task, outcome))
        });
    }

    /// Parks once, as a worker that waits for its own pool. If it `can_give_way` and every other
    /// worker waits too, it returns false instead.
    pub(crate) fn stall(&self, parker: &Parker, can_give_way: bool, until: Deadline) -> bool {
        let workers = || self.pool.census().workers;
        (self.pool.stalls).park((self.index, parker), can_give_way, until, workers)
    }
}

/// The [index](crate::Worker::index) of the calling thread, if it is a worker of any pool.
///
/// ```
/// let pool = poolsmith::presets::single().build()?;
/// assert_eq!(pool.submit(poolsmith::current_worker)?.join()?, Some(0));
/// assert_eq!(poolsmith::current_worker(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn current_worker() -> Option<usize> {
    current().map(|context| context.index)
}

/// Whether the calling thread is a worker of a pool that was told to stop.
pub(crate) fn is_stopping() -> bool {
    current().is_some_and(|context| context.pool.census().state >= RunState::Stop)
}
