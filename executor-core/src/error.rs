//! The errors of building a pool, submitting to it and joining a task.

use std::{fmt, io};

use crate::{MAX_THREADS, Panic, Task};

/// Why a pool refused a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Every thread is busy and the queue is full.
    Saturated,
    /// The pool takes no more tasks.
    ShutDown,
    /// The pool has no thread, and the factory could not start one.
    NoThread,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Saturated => "every thread is busy and the queue is full",
            Self::ShutDown => "the pool is shut down",
            Self::NoThread => "no thread could be started",
        })
    }
}

/// A task that the pool refused. It has not run, and the pool will not run it.
///
/// ```
/// # use poolsmith::{Reason, presets};
/// let pool = presets::single().build()?;
/// pool.shutdown();
///
/// let rejected = pool.execute(|| println!("late")).unwrap_err();
/// assert_eq!(rejected.reason(), Reason::ShutDown);
/// rejected.into_task().run();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[error("task rejected: {reason}")]
pub struct Rejected {
    task: Task,
    reason: Reason,
    #[source]
    cause: Option<io::Error>,
}

impl Rejected {
    /// Hands `task` back for `reason`.
    #[inline]
    pub fn new(reason: Reason, task: Task) -> Self {
        let cause = None;
        Self {
            task,
            reason,
            cause,
        }
    }

    pub(crate) fn no_thread(cause: io::Error, task: Task) -> Self {
        Self {
            cause: Some(cause),
            ..Self::new(Reason::NoThread, task)
        }
    }

    /// Why the task was refused.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The task that was refused.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The task, to [run](Task::run) or to [submit again](crate::ThreadPool::execute_task).
    #[inline]
    pub fn into_task(self) -> Task {
        self.task
    }
}

/// Why a task has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    /// It ran and panicked.
    #[error("the task panicked: {0}")]
    Panicked(Panic),
    /// It was cancelled before it started.
    #[error("the task was cancelled before it started")]
    Cancelled,
    /// It did not start within its [limit](crate::TaskBuilder::start_within).
    #[error("the task waited too long to start")]
    Expired,
    /// It had not finished within the limit of [`invoke_all`](crate::ThreadPool::invoke_all).
    #[error("the task did not finish in time")]
    TimedOut,
    /// The rejection policy dropped it, on arrival or to make room for another.
    #[error("the task was discarded by the rejection policy")]
    Discarded,
    /// The pool refused it, in a call that reports refusals task by task.
    #[error("the task was rejected: {0}")]
    Rejected(Reason),
    /// It was accepted, but the pool then had no thread and could not start one.
    #[error("the task was abandoned because no thread could be started")]
    Abandoned,
    /// Whoever held it dropped it unrun, such as the caller of
    /// [`shutdown_now`](crate::ThreadPool::shutdown_now).
    #[error("the task was dropped before it ran")]
    Dropped,
}

/// A capacity that a queue cannot have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CapacityError {
    /// The queue stores tasks, so it needs a place for one.
    #[error("a capacity of 0 holds no task; use the synchronous queue for a direct hand-off")]
    Zero,
    /// The queue allocates all of its places up front, and these are too many.
    #[error("this queue holds at most {limit} tasks; use the linked queue for more")]
    TooLarge {
        /// The largest capacity that it takes.
        limit: usize,
    },
    /// The queue's capacity cannot be chosen, or cannot change.
    #[error("this queue's capacity is fixed; the linked and priority queues can change theirs")]
    Fixed,
}

/// Settings that a pool cannot have, whether it is being built or tuned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The maximum size is zero.
    #[error("max_threads must be at least 1")]
    NoThreads,
    /// The maximum size is above [`MAX_THREADS`].
    #[error("{0} threads are above the limit of {MAX_THREADS}")]
    TooManyThreads(usize),
    /// The core size is above the maximum.
    #[error("core_threads ({core}) is above max_threads ({max})")]
    CoreAboveMax {
        /// The core size asked for.
        core: usize,
        /// The maximum size asked for.
        max: usize,
    },
    /// The pool would grow only when its queue is full, and the queue is unbounded.
    #[error(
        "max_threads ({max}) can never be reached: the pool grows past core_threads ({core}) only \
         when its queue is full, and the queue is unbounded; use a bounded queue or \
         Growth::ThreadsFirst (growth = \"threads-first\")"
    )]
    UnreachableMax {
        /// The core size asked for.
        core: usize,
        /// The maximum size asked for.
        max: usize,
    },
    /// The name cannot be given to a thread.
    #[error("the pool's name contains a NUL character")]
    BadName,
    /// The queue refused the capacity.
    #[error(transparent)]
    Capacity(#[from] CapacityError),
}

/// Text that names no value of a setting.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}, found {found:?}")]
pub struct ParseSettingError {
    pub(crate) expected: &'static str,
    pub(crate) found: String,
}
