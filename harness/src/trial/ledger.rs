//! Adds up the tasks of a trial, on either clock.

use std::ops::Range;

use super::backlog::Backlog;
use super::misses::Counter;
use super::{Collector, Counts, Measurement, Spec, Tally};
use crate::plan::Work;
use crate::schedule::{PlannedTask, nanos};

/// Real nanoseconds since the trial began.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub due: u64,
    /// When the task left the backlog, to run or to be dropped.
    pub started: u64,
    pub finished: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Unfinished,
    Completed,
    RanInCaller,
    Failed,
    Discarded,
    Rejected,
    /// Its client gave up.
    TimedOut,
}

#[derive(Clone, Default)]
pub(crate) struct ClassRecord {
    pub counts: Counts,
    pub delivered: u64,
    latency: Collector,
    wait: Collector,
}

/// Takes real times and keeps them in the workload's own time.
pub(crate) struct Ledger<'a> {
    spec: &'a Spec,
    warmup_ns: u64,
    /// When a task that finishes counts toward the throughput.
    window: Range<u64>,
    pub classes: Vec<ClassRecord>,
    backlog: Backlog,
    misses: Counter,
    lag: Collector,
    held: Collector,
    oversleep: Collector,
    /// The backlog reached its limit.
    pub overflowed: bool,
}

impl Fate {
    /// By their numbers.
    pub(super) const ALL: [Self; 7] = {
        use Fate::*;
        [
            Unfinished,
            Completed,
            RanInCaller,
            Failed,
            Discarded,
            Rejected,
            TimedOut,
        ]
    };

    pub(crate) fn is_completed(self) -> bool {
        matches!(self, Self::Completed | Self::RanInCaller)
    }

    /// The column that counts it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Unfinished => "unfinished",
            Self::Completed => "completed",
            Self::RanInCaller => "ran_in_caller",
            Self::Failed => "failed",
            Self::Discarded => "discarded",
            Self::Rejected => "rejected",
            Self::TimedOut => "timed_out",
        }
    }
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(spec: &'a Spec, window: Range<u64>) -> Self {
        Self {
            spec,
            warmup_ns: nanos(spec.warmup),
            window,
            classes: vec![ClassRecord::default(); spec.works.len()],
            backlog: Backlog::new(nanos(spec.warmup)..nanos(spec.end)),
            misses: Counter::new(&spec.watchlist, spec.warmup..spec.end, spec.speedup),
            lag: Collector::default(),
            held: Collector::default(),
            oversleep: Collector::default(),
            overflowed: false,
        }
    }

    #[inline]
    fn scaled(&self, ns: u64) -> u64 {
        match self.spec.speedup {
            1.0 => ns,
            speedup => (ns as f64 * speedup) as u64,
        }
    }

    #[inline]
    pub(crate) fn is_measured(&self, task: &PlannedTask) -> bool {
        task.due_ns >= self.warmup_ns
    }

    /// Notes a task of the schedule, whether it is measured or not.
    #[inline(always)]
    pub(crate) fn task(&mut self, task: &PlannedTask, fate: Fate, times: Times) {
        self.backlog.add(times.due..times.started);
        let (is_measured, class) = (self.is_measured(task), usize::from(task.class));
        let record = &mut self.classes[class];
        record.delivered += u64::from(fate.is_completed() && self.window.contains(&times.finished));
        if !is_measured {
            return;
        }
        let counts = &mut record.counts;
        counts.offered += 1;
        counts.ran_in_caller += u64::from(fate == Fate::RanInCaller);
        counts.timed_out += u64::from(fate == Fate::TimedOut);
        *match fate {
            Fate::Completed | Fate::RanInCaller => &mut counts.completed,
            Fate::Failed => &mut counts.failed,
            Fate::Discarded => &mut counts.discarded,
            Fate::Rejected => &mut counts.rejected,
            Fate::Unfinished | Fate::TimedOut => &mut counts.unfinished,
        } += 1;
        let done = fate
            .is_completed()
            .then(|| self.completion(class, times, 1));
        self.misses.add(task, done);
    }

    /// Notes the times of a completed task that stands for `weight` tasks. Returns its wait and latency.
    #[inline(always)]
    pub(super) fn completion(&mut self, class: usize, times: Times, weight: u64) -> (u64, u64) {
        let since_due = |time: u64| self.scaled(time.saturating_sub(times.due));
        let (wait, latency) = (since_due(times.started), since_due(times.finished));
        self.classes[class].wait.add(wait, weight);
        self.classes[class].latency.add(latency, weight);
        (wait, latency)
    }

    /// Notes by how much a real task outlasted its plan, if all that it did was to sleep.
    pub(super) fn sleep(&mut self, task: &PlannedTask, times: Times, weight: u64) {
        let work = &self.spec.works[usize::from(task.class)];
        let only_sleeps = !matches!(work, Work::Registered(_)) && task.details.cpu_share < 0.05;
        if only_sleeps && self.spec.backend.is_none() {
            let late = (times.finished - times.started).saturating_sub(task.service_ns);
            self.oversleep.add(self.scaled(late), weight);
        }
    }

    pub(super) fn lag(&mut self, ns: u64) {
        self.lag.add(self.scaled(ns), 1);
    }

    /// Notes `calls` that each held their producer for `ns`.
    pub(crate) fn held(&mut self, ns: u64, calls: u64) {
        self.held.add(self.scaled(ns), calls);
    }

    /// All that the tasks tell. The pool's and the process's figures are left to the caller.
    pub(crate) fn finish(self, measured_ns: u64) -> Measurement {
        let finish = |class: ClassRecord| Tally {
            counts: class.counts,
            delivered: class.delivered,
            latency: class.latency.finish(),
            wait: class.wait.finish(),
        };
        let classes = Vec::from_iter(self.classes.into_iter().map(finish));
        let (all, lag) = (Tally::merge(classes.iter()), self.lag.finish());
        let typical = [&lag, &self.oversleep.finish()].map(|late| late.quantile_us(0.5));
        let is_open = self.spec.in_flight.is_none();
        Measurement {
            saturated: self.overflowed || is_open && self.backlog.keeps_growing(all.counts.offered),
            all,
            classes: if self.spec.by_class {
                classes
            } else {
                Vec::new()
            },
            misses: self.misses.finish(),
            measured_s: measured_ns as f64 * self.spec.speedup / 1e9,
            cpu_us: None,
            generator_lag_p99_us: lag.quantile_us(0.99),
            submit_p99_us: self.held.finish().quantile_us(0.99),
            timer_error_us: typical.into_iter().flatten().fold(0.0, |sum, us| sum + us),
            oversleep_us: typical[1],
            speedup: self.spec.speedup,
            peak_threads: 0,
            peak_queued: 0,
            peak_rss_kib: None,
            interference: None,
            timeline: Vec::new(),
        }
    }
}
