//! Orders the rows of a group, so that none wins by dropping work.

use itertools::Itertools;

use super::{Measure, Row, estimate};
use crate::plan::{Load, Objective};
use crate::store::Trial;
use crate::trial::Measurement;

/// Without an objective, a task is on time if it is done within this many mean service times.
const TARGET_IN_SERVICE_TIMES: f64 = 10.0;
const SHORTEST_TARGET_US: f64 = 1000.0;

pub(super) fn target_us(load: &Load, objective: &Objective, rows: &[Row<'_>]) -> Option<f64> {
    if load.is_closed() {
        return None;
    }
    if let Some(target) = objective.target() {
        return Some(target.as_secs_f64() * 1e6);
    }
    let achieved = rows
        .iter()
        .filter_map(|row| row.total.all.service_mean_us());
    let service_us = match load.has_known_service() {
        true => load.mean_service().as_secs_f64() * 1e6,
        false => achieved.reduce(f64::min).unwrap_or(0.0),
    };
    Some((TARGET_IN_SERVICE_TIMES * service_us).max(SHORTEST_TARGET_US))
}

/// More is better.
fn score(measurement: &Measurement, target_us: Option<f64>) -> Option<f64> {
    match target_us {
        Some(_) if measurement.is_distorted() => None,
        Some(target_us) => measurement.on_time_ratio(None, target_us),
        None => Measure::Throughput.of(measurement),
    }
}

pub(super) fn rank(rows: &mut Vec<Row<'_>>, target_us: Option<f64>) {
    let score = |measurement: &Measurement| score(measurement, target_us);
    // Lower keys first. Among rows that are equally often on time, the shorter tail wins.
    let keyed = rows.drain(..).map(|row| {
        let (score, tail) = (score(&row.total), Measure::LatencyP99.of(&row.total));
        let flags = (
            score.is_none() || row.spoilage().is_some(),
            row.total.saturated,
        );
        (flags, [-score.unwrap_or(0.0), tail.unwrap_or(0.0)], row)
    });
    *rows = keyed
        .sorted_by(|a, b| {
            (a.0, a.1)
                .partial_cmp(&(b.0, b.1))
                .expect("figures are finite")
        })
        .map(|(_, _, row)| row)
        .collect();
    for index in 0..rows.len() {
        if score(&rows[index].total).is_none() || rows[index].spoilage().is_some() {
            break;
        }
        let tied = is_tied(&rows[0], &rows[index], target_us);
        let row = &mut rows[index];
        row.on_time = target_us.and_then(|_| row.estimate_of(score, 1.0));
        (row.rank, row.tied) = (Some(index + 1), tied);
    }
}

/// Compares trials that had the same seed, which takes the schedule's own luck out of the noise.
fn is_tied(best: &Row<'_>, row: &Row<'_>, target_us: Option<f64>) -> Option<bool> {
    let is_behind = |of: &dyn Fn(&Measurement) -> Option<f64>| {
        let lead = |(a, b): (&&Trial, &&Trial)| Some(of(&a.measurement)? - of(&b.measurement)?);
        let pairs = best.trials.iter().cartesian_product(&row.trials);
        let leads = pairs
            .filter(|(a, b)| a.seed == b.seed)
            .filter_map(lead)
            .collect_vec();
        estimate::is_above_zero(&leads)
    };
    let scores_less = is_behind(&|measurement| score(measurement, target_us))?;
    let has_longer_tail = target_us.is_some()
        && is_behind(&|measurement| Some(-Measure::LatencyP99.of(measurement)?.ln())) == Some(true);
    Some(!scores_less && !has_longer_tail && row.total.saturated == best.total.saturated)
}
