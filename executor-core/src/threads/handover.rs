//! Passing a value to a thread that a factory may never start.

use crate::sync::Mutex;

/// Holds a value between the starter and the new thread. Exactly one of the calls gets it.
pub(crate) struct Handover<T>(Mutex<(Option<T>, bool)>);

impl<T> Handover<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new((Some(value), false)))
    }

    /// For the new thread, or for a starter whose factory has failed.
    pub(crate) fn take(&self) -> Option<T> {
        self.0.lock().0.take()
    }

    /// For a new thread that fails while its starter is still in the factory.
    pub(crate) fn put_back(&self, value: T) {
        self.0.lock().0 = Some(value);
    }

    /// For a starter whose factory has returned, and for a worker that is dropped. The second of the
    /// two gets the value, if no thread took it.
    pub(crate) fn let_go(&self) -> Option<T> {
        let (value, other_has_let_go) = &mut *self.0.lock();
        value.take_if(|_| std::mem::replace(other_has_let_go, true))
    }
}
