//! Waiting for a condition, as a thread or as a future.

use std::collections::VecDeque;
use std::task::Waker;

use super::Ordering::{Relaxed, SeqCst};
use super::{AtomicU64, AtomicUsize, Deadline, Mutex, Parker};
use crate::panic::contain;

/// A listener registers and then checks its condition. Whoever may have made that true notifies.
#[derive(Default)]
pub(crate) struct Signal {
    listeners: AtomicUsize,
    wakers: Mutex<(VecDeque<(u64, Waker)>, u64)>,
    panics: AtomicU64,
}

/// Forgets its waker when it is dropped.
pub(crate) struct Listener<'a>(&'a Signal, u64);

impl Signal {
    pub(crate) fn listener(&self) -> Listener<'_> {
        self.listeners.fetch_add(1, SeqCst);
        let (_, last_id) = &mut *self.wakers.lock();
        *last_id += 1;
        Listener(self, *last_id)
    }

    pub(crate) fn notify(&self) {
        if self.listeners.load(SeqCst) > 0 {
            let registered = self.wakers.lock().0.len();
            let oldest = || self.wakers.lock().0.pop_front();
            for (_, waker) in std::iter::from_fn(oldest).take(registered) {
                if !contain(|| waker.wake()) {
                    self.panics.fetch_add(1, Relaxed);
                }
            }
        }
    }

    /// How many wakers have panicked.
    pub(crate) fn panics(&self) -> u64 {
        self.panics.load(Relaxed)
    }

    /// Waits until `done` holds or the deadline passes, and says whether it holds.
    pub(crate) fn wait_until(&self, deadline: Deadline, done: impl Fn() -> bool) -> bool {
        if done() {
            return true;
        }
        let (listener, parker) = (self.listener(), Parker::new());
        loop {
            listener.register(parker.waker());
            let holds = done();
            if holds || deadline.has_passed() {
                return holds;
            }
            parker.park(deadline);
        }
    }
}

impl Listener<'_> {
    /// Has the next notification wake `waker`.
    pub(crate) fn register(&self, waker: Waker) {
        let _replaced = self.remove();
        self.0.wakers.lock().0.push_back((self.1, waker));
    }

    fn remove(&self) -> Option<(u64, Waker)> {
        let (wakers, _) = &mut *self.0.wakers.lock();
        wakers.remove(wakers.iter().position(|it| it.0 == self.1)?)
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        self.0.listeners.fetch_sub(1, SeqCst);
        self.remove();
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_wait_that_runs_out_leaves_nothing_behind() {
        let signal = Signal::default();
        assert!(!signal.wait_until(Deadline::now(), || false));
        assert_eq!(signal.listeners.load(SeqCst), 0);
        assert!(signal.wakers.lock().0.is_empty());
    }

    #[test]
    fn a_notification_between_the_check_and_the_park_is_not_lost() {
        let (signal, checks) = (Signal::default(), AtomicUsize::new(0));
        assert!(signal.wait_until(Deadline::NEVER, || {
            signal.notify();
            checks.fetch_add(1, SeqCst) == 2
        }));
    }
}
