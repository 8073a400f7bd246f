//! How a scope hears of its tasks, and what it tells of those that failed.

use crate::panic::Panic;
use crate::sync::{AtomicBool, Mutex};
use crate::task::JoinError;

/// Some tasks of a [scope](crate::ThreadPool::scope) panicked or did not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{panicked} scoped tasks panicked and {unrun} did not run; the first: {first}")]
#[non_exhaustive]
pub struct ScopeError {
    /// How many panicked.
    pub panicked: usize,
    /// How many were rejected, discarded, cancelled or dropped.
    pub unrun: usize,
    /// The message of the first failure.
    pub first: String,
    panic: Option<FirstPanic>,
}

impl ScopeError {
    /// The first panic among the tasks, if there was one.
    ///
    /// ```
    /// # let pool = poolsmith::presets::fixed(2).build()?;
    /// let error = pool.scope(|scope| _ = scope.execute(|| std::panic::panic_any(7_u8))).unwrap_err();
    /// assert_eq!(error.into_panic().unwrap().into_payload().downcast_ref(), Some(&7_u8));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn into_panic(self) -> Option<Panic> {
        self.panic.map(|it| it.0)
    }
}

#[derive(Debug)]
struct FirstPanic(Panic);

impl Clone for FirstPanic {
    fn clone(&self) -> Self {
        Self(self.0.share())
    }
}

impl PartialEq for FirstPanic {
    fn eq(&self, other: &Self) -> bool {
        self.0.message() == other.0.message()
    }
}

impl Eq for FirstPanic {}

#[derive(Default)]
pub(super) struct Progress {
    pub(super) error: Mutex<Option<ScopeError>>,
    pub(super) is_cancelled: AtomicBool,
}

impl Progress {
    pub(super) fn fail(&self, cause: &JoinError) {
        let mut error = self.error.lock();
        let error = error.get_or_insert_with(|| ScopeError {
            panicked: 0,
            unrun: 0,
            first: cause.to_string(),
            panic: None,
        });
        match cause {
            JoinError::Panicked(panic) => {
                error.panicked += 1;
                error.panic.get_or_insert_with(|| FirstPanic(panic.share()));
            }
            _ => error.unrun += 1,
        }
    }
}
