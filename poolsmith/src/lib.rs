//! A thread pool assembled from interchangeable parts, modelled on Java's `ThreadPoolExecutor`.
//!
//! A pool is a [`queue`], a [`policy`] for when that is full, and sizes. The [`presets`] are three
//! common assemblies.
//!
//! ```
//! use std::time::Duration;
//! use poolsmith::{ThreadPool, policy::CallerRuns, queue::ArrayQueue};
//!
//! let pool = ThreadPool::builder(ArrayQueue::new(1024)?, CallerRuns)
//!     .core_threads(2)
//!     .max_threads(8)
//!     .keep_alive(Duration::from_secs(30))
//!     .build()?;
//!
//! pool.execute(|| println!("hello"))?;
//! assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Cargo features
//!
//! None is on by default, and none changes a pool that does not ask for it.
//!
//! | Feature | Adds |
//! |---|---|
//! | `serde` | `Config`: a pool described as data |
//! | `toml` | `Config::load`, for a `pool.toml` |
//! | `recorder` | `Recorder`: a live pool's tasks as a trace for `poolbench` |
//! | `metrics` | `Builder::metrics`: reporting to the `metrics` facade |
//! | `tracing` | `Builder::tracing`: each task runs in its submitter's span |
#![forbid(unsafe_code)]

#[cfg(feature = "serde")]
mod config;
pub mod presets;

#[cfg(feature = "serde")]
pub use config::{Config, ConfigError, Parts};
pub use poolsmith_core::*;

/// The shipped [`WorkQueue`]s.
pub mod queue {
    pub use poolsmith_queue_array::ArrayQueue;
    pub use poolsmith_queue_concurrent::ConcurrentQueue;
    pub use poolsmith_queue_crossbeam::CrossbeamQueue;
    pub use poolsmith_queue_fair::FairQueue;
    pub use poolsmith_queue_flume::FlumeQueue;
    pub use poolsmith_queue_linked::LinkedQueue;
    pub use poolsmith_queue_priority::PriorityQueue;
    pub use poolsmith_queue_stealing::StealingQueue;
    pub use poolsmith_queue_synchronous::SynchronousQueue;
}

/// The shipped [`RejectionPolicy`]s.
pub mod policy {
    pub use poolsmith_policy_abort::Abort;
    pub use poolsmith_policy_block::Block;
    pub use poolsmith_policy_caller_runs::CallerRuns;
    pub use poolsmith_policy_discard::Discard;
    pub use poolsmith_policy_discard_oldest::DiscardOldest;
}

/// The manual's code, as doctests. Only rustdoc's test run reads these files, so a packaged crate
/// builds without them.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../docs/services.md")]
    struct Services;
    #[doc = include_str!("../../docs/java.md")]
    struct Java;
    #[doc = include_str!("../../docs/parts.md")]
    struct Parts;
}

#[cfg(doctest)]
#[doc = include_str!("../tests/evidence/compile_fail.md")]
struct CompileFail;
