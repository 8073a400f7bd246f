//! `report.html`: one file that needs no network, and no script except to sort and filter.
//!
//! Every piece of text goes through maud, which escapes it. Only this module's own style sheet and
//! script are inserted raw.

mod axis;
mod chart;
mod figures;
mod heat;
mod mark;
mod section;
mod table;
#[cfg(test)]
mod tests;
mod workload;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::workload::Workload;
use crate::{
    number, output::Conclusion, plan::Clock, stats::Report, store::Purpose, text::printable,
};

/// Loads that get charts and a table. More would make a page that browsers struggle with.
const MAX_LOADS: usize = 50;
/// The rows of one load that are listed and plotted.
const MAX_ROWS: usize = 1000;
/// Forbids the page to fetch anything.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub(crate) fn page(report: &Report<'_>) -> String {
    let (workloads, left_out) = Workload::all(report);
    let title = match report.run.command {
        Purpose::Tune => "poolbench tuning",
        Purpose::Simulate => "poolbench simulation",
        _ => "poolbench sweep",
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (title) ", " (printable(&report.run.started)) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                header {
                    h1 { (title) }
                    p.aside { (scope(report)) }
                }
                main {
                    (conclusion(report))
                    @if workloads.len() > 1 { (contents(&workloads)) }
                    @for (index, workload) in workloads.iter().enumerate() {
                        section id={ "workload-" (index) } { (section::workload(workload)) }
                    }
                    @if left_out > 0 {
                        p.aside { "summary.csv has " (number::count(left_out, "more load")) "." }
                    }
                }
                (about(report))
                script { (PreEscaped(include_str!("report.js"))) }
            }
        }
    };
    page.into_string()
}

fn scope(report: &Report<'_>) -> String {
    format!(
        "{}, {}, started {}",
        number::count(report.run.design.pools.len(), "configuration"),
        number::count(report.trials.len(), "trial"),
        printable(&report.run.started),
    )
}

fn conclusion(report: &Report<'_>) -> Markup {
    let conclusions = report.conclusions();
    let caveats = report.caveats();
    let code = [
        ("pool.toml", report.pool_toml()),
        ("The same in Rust", report.builder_code()),
    ];
    html! {
        section #conclusion {
            h2 { "Conclusion" }
            @if conclusions.is_empty() { p { "No trial finished, so there is nothing to conclude." } }
            @for Conclusion { lead, rest } in &conclusions {
                p { @if !lead.is_empty() { strong { (printable(lead)) } } (printable(rest)) }
            }
            div.grid {
                @for (name, text) in code {
                    @if let Some(text) = text {
                        figure { figcaption { h4 { (name) } } pre { (text) } }
                    }
                }
            }
            @if !caveats.is_empty() {
                ul.caveats { @for caveat in caveats { li { (printable(&caveat)) } } }
            }
        }
    }
}

fn contents(workloads: &[Workload<'_>]) -> Markup {
    html! {
        nav aria-label="Workloads" {
            @for (index, workload) in workloads.iter().enumerate() {
                a href={ "#workload-" (index) } { (printable(&workload.title())) }
            }
        }
    }
}

fn about(report: &Report<'_>) -> Markup {
    let has = |source| report.groups.iter().any(|group| group.source == source);
    html! {
        footer {
            h2 { "How this was found" }
            p {
                @if has(Clock::Real) { "Each measured trial ran in a process of its own. " }
                @if has(Clock::Virtual) {
                    "Each simulated trial ran the real queue and policy in virtual time, with no real threads. "
                }
                "Latency runs from when a task was due to "
                "arrive until it finished, and covers finished tasks only, so read it beside the "
                "loss. A lost task is never on time. Whiskers and ranges are 95% confidence "
                "intervals over trials. summary.csv and trials.csv hold every figure."
            }
            @for (index, host) in report.run.hosts.iter().enumerate() {
                p {
                    "Machine " (index + 1) ": " (printable(&host.to_string()))
                    @if let Some(commit) = &host.commit { "; commit " (printable(commit)) }
                }
            }
        }
    }
}
