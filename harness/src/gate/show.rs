//! A comparison for a terminal, a spreadsheet, a job summary and a test report.

use std::path::Path;

use clap::ValueEnum;
use itertools::Itertools;

use super::{BASE, CANDIDATE, Change, Comparison, Evidence, Finding, Verdict};
use crate::export::junit::{self, Case, Status};
use crate::export::markdown;
use crate::output::{self, Record};
use crate::store::replace;
use crate::text::printable;

const HEADER: [&str; 8] = [
    "check",
    "base",
    "candidate",
    "change",
    "95% interval",
    "limit",
    "trials",
    "verdict",
];
/// The most checks that a job summary lists in one table. GitHub drops a summary above 1 MiB.
const MARKDOWN_ROWS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Markdown,
    Junit,
}

impl Format {
    /// Its name in a comparison's folder.
    pub(crate) fn file(self) -> &'static str {
        match self {
            Self::Table => "verdict.txt",
            Self::Csv => "checks.csv",
            Self::Markdown => "summary.md",
            Self::Junit => "junit.xml",
        }
    }
}

/// Leaves the reason in the places where a CI system looks for the verdict.
pub(crate) fn write_error(dir: &Path, error: &anyhow::Error) -> anyhow::Result<()> {
    let message = format!("{error:#}");
    let summary = format!("### Error: no verdict\n\n{}\n", markdown::escape(&message));
    replace(&dir.join(Format::Markdown.file()), summary.as_bytes())?;
    let case = Case {
        group: "poolbench".into(),
        name: "run".into(),
        status: Status::Error,
        message,
    };
    let report = junit::report(&[case]);
    replace(&dir.join(Format::Junit.file()), report.as_bytes())
}

impl Comparison {
    /// With `strict`, a test report counts an inconclusive check as failed rather than skipped.
    pub(crate) fn show(&self, format: Format, strict: bool) -> anyhow::Result<String> {
        Ok(match format {
            Format::Table => self.table(),
            Format::Csv => {
                let records = self.findings.iter().map(Finding::record);
                String::from_utf8(output::encode(records, true)?)?
            }
            Format::Markdown => self.markdown(),
            Format::Junit => {
                let cases = self.findings.iter().map(|finding| finding.case(strict));
                junit::report(&cases.collect_vec())
            }
        })
    }

    pub(crate) fn write_files(&self, dir: &Path, strict: bool) -> anyhow::Result<()> {
        Format::value_variants().iter().try_for_each(|&format| {
            replace(
                &dir.join(format.file()),
                self.show(format, strict)?.as_bytes(),
            )
        })
    }

    fn table(&self) -> String {
        let rows = self
            .findings
            .chunk_by(|a, b| a.cell() == b.cell())
            .map(|findings| {
                let rows = findings.iter().map(Finding::cells);
                let table = output::columns(&HEADER, &[0, HEADER.len() - 1], rows);
                format!("{}\n{table}", printable(&findings[0].cell()))
            });
        let troubles = self.troubles().into_iter().map(|finding| {
            let (verdict, cell) = (finding.verdict, finding.cell());
            format!("{verdict}: {cell}: {}", finding.sentence())
        });
        let lines = (self.notes.iter().cloned().chain(troubles)).chain([self.headline()]);
        let lines = lines.map(|line| printable(&line).into_owned()).join("\n");
        rows.chain([lines]).join("\n\n") + "\n"
    }

    /// Regressions first.
    fn troubles(&self) -> Vec<&Finding> {
        let troubles = self.findings.iter().filter(|f| f.verdict != Verdict::Pass);
        troubles
            .sorted_by(|a, b| b.verdict.cmp(&a.verdict))
            .collect()
    }

    fn markdown(&self) -> String {
        let table = |findings: Vec<&Finding>| {
            let header = ["load", "configuration"].into_iter().chain(HEADER);
            let rows = findings.iter().take(MARKDOWN_ROWS).map(|finding| {
                let names = vec![finding.load.label(), finding.pool.clone()];
                [names, finding.cells()].concat()
            });
            let table = markdown::table(&header.collect_vec(), rows);
            match findings.len().saturating_sub(MARKDOWN_ROWS) {
                0 => table,
                more => format!("{table}\n\n{more} more are in {}.", Format::Csv.file()),
            }
        };
        let mut parts = vec![format!("### {}", self.headline())];
        if self.verdict() != Verdict::Pass {
            parts.push(table(self.troubles()));
        }
        parts.push(format!(
            "<details><summary>All checks</summary>\n\n{}\n\n</details>",
            table(self.findings.iter().collect())
        ));
        parts.extend(self.notes.iter().map(|note| markdown::escape(note)));
        parts.join("\n\n") + "\n"
    }
}

impl Change {
    /// The base, the candidate, the change, its interval and its limit.
    fn figures(&self) -> [String; 5] {
        let or_dash = |text: Option<String>| text.unwrap_or("-".into());
        let value = |value: Option<f64>| or_dash(value.map(|v| self.metric.show_value(v)));
        let change = |change| self.metric.show_change(change);
        let range = |(low, high)| format!("{} to {}", change(low), change(high));
        [
            value(self.medians[BASE]),
            value(self.medians[CANDIDATE]),
            or_dash(self.estimate.map(change)),
            or_dash(self.interval.map(range)),
            change(self.limit),
        ]
    }
}

impl Finding {
    pub(super) fn cell(&self) -> String {
        format!("{} under {}", self.pool, self.load.label())
    }

    fn title(&self) -> String {
        match (&self.evidence, &self.class) {
            (Evidence::Limits(_), _) => "objective".into(),
            (Evidence::Change(change), None) => change.metric.title().into(),
            (Evidence::Change(change), Some(class)) => {
                format!("{} of {class}", change.metric.title())
            }
        }
    }

    fn cells(&self) -> Vec<String> {
        // "Pass" is kept for the whole, so that no glance or search finds it in a log that is none.
        let verdict = match self.verdict {
            Verdict::Pass => "within limit".into(),
            verdict => verdict.to_string(),
        };
        let (figures, verdict) = match &self.evidence {
            Evidence::Change(change) => (change.figures(), verdict),
            Evidence::Limits(found) => (Default::default(), format!("{verdict}: {found}")),
        };
        let cells = [self.title()].into_iter().chain(figures);
        cells.chain([self.trials.to_string(), verdict]).collect()
    }

    fn sentence(&self) -> String {
        let found = match &self.evidence {
            Evidence::Limits(found) => found.clone(),
            Evidence::Change(change) => {
                let [base, candidate, change, interval, limit] = change.figures();
                format!("{base} → {candidate}, {change} ({interval}); the limit is {limit}")
            }
        };
        format!("{}: {found}", self.title())
    }

    fn case(&self, strict: bool) -> Case {
        Case {
            group: self.cell(),
            name: self.title(),
            status: match self.verdict {
                Verdict::Pass => Status::Passed,
                Verdict::Inconclusive if !strict => Status::Skipped,
                Verdict::Inconclusive | Verdict::Regression => Status::Failed,
            },
            message: format!("{}: {}", self.verdict, self.sentence()),
        }
    }

    fn record(&self) -> Record {
        let (change, found) = match &self.evidence {
            Evidence::Change(change) => (Some(change), ""),
            Evidence::Limits(found) => (None, found.as_str()),
        };
        let mut record = Record::default();
        record.text("workload", &self.load.workload);
        record.number("rate", self.load.rate());
        record.text("configuration", &self.pool);
        record.text("class", self.class.as_deref().unwrap_or_default());
        let measure = change.map_or("objective", |change| change.metric.measure().column());
        record.set("measure", measure);
        record.set("verdict", self.verdict);
        record.number("base", change.and_then(|change| change.medians[BASE]));
        record.number(
            "candidate",
            change.and_then(|change| change.medians[CANDIDATE]),
        );
        record.number("change", change.and_then(|change| change.estimate));
        let interval = change.and_then(|change| change.interval);
        record.number("change_ci_low", interval.map(|(low, _)| low));
        record.number("change_ci_high", interval.map(|(_, high)| high));
        record.number("limit", change.map(|change| change.limit));
        record.set("trials", self.trials);
        record.text("found", found);
        record
    }
}
