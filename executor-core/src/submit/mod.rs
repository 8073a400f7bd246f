//! The calls that submit work, and the ways to get its results.

mod calls;
mod group;
mod handle;
mod invoke;
mod map;
mod scope;
mod submitter;
mod task_builder;
mod wait;

pub use group::Group;
pub use handle::Handle;
pub use invoke::InvokeAnyError;
pub use map::Map;
pub use scope::{Scope, ScopeError, ScopedHandle};
pub use submitter::Submitter;
pub use task_builder::TaskBuilder;
