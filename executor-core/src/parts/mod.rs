//! The three kinds of part that a pool is assembled from.

mod factory;
mod policy;
mod queue;

pub use factory::{DefaultThreadFactory, ThreadFactory};
pub use policy::RejectionPolicy;
pub use queue::WorkQueue;
pub(crate) use queue::boxed;
