//! Which pool owns a task, and how the task leaves it.

use crate::panic::Panic;

/// Lets a handle name its pool without holding a reference count that all submitters would write.
/// As the owner of a task, its two low bits also say what that task [waits](Wait) for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(pub(super) u64);

/// What an accepted task waits for outside the queue.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wait {
    Time = 1,
    Key = 2,
    Room = 3,
}

impl PoolId {
    pub(crate) const NONE: Self = Self(0);
    const WAIT: u64 = 0b11;

    /// Pools count from 1.
    pub(crate) fn nth(number: u64) -> Self {
        Self(number * (Self::WAIT + 1))
    }

    pub(crate) fn waiting_for(self, wait: Wait) -> Self {
        Self(self.0 | wait as u64)
    }

    #[inline]
    pub(crate) fn wait(self) -> Option<Wait> {
        match self.0 & Self::WAIT {
            0 => None,
            1 => Some(Wait::Time),
            2 => Some(Wait::Key),
            _ => Some(Wait::Room),
        }
    }

    /// The pool itself.
    pub(crate) fn pool(self) -> Self {
        Self(self.0 & !Self::WAIT)
    }
}

/// How a task left the pool. Each has exactly one fate.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    Completed,
    RanInCaller,
    Panicked,
    Rejected,
    Discarded,
    Cancelled,
    Expired,
    Drained,
    Forwarded,
    Abandoned,
}

impl Fate {
    pub(crate) const COUNT: usize = Self::Abandoned as usize + 1;
}

/// How a task that ran ended, as the [hook after it](crate::Builder::after_task) sees it.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<'a> {
    /// It returned.
    Completed,
    /// It panicked.
    Panicked(&'a Panic),
}

impl<'a> Outcome<'a> {
    #[inline]
    pub(crate) fn fate(self, if_completed: Fate) -> Fate {
        match self {
            Self::Completed => if_completed,
            Self::Panicked(_) => Fate::Panicked,
        }
    }

    #[inline]
    pub(crate) fn of<T>(result: &'a Result<T, Panic>) -> Self {
        result
            .as_ref()
            .map_or_else(Self::Panicked, |_| Self::Completed)
    }
}
