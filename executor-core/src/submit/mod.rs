//! The calls that submit work, and the ways to get its results.

mod calls;
mod group;
mod handle;
mod invoke;
mod map;
mod options;
mod periodic;
mod scope;
mod sending;
mod submitter;
mod terms;
mod wait;

pub use group::Group;
pub use handle::{CancelHandle, Handle};
pub use invoke::InvokeAnyError;
pub use map::Map;
pub use options::TaskBuilder;
pub use periodic::Periodic;
pub use scope::{Scope, ScopeError, ScopedHandle, ScopedMap};
pub use submitter::Submitter;
