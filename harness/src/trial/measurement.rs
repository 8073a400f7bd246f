//! What one trial found, or several together.

use std::{iter::Sum, time::Duration};

use serde::{Deserialize, Serialize};

use super::interference::Interference;
use super::{Distribution, Misses, Window};

/// The timer may be off by this share of the mean task before figures count as distorted.
const TOLERATED_TIMER_ERROR: f64 = 0.1;

/// The fates of the measured tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub offered: u64,
    pub completed: u64,
    /// Handed back to the submitter.
    pub rejected: u64,
    /// Dropped unrun by the pool.
    pub discarded: u64,
    /// Panicked.
    pub failed: u64,
    /// Not done when the drain ended.
    pub unfinished: u64,
    /// Part of `completed`.
    pub ran_in_caller: u64,
    /// Part of `unfinished`: the client gave up on its last attempt.
    #[serde(default)]
    pub timed_out: u64,
    /// Attempts after a request's first. The other counts are of requests.
    #[serde(default)]
    pub retried: u64,
}

/// Figures for all tasks, or for one class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub counts: Counts,
    /// Tasks that were completed during the measured time, whenever they arrived.
    pub delivered: u64,
    /// From intended arrival to finish, of completed tasks.
    pub latency: Distribution,
    /// From intended arrival to start, of completed tasks.
    pub wait: Distribution,
}

/// Microseconds since the trial began, tasks queued, and threads.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Sample(pub u64, pub usize, pub usize);

/// Times are in the workload's own time, which a sped-up replay runs through faster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    pub all: Tally,
    /// Empty if the workload is not divided.
    pub classes: Vec<Tally>,
    /// For the objective's goals of latency and loss.
    #[serde(default)]
    pub misses: Vec<Misses>,
    pub measured_s: f64,
    /// Of workers and producers during the measured time.
    pub cpu_us: Option<f64>,
    /// How late the timer woke the producer.
    pub generator_lag_p99_us: Option<f64>,
    /// How long the pool held the producer.
    pub submit_p99_us: Option<f64>,
    /// What late wake-ups typically add to a task's latency.
    pub timer_error_us: f64,
    /// The part of that which comes at the end of a sleep, in a single real trial.
    pub oversleep_us: Option<f64>,
    pub speedup: f64,
    pub peak_threads: usize,
    /// A real trial has only samples of this.
    #[serde(default)]
    pub peak_queued: usize,
    pub peak_rss_kib: Option<u64>,
    /// Of a single real trial.
    pub interference: Option<Interference>,
    /// The backlog grew throughout, so latency only reflects the trial's length.
    pub saturated: bool,
    pub timeline: Vec<Sample>,
}

impl Counts {
    pub(crate) fn lost(&self) -> u64 {
        self.offered.saturating_sub(self.completed)
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            offered: a.offered + b.offered,
            completed: a.completed + b.completed,
            rejected: a.rejected + b.rejected,
            discarded: a.discarded + b.discarded,
            failed: a.failed + b.failed,
            unfinished: a.unfinished + b.unfinished,
            ran_in_caller: a.ran_in_caller + b.ran_in_caller,
            timed_out: a.timed_out + b.timed_out,
            retried: a.retried + b.retried,
        })
    }
}

impl Tally {
    pub(super) fn merge<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        Self {
            counts: parts.clone().map(|part| part.counts).sum(),
            delivered: parts.clone().map(|part| part.delivered).sum(),
            latency: Distribution::merge(parts.clone().map(|part| &part.latency)),
            wait: Distribution::merge(parts.map(|part| &part.wait)),
        }
    }

    pub(crate) fn loss_ratio(&self) -> Option<f64> {
        (self.counts.offered > 0).then(|| self.counts.lost() as f64 / self.counts.offered as f64)
    }

    pub(crate) fn service_mean_us(&self) -> Option<f64> {
        Some(self.latency.mean_us()? - self.wait.mean_us()?)
    }
}

impl Measurement {
    /// Pools trials of one cell. Lags and peaks are the worst trial's; the timeline is the first's.
    pub(crate) fn merge(trials: &[&Self]) -> Self {
        let each = || trials.iter().copied();
        let worst = |of: fn(&Self) -> Option<f64>| each().filter_map(of).reduce(f64::max);
        let peak = |of: fn(&Self) -> usize| each().map(of).max().unwrap_or(0);
        let first = trials[0];
        let misses = |(goal, own): (usize, &Misses)| {
            (each().skip(1)).try_fold(*own, |all, trial| Some(all.and(trial.misses.get(goal)?)))
        };
        Self {
            all: Tally::merge(each().map(|trial| &trial.all)),
            classes: (0..first.classes.len())
                .map(|class| Tally::merge(each().map(move |trial| &trial.classes[class])))
                .collect(),
            misses: first.misses.iter().enumerate().filter_map(misses).collect(),
            measured_s: each().map(|trial| trial.measured_s).sum(),
            cpu_us: each().map(|trial| trial.cpu_us).sum(),
            generator_lag_p99_us: worst(|trial| trial.generator_lag_p99_us),
            submit_p99_us: worst(|trial| trial.submit_p99_us),
            timer_error_us: each().map(|trial| trial.timer_error_us).sum::<f64>()
                / trials.len() as f64,
            speedup: first.speedup,
            peak_threads: peak(|trial| trial.peak_threads),
            peak_queued: peak(|trial| trial.peak_queued),
            interference: None,
            oversleep_us: None,
            peak_rss_kib: each().filter_map(|trial| trial.peak_rss_kib).max(),
            saturated: 2 * each().filter(|trial| trial.saturated).count() > trials.len(),
            timeline: first.timeline.clone(),
        }
    }

    /// The figures of one class, or of all tasks.
    pub(crate) fn tally(&self, class: Option<usize>) -> &Tally {
        class.map_or(&self.all, |class| &self.classes[class])
    }

    /// The exact count of the tasks that were lost, or not done `within` a time, if the trial kept one.
    pub(crate) fn misses(&self, class: Option<usize>, within: Option<Duration>) -> Option<&Misses> {
        self.misses
            .iter()
            .find(|misses| misses.is_of(class, within))
    }

    /// Where the most tasks missed a goal or, if none did, waited the longest.
    pub(crate) fn worst_window(&self) -> Option<Window> {
        (self.misses.iter().map(|it| it.worst)).max_by_key(|window| window.missed)
    }

    /// The share of the offered tasks that were done within `us`. A lost task never is.
    pub(crate) fn on_time_ratio(&self, class: Option<usize>, us: f64) -> Option<f64> {
        let (tally, within) = (
            self.tally(class),
            Duration::from_nanos((us * 1e3).round() as u64),
        );
        let kept = 1.0 - tally.loss_ratio()?;
        Some(match self.misses(class, Some(within)) {
            Some(exact) => 1.0 - exact.missed as f64 / tally.counts.offered as f64,
            None => kept * tally.latency.share_within(us),
        })
    }

    /// Whether late wake-ups added a noticeable part to the mean task.
    pub(crate) fn is_stretched(&self) -> bool {
        let stretched = |mean| self.timer_error_us > TOLERATED_TIMER_ERROR * mean;
        self.all.service_mean_us().is_some_and(stretched)
    }

    /// Whether a speed-up magnified the timer's error so far that the figures are withheld.
    pub(crate) fn is_distorted(&self) -> bool {
        self.speedup > 1.0 && self.is_stretched()
    }

    /// In a sped-up replay, a time below this says more of the timer than of the pool.
    pub(crate) fn resolution_us(&self) -> f64 {
        if self.speedup > 1.0 {
            4.0 * self.timer_error_us
        } else {
            0.0
        }
    }
}
