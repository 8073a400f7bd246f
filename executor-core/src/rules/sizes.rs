//! The values that size a pool, and the rules that they must meet together.

use std::fmt;
use std::str::FromStr;

use crate::parts::{Capacity, CapacityError, ParseSettingError};

/// The largest maximum size of a pool.
///
/// The system may allow fewer threads. On Linux all pools together stop at a fifth of
/// `vm.max_map_count`, which is 13,106 by default, and a further start fails like any other.
pub const MAX_THREADS: usize = 32_768;

/// What a pool tries first when its threads are busy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Growth {
    /// A new thread up to the core size, then the queue, then a new thread up to the maximum.
    #[default]
    QueueFirst,
    /// An idle thread, then a new thread up to the maximum, then the queue.
    ThreadsFirst,
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::QueueFirst => "queue-first",
            Self::ThreadsFirst => "threads-first",
        })
    }
}

impl FromStr for Growth {
    type Err = ParseSettingError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "queue-first" => Ok(Self::QueueFirst),
            "threads-first" => Ok(Self::ThreadsFirst),
            _ => Err(ParseSettingError {
                expected: "\"queue-first\" or \"threads-first\"",
                found: text.to_owned(),
            }),
        }
    }
}

/// A pool's core and maximum size, known to suit its queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub(crate) core: usize,
    pub(crate) max: usize,
}

impl Sizes {
    pub(crate) fn checked(
        core: usize,
        max: usize,
        capacity: Capacity,
        growth: Growth,
    ) -> Result<Self, BuildError> {
        let never_full = capacity.limit() == usize::MAX;
        if core > max {
            Err(BuildError::CoreAboveMax { core, max })
        } else if max == 0 {
            Err(BuildError::NoThreads)
        } else if max > MAX_THREADS {
            Err(BuildError::TooManyThreads(max))
        } else if never_full && growth == Growth::QueueFirst && max > core.max(1) {
            Err(BuildError::UnreachableMax { core, max })
        } else {
            Ok(Self { core, max })
        }
    }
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
