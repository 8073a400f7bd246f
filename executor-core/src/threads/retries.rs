//! The record of failed starts: when to try again, and when to give up.

use std::time::Duration;

use crate::sync::{Instant, Mutex};
use crate::task::Task;

/// How long the pool keeps trying before it gives up tasks that have no worker.
const PATIENCE: Duration = Duration::from_secs(2);

/// Starts the clock if it is not running, and reads it.
fn elapsed(since: &mut Option<Instant>) -> Duration {
    since.get_or_insert_with(Instant::now).elapsed()
}

/// A place in the pool's worker count that has no thread yet.
#[derive(Default)]
pub(crate) struct Reservation {
    pub(crate) first: Option<Task>,
    failing_since: Option<Instant>,
}

impl Reservation {
    /// Notes a failure, and says whether to give up. Only the time since it last had hope counts.
    pub(crate) fn fail(&mut self, has_hope: bool) -> bool {
        self.failing_since.take_if(|_| has_hope);
        elapsed(&mut self.failing_since) > PATIENCE
    }
}

#[derive(Default)]
struct State {
    failing_since: Option<Instant>,
    last_failure: Option<Instant>,
    /// Since when starts have failed while queued tasks had no worker.
    waiting_since: Option<Instant>,
    is_planned: bool,
    /// Those whose first task was accepted, and can go nowhere else.
    orphans: Vec<Reservation>,
    /// Threads that died before their first task, and are yet to be replaced.
    missing: usize,
}

#[derive(Default)]
pub(crate) struct Retries(Mutex<State>);

impl Retries {
    /// A start begins. After a pause longer than any between two retries, it begins a new run.
    pub(crate) fn attempt(&self) {
        let last_failure = self.0.lock().last_failure;
        if last_failure.is_some_and(|it| it.elapsed() > PATIENCE / 2) {
            self.reset();
        }
    }

    /// Notes a failure, and says whether it is time to give up the tasks that `are_waiting`.
    pub(crate) fn fail(&self, are_waiting: bool) -> bool {
        let state = &mut *self.0.lock();
        state.last_failure = Some(Instant::now());
        state.waiting_since.take_if(|_| !are_waiting);
        are_waiting && elapsed(&mut state.waiting_since) > PATIENCE
    }

    /// Ends the run of failures.
    pub(crate) fn reset(&self) {
        let state = &mut *self.0.lock();
        (state.failing_since, state.last_failure, state.waiting_since) = (None, None, None);
    }

    pub(crate) fn add_orphan(&self, orphan: Reservation) {
        self.0.lock().orphans.push(orphan);
    }

    pub(crate) fn has_orphan(&self) -> bool {
        !self.0.lock().orphans.is_empty()
    }

    pub(crate) fn take_orphan(&self) -> Option<Reservation> {
        self.0.lock().orphans.pop()
    }

    /// Has a thread replaced though no task waits for it, unless starts have long been failing.
    pub(crate) fn add_missing(&self) {
        let state = &mut *self.0.lock();
        state.missing += usize::from(elapsed(&mut state.failing_since) <= PATIENCE);
    }

    /// Plans a retry unless one is planned, and returns its delay: from 1 ms up to 100.
    pub(crate) fn plan(&self) -> Option<Duration> {
        let state = &mut *self.0.lock();
        let delay = (elapsed(&mut state.failing_since) / 4).clamp(PATIENCE / 2000, PATIENCE / 20);
        (!std::mem::replace(&mut state.is_planned, true)).then_some(delay)
    }

    pub(crate) fn is_planned(&self) -> bool {
        self.0.lock().is_planned
    }

    /// Returns how many threads to replace.
    pub(crate) fn end_plan(&self) -> usize {
        let state = &mut *self.0.lock();
        state.is_planned = false;
        std::mem::take(&mut state.missing)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn one_retry_is_planned_at_a_time() {
        let retries = Retries::default();
        retries.add_missing();
        assert!(retries.plan().is_some() && retries.plan().is_none());
        assert_eq!((retries.end_plan(), retries.is_planned()), (1, false));
    }

    #[test]
    fn it_gives_up_only_on_tasks_that_have_waited_through_one_run_of_failures() {
        let (retries, long_ago) = (Retries::default(), Some(Instant::now() - 2 * PATIENCE));
        let age = || {
            let state = &mut *retries.0.lock();
            (state.failing_since, state.last_failure, state.waiting_since) =
                (long_ago, long_ago, long_ago);
        };
        age();
        assert!(retries.fail(true) && !retries.fail(false) && !retries.fail(true));
        assert_eq!(retries.plan(), Some(Duration::from_millis(100)));
        age();
        retries.attempt();
        assert!(!retries.fail(true));
    }
}
