//! The errors of submitting a task and of joining it.

use std::any::Any;
use std::error::Error;
use std::{fmt, io};

use super::block::Block;
use super::{Fate, Task};
use crate::panic::Panic;

/// Why a pool refused a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// Every thread is busy and the queue is full.
    #[error("every thread is busy and the queue is full")]
    Saturated,
    /// The pool takes no more tasks.
    #[error("the pool is shut down")]
    ShutDown,
    /// The pool has no thread, and the factory could not start one.
    #[error("no thread could be started")]
    NoThread,
    /// The task's [deadline](crate::TaskBuilder::start_within) passed while it waited for room.
    #[error("the task expired while it waited for room")]
    Expired,
    /// As many delayed tasks are pending as [`Builder::max_timers`](crate::Builder::max_timers) allows.
    #[error("the pool holds as many delayed tasks as its max_timers allows")]
    TooManyTimers,
}

impl Reason {
    pub(crate) fn fate(self) -> Fate {
        match self {
            Self::Expired => Fate::Expired,
            _ => Fate::Rejected,
        }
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
pub struct Rejected(Block<Refusal>);

/// In a block, because the result of every submitting call would otherwise be as large, and copying
/// that stalls the processor.
struct Refusal {
    task: Task,
    reason: Reason,
    cause: Option<io::Error>,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task rejected: {}", self.0.reason)
    }
}

impl Error for Rejected {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.0.cause.as_ref()?)
    }
}

impl fmt::Debug for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refusal {
            task,
            reason,
            cause,
        } = &*self.0;
        let mut it = f.debug_struct("Rejected");
        it.field("task", task)
            .field("reason", reason)
            .field("cause", cause)
            .finish()
    }
}

impl Rejected {
    /// Hands `task` back for `reason`.
    #[inline]
    pub fn new(reason: Reason, task: Task) -> Self {
        let cause = None;
        Self(Block::new(|_| Refusal {
            task,
            reason,
            cause,
        }))
    }

    pub(crate) fn no_thread(cause: io::Error, task: Task) -> Self {
        let mut rejected = Self::new(Reason::NoThread, task);
        rejected.0.cause = Some(cause);
        rejected
    }

    /// The task, if there was no room for it. Any other refusal is final.
    #[inline]
    pub(crate) fn if_saturated(self) -> Result<Task, Self> {
        match self.0.reason {
            Reason::Saturated => Ok(self.into_task()),
            _ => Err(self),
        }
    }

    pub(crate) fn task_mut(&mut self) -> &mut Task {
        &mut self.0.task
    }

    /// Why the task was refused.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.0.reason
    }

    /// The task that was refused.
    pub fn task(&self) -> &Task {
        &self.0.task
    }

    /// The task, to [run](Task::run) or to [submit again](crate::ThreadPool::execute_task).
    #[inline]
    pub fn into_task(self) -> Task {
        self.0.into_inner().task
    }
}

/// Why a task has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[repr(usize)] // A tag of one byte has results copied from odd addresses, which stalls the processor.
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
    /// It cannot end before the joiner does, because the joiner runs within it: the task joined
    /// itself, a later task of its own [key](crate::TaskBuilder::key), or under
    /// [strict order](crate::Builder::strict_order) an earlier one that is waiting.
    #[error("the task is waiting for the one that joins it")]
    Deadlock,
}

impl JoinError {
    /// Whether the task ran and panicked.
    pub fn is_panic(&self) -> bool {
        matches!(self, Self::Panicked(_))
    }

    /// Whether the task was [cancelled](Self::Cancelled), by a handle or by a shutdown before it was
    /// due.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Cancelled)
    }

    /// The value that the task panicked with, such as for [`std::panic::resume_unwind`].
    ///
    /// ```
    /// # let pool = poolsmith::presets::single().build()?;
    /// let error = pool.submit(|| std::panic::panic_any(7_u8))?.join().unwrap_err();
    /// assert!(error.is_panic() && !error.is_cancelled());
    /// assert_eq!(error.into_panic().downcast_ref(), Some(&7_u8));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the task did not panic.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic().expect("the task did not panic")
    }

    /// The value that the task panicked with, or else the error itself.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self {
            Self::Panicked(panic) => Ok(panic.into_payload()),
            other => Err(other),
        }
    }

    /// What the handle of a task that is dropped unrun says.
    pub(crate) fn of(fate: Fate) -> Self {
        match fate {
            Fate::Discarded => Self::Discarded,
            Fate::Cancelled => Self::Cancelled,
            Fate::Expired => Self::Expired,
            Fate::Abandoned => Self::Abandoned,
            _ => Self::Dropped,
        }
    }

    pub(crate) fn refused(reason: Reason) -> Self {
        match reason {
            Reason::Expired => Self::Expired,
            reason => Self::Rejected(reason),
        }
    }
}
