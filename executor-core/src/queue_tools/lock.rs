use std::ops::DerefMut;

use crate::sync::{Backoff, SpinMutex, SpinMutexGuard};

/// A lock for the few instructions that a [`WorkQueue`](crate::WorkQueue) spends on a task.
///
/// It costs one atomic operation where `std::sync::Mutex` costs two. It is also unfair on purpose:
/// a thread that finds it taken stays away for a while, so that the holder gets through a run of
/// tasks with the data in its own cache.
///
/// ```
/// let tasks = poolsmith::queue_tools::SpinLock::new(Vec::new());
/// tasks.lock().push(1);
/// assert_eq!(tasks.lock().pop(), Some(1));
/// ```
#[derive(Debug, Default)]
pub struct SpinLock<T>(SpinMutex<T>);

impl<T> SpinLock<T> {
    /// An unlocked lock around `value`.
    pub fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    /// Waits for the lock, which is held until the guard is dropped.
    #[inline]
    pub fn lock(&self) -> impl DerefMut<Target = T> {
        self.0.try_lock().unwrap_or_else(|| self.lock_contended())
    }

    /// Takes the lock if it is free.
    #[inline]
    pub fn try_lock(&self) -> Option<impl DerefMut<Target = T>> {
        self.0.try_lock()
    }

    #[cold]
    fn lock_contended(&self) -> SpinMutexGuard<'_, T> {
        let mut backoff = Backoff::new();
        loop {
            backoff.pause();
            if let Some(guard) = self.0.try_lock() {
                return guard;
            }
        }
    }
}
