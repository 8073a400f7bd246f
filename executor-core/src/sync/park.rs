//! Parking a thread until it is woken or a deadline passes.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::Ordering::{AcqRel, Acquire};
use super::{AtomicBool, Instant, thread, thread_local};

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

    pub(crate) fn later_by(self, time: Duration) -> Self {
        Self(self.0.and_then(|at| at.checked_add(time)))
    }

    #[inline]
    pub(crate) fn earlier(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Some(one), Some(other)) => Self(Some(one.min(other))),
            (one, other) => Self(one.or(other)),
        }
    }

    /// Parks the thread until `done` holds or the deadline passes, and says whether it holds.
    ///
    /// `done` must run no user code, which could use up the thread's park token.
    pub(crate) fn park_until(self, mut done: impl FnMut() -> bool) -> bool {
        while !done() {
            match self.remaining() {
                None => thread::park(),
                Some(Duration::ZERO) => return false,
                Some(left) => thread::park_timeout(left),
            }
        }
        true
    }
}

/// What wakes a thread. Any code that parks can use up the thread's own token, so this has another.
pub(crate) struct Unparker {
    thread: thread::Thread,
    token: AtomicBool,
}

impl Unparker {
    pub(crate) fn has_token(&self) -> bool {
        self.token.load(Acquire)
    }
}

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        if !self.token.swap(true, AcqRel) {
            self.thread.unpark();
        }
    }
}

/// One wait of the calling thread. It leaves a token behind, for a wait that it is nested in.
pub(crate) struct Parker(pub(crate) Arc<Unparker>);

impl Parker {
    pub(crate) fn new() -> Self {
        fn create() -> Arc<Unparker> {
            let (thread, token) = (thread::current(), AtomicBool::new(false));
            Arc::new(Unparker { thread, token })
        }
        thread_local!(static UNPARKER: Arc<Unparker> = create());
        let parker = Self(UNPARKER.try_with(Arc::clone).unwrap_or_else(|_| create()));
        parker.take_token();
        parker
    }

    pub(crate) fn waker(&self) -> Waker {
        Arc::clone(&self.0).into()
    }

    pub(crate) fn take_token(&self) {
        self.0.token.swap(false, AcqRel);
    }

    pub(crate) fn park(&self, deadline: Deadline) {
        deadline.park_until(|| self.0.has_token());
        self.take_token();
    }
}

impl Drop for Parker {
    fn drop(&mut self) {
        self.0.token.swap(true, AcqRel);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_wake_up_outlasts_other_code_that_parks() {
        let parker = Parker::new();
        parker.waker().wake();
        thread::park();
        Parker::new().park(Deadline::now());
        assert!(parker.0.has_token());
        parker.park(Deadline::NEVER);
        assert!(!parker.0.has_token());
    }
}
