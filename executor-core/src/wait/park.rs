//! Parking a thread until it is woken or a deadline passes.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use crate::sync::{Instant, thread, thread_local};

/// When a wait ends. A time too far off to represent is never.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline(Option<Instant>);

impl Deadline {
    pub(crate) const NEVER: Self = Self(None);

    pub(crate) fn after(wait: Duration) -> Self {
        if wait == Duration::MAX {
            return Self::NEVER;
        }
        Self(Instant::now().checked_add(wait))
    }

    pub(crate) fn now() -> Self {
        Self::after(Duration::ZERO)
    }

    pub(crate) fn at(instant: Option<Instant>) -> Self {
        Self(instant)
    }

    pub(crate) fn instant(self) -> Option<Instant> {
        self.0
    }

    pub(crate) fn is_never(self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn remaining(self) -> Option<Duration> {
        self.0
            .map(|at| at.saturating_duration_since(Instant::now()))
    }

    #[inline]
    pub(crate) fn has_passed(self) -> bool {
        self.0.is_some_and(|at| at <= Instant::now())
    }

    pub(crate) fn earlier(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).min())
    }

    /// Parks the thread once, at most until the deadline.
    pub(crate) fn park(self) {
        self.remaining()
            .map_or_else(thread::park, thread::park_timeout);
    }

    /// Parks the thread until `done` holds or the deadline passes, and says whether it holds.
    pub(crate) fn park_until(self, done: impl FnMut() -> bool) -> bool {
        self.repeat_until(done, || self.park())
    }

    /// [`park_until`](Self::park_until), with another way to wait.
    pub(crate) fn repeat_until(self, mut done: impl FnMut() -> bool, wait: impl Fn()) -> bool {
        while !done() {
            if self.has_passed() {
                return false;
            }
            wait();
        }
        true
    }
}

/// A waker that unparks the calling thread.
pub(crate) fn thread_waker() -> Waker {
    struct Unpark(thread::Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    fn create() -> Waker {
        Arc::new(Unpark(thread::current())).into()
    }

    thread_local!(static WAKER: Waker = create());
    WAKER.try_with(Waker::clone).unwrap_or_else(|_| create())
}
