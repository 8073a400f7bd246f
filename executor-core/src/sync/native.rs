//! The primitives of a normal build.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
pub(crate) use std::sync::{Mutex, MutexGuard};
pub(crate) use std::time::Instant;
pub(crate) use std::{thread, thread_local};

pub(crate) use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::Ordering::Relaxed;

pub(crate) const FEWEST_STRIPES: usize = 16;

/// Declares a static that is made on first use.
macro_rules! global {
    (static $name:ident: $type:ty = $value:expr) => {
        static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $value);
    };
}
pub(crate) use global;

/// A number for the calling thread, from 1 up.
pub(crate) fn next_thread_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// Calls `f` with three quarters of the stack that the thread had at the first call, on a new stack
/// if it has less left.
pub(crate) fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    thread_local!(static SIZE: usize = stacker::remaining_stack().unwrap_or(0).min(1 << 30));
    let size = SIZE.with(|size| *size);
    stacker::maybe_grow(size / 4 * 3, size.saturating_mul(3).max(2 << 20), f)
}

/// An `UnsafeCell` whose accesses have a visible beginning and end.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
