//! Running a batch of tasks for all of their results, or for the first success.

use std::time::Duration;

use super::group::Race;
use super::{Handle, TaskBuilder};
use crate::sync::Deadline;
use crate::task::JoinError;

/// No task of [`ThreadPool::invoke_any`](crate::ThreadPool::invoke_any) succeeded.
#[derive(Debug, thiserror::Error)]
#[error("no task succeeded{}: {} failed and {} had no result",
    if *timed_out { " in time" } else { "" }, errors.len(), unfinished.len())]
#[non_exhaustive]
pub struct InvokeAnyError<E> {
    /// Whether the time limit ended the wait.
    pub timed_out: bool,
    /// The errors that tasks returned, in finishing order.
    pub errors: Vec<E>,
    /// Why other tasks ended without returning.
    pub unfinished: Vec<JoinError>,
}

impl TaskBuilder<'_> {
    /// [`ThreadPool::invoke_all`](crate::ThreadPool::invoke_all) with these options.
    pub fn invoke_all<T: Send + 'static>(
        self,
        tasks: impl IntoIterator<Item = impl FnOnce() -> T + Send + 'static>,
        limit: Duration,
    ) -> Vec<Result<T, JoinError>> {
        let deadline = Deadline::after(limit);
        let submit = |f| self.send_waiting(f, deadline).cancel_on_drop();
        let mut handles: Vec<Handle<T>> = tasks.into_iter().map(submit).collect();
        _ = handles.iter_mut().all(|handle| handle.wait(deadline));

        let timed_out = deadline.has_passed();
        let result = |handle: Handle<T>| match handle.is_finished().then(|| handle.join()) {
            None => Err(JoinError::TimedOut),
            Some(Err(JoinError::Expired)) if timed_out => Err(JoinError::TimedOut),
            Some(result) => result,
        };
        handles.into_iter().map(result).collect()
    }

    /// [`ThreadPool::invoke_any`](crate::ThreadPool::invoke_any) with these options.
    pub fn invoke_any<T: Send + 'static, E: Send + 'static>(
        self,
        tasks: impl IntoIterator<Item = impl FnOnce() -> Result<T, E> + Send + 'static>,
        limit: Duration,
    ) -> Result<T, InvokeAnyError<E>> {
        let (mut race, mut tasks) = (
            Race::new(self, Deadline::after(limit)),
            tasks.into_iter().fuse(),
        );
        let (mut errors, mut unfinished) = (Vec::new(), Vec::new());
        while let Some(result) = race.next(&mut tasks) {
            match result {
                Ok(Ok(Some(value))) => return Ok(value),
                Ok(Ok(None)) => {}
                Ok(Err(error)) => errors.push(error),
                Err(error) => unfinished.push(error),
            }
        }
        Err(InvokeAnyError {
            timed_out: race.has_timed_out(),
            errors,
            unfinished,
        })
    }
}
