//! Threads, clocks, locks, spinning and parking.
//!
//! A model checker swaps the primitives here. Whatever threads use to coordinate must come from this
//! module, or the models do not see it.

#[cfg(loom)]
pub mod model;
#[cfg(not(loom))]
mod native;
mod park;
mod prefetch;
mod signal;
mod spin;
mod stripes;

use std::sync::PoisonError;
pub(crate) use std::sync::atomic::Ordering;

pub(crate) use backend::{
    AtomicBool, AtomicU64, AtomicUsize, FEWEST_STRIPES, Instant, MutexGuard, SpinMutex,
    SpinMutexGuard, UnsafeCell, global, next_thread_number, thread, thread_local, with_stack,
};
#[cfg(loom)]
use model as backend;
#[cfg(not(loom))]
use native as backend;
pub(crate) use park::{Deadline, Parker, Unparker};
pub(crate) use prefetch::prefetch;
pub use prefetch::prefetch_for_write;
pub(crate) use signal::Signal;
pub use spin::Backoff;
pub(crate) use spin::{cpus, pause, shares_cpu, spin_until};
pub(crate) use stripes::Stripes;

/// A mutex without poisoning: no task, hook, policy, factory or waker runs under the pool's locks.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(backend::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(backend::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
