//! What a worker thread knows of itself, and what code inside a task can ask of it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::stats::Tally;
use super::{Fate, PoolId, RunState, Shared};
use crate::panic::contain;
use crate::sync::Ordering::Release;
use crate::sync::thread::{self, Thread};
use crate::sync::{AtomicBool, thread_local};
use crate::task::Runner;
use crate::{Outcome, TaskInfo};

/// The part of a worker that other threads see.
pub(super) struct Member {
    pub(super) thread: Thread,
    pub(super) woken: AtomicBool,
    pub(super) active: CachePadded<AtomicBool>,
    pub(super) tally: Tally,
}

pub(super) struct Context {
    pub(super) pool: Arc<Shared>,
    pub(super) member: Arc<Member>,
    pub(super) index: usize,
    /// How many tasks it is running within the tasks that wait for them.
    pub(super) depth: Cell<usize>,
    /// Whether anything but counting happens around a task.
    hooked: bool,
}

thread_local!(static CURRENT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) });

pub(super) fn current() -> Option<Rc<Context>> {
    CURRENT.try_with(|current| current.borrow().clone()).ok()?
}

/// The calling thread, if it is a worker of `pool`.
pub(super) fn worker_of(pool: PoolId) -> Option<Rc<Context>> {
    current().filter(|context| context.pool.id == pool)
}

impl Context {
    /// Runs `work` with the calling thread as a worker of `pool`.
    pub(super) fn enter(pool: Arc<Shared>, index: usize, work: impl FnOnce(&Self)) {
        let member = Arc::new(Member {
            thread: thread::current(),
            woken: AtomicBool::new(false),
            active: CachePadded::default(),
            tally: Tally::default(),
        });
        let hooked = pool.before_task.is_some() || pool.after_task.is_some() || pool.has_metrics();
        let context = Rc::new(Self {
            pool,
            member,
            index,
            depth: Cell::new(0),
            hooked,
        });
        let outer = CURRENT.with(|current| current.replace(Some(Rc::clone(&context))));
        work(&context);
        CURRENT.with(|current| current.replace(outer));
    }

    #[inline]
    pub(super) fn before(&self, task: TaskInfo) {
        if self.hooked
            && let Some(hook) = &self.pool.before_task
        {
            self.pool.call_hook(|| hook(task));
        }
    }

    #[inline]
    pub(super) fn after(&self, task: TaskInfo, outcome: Outcome<'_>) {
        let fate = match outcome {
            Outcome::Completed => Fate::Completed,
            Outcome::Panicked(_) => Fate::Panicked,
        };
        if self.hooked {
            if let Some(hook) = &self.pool.after_task {
                self.pool.call_hook(|| hook(task, outcome));
            }
            self.pool.publish_fate(fate);
        }
        self.member.tally.count_alone(fate);
    }

    #[inline]
    pub(super) fn set_active(&self, active: bool) {
        self.member.active.store(active, Release);
        if self.hooked {
            self.pool.publish_activity(active);
        }
    }
}

impl Shared {
    pub(crate) fn call_hook(&self, hook: impl FnOnce()) {
        if !contain(hook) {
            self.stray_panic();
        }
    }

    /// Has workers that sleep inside a task look for an interrupt.
    pub(super) fn unpark_workers(&self) {
        self.members
            .lock()
            .iter()
            .for_each(|member| member.thread.unpark());
    }

    pub(crate) fn is_own_worker(&self) -> bool {
        worker_of(self.id).is_some()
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
    current().is_some_and(|context| context.pool.control.load().state() >= RunState::Stop)
}
