//! Counters and observers. The pool tells them of each [`Event`] through [`Monitor::record`].
//!
//! Each worker and each stripe of submitters has its own counters, and a reader sums them.

mod clock;
#[cfg(feature = "metrics")]
mod metrics;
mod observers;
mod probe;
#[cfg(feature = "recorder")]
mod recorder;
mod running;
mod snapshot;
#[cfg(feature = "tracing")]
mod span;
mod timing;
#[cfg(feature = "recorder")]
mod usage;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use observers::Observed;
pub(crate) use probe::{Probe, Subject};
#[cfg(feature = "recorder")]
pub use recorder::{Recorder, Recording};
pub use running::Running;
pub(crate) use running::Stopwatch;
pub use snapshot::Stats;
pub use timing::Timing;

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, Deadline, Mutex, Stripes};
use crate::task::{Fate, Times};
use observers::Observers;
use running::Activity;

/// Something that happened in a pool.
#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    /// A task went straight into the queue or behind its key. It was counted there, which costs less.
    Queued,
    /// Any other task was submitted.
    Submitted,
    Settled(Fate),
    /// A worker has run a task.
    Ran(&'a Tally, Fate),
    /// A worker has taken a task with this tag, or is done with it.
    Active(&'a Tally, Option<u32>),
    /// A task that is observed has run.
    Timed(Times),
    /// Any of the [`Level`]s may have changed.
    Changed,
    /// A task has begun or ceased to wait for its time.
    Scheduled,
    MissedTicks(u64),
    FailedStart,
    StrayPanic,
}

/// A figure that the pool reads when an observer wants it.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "metrics"), expect(dead_code))]
pub(crate) enum Level {
    Threads,
    Queued,
    Scheduled,
    CoreThreads,
    MaxThreads,
    Capacity,
}

#[cfg(feature = "metrics")]
impl Level {
    const ALL: [Self; 6] = [
        Self::Threads,
        Self::Queued,
        Self::Scheduled,
        Self::CoreThreads,
        Self::MaxThreads,
        Self::Capacity,
    ];

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// What an observer asks of its pool.
#[cfg_attr(not(feature = "metrics"), expect(dead_code))]
pub(crate) trait Levels {
    fn level(&self, level: Level) -> usize;

    /// Has [`Monitor::flush`] called after `delay`, or returns false if it cannot.
    fn flush_after(&self, delay: Duration) -> bool;
}

/// The counters of one worker, or of a stripe of other threads.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Tally {
    /// The tag of a worker's task plus one, or else zero.
    active: AtomicU64,
    fates: [AtomicU64; Fate::COUNT],
    attempts: AtomicU64,
    worker: usize,
    pub(crate) activity: Activity,
}

pub(crate) struct Monitor {
    others: Stripes<Tally>,
    workers: Mutex<Vec<Arc<Tally>>>,
    failed_starts: AtomicU64,
    stray_panics: AtomicU64,
    missed_ticks: AtomicU64,
    observers: Option<Box<Observers>>,
}

impl Monitor {
    pub(crate) fn new(observed: Observed, pool: &str) -> Self {
        Self {
            others: Stripes::new(),
            workers: Mutex::default(),
            failed_starts: AtomicU64::new(0),
            stray_panics: AtomicU64::new(0),
            missed_ticks: AtomicU64::new(0),
            observers: observed.start(pool),
        }
    }

    #[inline(always)]
    pub(crate) fn record(&self, event: Event<'_>, pool: &dyn Levels) {
        let count = |counter: &AtomicU64| _ = counter.fetch_add(1, Relaxed);
        match event {
            Event::Queued | Event::Timed(_) | Event::Changed | Event::Scheduled => {}
            Event::Submitted => count(&self.others.mine().attempts),
            Event::Settled(fate) => count(&self.others.mine().fates[fate as usize]),
            Event::Ran(tally, fate) => {
                // One thread writes it, which saves an atomic addition.
                let counter = &tally.fates[fate as usize];
                counter.store(counter.load(Relaxed) + 1, Relaxed);
            }
            Event::Active(tally, tag) => {
                (tally.active).store(tag.map_or(0, |tag| u64::from(tag) + 1), Release);
            }
            Event::MissedTicks(ticks) => _ = self.missed_ticks.fetch_add(ticks, Relaxed),
            Event::FailedStart => count(&self.failed_starts),
            Event::StrayPanic => count(&self.stray_panics),
        }
        if let Some(observers) = &self.observers {
            observers.record(event, pool);
        }
    }

    /// Publishes what observers have held back. It waits until `limit` for a thread that is doing so.
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(crate) fn flush(&self, pool: &dyn Levels, limit: Deadline) {
        #[cfg(feature = "metrics")]
        if let Some(metrics) = self.observers.as_ref().and_then(|it| it.metrics.as_ref()) {
            metrics.flush(pool, limit);
        }
    }

    /// What is to travel with a task that is being submitted, if anything.
    #[inline]
    pub(crate) fn probe(&self, task: Subject) -> Option<Probe> {
        let observed = self.observers.as_ref().map(|it| &it.observed);
        (observed.is_some() || task.name.is_some()).then(|| Probe::new(observed, task))
    }

    pub(crate) fn running(&self) -> Vec<Running> {
        let running = |tally: &Arc<Tally>| {
            let tag = tally.active.load(Acquire).checked_sub(1)?;
            Some(tally.activity.running(tally.worker, tag as u32))
        };
        self.workers.lock().iter().filter_map(running).collect()
    }

    pub(crate) fn add_worker(&self, worker: usize) -> Arc<Tally> {
        let tally = Arc::new(Tally {
            worker,
            ..Tally::default()
        });
        self.workers.lock().push(Arc::clone(&tally));
        tally
    }

    /// Keeps the counts of a worker that leaves. They move under the lock that readers hold.
    pub(crate) fn remove_worker(&self, tally: &Arc<Tally>) {
        let mut workers = self.workers.lock();
        workers.retain(|it| !Arc::ptr_eq(it, tally));
        for (total, own) in self.others.mine().fates.iter().zip(&tally.fates) {
            total.fetch_add(own.load(Relaxed), Relaxed);
        }
    }

    /// The figures that come from events. The pool adds the others.
    pub(crate) fn stats(&self) -> Stats {
        let (mut fates, mut attempts, mut active) = ([0; Fate::COUNT], 0, 0);
        let workers = self.workers.lock();
        for tally in workers.iter().map(|it| &**it).chain(self.others.iter()) {
            attempts += tally.attempts.load(Relaxed);
            active += usize::from(tally.active.load(Acquire) > 0);
            for (total, counter) in fates.iter_mut().zip(&tally.fates) {
                *total += counter.load(Relaxed);
            }
        }
        drop(workers);

        let (of, observers) = (|fate: Fate| fates[fate as usize], self.observers.as_deref());
        Stats {
            active,
            attempts,
            completed: of(Fate::Completed) + of(Fate::RanInCaller),
            ran_in_caller: of(Fate::RanInCaller),
            panicked: of(Fate::Panicked),
            rejected: of(Fate::Rejected),
            discarded: of(Fate::Discarded),
            cancelled: of(Fate::Cancelled),
            expired: of(Fate::Expired),
            drained: of(Fate::Drained),
            forwarded: of(Fate::Forwarded),
            abandoned: of(Fate::Abandoned),
            missed_ticks: self.missed_ticks.load(Relaxed),
            failed_starts: self.failed_starts.load(Relaxed),
            stray_panics: self.stray_panics.load(Relaxed) + observers.map_or(0, Observers::panics),
            timing: observers.and_then(Observers::timing),
            ..Stats::default()
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    impl Levels for () {
        fn level(&self, _: Level) -> usize {
            0
        }

        fn flush_after(&self, _: Duration) -> bool {
            false
        }
    }

    #[test]
    fn the_counts_of_a_worker_outlast_it() {
        let monitor = Monitor::new(Observed::default(), "pool");
        let record = |event: Event<'_>| monitor.record(event, &());
        let worker = monitor.add_worker(0);
        record(Event::Active(&worker, Some(0)));
        record(Event::Ran(&worker, Fate::Completed));
        record(Event::Settled(Fate::RanInCaller));
        let stats = monitor.stats();
        assert_eq!((stats.active, stats.completed), (1, 2));

        monitor.remove_worker(&worker);
        let stats = monitor.stats();
        assert_eq!((stats.active, stats.completed), (0, 2));
    }
}
