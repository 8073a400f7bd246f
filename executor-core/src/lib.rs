//! The thread pool behind `poolsmith`, and the traits for its parts.
//!
//! Most programs depend on `poolsmith`, which re-exports all of this together with the shipped
//! queues and policies. Depend on this crate to publish a [`WorkQueue`], [`RejectionPolicy`] or
//! [`ThreadFactory`] of your own.

mod builder;
mod capacity;
mod error;
mod handle;
mod interrupt;
mod observe;
mod panic;
mod parts;
mod pool;
pub mod queue_tools;
mod settings;
mod submit;
mod sync;
mod task;
mod wait;

pub use builder::Builder;
pub use capacity::Capacity;
pub use error::{BuildError, CapacityError, JoinError, ParseSettingError, Reason, Rejected};
pub use handle::Handle;
pub use interrupt::{Interrupted, interrupted, sleep};
pub use observe::Timing;
#[cfg(feature = "recorder")]
pub use observe::{Recorder, Recording};
pub use panic::Panic;
pub use parts::{DefaultThreadFactory, RejectionPolicy, ThreadFactory, WorkQueue};
pub use pool::{
    Admission, RunState, SaturatedPool, ShutdownReport, Stats, ThreadPool, Worker, current_worker,
};
pub use settings::{Growth, MAX_THREADS, Settings, Tuning};
pub use submit::{Group, InvokeAnyError, Map, Scope, ScopeError, ScopedHandle, TaskBuilder};
#[cfg(loom)]
#[doc(hidden)]
pub use sync::model;
pub use task::{Outcome, Task, TaskInfo};
