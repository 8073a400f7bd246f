//! Stored results in the formats of other tools.

pub(crate) mod junit;
pub(crate) mod markdown;
mod trackers;

use anyhow::ensure;
use clap::ValueEnum;
use itertools::Itertools;

use crate::output::{self, Ranking};
use crate::stats::{Assessment, Group, Report, Row};
use junit::{Case, Status};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Format {
    /// Latency, CPU time and loss, for that action's `customSmallerIsBetter`
    GithubActionBenchmark,
    /// Throughput, for its `customBiggerIsBetter`
    GithubActionBenchmarkBigger,
    /// Bencher Metric Format version 1, which new projects use
    #[value(alias = "bencher-v1")]
    Bencher,
    /// Bencher Metric Format version 0
    BencherV0,
    /// A gate's checks, or a sweep's summary
    Csv,
    /// The same, for a job summary
    Markdown,
    /// A gate's checks, or a sweep's rows against its objective
    Junit,
}

pub(crate) fn export(report: &Report<'_>, format: Format) -> anyhow::Result<String> {
    ensure!(!report.groups.is_empty(), "the folder holds no trials");
    let json = match format {
        Format::Csv => return Ok(String::from_utf8(output::summary_sheet(report)?)?),
        Format::Markdown => return Ok(summary(report)),
        Format::Junit => return against_objective(report),
        Format::GithubActionBenchmark => trackers::github(report, false),
        Format::GithubActionBenchmarkBigger => trackers::github(report, true),
        Format::Bencher => trackers::bencher_v1(report),
        Format::BencherV0 => trackers::bencher_v0(report),
    };
    trackers::require_distinct_names(report)?;
    Ok(format!("{json:#}"))
}

fn summary(report: &Report<'_>) -> String {
    let tables = report.groups.iter().map(|group| {
        let ranking = Ranking::new(report, group);
        let table = markdown::table(&ranking.header, ranking.rows());
        format!("### {}\n\n{table}", markdown::escape(&ranking.heading))
    });
    let conclusions = report.conclusions().into_iter().map(|c| c.to_string());
    let sentences = [Ranking::KEY.into()].into_iter().chain(conclusions);
    let sentences = (sentences.chain(report.caveats())).map(|text| markdown::escape(&text));
    tables.chain(sentences).join("\n\n")
}

fn against_objective(report: &Report<'_>) -> anyhow::Result<String> {
    let objective = &report.run.design.objective;
    ensure!(
        !objective.is_empty(),
        "the plan has no objective, so no row can pass or fail; `gate` and `compare` write JUnit too"
    );
    let case = |(group, row): (&Group<'_>, &Row<'_>)| {
        let assessment = Assessment::new(objective, group.load, &row.total);
        let (status, found) = match assessment.is_met() {
            true => (Status::Passed, assessment.met),
            false => (Status::Failed, assessment.missed),
        };
        Case {
            group: report.title(group),
            name: row.pool.label(),
            status,
            message: found.join(", "),
        }
    };
    Ok(junit::report(&report.rows().map(case).collect_vec()))
}
