//! What the producers and tasks of a trial share: the pool, the schedule and the clock.

use std::cell::Cell;
use std::sync::{Arc, Barrier, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use poolsmith::ThreadPool;

use super::{Spec, ledger::Ledger, work::Works};
use crate::Harness;
use crate::schedule::{PlannedTask, nanos};

thread_local! {
    static IS_PRODUCER: Cell<bool> = const { Cell::new(false) };
}

/// Whether the running task was run by its submitter.
pub(super) fn in_caller() -> bool {
    IS_PRODUCER.get()
}

pub(super) struct Stage {
    pub spec: Spec,
    pub works: Works,
    pub pool: ThreadPool,
    start: OnceLock<Instant>,
}

impl Stage {
    /// Builds the pool and starts its core threads.
    pub(super) fn new(spec: Spec, harness: &Harness) -> anyhow::Result<&'static Self> {
        let pool = spec.pool.builder_with(&harness.parts)?.build()?;
        pool.prestart();
        let started = pool.stats().peak_threads;
        let wanted = spec.pool.core_threads.unwrap_or(0);
        ensure!(
            started >= wanted,
            "only {started} of {wanted} core threads could be started"
        );
        Ok(Box::leak(Box::new(Self {
            works: Works::new(&spec, harness)?,
            spec,
            pool,
            start: OnceLock::new(),
        })))
    }

    /// Starts the producers and, once all are ready, the clock.
    pub(super) fn start(
        &'static self,
        driver: &'static dyn Driver,
    ) -> anyhow::Result<Vec<JoinHandle<()>>> {
        let ready = Arc::new(Barrier::new(self.spec.producers + 1));
        let start = |producer| {
            let ready = Arc::clone(&ready);
            let named = thread::Builder::new().name(format!("producer-{producer}"));
            named.spawn(move || {
                IS_PRODUCER.set(true);
                ready.wait();
                self.start.wait();
                driver.produce(producer);
            })
        };
        let producers: Result<_, _> = (0..self.spec.producers).map(start).collect();
        let producers = producers.context("cannot start a producer")?;
        ready.wait();
        self.start.get_or_init(Instant::now);
        Ok(producers)
    }

    /// Nanoseconds since the trial began.
    pub(super) fn now(&self) -> u64 {
        nanos(self.start.wait().elapsed())
    }

    /// Returns the time at which it woke.
    pub(super) fn sleep_until(&self, ns: u64) -> u64 {
        thread::sleep(Duration::from_nanos(ns.saturating_sub(self.now())));
        self.now()
    }

    /// Offers `run` with the labels of `task`.
    #[inline]
    pub(super) fn offer(
        &self,
        task: &PlannedTask,
        run: impl FnOnce() + Send + 'static,
    ) -> Result<(), poolsmith::Rejected> {
        let options = (self.pool.task().priority(task.priority)).tag(task.details.tag);
        match task.details.start_within_ns {
            u64::MAX => options.execute(run).map(drop),
            ns => options
                .start_within(Duration::from_nanos(ns))
                .execute(run)
                .map(drop),
        }
    }
}

/// A way of offering tasks.
pub(super) trait Driver: Sync {
    /// Offers one producer's share of the tasks.
    fn produce(&'static self, producer: usize);
    /// Called as the measured time begins.
    fn open_window(&self) {}
    /// Called as it ends.
    fn close_window(&self) {}
    /// Called after the drain.
    fn record(&self, ledger: &mut Ledger<'_>);
}
