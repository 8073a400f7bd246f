//! The pool, which puts the layers below it together. `docs/architecture.md` argues how they fit.

mod admission;
mod builder;
mod context;
mod delaying;
mod helping;
mod holding;
mod interrupt;
mod registry;
mod retrying;
mod saturated;
mod settings;
mod shared;
mod shutdown;
mod starting;
mod tuning;
mod unrun;
mod waiting;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub(crate) use admission::{Caller, WhenFull};
pub use builder::Builder;
pub use context::current_worker;
pub(crate) use context::{Context, current, is_stopping, worker_of};
pub use interrupt::{Interrupted, interrupted, sleep};
pub use settings::{Settings, Tuning};
pub(crate) use shared::Shared;
pub use shutdown::ShutdownReport;
pub(crate) use unrun::revoke;
pub(crate) use waiting::Waiter;

use crate::parts::{self, RejectionPolicy, WorkQueue};
use crate::rules::RunState;
use crate::stats::{Running, Stats};

/// What a submitter is told.
pub(crate) type Answer = Result<parts::Admission, crate::task::Rejected>;

/// A pool of threads that run tasks from a queue.
///
/// A task is admitted in this order: below the core size it starts a thread; else it is offered to
/// the [queue](WorkQueue); else, below the maximum size, it starts a thread; else the
/// [policy](RejectionPolicy) decides. [`Growth::ThreadsFirst`](crate::Growth::ThreadsFirst) puts
/// the queue after the threads.
///
/// Share a pool by reference, in an `Arc` or through a [`submitter`](Self::submitter). Dropping it
/// shuts it down and waits for its tasks, unless one of its own threads drops it or it was
/// [detached](Self::detach).
///
/// ```
/// use std::time::Duration;
/// use poolsmith::{ThreadPool, policy::CallerRuns, queue::ArrayQueue};
///
/// let pool = ThreadPool::builder(ArrayQueue::new(1024)?, CallerRuns)
///     .core_threads(2)
///     .max_threads(8)
///     .build()?;
///
/// pool.execute(|| println!("hello"))?;
/// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
///
/// pool.shutdown();
/// assert!(pool.await_termination(Duration::from_secs(60)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ThreadPool {
    pub(crate) shared: Arc<Shared>,
    detached: AtomicBool,
}

impl ThreadPool {
    /// Begins a pool with this queue and this rejection policy.
    pub fn builder(queue: impl WorkQueue, policy: impl RejectionPolicy) -> Builder {
        Builder::new(parts::boxed(queue), Box::new(policy))
    }

    /// Where the pool is in its life.
    pub fn state(&self) -> RunState {
        self.shared.census().state
    }

    /// The pool's counters and gauges. Reading them holds up no task.
    pub fn stats(&self) -> Stats {
        self.shared.stats()
    }

    /// What each busy worker is running, the longest first. Where tasks run within each other, it is
    /// the innermost that has a [name](crate::TaskBuilder::name).
    ///
    /// ```
    /// # use std::{sync::mpsc, time::Duration};
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let (started, has_started) = mpsc::channel();
    /// pool.task().name("resize").tag(7).execute(move || {
    ///     _ = started.send(());
    ///     _ = poolsmith::sleep(Duration::MAX);
    /// })?;
    /// has_started.recv()?;
    ///
    /// let running = pool.running();
    /// assert_eq!((running[0].name, running[0].tag), (Some("resize"), 7));
    /// # pool.shutdown_now();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn running(&self) -> Vec<Running> {
        let mut running = self.shared.monitor.running();
        running.sort_by_key(|task| std::cmp::Reverse(task.elapsed));
        running
    }
}

// The pool contains the panics of its tasks and hooks, and is whole after those of a policy.
impl std::panic::UnwindSafe for ThreadPool {}
impl std::panic::RefUnwindSafe for ThreadPool {}

crate::debug::summarise!(ThreadPool, |it| { state: it.state(), settings: it.settings() });
