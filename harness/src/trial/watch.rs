//! Takes a trial through its warm-up, measured time and drain, and sums it up.

use std::time::Duration;

use super::interference::Baseline;
use super::stage::{Driver, Stage};
use super::{Ledger, Measurement, Sample};
use crate::{os, schedule::nanos};

/// Samples of queue depth and threads while tasks arrive.
const SAMPLES: u32 = 50;

/// Samples the pool at even times.
struct Watch {
    stage: &'static Stage,
    interval: u64,
    next: u64,
    timeline: Vec<Sample>,
}

impl Watch {
    fn until(&mut self, end: u64) {
        while self.next < end {
            let now = self.stage.sleep_until(self.next);
            let stats = self.stage.pool.stats();
            let micros = (now as f64 * self.stage.spec.speedup / 1e3) as u64;
            self.timeline
                .push(Sample(micros, stats.queued, stats.threads));
            // A long drain is sampled ever more thinly.
            self.next = now + self.interval.max(now / u64::from(SAMPLES));
        }
        self.stage.sleep_until(end);
    }
}

pub(super) fn measure(
    stage: &'static Stage,
    driver: &'static dyn Driver,
) -> anyhow::Result<Measurement> {
    let spec = &stage.spec;
    let baseline = Baseline::now();
    let producers = stage.start(driver)?;
    let interval = nanos(spec.end / SAMPLES).max(1_000_000);
    let mut watch = Watch {
        stage,
        interval,
        next: 0,
        timeline: Vec::new(),
    };
    let mark = || (stage.now(), os::cpu_time_of_other_threads());

    watch.until(nanos(spec.warmup));
    let (opened, cpu_before) = mark();
    // Without a warm-up the first tasks may be done before this thread gets to look.
    let opened = if spec.warmup.is_zero() { 0 } else { opened };
    driver.open_window();
    watch.until(nanos(spec.end));
    driver.close_window();
    let mut closed = mark();

    let deadline = closed.0.saturating_add(nanos(spec.drain));
    let done = || producers.iter().all(|p| p.is_finished()) && stage.pool.wait_idle(Duration::ZERO);
    while !done() && stage.now() < deadline {
        watch.until(stage.now() + 1_000_000);
    }
    if spec.measures_drain {
        closed = mark();
    }
    let (closed, cpu_after) = closed;
    let interference = baseline.and_then(|baseline| baseline.interference());
    let peak_rss_kib = os::peak_rss_kib();
    for producer in producers
        .into_iter()
        .filter(|producer| producer.is_finished())
    {
        anyhow::ensure!(producer.join().is_ok(), "the queue or the policy panicked");
    }

    let mut ledger = Ledger::new(spec, opened..closed);
    driver.record(&mut ledger);
    let cpu = cpu_after
        .zip(cpu_before)
        .map(|(after, before)| after.saturating_sub(before));
    Ok(Measurement {
        cpu_us: cpu.map(|cpu| cpu.as_secs_f64() * 1e6),
        peak_threads: stage.pool.stats().peak_threads,
        peak_queued: watch
            .timeline
            .iter()
            .map(|sample| sample.1)
            .max()
            .unwrap_or(0),
        peak_rss_kib,
        interference,
        timeline: watch.timeline,
        ..ledger.finish(closed - opened)
    })
}
