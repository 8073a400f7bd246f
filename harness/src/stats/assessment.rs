//! Holds a measurement against an objective.

use crate::number;
use crate::plan::{Goal, Load, Objective};
use crate::trial::{Measurement, Tally};

/// Missing a throughput goal by this share counts as much as losing twice the tasks allowed.
const THROUGHPUT_STEP: f64 = 0.05;

#[derive(Clone, Debug)]
pub(crate) struct Assessment {
    /// How much of its allowance the worst goal used. Up to 1 meets the objective; 2 means, for
    /// example, twice as many late tasks as allowed. Infinite if the figures cannot be used.
    pub usage: f64,
    /// The largest share of tasks by which a goal was missed, to tell a near miss from a far one.
    pub excess: f64,
    /// What was found for each goal that was met.
    pub met: Vec<String>,
    /// The same for each that was not.
    pub missed: Vec<String>,
}

impl Assessment {
    pub(crate) fn new(objective: &Objective, load: &Load, measurement: &Measurement) -> Self {
        let mut assessment = Self {
            usage: 0.0,
            excess: 0.0,
            met: Vec::new(),
            missed: Vec::new(),
        };
        if measurement.is_distorted() {
            assessment.add(
                f64::INFINITY,
                1.0,
                "the speed-up distorted the figures".into(),
            );
            return assessment;
        }
        for (class, goal) in objective.goals(load) {
            let (usage, excess, found) = check(goal, measurement.tally(class), measurement);
            let scope = class.map(|class| format!(" in class {}", load.classes[class].name));
            assessment.add(usage, excess, found + &scope.unwrap_or_default());
        }
        if measurement.saturated {
            assessment.add(2.0, 0.0, "the backlog kept growing".into());
        }
        assessment
    }

    pub(crate) fn is_met(&self) -> bool {
        self.missed.is_empty()
    }

    fn add(&mut self, usage: f64, excess: f64, found: String) {
        (self.usage, self.excess) = (self.usage.max(usage), self.excess.max(excess));
        match usage <= 1.0 {
            true => self.met.push(found),
            false => self.missed.push(found),
        }
    }
}

/// Returns the goal's usage and excess, and what was found.
fn check(goal: Goal, tally: &Tally, measurement: &Measurement) -> (f64, f64, String) {
    let against = |bad: f64, allowed: f64, found| {
        // Rounding must not turn a share of exactly the allowance into a miss.
        let usage = if bad == 0.0 {
            0.0
        } else {
            bad / (allowed * (1.0 + 1e-9))
        };
        (usage, bad - allowed, found)
    };
    if tally.counts.offered == 0 {
        return (2.0, 0.0, "no task arrived".into());
    }
    match goal {
        Goal::Latency { percent, within } => {
            let on_time = tally
                .on_time_ratio(within.as_secs_f64() * 1e6)
                .unwrap_or(0.0);
            let mut found = format!(
                "{} done within {}",
                number::percent(on_time),
                number::time(within)
            );
            if let Some(us) = tally.latency.quantile_us(percent / 100.0) {
                found += &format!(" (p{percent} {})", number::micros(us));
            }
            against(1.0 - on_time, 1.0 - percent / 100.0, found)
        }
        Goal::MaxLoss(allowed) => {
            let lost = tally.loss_ratio().unwrap_or(0.0);
            against(lost, allowed, format!("{} lost", number::percent(lost)))
        }
        Goal::MinThroughput(wanted) => {
            let rate = tally.delivered as f64 / measurement.measured_s;
            let short = 1.0 - rate / wanted;
            (
                1.0 + short / THROUGHPUT_STEP,
                short,
                format!("{} tasks/s", number::plain(rate)),
            )
        }
    }
}
