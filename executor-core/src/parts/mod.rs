//! The three kinds of part that a pool is assembled from, and what the pool shows to each.

mod capacity;
mod factory;
mod policy;
mod queue;
mod saturated;
mod worker;

pub use capacity::{Capacity, CapacityError, ParseSettingError};
pub use factory::{DefaultThreadFactory, ThreadFactory};
pub use policy::{Admission, RejectionPolicy};
pub use queue::WorkQueue;
pub(crate) use queue::boxed;
pub use saturated::{SaturatedPool, Saturation};
pub use worker::Worker;
pub(crate) use worker::{Life, ThreadHooks};
