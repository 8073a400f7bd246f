//! The JSON that github-action-benchmark and Bencher read.

use anyhow::ensure;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::number;
use crate::plan::{Clock, Pool};
use crate::stats::{Estimate, Group, Measure, Report, Row};
use crate::text::printable;

/// Each measure with its unit, and with its slug at Bencher and the factor to its unit there.
/// `latency` and `throughput` are built into Bencher, in nanoseconds and operations a second.
const MEASURES: [(Measure, &str, &str, f64); 5] = [
    (Measure::Throughput, "tasks/s", "throughput", 1.0),
    (Measure::LatencyP50, "us", "latency", 1e3),
    (Measure::LatencyP99, "us", "latency-p99", 1e3),
    (Measure::CpuPerTask, "us", "cpu-per-task", 1e3),
    (Measure::LossRatio, "ratio", "loss-ratio", 1.0),
];

/// Bencher takes eight parameters at most. These and the rate are six; other keys join the name.
const PARAMETERS: [&str; 5] = ["queue", "capacity", "policy", "core_threads", "max_threads"];

fn name(group: &Group<'_>, row: &Row<'_>) -> String {
    printable(&format!("{} / {}", group.label(), row.pool.label())).into()
}

/// A tracker would merge rows of one name without a word.
pub(super) fn require_distinct_names(report: &Report<'_>) -> anyhow::Result<()> {
    let names = report.rows().map(|(group, row)| name(group, row));
    let twice = names.duplicates().next();
    ensure!(
        twice.is_none(),
        "two rows are both called `{}`; export each machine's shard by itself, and give rates \
         that are nearly equal a workload each",
        twice.unwrap_or_default()
    );
    Ok(())
}

/// The action takes one direction for a whole file.
pub(super) fn github(report: &Report<'_>, bigger_is_better: bool) -> Value {
    let measures = MEASURES.iter();
    let measures = measures.filter(|m| (m.0 == Measure::Throughput) == bigger_is_better);
    let entries = report.rows().flat_map(|(group, row)| {
        measures.clone().filter_map(move |&(measure, unit, ..)| {
            let estimate = row.estimate(measure)?;
            let mut entry = json!({
                "name": format!("{} / {}", name(group, row), measure.column()),
                "unit": unit,
                "value": estimate.value,
                "extra": number::count(row.trials.len(), "trial"),
            });
            if let Some(reach) = estimate.reach() {
                entry["range"] = format!("± {}", number::plain(reach)).into();
            }
            Some(entry)
        })
    });
    entries.collect()
}

fn bencher_measures(row: &Row<'_>) -> Value {
    let measures = MEASURES.iter().filter_map(|&(measure, _, slug, factor)| {
        let Estimate { value, interval } = row.estimate(measure)?;
        let mut metrics = json!({ "value": value * factor });
        if let Some((low, high)) = interval {
            metrics["lower_value"] = (low * factor).into();
            metrics["upper_value"] = (high * factor).into();
        }
        Some((slug, metrics))
    });
    measures.collect()
}

pub(super) fn bencher_v0(report: &Report<'_>) -> Value {
    let benchmark = |(group, row)| (name(group, row), bencher_measures(row));
    report.rows().map(benchmark).collect()
}

pub(super) fn bencher_v1(report: &Report<'_>) -> Value {
    let variants = report.rows().map(|(group, row)| {
        let (mut parameters, rest) = split_settings(row.pool);
        parameters.extend(group.load.rate().map(|rate| ("rate".into(), rate.into())));
        let name = [group.load.workload.clone()]
            .into_iter()
            .chain(rest)
            .chain((group.source == Clock::Virtual).then(|| "simulated".into()))
            .chain(group.load.variant.map(|_| group.load.label()))
            .join(", ");
        let variant = json!({ "parameters": parameters, "measures": bencher_measures(row) });
        (printable(&name).into_owned(), variant)
    });
    let benchmarks = variants.into_group_map().into_iter();
    benchmarks.sorted_by(|a, b| a.0.cmp(&b.0)).collect()
}

/// The pool's [`PARAMETERS`], and those of its other settings that are not at their defaults.
fn split_settings(pool: &Pool) -> (Map<String, Value>, Vec<String>) {
    let Value::Object(settings) = json!(pool.config()) else {
        unreachable!("a config is a table");
    };
    let (parameters, rest): (Map<_, _>, Map<_, _>) =
        (settings.into_iter()).partition(|(key, _)| PARAMETERS.contains(&key.as_str()));
    let rest = rest.iter().map(|(key, value)| format!("{key} = {value}"));
    (parameters, rest.collect())
}
