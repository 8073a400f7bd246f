//! When a pool starts a worker and when one leaves, as pure functions of a [`Census`].
//!
//! A live pool decides by these, so a simulation that calls them decides alike. This is admission:
//!
//! ```
//! use poolsmith::rules::Census;
//! use poolsmith::{Growth, RunState};
//!
//! fn admit(pool: Census, idle: usize, queued: usize, capacity: usize) -> &'static str {
//!     if pool.starts_before_queue(idle, queued) {
//!         "a new thread"
//!     } else if queued < capacity {
//!         "the queue"
//!     } else if pool.starts_after_queue(queued) {
//!         "an extra thread"
//!     } else {
//!         "the policy"
//!     }
//! }
//!
//! let mut pool = Census::new(1, 2, Growth::QueueFirst);
//! assert_eq!(admit(pool, 0, 0, 8), "a new thread");
//! pool.workers = 1;
//! assert_eq!([admit(pool, 0, 7, 8), admit(pool, 0, 8, 8)], ["the queue", "an extra thread"]);
//! pool.workers = 2;
//! assert_eq!(admit(pool, 0, 8, 8), "the policy");
//! ```

mod sizes;

pub(crate) use sizes::Sizes;
pub use sizes::{BuildError, Growth, MAX_THREADS};

use crate::parts::WorkQueue;
use crate::sync::Instant;
use crate::task::{self, Task};

/// Where a pool is in its life. It only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RunState {
    /// It takes new tasks.
    Running,
    /// It refuses new tasks and works off its queue.
    Shutdown,
    /// It refuses new tasks, has handed back its queue and has interrupted its running tasks.
    Stop,
    /// The last worker has left, and the termination hook is running.
    Tidying,
    /// The termination hook has run.
    Terminated,
}

/// A pool's state, sizes and workers at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    /// Where the pool is in its life.
    pub state: RunState,
    /// The workers, including those that are being started.
    pub workers: usize,
    /// The core size.
    pub core: usize,
    /// The maximum size.
    pub max: usize,
    /// Whether core threads time out too.
    pub allow_core_timeout: bool,
    /// What the pool tries first when its threads are busy.
    pub growth: Growth,
    /// Whether the queue is a hand-off.
    pub hands_off: bool,
}

impl Census {
    /// A running pool without workers, whose queue stores tasks.
    pub fn new(core: usize, max: usize, growth: Growth) -> Self {
        Self {
            state: RunState::Running,
            workers: 0,
            core,
            max,
            allow_core_timeout: false,
            growth,
            hands_off: false,
        }
    }

    /// Whether the pool takes new tasks.
    #[inline]
    pub fn is_running(self) -> bool {
        self.state == RunState::Running
    }

    /// Whether the pool would rather start a worker than let a task wait.
    #[inline]
    pub fn is_short_of_workers(self) -> bool {
        self.workers
            < match self.growth {
                Growth::QueueFirst => self.core.max(1),
                Growth::ThreadsFirst => self.max,
            }
    }

    /// Whether a new task starts a worker without being offered to the queue.
    #[inline]
    pub fn starts_before_queue(self, idle: usize, queued: usize) -> bool {
        let prefers_idle_worker = self.growth == Growth::ThreadsFirst && idle > queued;
        self.is_short_of_workers() && !prefers_idle_worker && self.starts_after_queue(queued)
    }

    /// Whether a task that the queue has refused starts a worker. It then overtakes the queued
    /// tasks, which a pool of one thread does not allow.
    #[inline]
    pub fn starts_after_queue(self, queued: usize) -> bool {
        self.is_running() && self.workers < self.max && (self.max > 1 || queued == 0)
    }

    /// Whether a worker starts for queued tasks that no idle worker will take.
    #[inline]
    pub fn starts_for_queue(self) -> bool {
        self.serves_queue() && self.is_short_of_workers()
    }

    /// Whether workers take tasks from the queue. After `shutdown_now` its caller does, except that
    /// what a hand-off holds already belongs to a worker.
    #[inline]
    pub fn serves_queue(self) -> bool {
        self.state < RunState::Stop || self.state == RunState::Stop && self.hands_off
    }

    /// Whether a worker leaves after its current task.
    #[inline]
    pub fn is_above_max(self) -> bool {
        self.workers > self.max
    }

    /// Whether a worker leaves after a keep-alive without work.
    #[inline]
    pub fn has_spare_worker(self) -> bool {
        self.allow_core_timeout || self.workers > self.core
    }
}

/// [Purges](WorkQueue::purge) `queue` as a pool does, but as if the time were `now`. It also returns
/// the earliest deadline among the tasks that are left.
///
/// ```
/// use std::time::{Duration, Instant};
/// use poolsmith::{Task, WorkQueue, queue::LinkedQueue, rules};
///
/// let (queue, now) = (LinkedQueue::unbounded(), Instant::now());
/// let [soon, later] = [1, 2].map(|hours| now + Duration::from_hours(hours));
/// for deadline in [soon, later] {
///     queue.offer(Task::new(|| ()).with_deadline(deadline)).unwrap();
/// }
/// let (expired, next) = rules::purge_at(&queue, soon);
/// assert_eq!((expired.len(), next), (1, Some(later)));
/// ```
pub fn purge_at(queue: &dyn WorkQueue, now: Instant) -> (Vec<Task>, Option<Instant>) {
    let (purged, earliest) = task::purging(now, || queue.purge());
    (purged, earliest.instant())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pool(workers: usize, core: usize, max: usize, growth: Growth) -> Census {
        let pool = Census::new(core, max, growth);
        Census { workers, ..pool }
    }

    #[test]
    fn only_threads_first_prefers_an_idle_worker_to_a_new_one() {
        assert!(pool(1, 2, 4, Growth::QueueFirst).starts_before_queue(1, 0));
        assert!(!pool(1, 2, 4, Growth::ThreadsFirst).starts_before_queue(1, 0));
        assert!(pool(3, 2, 4, Growth::ThreadsFirst).starts_before_queue(1, 1));
        assert!(!pool(2, 2, 4, Growth::QueueFirst).starts_before_queue(0, 1));
    }

    #[test]
    fn no_task_overtakes_the_queue_of_a_pool_of_one_thread() {
        let one = pool(0, 0, 1, Growth::QueueFirst);
        assert!(one.starts_before_queue(0, 0) && one.starts_for_queue());
        assert!(!one.starts_before_queue(0, 1) && !one.starts_after_queue(1));
    }

    #[test]
    fn after_shutdown_workers_start_only_for_what_is_left_to_them() {
        let mut pool = pool(0, 1, 2, Growth::QueueFirst);
        pool.state = RunState::Shutdown;
        assert!(pool.starts_for_queue() && !pool.starts_after_queue(0));
        pool.state = RunState::Stop;
        assert!(!pool.starts_for_queue());
        pool.hands_off = true;
        assert!(pool.starts_for_queue());
    }

    #[test]
    fn workers_time_out_down_to_the_core_size_unless_that_times_out_too() {
        let mut pool = pool(2, 2, 4, Growth::QueueFirst);
        assert!(!pool.has_spare_worker());
        pool.allow_core_timeout = true;
        assert!(pool.has_spare_worker() && !pool.is_above_max());
    }
}
