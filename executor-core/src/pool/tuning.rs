//! Changing the settings of a running pool.

use std::sync::Arc;
use std::time::Duration;

use super::{Settings, ThreadPool, Tuning};
use crate::parts::{Capacity, RejectionPolicy};
use crate::rules::{BuildError, Sizes};

impl ThreadPool {
    /// The settings in force.
    pub fn settings(&self) -> Settings {
        let pool = &*self.shared;
        let keep_alive = pool.keep_alive.lock();
        let census = pool.census();
        Settings {
            name: pool.name.clone(),
            queue: pool.queue().name(),
            factory: pool.factory_name,
            capacity: pool.queue().capacity(),
            core_threads: census.core,
            max_threads: census.max,
            keep_alive: *keep_alive,
            allow_core_timeout: census.allow_core_timeout,
            growth: census.growth,
            start_within: pool.start_within.get(),
        }
    }

    /// Makes all of these changes, or none of them if the result would be invalid.
    ///
    /// No task is lost. Workers above a lowered maximum leave after their current task, and a queue
    /// above a lowered capacity takes no more until it has drained below it.
    ///
    /// ```
    /// use poolsmith::{ThreadPool, Tuning, policy::Abort, queue::LinkedQueue};
    ///
    /// let pool = ThreadPool::builder(LinkedQueue::unbounded(), Abort).threads(2).build()?;
    /// pool.tune(Tuning {
    ///     max_threads: Some(16),
    ///     capacity: Some(500.into()),
    ///     ..Tuning::default()
    /// })?;
    /// assert_eq!(pool.settings().max_threads, 16);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn tune(&self, changes: Tuning) -> Result<(), BuildError> {
        let pool = &*self.shared;
        let mut keep_alive = pool.keep_alive.lock();
        let (census, capacity_now) = (pool.census(), pool.queue().capacity());
        let capacity = changes.capacity.unwrap_or(capacity_now);
        let sizes = Sizes::checked(
            changes.core_threads.unwrap_or(census.core),
            changes.max_threads.unwrap_or(census.max),
            capacity,
            census.growth,
        )?;
        // This is the one change that can fail, so it comes first.
        if capacity != capacity_now {
            pool.queue().set_capacity(capacity)?;
        }
        let core_timeout = changes
            .allow_core_timeout
            .unwrap_or(census.allow_core_timeout);
        pool.control.set_limits(sizes, core_timeout);
        *keep_alive = changes.keep_alive.unwrap_or(*keep_alive);
        (changes.start_within.into_iter()).for_each(|limit| pool.start_within.set(limit));
        let old_policy = changes
            .policy
            .map(|policy| pool.policy.swap(Some(Arc::new(policy))));
        drop(keep_alive);

        pool.idle.unpark_all();
        pool.grow_for_queue();
        pool.refresh();
        drop(old_policy);
        Ok(())
    }

    /// Sets the core and maximum size in one step. Raising the core size starts workers for the
    /// tasks that are queued.
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// pool.resize(4, 16)?;
    /// assert!(pool.resize(32, 16).is_err());
    /// assert_eq!(pool.settings().core_threads, 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resize(&self, core: usize, max: usize) -> Result<(), BuildError> {
        self.tune(Tuning {
            core_threads: Some(core),
            max_threads: Some(max),
            ..Tuning::default()
        })
    }

    /// Sets the queue's capacity, to a number or to [`Capacity::Unbounded`]. Of the shipped queues,
    /// the linked and the priority queue allow this.
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// pool.set_queue_capacity(100)?;
    /// assert_eq!(pool.settings().capacity.limit(), 100);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_queue_capacity(&self, capacity: impl Into<Capacity>) -> Result<(), BuildError> {
        self.tune(Tuning {
            capacity: Some(capacity.into()),
            ..Tuning::default()
        })
    }

    /// Sets how long a spare thread stays without work, also for those that are idle now.
    pub fn set_keep_alive(&self, keep_alive: Duration) {
        self.tune_surely(|it| it.keep_alive = Some(keep_alive));
    }

    /// Sets whether core threads time out too.
    pub fn set_allow_core_timeout(&self, allow: bool) {
        self.tune_surely(|it| it.allow_core_timeout = Some(allow));
    }

    /// Replaces the rejection policy. Callers that are inside the old one finish there.
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// // From now on, shed load rather than wait for room.
    /// pool.set_policy(poolsmith::policy::Abort);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_policy(&self, policy: impl RejectionPolicy) {
        self.tune_surely(|it| it.policy = Some(Box::new(policy)));
    }

    fn tune_surely(&self, change: impl FnOnce(&mut Tuning)) {
        let mut changes = Tuning::default();
        change(&mut changes);
        self.tune(changes).expect("the sizes are unchanged");
    }
}
