//! Takes a trial through its warm-up, measured time and drain, and sums it up.

use std::time::Duration;

use super::ledger::{ClassRecord, Ledger};
use super::stage::{Driver, Stage};
use super::{Measurement, Sample, Tally};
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
    let peak_rss_kib = os::peak_rss_kib();
    for producer in producers
        .into_iter()
        .filter(|producer| producer.is_finished())
    {
        anyhow::ensure!(producer.join().is_ok(), "the queue or the policy panicked");
    }

    let mut ledger = Ledger::new(spec);
    driver.record(opened..closed, &mut ledger);
    let classes: Vec<Tally> = ledger
        .classes
        .into_iter()
        .map(ClassRecord::finish)
        .collect();
    let (lag, oversleep) = (ledger.lag.finish(), ledger.oversleep.finish());
    let cpu = cpu_after
        .zip(cpu_before)
        .map(|(after, before)| after.saturating_sub(before));
    Ok(Measurement {
        all: Tally::merge(classes.iter()),
        classes: if spec.by_class { classes } else { Vec::new() },
        measured_s: (closed - opened) as f64 * spec.speedup / 1e9,
        cpu_us: cpu.map(|cpu| cpu.as_secs_f64() * 1e6),
        generator_lag_p99_us: lag.quantile_us(0.99),
        submit_p99_us: ledger.held.finish().quantile_us(0.99),
        timer_error_us: [lag, oversleep]
            .iter()
            .filter_map(|late| late.quantile_us(0.5))
            .fold(0.0, |sum, us| sum + us),
        speedup: spec.speedup,
        peak_threads: stage.pool.stats().peak_threads,
        peak_rss_kib,
        saturated: ledger.saturated,
        timeline: watch.timeline,
    })
}
