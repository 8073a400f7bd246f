//! What each chart shows.

use itertools::Itertools;

use super::MAX_ROWS;
use super::axis::{Axis, Spacing};
use super::chart::{Chart, Point, Series};
use super::mark::Mark;
use super::table::brief;
use super::workload::{Leader, Workload};
use crate::number;
use crate::plan::Pool;
use crate::stats::{Group, Measure, Row};
use crate::text::printable;
use crate::trial::Sample;

/// The percentiles that have intervals, by their count of nines.
const MARKED: [(f64, Measure); 4] = [
    (std::f64::consts::LOG10_2, Measure::LatencyP50),
    (1.0, Measure::LatencyP90),
    (2.0, Measure::LatencyP99),
    (3.0, Measure::LatencyP999),
];

fn p99_axis() -> Axis {
    Axis::time("p99 latency", Spacing::Wide)
}

fn loss_axis() -> Axis {
    Axis::share("Tasks lost")
}

fn point(row: &Row<'_>, x: f64, measure: Measure) -> Option<Point> {
    let tip = Some(format!("{}\n{}", printable(&row.pool.label()), brief(row)));
    Some(Point {
        x,
        y: row.estimate(measure)?,
        tip,
        saturated: row.total.saturated,
    })
}

/// A line for each leader.
fn lines<'a>(workload: &Workload<'a>, points: impl Fn(Leader<'a>) -> Vec<Point>) -> Vec<Series> {
    let line = |&leader: &Leader<'a>| {
        let points = points(leader)
            .into_iter()
            .sorted_by(|a, b| a.x.total_cmp(&b.x))
            .collect();
        Series {
            mark: leader.mark,
            nudge: 0.0,
            joined: true,
            points,
        }
    };
    workload.leaders.iter().map(line).collect()
}

/// For lines that share their values of x, and often those of y too.
fn side_by_side(mut lines: Vec<Series>) -> Vec<Series> {
    for (line, nudge) in lines.iter_mut().zip([0.0, 3.0, -3.0, 6.0, -6.0, 9.0]) {
        line.nudge = nudge;
    }
    lines
}

/// A grey dot for each configuration that is no leader, without whiskers, which would hide them.
fn others(
    workload: &Workload<'_>,
    group: &Group<'_>,
    point: impl Fn(&Row<'_>) -> Option<Point>,
) -> Series {
    let rows = group
        .rows
        .iter()
        .take(MAX_ROWS)
        .filter(|row| workload.mark(row).is_none());
    let mut points = rows.filter_map(point).collect_vec();
    points.iter_mut().for_each(|point| point.y.interval = None);
    Series {
        mark: Mark::OTHER,
        nudge: 0.0,
        joined: false,
        points,
    }
}

/// Latency and loss.
pub(super) fn against_load<'a>(workload: &Workload<'a>) -> [Chart; 2] {
    let series = |measure| {
        lines(workload, |leader| {
            let at = |group: &&'a Group<'a>| point(leader.row(group)?, group.load.rate()?, measure);
            workload.groups.iter().filter_map(at).collect()
        })
    };
    let x = Axis::count("Tasks offered a second", Spacing::Wide);
    let latency = Chart {
        title: "Latency against offered load",
        caption: "Where a line turns up, the pool is running out of room.",
        x,
        y: p99_axis(),
        series: side_by_side(series(Measure::LatencyP99)),
        target: workload.focus().target_us,
    };
    let loss = Chart {
        title: "Loss against offered load",
        caption: "Rejected, discarded, failed or unfinished. Losing tasks flatters latency.",
        x,
        y: loss_axis(),
        series: side_by_side(series(Measure::LossRatio)),
        target: None,
    };
    [latency, loss]
}

pub(super) fn throughput<'a>(workload: &Workload<'a>, group: &'a Group<'a>) -> Chart {
    let at = |row: &Row<'_>| point(row, row.pool.max_threads as f64, Measure::Throughput);
    let mut series = side_by_side(lines(workload, |leader| {
        // Leaders that differ only in size share the line of the first of them.
        let first = workload
            .leaders
            .iter()
            .find(|other| differ_only_in_size(other.pool, leader.pool));
        if first.is_some_and(|first| first.index != leader.index) {
            return leader.row(group).and_then(at).into_iter().collect();
        }
        let resized = group
            .rows
            .iter()
            .filter(|row| differ_only_in_size(leader.pool, row.pool));
        resized.filter_map(at).collect()
    }));
    series.push(others(workload, group, at));
    Chart {
        title: "Throughput against threads",
        caption: "Each line is a leader with only its number of threads changed.",
        x: Axis::count("Threads, at most", Spacing::Whole),
        y: Axis::count("Tasks done a second", Spacing::Linear),
        series,
        target: None,
    }
}

/// A fixed pool is compared with fixed ones, and one that grows with those of its core size.
fn differ_only_in_size(one: &Pool, other: &Pool) -> bool {
    let is_fixed = one.core_threads == one.max_threads;
    let core_threads = if is_fixed {
        other.max_threads
    } else {
        one.core_threads
    };
    *other
        == Pool {
            core_threads,
            max_threads: other.max_threads,
            ..one.clone()
        }
}

pub(super) fn percentiles<'a>(workload: &Workload<'a>, group: &'a Group<'a>) -> Chart {
    Chart {
        title: "Latency percentiles",
        caption: "Of the tasks that finished, in all trials together.",
        x: Axis::nines("Percentile"),
        y: Axis::time("Latency", Spacing::Wide),
        series: side_by_side(lines(workload, |leader| {
            leader.row(group).map(percentile_curve).unwrap_or_default()
        })),
        target: group.target_us,
    }
}

fn percentile_curve(row: &Row<'_>) -> Vec<Point> {
    let total = &row.total;
    // Past this, a percentile would only repeat the maximum.
    let reach = (total.all.counts.completed as f64).log10().min(4.0);
    let between = (4..=40).filter(|tenths| tenths % 10 != 0 || *tenths == 40);
    let bends = between
        .map(|tenths| f64::from(tenths) / 10.0)
        .filter_map(|nines| {
            let micros = total.all.latency.quantile_us(1.0 - 10_f64.powf(-nines))?;
            let is_shown = !total.is_distorted() && micros >= total.resolution_us();
            is_shown.then(|| Point::bend(nines, micros))
        });
    let marked = MARKED.into_iter().filter_map(|(nines, measure)| {
        let point = point(row, nines, measure)?;
        let tip = format!(
            "{}\n{}",
            printable(&row.pool.label()),
            number::micros(point.y.value)
        );
        Some(Point {
            tip: Some(tip),
            ..point
        })
    });
    bends
        .chain(marked)
        .filter(|point| point.x <= reach)
        .collect()
}

pub(super) fn loss<'a>(workload: &Workload<'a>, group: &'a Group<'a>) -> Chart {
    let at = |row: &Row<'_>| point(row, Measure::LatencyP99.of(&row.total)?, Measure::LossRatio);
    let mut series = lines(workload, |leader| {
        leader.row(group).and_then(at).into_iter().collect()
    });
    series.push(others(workload, group, at));
    Chart {
        title: "Loss against latency",
        caption: "Every configuration. The lower left is best.",
        x: p99_axis(),
        y: loss_axis(),
        series,
        target: None,
    }
}

/// Queue depth and threads. More than three such jagged lines cannot be followed.
pub(super) fn over_time<'a>(workload: &Workload<'a>, group: &'a Group<'a>) -> [Chart; 2] {
    let chart = |title, y, level: fn(&Sample) -> usize| {
        let line = |(place, leader): (usize, &Leader<'a>)| {
            let row = leader.row(group).filter(|row| !row.total.is_distorted())?;
            Some(Series {
                mark: leader.mark,
                nudge: 0.0,
                joined: true,
                points: timeline(row, place, level),
            })
        };
        Chart {
            title,
            caption: "Sampled during one trial each of up to three leaders.",
            x: Axis::time("Time", Spacing::Linear),
            y: Axis::count(y, Spacing::Whole),
            series: workload
                .leaders
                .iter()
                .enumerate()
                .filter_map(line)
                .take(3)
                .collect(),
            target: None,
        }
    };
    [
        chart("Queue depth over time", "Tasks queued", |sample| sample.1),
        chart("Threads over time", "Threads", |sample| sample.2),
    ]
}

/// Each line is marked at moments of its own, so that lines which coincide can all be seen.
fn timeline(row: &Row<'_>, place: usize, level: fn(&Sample) -> usize) -> Vec<Point> {
    let samples = &row.total.timeline;
    let marked = [1, 4].map(|first| samples.len() * (first + place) / 7);
    let point = |(index, sample): (usize, &Sample)| Point {
        tip: marked
            .contains(&index)
            .then(|| printable(&row.pool.label()).into()),
        ..Point::bend(sample.0 as f64, level(sample) as f64)
    };
    samples.iter().enumerate().map(point).collect()
}
