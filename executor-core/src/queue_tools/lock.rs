use std::ops::DerefMut;

use crate::sync::{SpinMutex, SpinMutexGuard};
use crate::wait::Spin;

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

/// The wait between two [tries](SpinLock::try_lock) of a lock.
#[derive(Debug, Default)]
pub struct Backoff(Option<(Spin, u32)>);

impl Backoff {
    /// A wait that has not begun. It costs nothing until the first pause.
    #[inline]
    pub fn new() -> Self {
        Self(None)
    }

    /// Stays away for longer each time, and soon gives up the CPU, which the holder may be waiting
    /// for.
    #[cold]
    pub fn pause(&mut self) {
        let (spin, pauses) = self.0.get_or_insert_with(|| (Spin::new(), 8));
        spin.pause_or_sleep(*pauses);
        *pauses = (*pauses * 2).min(64);
    }
}
