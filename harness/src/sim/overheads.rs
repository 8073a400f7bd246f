//! What the pool and the kernel add to a task, measured on the real pool.

use std::fmt;
use std::thread;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Simulator;
use crate::plan::{Cell, Design, Experiment, Load, Source};
use crate::schedule::nanos;
use crate::trial::{Measurement, Runner};
use crate::{Harness, number, os};

const CROWDING_PLAN: &str = include_str!("../../plans/crowding.toml");
/// Past this, the plan's tasks are too short to tell a difference.
const MOST_CROWDING_NS: u64 = 256_000;
/// More cores are left idle, where the system allows it.
const MOST_CROWDED_CORES: usize = 8;
const PLAN: &str = include_str!("../../plans/overheads.toml");
/// In that plan, each task's producer sleeps before it, and its worker before and during it.
const SLEEPS_PER_TASK: f64 = 3.0;
const THREAD_STARTS: usize = 15;

/// Typical times, of which the default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Overheads {
    /// From a task's arrival until a parked worker has it.
    pub wake_ns: u64,
    /// From the end of a task's wait until it runs again.
    pub oversleep_ns: u64,
    /// The CPU time of one sleep and wake-up.
    pub switch_ns: u64,
    /// From the call that starts a thread until it runs.
    pub start_ns: u64,
    /// For which a core goes unused, on average, for a thread that wakes while all are busy: the
    /// thread is queued on one core, and another comes free.
    pub crowding_ns: u64,
    /// The machine kept spoiling the trials behind these, so they may be too high.
    pub is_disturbed: bool,
}

impl Overheads {
    /// Takes medians throughout, so that a busy moment does not count.
    pub(crate) fn measure(real: &dyn Runner) -> anyhow::Result<Self> {
        let design = design(PLAN)?;
        let (trials, is_disturbed) = sound_trials(real, &design)?;
        let typical = |us: &dyn Fn(&Measurement) -> Option<f64>| {
            median(
                trials
                    .iter()
                    .map(|trial| (us(trial).unwrap_or(0.0) * 1e3) as u64),
            )
        };
        let wake_us = |trial: &Measurement| trial.all.wait.quantile_us(0.5);
        let start = |_| {
            let called = Instant::now();
            thread::scope(|scope| scope.spawn(|| nanos(called.elapsed())).join().unwrap_or(0))
        };
        Ok(Self {
            wake_ns: typical(&wake_us),
            oversleep_ns: typical(&|trial| trial.oversleep_us),
            switch_ns: typical(&|trial| {
                Some(trial.cpu_us? / trial.all.delivered.max(1) as f64 / SLEEPS_PER_TASK)
            }),
            crowding_ns: 0,
            is_disturbed,
            start_ns: median((0..THREAD_STARTS).map(start)),
        })
    }
}

impl Simulator<'_> {
    /// Finds the crowding at which the simulation of a crowded pool has the real one's mean latency.
    pub(crate) fn fit_crowding(mut self, real: &dyn Runner) -> anyhow::Result<Overheads> {
        let mut design = design(CROWDING_PLAN)?;
        let cores = Some(MOST_CROWDED_CORES).filter(|cores| os::can_run_on(*cores));
        let (count, pool) = (cores.unwrap_or_else(os::cores), &mut design.pools[0]);
        (pool.core_threads, pool.max_threads) =
            (count * pool.core_threads, count * pool.max_threads);
        design.loads[0] = Load {
            cores,
            ..design.loads[0].faster(count as f64)
        };
        let latency = |trials: &[Measurement]| {
            trials
                .iter()
                .filter_map(|it| it.all.latency.mean_us())
                .sum::<f64>()
        };
        let ((measured, is_disturbed), mut range) =
            (sound_trials(real, &design)?, 0..MOST_CROWDING_NS);
        self.overheads.is_disturbed |= is_disturbed;
        while range.end - range.start > 1000 {
            self.overheads.crowding_ns = range.start.midpoint(range.end);
            match latency(&sound_trials(&self, &design)?.0) < latency(&measured) {
                true => range.start = self.overheads.crowding_ns,
                false => range.end = self.overheads.crowding_ns,
            }
        }
        Ok(Overheads {
            crowding_ns: range.start,
            ..self.overheads
        })
    }
}

/// The trials of the design's one cell, and whether any is spoiled although some were run again.
fn sound_trials(runner: &dyn Runner, design: &Design) -> anyhow::Result<(Vec<Measurement>, bool)> {
    let (mut trials, mut reruns) = (Vec::new(), 0..design.method.trials);
    while trials.len() < design.method.trials as usize {
        let trial = runner.run(design.order(Cell { load: 0, pool: 0 }, trials.len() as u32))?;
        if trial.spoilage().is_none() || reruns.next().is_none() {
            trials.push(trial);
        }
    }
    let is_disturbed = trials.iter().any(|trial| trial.spoilage().is_some());
    Ok((trials, is_disturbed))
}

fn design(plan: &str) -> anyhow::Result<Design> {
    let source = Source::built_in(plan);
    let experiment = Experiment::new(source.plan()?, &Harness::default());
    Ok(experiment.map_err(|fault| source.explain(fault))?.design)
}

fn median(values: impl Iterator<Item = u64>) -> u64 {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values[values.len() / 2]
}

impl fmt::Display for Overheads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::default() {
            return f.write_str("no overheads");
        }
        let [wake, oversleep, switch, start] = [
            self.wake_ns,
            self.oversleep_ns,
            self.switch_ns,
            self.start_ns,
        ]
        .map(|ns| number::micros(ns as f64 / 1e3));
        let busy = if self.is_disturbed {
            " while the machine was busy, which may be too high"
        } else {
            ""
        };
        write!(
            f,
            "the overheads measured here{busy}: {wake} to wake a worker, {oversleep} after a wait, \
             {switch} of CPU for each sleep, {start} to start a thread"
        )?;
        match self.crowding_ns {
            0 => Ok(()),
            ns => write!(
                f,
                ", {} of a core for a thread that wakes among busy ones",
                number::micros(ns as f64 / 1e3)
            ),
        }
    }
}
