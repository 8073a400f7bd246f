//! The thread pool behind `poolsmith`, and the traits for its parts.
//!
//! Most programs depend on `poolsmith`, which re-exports all of this together with the shipped
//! queues and policies. Depend on this crate to publish a [`WorkQueue`], [`RejectionPolicy`] or
//! [`ThreadFactory`] of your own.

// Each of these imports only those above it, which `tests/layers.rs` checks.
mod debug;

mod heuristics;

mod panic;

mod sync;

mod task;

pub mod queue_tools;

mod stats;

mod parts;

pub mod rules;

mod backlog;

mod idle;

mod waiters;

mod threads;

mod pool;

mod submit;

pub use panic::Panic;
pub use parts::{
    Admission, Capacity, CapacityError, DefaultThreadFactory, ParseSettingError, RejectionPolicy,
    SaturatedPool, Saturation, ThreadFactory, WorkQueue, Worker,
};
pub use pool::{
    Builder, Interrupted, Settings, ShutdownReport, ThreadPool, Tuning, current_worker,
    interrupted, sleep,
};
pub use rules::{BuildError, Growth, MAX_THREADS, RunState};
#[cfg(feature = "recorder")]
pub use stats::{Recorder, Recording};
pub use stats::{Running, Stats, Timing};
pub use submit::{
    CancelHandle, Group, Handle, InvokeAnyError, Map, Periodic, Scope, ScopeError, ScopedHandle,
    ScopedMap, Submitter, TaskBuilder,
};
#[cfg(loom)]
#[doc(hidden)]
pub use sync::model;
pub use task::{JoinError, Outcome, Reason, Rejected, Task, TaskInfo};
