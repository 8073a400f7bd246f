//! The primitives of a normal build.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
pub(crate) use std::sync::{Mutex, MutexGuard};
pub(crate) use std::time::Instant;
pub(crate) use std::{thread, thread_local};

pub(crate) use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::Ordering::Relaxed;

pub(crate) const FEWEST_STRIPES: usize = 16;

/// A number for the calling thread, from 1 up.
pub(crate) fn next_thread_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// Calls `f` with at least half a mebibyte of stack, on a new one if the thread has less left.
pub(crate) fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(512 << 10, 8 << 20, f)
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
