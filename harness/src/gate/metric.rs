//! How each metric is read from a trial, which way is worse, and how it is written.

use crate::plan::{Metric, Rules};
use crate::stats::Measure;
use crate::trial::Measurement;

/// The loss that may be added to a base that loses next to nothing.
const LEAST_LOSS_MARGIN: f64 = 0.001;

impl Metric {
    pub(super) fn measure(self) -> Measure {
        match self {
            Self::Throughput => Measure::Throughput,
            Self::Latency => Measure::LatencyP50,
            Self::Tail => Measure::LatencyP99,
            Self::Cpu => Measure::CpuPerTask,
            Self::Loss => Measure::LossRatio,
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Throughput => "throughput",
            Self::Latency => "median latency",
            Self::Tail => "p99 latency",
            Self::Cpu => "CPU per task",
            Self::Loss => "loss",
        }
    }

    /// Whether one class can get worse at it while the whole does not.
    pub(super) fn is_by_class(self) -> bool {
        matches!(self, Self::Latency | Self::Tail | Self::Loss)
    }

    /// A trial that completed nothing took for ever: leaving it out would hide the worst trials.
    pub(super) fn of(self, trial: &Measurement, class: Option<usize>) -> Option<f64> {
        let tally = trial.tally(class);
        let stalled = match self {
            Self::Latency | Self::Tail => tally.counts.offered > 0 && tally.counts.completed == 0,
            Self::Cpu => trial.cpu_us.is_some() && tally.delivered == 0,
            Self::Throughput | Self::Loss => false,
        };
        (self.measure().of_class(trial, class)).or(stalled.then_some(f64::INFINITY))
    }

    /// Puts a value on the scale on which sides are subtracted, where more is worse. Loss is often
    /// zero, so it has no ratios.
    pub(super) fn badness(self, value: f64) -> f64 {
        match self {
            Self::Loss => value,
            Self::Throughput => -value.ln(),
            Self::Latency | Self::Tail | Self::Cpu => value.ln(),
        }
    }

    /// Turns a difference in badness into a share of the base's value or, for loss, of all tasks.
    pub(super) fn change(self, harm: f64) -> f64 {
        match self {
            Self::Loss => harm,
            // Plain negation would make a negative zero of no change.
            Self::Throughput => (0.0 - harm).exp_m1(),
            Self::Latency | Self::Tail | Self::Cpu => harm.exp_m1(),
        }
    }

    /// The badness that may be added to a base whose value is `base`.
    pub(super) fn allowance(self, rules: &Rules, base: f64) -> f64 {
        let (own, common) = (rules.own_margin(self), rules.common_margin());
        match self {
            Self::Loss => own.unwrap_or((common * base).max(LEAST_LOSS_MARGIN)),
            _ => own.unwrap_or(common).ln_1p(),
        }
    }

    pub(super) fn show_value(self, value: f64) -> String {
        let unit = if self == Self::Throughput { "/s" } else { "" };
        self.measure().show(value) + unit
    }

    pub(super) fn show_change(self, change: f64) -> String {
        let percent = change * 100.0;
        match self {
            Self::Loss => format!("{percent:+.2} pt"),
            _ => format!("{percent:+.1}%"),
        }
    }
}
