//! Running a batch of tasks for all of their results, or for the first success.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use crate::wait::Deadline;
use crate::{Handle, JoinError, TaskBuilder, ThreadPool};

/// No task of [`ThreadPool::invoke_any`] succeeded.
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

impl ThreadPool {
    /// Runs every task and returns their results in the order given.
    ///
    /// The tasks wait for room, whatever the policy. When `limit` passes, the unstarted ones expire
    /// and the running ones are [interrupted](crate::interrupted). The results of both are
    /// [`JoinError::TimedOut`].
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let results = pool.invoke_all((1..=3).map(|n| move || n * n), Duration::MAX);
    /// let squares: Result<Vec<_>, _> = results.into_iter().collect();
    /// assert_eq!(squares?, [1, 4, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn invoke_all<T: Send + 'static>(
        &self,
        tasks: impl IntoIterator<Item = impl FnOnce() -> T + Send + 'static>,
        limit: Duration,
    ) -> Vec<Result<T, JoinError>> {
        self.task().invoke_all(tasks, limit)
    }

    /// Runs the tasks until one returns `Ok`, returns that value and [cancels](Handle::cancel) the
    /// others. The tasks wait for room, whatever the policy.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let attempts = ["ten", "10", "x"].map(|text| move || text.parse::<u8>());
    /// assert_eq!(pool.invoke_any(attempts, Duration::from_secs(60))?, 10);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn invoke_any<T: Send + 'static, E: Send + 'static>(
        &self,
        tasks: impl IntoIterator<Item = impl FnOnce() -> Result<T, E> + Send + 'static>,
        limit: Duration,
    ) -> Result<T, InvokeAnyError<E>> {
        self.task().invoke_any(tasks, limit)
    }
}

impl TaskBuilder<'_> {
    /// [`ThreadPool::invoke_all`] with these options.
    pub fn invoke_all<T: Send + 'static>(
        self,
        tasks: impl IntoIterator<Item = impl FnOnce() -> T + Send + 'static>,
        limit: Duration,
    ) -> Vec<Result<T, JoinError>> {
        let deadline = Deadline::after(limit);
        let submit = |f| self.send_waiting(f, deadline).cancel_on_drop();
        let handles: Vec<Handle<T>> = tasks.into_iter().map(submit).collect();
        _ = handles.iter().all(|handle| handle.wait(deadline));

        let timed_out = deadline.has_passed();
        let result = |handle: Handle<T>| match handle.is_finished().then(|| handle.join()) {
            None => Err(JoinError::TimedOut),
            Some(Err(JoinError::Expired)) if timed_out => Err(JoinError::TimedOut),
            Some(result) => result,
        };
        handles.into_iter().map(result).collect()
    }

    /// [`ThreadPool::invoke_any`] with these options.
    pub fn invoke_any<T: Send + 'static, E: Send + 'static>(
        self,
        tasks: impl IntoIterator<Item = impl FnOnce() -> Result<T, E> + Send + 'static>,
        limit: Duration,
    ) -> Result<T, InvokeAnyError<E>> {
        let deadline = Deadline::after(limit);
        let mut group = self.group();
        let race = Arc::clone(&group.race);
        let mut tasks = tasks.into_iter().fuse().map(|f| {
            let race = Arc::clone(&race);
            // A later success may be that of a task that the first one cut short.
            move || f().map(|value| race.win().then_some(value))
        });
        let (mut errors, mut unfinished) = (Vec::new(), Vec::new());
        let mut judge = |(_, result)| {
            match result {
                Ok(Ok(Some(value))) => return Break(value),
                Ok(Ok(None)) => {}
                Ok(Err(error)) => errors.push(error),
                Err(error) => unfinished.push(error),
            }
            Continue(())
        };
        loop {
            let verdict = match group.next_timeout(Duration::ZERO) {
                Some(finished) => judge(finished),
                None if deadline.has_passed() => break,
                None => match tasks.next() {
                    Some(f) => group.submit_waiting(deadline, f, &mut judge),
                    None => match group.next_by(deadline) {
                        Some(finished) => judge(finished),
                        None => break,
                    },
                },
            };
            if let Break(value) = verdict {
                return Ok(value);
            }
        }
        Err(InvokeAnyError {
            timed_out: deadline.has_passed(),
            errors,
            unfinished,
        })
    }
}
