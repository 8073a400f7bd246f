//! A running pool's settings, and changes to them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::parts::{Capacity, RejectionPolicy};
use crate::rules::Growth;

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
    /// The deadline of a task that sets none.
    pub start_within: Option<Duration>,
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
    /// The deadline of a task that sets none, from now on. `Duration::MAX` removes it.
    pub start_within: Option<Duration>,
}

crate::debug::summarise!(Tuning, |it| {
    core_threads: it.core_threads, max_threads: it.max_threads, keep_alive: it.keep_alive,
    allow_core_timeout: it.allow_core_timeout, capacity: it.capacity, start_within: it.start_within
});

/// The pool's [own deadline](crate::Builder::start_within) in nanoseconds, or `u64::MAX` for none.
/// Nothing is ordered by it.
pub(crate) struct StartWithin(AtomicU64);

impl StartWithin {
    pub(super) fn new(limit: Duration) -> Self {
        Self(AtomicU64::new(
            limit.as_nanos().try_into().unwrap_or(u64::MAX),
        ))
    }

    pub(super) fn set(&self, limit: Duration) {
        self.0.store(Self::new(limit).0.into_inner(), Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<Duration> {
        let nanos = self.0.load(Relaxed);
        (nanos != u64::MAX).then(|| Duration::from_nanos(nanos))
    }
}
