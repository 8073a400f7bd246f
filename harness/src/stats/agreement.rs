//! Whether two runs of one schedule on one pool came out alike.

use super::assessment::missed_share;
use super::{Assessment, Measure};
use crate::plan::{Load, Objective};
use crate::trial::Measurement;

/// Of a latency or a throughput.
const TOLERANCE: f64 = 0.15;
/// A few wake-ups, in real time, which is all that separates two runs of very short tasks.
const SLACK_US: f64 = 200.0;
const LOSS_TOLERANCE: f64 = 0.01;

/// Names a figure in which `found` is not as `expected`.
pub(crate) fn disagreement(
    objective: &Objective,
    load: &Load,
    expected: &Measurement,
    found: &Measurement,
) -> Option<&'static str> {
    let differs = |measure: Measure, share: f64, slack: f64| match (
        measure.of(expected),
        measure.of(found),
    ) {
        (Some(expected), Some(found)) => (found - expected).abs() > share * expected + slack,
        (expected, found) => expected.is_some() != found.is_some(),
    };
    let is_met = |it| Assessment::new(objective, load, it).is_met();
    let verdict = (is_met(expected) && !is_met(found)).then_some("result against the objective");
    if load.is_closed() {
        return differs(Measure::Throughput, TOLERANCE, 0.0)
            .then_some("throughput")
            .or(verdict);
    }
    // Where latencies lie close together, a small shift makes most tasks late.
    let misses_more = objective.goals(load).into_iter().any(|goal| {
        let [expected, found] =
            [expected, found].map(|it| missed_share(objective, load, goal, it).0);
        (goal.1.allowance())
            .is_some_and(|allowed| found > allowed.max(1.5 * expected + allowed / 2.0))
    });
    let slack_us = SLACK_US * found.speedup;
    let figures = [
        (differs(Measure::LossRatio, 0.0, LOSS_TOLERANCE), "loss"),
        (
            differs(Measure::LatencyMean, TOLERANCE, slack_us),
            "mean latency",
        ),
        (differs(Measure::LatencyP99, TOLERANCE, slack_us), "p99"),
        (misses_more, "share of late or lost tasks"),
    ];
    figures
        .into_iter()
        .find_map(|(differs, figure)| differs.then_some(figure))
        .or(verdict)
}
