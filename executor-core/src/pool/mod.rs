//! The pool. Each file adds one job to [`Shared`]; `docs/architecture.md` argues how they fit.

mod admission;
mod context;
mod control;
mod gate;
mod helping;
mod idle;
mod presence;
mod pulse;
mod recruit;
mod registry;
mod retry;
mod room;
mod saturated;
mod search;
mod shared;
mod shutdown;
mod spent;
mod stall;
mod start;
mod stats;
mod stripes;
mod threads;
mod tuning;
mod waiting;
mod worker;

use std::fmt;
use std::sync::Arc;

pub use admission::Admission;
pub(crate) use admission::WhenFull;
pub use context::current_worker;
pub(crate) use context::is_stopping;
pub use control::RunState;
pub(crate) use helping::{is_deep, is_own, run_if_own};
pub use recruit::Worker;
pub(crate) use registry::PoolId;
pub use saturated::SaturatedPool;
pub(crate) use shared::Shared;
pub use shutdown::ShutdownReport;
pub(crate) use spent::revoke;
pub(crate) use stall::Stall;
pub(crate) use stats::Fate;
pub use stats::Stats;
pub(crate) use stripes::Stripes;
pub(crate) use waiting::Waiter;

use crate::settings::Sizes;
use crate::{Builder, RejectionPolicy, WorkQueue, parts};

/// A pool of threads that run tasks from a queue.
///
/// A task is admitted in this order: below the core size it starts a thread; else it is offered to
/// the [queue](WorkQueue); else, below the maximum size, it starts a thread; else the
/// [policy](RejectionPolicy) decides. [`Growth::ThreadsFirst`](crate::Growth::ThreadsFirst) puts
/// the queue after the threads.
///
/// Share a pool by reference or in an `Arc`. Dropping it shuts it down and waits for its tasks,
/// unless one of its own threads drops it or it was [detached](Self::detach).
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
    waits_on_drop: bool,
}

impl ThreadPool {
    /// Begins a pool with this queue and this rejection policy.
    pub fn builder(queue: impl WorkQueue, policy: impl RejectionPolicy) -> Builder {
        Builder::new(parts::boxed(queue), Box::new(policy))
    }

    pub(crate) fn new(builder: Builder, sizes: Sizes) -> Self {
        Self {
            shared: Shared::new(builder, sizes),
            waits_on_drop: true,
        }
    }

    /// Where the pool is in its life.
    pub fn state(&self) -> RunState {
        self.shared.control.load().state()
    }
}

// The pool contains the panics of its tasks and hooks, and is whole after those of a policy.
impl std::panic::UnwindSafe for ThreadPool {}
impl std::panic::RefUnwindSafe for ThreadPool {}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool")
            .field("state", &self.state())
            .field("settings", &self.settings())
            .finish()
    }
}
