//! The primitives under `--cfg loom`: loom's own, corrected where they differ from the real ones.
//!
//! This module is public for the sake of the models, and is no part of the API.
#![allow(missing_docs, missing_debug_implementations)]

mod atomic;
mod clock;
pub mod thread;

pub use atomic::{AtomicBool, AtomicU64, AtomicUsize};
pub use clock::Instant;
pub(crate) use loom::sync::{Mutex, MutexGuard, MutexGuard as SpinMutexGuard};
pub(crate) use thread::number as next_thread_number;

/// Enough for threads both to share a stripe and to have their own.
pub(crate) const FEWEST_STRIPES: usize = 2;

/// Loom's threads are coroutines, whose stacks must stay as they are.
pub(crate) fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    f()
}

/// Loom's own macro does not take a `const` block.
macro_rules! model_local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr $(;)?) => {
        loom::thread_local!($(#[$doc])* static $name: $type = $value);
    };
}
pub(crate) use model_local as thread_local;

/// Each run of a model has its own.
macro_rules! global {
    (static $name:ident: $type:ty = $value:expr) => {
        loom::lazy_static!(static ref $name: $type = $value;);
    };
}
pub(crate) use global;

/// Blocks where the real one spins, which has the same outcomes in fewer steps.
#[derive(Debug, Default)]
pub(crate) struct SpinMutex<T>(super::Mutex<T>);

impl<T> SpinMutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(super::Mutex::new(value))
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        Some(self.0.lock())
    }
}

/// Fails the model if it is leaked, or if an access races with another or with its release.
pub struct UnsafeCell<T>(loom::alloc::Track<loom::cell::UnsafeCell<T>>);

impl<T> UnsafeCell<T> {
    pub fn new(value: T) -> Self {
        Self(loom::alloc::Track::new(loom::cell::UnsafeCell::new(value)))
    }

    pub fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        self.0.get_ref().with_mut(access)
    }
}

impl<T> Drop for UnsafeCell<T> {
    fn drop(&mut self) {
        self.with_mut(|_| ());
    }
}
