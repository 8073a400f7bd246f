//! Adds up what tasks noted while the clock ran.

use super::distribution::Collector;
use super::{Counts, Spec, Tally};
use crate::{plan::Work, schedule::PlannedTask};

/// Real nanoseconds since the trial began.
#[derive(Clone, Copy)]
pub(super) struct Times {
    pub due: u64,
    pub started: u64,
    pub finished: u64,
}

#[derive(Clone, Default)]
pub(super) struct ClassRecord {
    pub counts: Counts,
    pub delivered: u64,
    latency: Collector,
    wait: Collector,
}

/// Takes real times and keeps them in the workload's own time.
pub(super) struct Ledger<'a> {
    spec: &'a Spec,
    pub classes: Vec<ClassRecord>,
    pub lag: Collector,
    pub held: Collector,
    pub oversleep: Collector,
    pub saturated: bool,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(spec: &'a Spec) -> Self {
        Self {
            spec,
            classes: vec![ClassRecord::default(); spec.works.len()],
            lag: Collector::default(),
            held: Collector::default(),
            oversleep: Collector::default(),
            saturated: false,
        }
    }

    fn scaled(&self, ns: u64) -> u64 {
        (ns as f64 * self.spec.speedup) as u64
    }

    /// Notes the times of a completed task that stands for `weight` tasks.
    pub(super) fn completion(&mut self, task: &PlannedTask, times: Times, weight: u64) {
        let class = usize::from(task.class);
        if self.spec.works[class] == Work::Sleep {
            let late = (times.finished - times.started).saturating_sub(task.service_ns);
            self.oversleep.add(self.scaled(late), weight);
        }
        let since_due = |time: u64| self.scaled(time.saturating_sub(times.due));
        let (wait, latency) = (since_due(times.started), since_due(times.finished));
        self.classes[class].wait.add(wait, weight);
        self.classes[class].latency.add(latency, weight);
    }

    pub(super) fn submission(&mut self, lag_ns: u64, held_ns: u64) {
        self.lag.add(self.scaled(lag_ns), 1);
        self.held.add(self.scaled(held_ns), 1);
    }
}

impl ClassRecord {
    pub(super) fn finish(self) -> Tally {
        Tally {
            counts: self.counts,
            delivered: self.delivered,
            latency: self.latency.finish(),
            wait: self.wait.finish(),
        }
    }
}
