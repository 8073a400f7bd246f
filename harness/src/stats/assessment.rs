//! Holds a measurement against an objective.

use crate::number;
use crate::plan::{Goal, Load, Objective};
use crate::trial::Measurement;

/// Missing a throughput goal by this share counts as much as losing twice the tasks allowed.
const THROUGHPUT_STEP: f64 = 0.05;

#[derive(Clone, Debug, Default)]
pub(crate) struct Assessment {
    /// How much of its allowance the worst goal used. Up to 1 meets the objective; 2 means, for
    /// example, twice as many late tasks as allowed. Infinite if the figures cannot be used.
    pub usage: f64,
    /// The largest share of tasks by which a goal was missed, to tell a near miss from a far one.
    pub excess: f64,
    /// Whether too many tasks are late, even if those that were lost are forgiven.
    pub is_slow: bool,
    /// Whether too many tasks were lost.
    pub is_lossy: bool,
    /// What was found for each goal that was met.
    pub met: Vec<String>,
    /// The same for each that was not.
    pub missed: Vec<String>,
}

impl Assessment {
    pub(crate) fn new(objective: &Objective, load: &Load, measurement: &Measurement) -> Self {
        let mut assessment = Self::default();
        if measurement.is_distorted() {
            assessment.add(
                f64::INFINITY,
                1.0,
                "the speed-up distorted the figures".into(),
            );
            return assessment;
        }
        for (class, goal) in objective.goals(load) {
            let scope = class.map(|class| format!(" in class {}", load.classes[class].name));
            let (scope, tally) = (scope.unwrap_or_default(), measurement.tally(class));
            if tally.counts.offered == 0 {
                assessment.add(2.0, 0.0, format!("no task arrived{scope}"));
            } else if let Goal::MinThroughput(wanted) = goal {
                let rate = tally.delivered as f64 / measurement.measured_s;
                let (short, found) = (1.0 - rate / wanted, number::plain(rate));
                assessment.add(
                    1.0 + short / THROUGHPUT_STEP,
                    short,
                    format!("{found} tasks/s{scope}"),
                );
            } else {
                let (bad, found) = missed_share(objective, load, (class, goal), measurement);
                // Rounding must not turn a share of exactly the allowance into a miss.
                let allowed = goal.allowance().unwrap_or(0.0) * (1.0 + 1e-9);
                let lost =
                    missed_share(objective, load, (class, Goal::MaxLoss(0.0)), measurement).0;
                assessment.is_slow |= bad - lost > allowed;
                assessment.is_lossy |= lost > allowed;
                assessment.add(
                    if bad == 0.0 { 0.0 } else { bad / allowed },
                    bad - allowed,
                    found + &scope,
                );
            }
        }
        if measurement.saturated && !load.replay().is_some_and(|it| it.is_batch.0) {
            assessment.is_slow = true;
            assessment.add(2.0, 0.0, "the backlog kept growing".into());
        }
        assessment
    }

    pub(crate) fn is_met(&self) -> bool {
        self.missed.is_empty()
    }

    /// All that was found, with the misses first.
    pub(crate) fn findings(&self) -> String {
        let missed = self
            .missed
            .iter()
            .map(|found| format!("{found}, which misses"));
        itertools::join(missed.chain(self.met.iter().cloned()), "; ")
    }

    fn add(&mut self, usage: f64, excess: f64, found: String) {
        (self.usage, self.excess) = (self.usage.max(usage), self.excess.max(excess));
        match usage <= 1.0 {
            true => self.met.push(found),
            false => self.missed.push(found),
        }
    }
}

/// The share of tasks that miss a goal of latency or loss, and that in words. If the objective has
/// a window, it is that of the worst one.
pub(super) fn missed_share(
    objective: &Objective,
    load: &Load,
    (class, goal): (Option<usize>, Goal),
    measurement: &Measurement,
) -> (f64, String) {
    let tally = measurement.tally(class);
    let worst =
        (measurement.misses(class, goal.within())).filter(|_| objective.terms.window.is_some());
    let worst = worst.map(|misses| misses.worst);
    let whole = match goal.within() {
        Some(within) => {
            (measurement.on_time_ratio(class, within.as_secs_f64() * 1e6)).map(|it| 1.0 - it)
        }
        None => tally.loss_ratio(),
    };
    let bad = worst.map_or(whole.unwrap_or(0.0), |window| window.share());
    let mut found = match goal.within() {
        Some(within) => format!(
            "{} done within {}",
            number::percent(1.0 - bad),
            number::time(within)
        ),
        None => format!("{} lost", number::percent(bad)),
    };
    if let Some(window) = worst.filter(|window| window.missed > 0) {
        let start = load.replay().filter(|_| load.variant.is_none());
        let start = start.map(|replay| format!(" (from {})", replay.in_file(window.from_s)));
        found += &format!(" in the worst window{}", start.unwrap_or_default());
    } else if let Goal::Latency { percent, .. } = goal
        && let Some(us) = tally.latency.quantile_us(percent / 100.0)
    {
        found += &format!(" (p{percent} {})", number::micros(us));
    }
    (bad, found)
}
