//! The one place that names threads, clocks and synchronisation, so that a model checker can swap
//! them. Whatever threads use to coordinate must come from here, or the models do not see it.

#[cfg(loom)]
pub mod model;
#[cfg(not(loom))]
mod native;

use std::sync::PoisonError;
pub(crate) use std::sync::atomic::Ordering;

pub(crate) use backend::{
    AtomicBool, AtomicU64, AtomicUsize, FEWEST_STRIPES, Instant, MutexGuard, SpinMutex,
    SpinMutexGuard, UnsafeCell, next_thread_number, thread, thread_local,
};
#[cfg(loom)]
use model as backend;
#[cfg(not(loom))]
use native as backend;

use crate::wait::Deadline;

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

#[derive(Debug, Default)]
pub(crate) struct Condvar(backend::Condvar);

impl Condvar {
    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }

    /// Waits until `done` holds or the deadline passes, and says whether it holds.
    pub(crate) fn wait_until<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        deadline: Deadline,
        mut done: impl FnMut(&T) -> bool,
    ) -> (MutexGuard<'a, T>, bool) {
        while !done(&guard) {
            guard = match deadline.remaining() {
                None => self.0.wait(guard).unwrap_or_else(PoisonError::into_inner),
                Some(left) if left.is_zero() => return (guard, false),
                Some(left) => {
                    let woken = self.0.wait_timeout(guard, left);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
            };
        }
        (guard, true)
    }
}
