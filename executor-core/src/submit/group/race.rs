//! The race of `invoke_any`, whose caller may be a worker that is busy with a task that has lost.

use crate::Handle;
use crate::handle::Remote;
use crate::sync::Mutex;

#[derive(Default)]
pub(crate) struct Race(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Open,
    /// The caller has taken this task on.
    Helping(Remote),
    Won,
}

impl Race {
    /// The caller is about to run this task. Returns false if the race is over.
    pub(super) fn enter<T>(&self, task: &Handle<T>) -> bool {
        let mut state = self.0.lock();
        let is_open = !matches!(*state, State::Won);
        if is_open {
            *state = State::Helping(task.remote());
        }
        is_open
    }

    /// Returns true for the first success, which interrupts what the caller is running.
    pub(crate) fn win(&self) -> bool {
        let before = std::mem::replace(&mut *self.0.lock(), State::Won);
        if let State::Helping(task) = &before {
            task.interrupt();
        }
        !matches!(before, State::Won)
    }
}
