use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use metrics::{Counter, Gauge, Histogram, counter, gauge, histogram};

use crate::Builder;
use crate::panic::contain;
use crate::pool::{Fate, Shared};

/// In the order of [`Fate`].
const FATES: [&str; Fate::COUNT] = [
    "completed",
    "ran_in_caller",
    "panicked",
    "rejected",
    "discarded",
    "cancelled",
    "expired",
    "drained",
    "forwarded",
    "abandoned",
];

impl Builder {
    /// Reports to the `metrics` recorder that is installed when the pool is built.
    ///
    /// Every series has the label `pool`, which is the pool's [name](Self::name). Pools with one
    /// name add up.
    ///
    /// | Series | Kind |
    /// |---|---|
    /// | `poolsmith_attempts_total` | counter |
    /// | `poolsmith_tasks_total`, by `fate` as in [`Stats`](crate::Stats), with `ran_in_caller` apart from `completed` | counter |
    /// | `poolsmith_threads`, `poolsmith_active`, `poolsmith_queued` | gauges |
    /// | `poolsmith_wait_seconds`, `poolsmith_run_seconds` | histograms |
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(4).name("images").metrics().build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn metrics(self) -> Self {
        self.observing(|observed| observed.metrics = true)
    }
}

/// One pool's part of a gauge. It reports changes, so that pools with one name add up.
struct Level {
    gauge: Gauge,
    reported: AtomicUsize,
}

impl Level {
    fn new(gauge: Gauge) -> Self {
        let reported = AtomicUsize::new(0);
        Self { gauge, reported }
    }

    fn set(&self, level: usize) {
        if self.reported.load(SeqCst) == level {
            return;
        }
        let change = level as f64 - self.reported.swap(level, SeqCst) as f64;
        if change > 0.0 {
            self.gauge.increment(change);
        } else {
            self.gauge.decrement(-change);
        }
    }
}

pub(super) struct Metrics {
    attempts: Counter,
    fates: [Counter; Fate::COUNT],
    threads: Level,
    active: Gauge,
    queued: Level,
    wait: Histogram,
    run: Histogram,
    /// Counted here, since a task may end when its pool is gone.
    histogram_panics: AtomicU64,
}

impl Metrics {
    pub(super) fn register(pool: &str) -> Self {
        let labels = [("pool", pool.to_owned())];
        let of_fate =
            |fate| counter!("poolsmith_tasks_total", "pool" => pool.to_owned(), "fate" => fate);
        Self {
            attempts: counter!("poolsmith_attempts_total", &labels),
            fates: FATES.map(of_fate),
            threads: Level::new(gauge!("poolsmith_threads", &labels)),
            active: gauge!("poolsmith_active", &labels),
            queued: Level::new(gauge!("poolsmith_queued", &labels)),
            wait: histogram!("poolsmith_wait_seconds", &labels),
            run: histogram!("poolsmith_run_seconds", &labels),
            histogram_panics: AtomicU64::new(0),
        }
    }

    pub(super) fn time(&self, wait: Duration, run: Duration) {
        let recorded = contain(|| {
            self.wait.record(wait);
            self.run.record(run);
        });
        if !recorded {
            self.histogram_panics.fetch_add(1, Relaxed);
        }
    }
}

impl Shared {
    #[inline]
    fn metrics(&self) -> Option<&Metrics> {
        self.observers.as_ref()?.metrics.as_ref()
    }

    /// A recorder is user code, so its panics are contained like those of a hook.
    #[inline]
    fn publish(&self, publish: impl FnOnce(&Metrics)) {
        if let Some(metrics) = self.metrics() {
            self.call_hook(|| publish(metrics));
        }
    }

    pub(crate) fn histogram_panics(&self) -> u64 {
        self.metrics()
            .map_or(0, |metrics| metrics.histogram_panics.load(Relaxed))
    }

    pub(crate) fn has_metrics(&self) -> bool {
        self.metrics().is_some()
    }

    #[inline]
    pub(crate) fn publish_attempt(&self) {
        self.publish(|metrics| {
            metrics.attempts.increment(1);
            self.publish_gauges();
        });
    }

    pub(crate) fn publish_fate(&self, fate: Fate) {
        self.publish(|metrics| metrics.fates[fate as usize].increment(1));
    }

    pub(crate) fn publish_activity(&self, active: bool) {
        self.publish(|metrics| {
            if active {
                metrics.active.increment(1);
                self.publish_gauges();
            } else {
                metrics.active.decrement(1);
            }
        });
    }

    /// Sets the gauges again if the pool has moved on meanwhile, so that a slow thread's old reading
    /// does not stand once the pool is at rest.
    pub(crate) fn publish_gauges(&self) {
        self.publish(|metrics| {
            let mut published = None;
            for _ in 0..3 {
                let now @ (threads, queued) = (self.workers(), self.queued());
                if published.replace(now) == Some(now) {
                    break;
                }
                metrics.threads.set(threads);
                metrics.queued.set(queued);
            }
        });
    }
}
