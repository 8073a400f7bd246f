//! The record of failed starts: when to try again, and when to give up.

use std::time::Duration;

use crate::sync::{Instant, Mutex};
use crate::task::Task;

/// How long the pool keeps trying before it gives up tasks that have no worker.
const PATIENCE: Duration = Duration::from_secs(2);

/// A place in the pool's worker count that has no thread yet.
#[derive(Default)]
pub(crate) struct Reservation {
    pub(crate) first: Option<Task>,
    failing_since: Option<Instant>,
}

impl Reservation {
    pub(crate) fn with(first: Task) -> Self {
        Self {
            first: Some(first),
            failing_since: None,
        }
    }

    /// Notes a failure, and says whether it is time to give up the first task.
    pub(crate) fn fail(&mut self) -> bool {
        let since = self.failing_since.get_or_insert_with(Instant::now);
        since.elapsed() > PATIENCE
    }
}

#[derive(Default)]
struct State {
    /// The first and the latest of an unbroken run of failures.
    failing: Option<(Instant, Instant)>,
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
        let failing = &mut self.0.lock().failing;
        failing.take_if(|(_, latest)| latest.elapsed() > PATIENCE / 2);
    }

    /// Notes a failure, and says whether it is time to give up.
    pub(crate) fn fail(&self) -> bool {
        let (now, failing) = (Instant::now(), &mut self.0.lock().failing);
        let first = failing.map_or(now, |(first, _)| first);
        *failing = Some((first, now));
        now - first > PATIENCE
    }

    /// Ends the run of failures.
    pub(crate) fn reset(&self) {
        self.0.lock().failing = None;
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

    pub(crate) fn add_missing(&self) {
        self.0.lock().missing += 1;
    }

    /// Plans a retry unless one is planned, and returns its delay: from 1 ms up to 100.
    pub(crate) fn plan(&self) -> Option<Duration> {
        let mut state = self.0.lock();
        let failing_for = (state.failing).map_or(Duration::ZERO, |(first, latest)| latest - first);
        let delay = (failing_for / 4).clamp(PATIENCE / 2000, PATIENCE / 20);
        (!std::mem::replace(&mut state.is_planned, true)).then_some(delay)
    }

    pub(crate) fn is_planned(&self) -> bool {
        self.0.lock().is_planned
    }

    pub(crate) fn drop_plan(&self) {
        self.0.lock().is_planned = false;
    }

    /// Begins a retry. Returns the orphans, and how many threads to replace.
    pub(crate) fn begin(&self) -> (Vec<Reservation>, usize) {
        let state = &mut *self.0.lock();
        state.is_planned = false;
        let missing = std::mem::take(&mut state.missing);
        (std::mem::take(&mut state.orphans), missing)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn one_retry_is_planned_at_a_time_and_takes_all_that_is_owed() {
        let retries = Retries::default();
        assert!(!retries.fail());
        retries.add_orphan(Reservation::with(Task::new(|| ())));
        retries.add_missing();
        assert!(retries.plan().is_some() && retries.plan().is_none());
        let (orphans, missing) = retries.begin();
        assert_eq!((orphans.len(), missing), (1, 1));
        assert!(!retries.is_planned() && !retries.has_orphan());
    }

    #[test]
    fn it_gives_up_only_after_failing_without_a_break() {
        let retries = Retries::default();
        let long_ago = Instant::now() - 2 * PATIENCE;
        retries.0.lock().failing = Some((long_ago, long_ago));
        assert!(retries.fail());
        assert_eq!(retries.plan(), Some(Duration::from_millis(100)));
        retries.0.lock().failing = Some((long_ago, long_ago));
        retries.attempt();
        assert!(!retries.fail());
    }
}
