//! What a peer's user writes to learn as much as Poolsmith's `timing` and `metrics` tell.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use metrics::{Counter, Gauge, Histogram, counter, gauge, histogram};
use metrics_exporter_prometheus::PrometheusBuilder;

use super::services::Offload;

pub(super) trait Meter: Send + Sync + 'static {
    fn submitted(&self) {}

    fn started(&self) {}

    fn finished(&self, wait: Duration, run: Duration);
}

#[derive(Default)]
#[repr(align(128))]
pub(super) struct Timing {
    tasks: AtomicU64,
    /// The total and the longest, for waiting and for running.
    nanos: [[AtomicU64; 2]; 2],
}

impl Meter for Timing {
    fn finished(&self, wait: Duration, run: Duration) {
        self.tasks.fetch_add(1, Relaxed);
        for ([total, longest], time) in self.nanos.iter().zip([wait, run]) {
            let nanos = time.as_nanos() as u64;
            total.fetch_add(nanos, Relaxed);
            if nanos > longest.load(Relaxed) {
                longest.fetch_max(nanos, Relaxed);
            }
        }
    }
}

pub(super) fn install_exporter() {
    metrics::set_global_recorder(PrometheusBuilder::new().build_recorder()).unwrap();
}

/// The handles are looked up once.
pub(super) struct Metrics {
    attempts: Counter,
    completed: Counter,
    queued: Gauge,
    active: Gauge,
    wait: Histogram,
    run: Histogram,
}

impl Metrics {
    pub(super) fn register() -> Self {
        install_exporter();
        Self {
            attempts: counter!("attempts_total"),
            completed: counter!("completed_total"),
            queued: gauge!("queued"),
            active: gauge!("active"),
            wait: histogram!("wait_seconds"),
            run: histogram!("run_seconds"),
        }
    }
}

impl Meter for Metrics {
    fn submitted(&self) {
        self.attempts.increment(1);
        self.queued.increment(1);
    }

    fn started(&self) {
        self.queued.decrement(1);
        self.active.increment(1);
    }

    fn finished(&self, wait: Duration, run: Duration) {
        self.active.decrement(1);
        self.completed.increment(1);
        self.wait.record(wait);
        self.run.record(run);
    }
}

/// A pool whose tasks report to a meter. That is static, so that no task counts a reference.
pub(super) struct ByHand<P, M: 'static>(P, &'static CachePadded<M>);

impl<P, M: Meter> ByHand<P, M> {
    pub(super) fn new(pool: P, meter: M) -> Self {
        Self(pool, Box::leak(Box::new(meter.into())))
    }

    #[inline]
    fn around<T, F: FnOnce() -> T>(&self, f: F) -> impl FnOnce() -> T + use<P, M, T, F> {
        let (meter, submitted) = (self.1, Instant::now());
        meter.submitted();
        move || {
            meter.started();
            let started = Instant::now();
            let result = f();
            meter.finished(started - submitted, started.elapsed());
            result
        }
    }
}

impl<P: Offload, M: Meter> Offload for ByHand<P, M> {
    #[inline]
    fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.0.spawn(self.around(f));
    }

    fn offload(
        &self,
        f: impl FnOnce() -> u64 + Send + 'static,
    ) -> impl Future<Output = u64> + Send {
        self.0.offload(self.around(f))
    }
}
