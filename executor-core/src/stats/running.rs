//! What each worker is running.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::heuristics::{MOST_UNTIMED, WORTH_TIMING};

/// A task that a worker is running, from [`ThreadPool::running`](crate::ThreadPool::running).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Running {
    /// Its [name](crate::TaskBuilder::name).
    pub name: Option<&'static str>,
    /// Its [tag](crate::TaskBuilder::tag).
    pub tag: u32,
    /// The worker's [index](crate::Worker::index).
    pub worker: usize,
    /// How long it has been running. For a task without a name that follows a stream of tiny ones,
    /// this may include up to 63 of the tasks before it.
    pub elapsed: Duration,
}

/// In nanoseconds. The observers' clock is faster, but every pool would then wait for its calibration.
fn now() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as u64
}

struct Name {
    name: &'static str,
    tag: u32,
    started: u64,
}

/// What one worker shows of its task. Nothing is ordered by it.
#[derive(Default)]
pub(crate) struct Activity {
    /// In nanoseconds, as its [`Stopwatch`] last read them.
    started: AtomicU64,
    /// Of the named tasks that run within each other, outermost first.
    names: Mutex<Vec<Name>>,
}

impl Activity {
    fn names(&self) -> MutexGuard<'_, Vec<Name>> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// See [`Runner::named`].
    pub(crate) fn named(&self, name: Option<&'static str>, tag: u32) {
        match name.map(|name| (name, now())) {
            Some((name, started)) => self.names().push(Name { name, tag, started }),
            None => _ = self.names().pop(),
        }
    }

    /// The innermost task with a name, or else the one with this tag that the worker took.
    pub(super) fn running(&self, worker: usize, tag: u32) -> Running {
        let unnamed = (None, tag, self.started.load(Relaxed));
        let named = self
            .names()
            .last()
            .map(|it| (Some(it.name), it.tag, it.started));
        let (name, tag, started) = named.unwrap_or(unnamed);
        let elapsed = Duration::from_nanos(now().saturating_sub(started));
        Running {
            name,
            tag,
            worker,
            elapsed,
        }
    }
}

/// Notes when a worker's tasks start. Reading the clock costs as much as a tiny task, so it leaves
/// out more and more of them for as long as they are tiny.
#[derive(Default)]
pub(crate) struct Stopwatch {
    to_skip: Cell<u32>,
    skipped: Cell<u32>,
}

impl Stopwatch {
    #[inline(always)]
    pub(crate) fn task_starts(&self, activity: &Activity) {
        match self.to_skip.get() {
            0 => self.read(activity),
            left => self.to_skip.set(left - 1),
        }
    }

    /// The worker has been parked, which must not count as the next task's time.
    pub(crate) fn reset(&self) {
        self.to_skip.set(0);
    }

    #[cold]
    fn read(&self, activity: &Activity) {
        let (now, tasks) = (now(), self.skipped.get() + 1);
        let elapsed = Duration::from_nanos(now - activity.started.load(Relaxed));
        activity.started.store(now, Relaxed);
        let skip = match elapsed < WORTH_TIMING * tasks {
            true => (2 * tasks - 1).min(MOST_UNTIMED),
            false => 0,
        };
        self.skipped.set(skip);
        self.to_skip.set(skip);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn after_a_slow_task_or_a_park_the_next_start_is_noted() {
        let (watch, activity) = (Stopwatch::default(), Activity::default());
        let is_noted = || {
            let before = now();
            watch.task_starts(&activity);
            activity.started.load(Relaxed) >= before
        };
        for _ in 0..3 {
            std::thread::sleep(WORTH_TIMING);
            watch.reset();
            assert!(is_noted());
            std::thread::sleep(WORTH_TIMING * (MOST_UNTIMED + 1));
            assert!((0..=MOST_UNTIMED).any(|_| is_noted()) && watch.to_skip.get() == 0);
            (0..1000).for_each(|_| watch.task_starts(&activity));
        }
    }
}
