//! Which pool owns a task, and how the task leaves it.

use crate::panic::Panic;

/// Lets a handle name its pool without holding a reference count that all submitters would write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(pub(crate) u64);

impl PoolId {
    pub(crate) const NONE: Self = Self(0);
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
