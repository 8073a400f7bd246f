//! Figures as text: the table of configurations, that of classes, and a row in brief.

use itertools::Itertools;
use maud::{Markup, html};

use super::MAX_ROWS;
use super::workload::Workload;
use crate::number::micros;
use crate::number::{percent, plain};
use crate::stats::{Assessment, Estimate, Group, Measure, Row};
use crate::text::printable;

const MEASURES: [(&str, Measure); 8] = [
    ("Lost", Measure::LossRatio),
    ("p50", Measure::LatencyP50),
    ("p99", Measure::LatencyP99),
    ("p99.9", Measure::LatencyP999),
    ("Tasks/s", Measure::Throughput),
    ("Mean wait", Measure::WaitMean),
    ("CPU/task", Measure::CpuPerTask),
    ("Peak threads", Measure::PeakThreads),
];

pub(super) fn configurations(workload: &Workload<'_>, group: &Group<'_>) -> Markup {
    let chosen = workload.report.featured_pool();
    let rows = group
        .rows
        .iter()
        .sorted_by_key(|row| Some(row.cell.pool) != chosen)
        .take(MAX_ROWS);
    let headings = ["Rank", "Configuration"]
        .into_iter()
        .chain(group.target_us.map(|_| "On time"));
    let headings = headings
        .chain(MEASURES.map(|(heading, _)| heading))
        .chain(["Trials"]);
    html! {
        figure.listing {
            figcaption {
                h4 { "Configurations, " (group.source.source()) }
                p {
                    @if chosen.is_some() { "The search drops poor candidates early, so numbers of trials differ. " }
                    "“=” marks those within the noise of the best. Click a heading to sort."
                    @if group.rows.len() > MAX_ROWS {
                        " These are the first " (MAX_ROWS) " of " (group.rows.len()) "; summary.csv has all."
                    }
                }
            }
            p.filter hidden {
                input type="search" placeholder="Filter: array, block" aria-label="Filter the configurations";
                output {}
            }
            div.scroll tabindex="0" {
                table.figures.sortable {
                    thead { tr { @for heading in headings { th scope="col" { button type="button" { (heading) } } } } }
                    tbody { @for row in rows { (line(workload, group, row)) } }
                }
            }
        }
    }
}

fn line(workload: &Workload<'_>, group: &Group<'_>, row: &Row<'_>) -> Markup {
    html! {
        tr {
            td data-value=[row.rank] { (row.marked_rank().unwrap_or("–".into())) }
            th scope="row" {
                @if let Some(mark) = workload.mark(row) { (mark.swatch()) }
                (printable(&row.pool.label()))
                @for tag in tags(workload, group, row) { " " span.tag { (tag) } }
            }
            @if group.target_us.is_some() { (cell(row.on_time, percent)) }
            @for (_, measure) in MEASURES { (cell(row.estimate(measure), |value| measure.show(value))) }
            td data-value=(row.trials.len()) { (row.trials.len()) }
        }
    }
}

fn tags(workload: &Workload<'_>, group: &Group<'_>, row: &Row<'_>) -> Vec<&'static str> {
    let (objective, tuning) = (
        &workload.report.run.design.objective,
        workload.report.tuning,
    );
    let pool = Some(row.cell.pool);
    let is_judged = !objective.is_empty() && !row.total.is_distorted();
    let tags = [
        (tuning.is_some_and(|tuning| tuning.choice == pool), "chosen"),
        (
            tuning.is_some_and(|tuning| tuning.choice.is_none() && tuning.nearest == pool),
            "nearest miss",
        ),
        (
            is_judged && !Assessment::new(objective, group.load, &row.total).is_met(),
            "misses the objective",
        ),
    ];
    tags.into_iter()
        .filter_map(|(applies, tag)| applies.then_some(tag))
        .chain(row.flags())
        .collect()
}

fn cell(estimate: Option<Estimate>, format: impl Fn(f64) -> String) -> Markup {
    let Some(Estimate { value, interval }) = estimate else {
        return html! { td { "–" } };
    };
    let ends = interval.map(|(low, high)| (format(low), format(high)));
    html! {
        td data-value=(value as f32) {
            (format(value))
            @if let Some((low, high)) = ends.filter(|(low, high)| low != high) { small { (range(&low, &high)) } }
        }
    }
}

/// Names a unit that both ends share only once: `1.20–1.45 ms`.
fn range(low: &str, high: &str) -> String {
    let unit = high.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let low = if low == "0 s" { "0" } else { low };
    format!("{}–{high}", low.strip_suffix(unit).unwrap_or(low))
}

pub(super) fn classes<'a>(workload: &Workload<'a>, group: &'a Group<'a>) -> Markup {
    let leaders = workload
        .leaders
        .iter()
        .filter_map(|leader| Some((leader.mark, leader.row(group)?)));
    let measures = &MEASURES[..6];
    html! {
        figure {
            figcaption { h4 { "Classes" } p { "How each leader serves each class of task." } }
            div.scroll tabindex="0" {
                table.figures {
                    thead {
                        tr {
                            th.name scope="col" { "Class" }
                            th scope="col" { "Configuration" }
                            @for (heading, _) in measures { th scope="col" { (heading) } }
                        }
                    }
                    @for (class, name) in group.load.class_names().enumerate() {
                        @for (mark, row) in leaders.clone() {
                            tr {
                                td.name { (printable(name)) }
                                th scope="row" { (mark.swatch()) (printable(&row.pool.label())) }
                                @for &(_, measure) in measures {
                                    (cell(row.class_estimate(measure, Some(class)), |value| measure.show(value)))
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// What the row is ranked by.
pub(super) fn score(row: &Row<'_>) -> Option<String> {
    let throughput = || Some(format!("{}/s", plain(Measure::Throughput.of(&row.total)?)));
    row.on_time
        .map(|share| percent(share.value))
        .or_else(throughput)
}

pub(super) fn loss_and_tail(row: &Row<'_>) -> impl Iterator<Item = String> {
    let figures = [
        Measure::LossRatio
            .of(&row.total)
            .map(|loss| format!("{} lost", percent(loss))),
        Measure::LatencyP99
            .of(&row.total)
            .map(|us| format!("p99 {}", micros(us))),
        row.total.saturated.then(|| "saturated".into()),
    ];
    figures.into_iter().flatten()
}

/// Such as `1990 tasks/s, 0.5% lost, p99 12.0 ms`.
pub(super) fn brief(row: &Row<'_>) -> String {
    let throughput = Measure::Throughput
        .of(&row.total)
        .map(|rate| format!("{} tasks/s", plain(rate)));
    throughput.into_iter().chain(loss_and_tail(row)).join(", ")
}
