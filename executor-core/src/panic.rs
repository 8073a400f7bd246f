//! Catching the panics of user code.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};

/// The panic that ended a task.
pub struct Panic(Arc<Caught>);

struct Caught {
    message: String,
    payload: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Panic {
    /// Runs `f`, and returns its panic if it has one.
    #[inline]
    pub(crate) fn catch<T>(f: impl FnOnce() -> T) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(f)).map_err(Self::new)
    }

    #[cold]
    fn new(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().copied();
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = literal.or(formatted).unwrap_or("(not a string)").to_owned();
        let payload = Mutex::new(Some(payload));
        Self(Arc::new(Caught { message, payload }))
    }

    /// The same panic, for a scope to keep beside the task's handle.
    pub(crate) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    /// The panic's message, or a placeholder if its payload is not a string.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The value that the task panicked with. A scoped task's handle and its scope both have the
    /// panic, and the second to ask gets the message as a `String`.
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        let mut payload = self
            .0
            .payload
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        payload
            .take()
            .unwrap_or_else(|| Box::new(self.0.message.clone()))
    }

    /// Continues the panic on the calling thread.
    pub fn resume(self) -> ! {
        resume_unwind(self.into_payload())
    }

    /// Drops the payload, whose destructor may panic in turn.
    #[cold]
    pub(crate) fn swallow(self) {
        if let Err(again) = catch_unwind(AssertUnwindSafe(|| drop(self))) {
            std::mem::forget(again);
        }
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

/// Runs user code whose panic must go no further. Returns false if it panicked.
#[inline]
pub(crate) fn contain(f: impl FnOnce()) -> bool {
    Panic::catch(f).map_err(Panic::swallow).is_ok()
}
