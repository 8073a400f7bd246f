//! The values that size and tune a pool, and the rules that they must meet together.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{BuildError, Capacity, ParseSettingError, RejectionPolicy};

/// The most threads that one pool may have.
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

/// The settings in force, from [`ThreadPool::settings`](crate::ThreadPool::settings).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The pool's name.
    pub name: String,
    /// The queue's [name](crate::WorkQueue::name).
    pub queue: &'static str,
    /// The thread factory's [name](crate::ThreadFactory::name).
    pub factory: &'static str,
    /// The queue's capacity.
    pub capacity: Capacity,
    /// The threads that stay when idle.
    pub core_threads: usize,
    /// The most threads.
    pub max_threads: usize,
    /// How long a thread above the core size stays without work.
    pub keep_alive: Duration,
    /// Whether core threads time out too.
    pub allow_core_timeout: bool,
    /// What the pool tries first when its threads are busy.
    pub growth: Growth,
}

/// Changes for [`ThreadPool::tune`](crate::ThreadPool::tune). A field left `None` stays as it is.
#[derive(Default)]
pub struct Tuning {
    /// The threads that stay when idle.
    pub core_threads: Option<usize>,
    /// The most threads.
    pub max_threads: Option<usize>,
    /// How long a thread above the core size stays without work.
    pub keep_alive: Option<Duration>,
    /// Whether core threads time out too.
    pub allow_core_timeout: Option<bool>,
    /// The queue's capacity.
    pub capacity: Option<Capacity>,
    /// The rejection policy.
    pub policy: Option<Box<dyn RejectionPolicy>>,
}

impl fmt::Debug for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuning")
            .field("core_threads", &self.core_threads)
            .field("max_threads", &self.max_threads)
            .field("keep_alive", &self.keep_alive)
            .field("allow_core_timeout", &self.allow_core_timeout)
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}
