//! Tables of plain text, and all that a sweep prints.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use crate::number;
use crate::stats::{Estimate, Group, Measure, Report, Row};
use crate::text::{self, printable};

/// Rows shown of each group; the CSV has them all.
const SHOWN: usize = 25;
/// Classes that get columns of their own.
const SHOWN_CLASSES: usize = 3;

/// Lines up `rows` under `header`: the columns in `words` to the left, the figures to the right.
pub(crate) fn columns(
    header: &[impl AsRef<str>],
    words: &[usize],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.iter().map(|name| printable(name.as_ref())));
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        if !words.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// All that a sweep or a tuning prints.
pub(crate) fn summary(report: &Report<'_>) -> String {
    let lines = |lines: Vec<String>| lines.iter().map(|line| printable(line)).join("\n");
    let mut parts = Vec::new();
    if report.tuning.is_none() && !report.groups.is_empty() {
        let table = |group| Ranking::new(report, group).for_terminal();
        parts.extend(report.groups.iter().map(table));
        parts.push(Ranking::KEY.into());
    }
    parts.push(lines(
        report
            .conclusions()
            .iter()
            .map(ToString::to_string)
            .collect(),
    ));
    parts.extend(report.builder_code());
    parts.push(lines(report.caveats()));
    parts.iter().filter(|part| !part.is_empty()).join("\n\n")
}

/// The table of one group. It may hold users' names unescaped.
pub(crate) struct Ranking<'a> {
    pub heading: String,
    pub header: Vec<String>,
    group: &'a Group<'a>,
}

impl<'a> Ranking<'a> {
    pub(crate) const KEY: &'static str =
        "= within the noise of the best    ± 95% interval over trials";

    pub(crate) fn new(report: &Report<'_>, group: &'a Group<'a>) -> Self {
        let mut header = vec!["rank".to_owned(), "configuration".into()];
        header.extend(group.target_us.map(|_| "on time".into()));
        header.extend(["lost", "p50", "p99"].map(String::from));
        header.extend(shown_classes(group).map(|name| format!("p99 {name}")));
        header.extend(["tasks/s", "CPU/task", ""].map(String::from));
        Self {
            heading: format!("{}, {}", report.title(group), group.ranked_by()),
            header,
            group,
        }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.group.rows.iter().map(|row| cells(self.group, row))
    }

    fn for_terminal(&self) -> String {
        let words = [1, self.header.len() - 1];
        let table = columns(&self.header, &words, self.rows().take(SHOWN));
        let more = match self.group.rows.len().saturating_sub(SHOWN) {
            0 => String::new(),
            more => format!("\n and {more} more in summary.csv"),
        };
        format!("{}\n{table}{more}", printable(&self.heading))
    }
}

impl Group<'_> {
    pub(crate) fn ranked_by(&self) -> String {
        match self.target_us.map(text::duration) {
            Some(target) => format!("ranked by the share of offered tasks done within {target}"),
            None => "ranked by throughput".into(),
        }
    }
}

fn shown_classes<'a>(group: &Group<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    group.load.class_names().take(SHOWN_CLASSES)
}

fn cells(group: &Group<'_>, row: &Row<'_>) -> Vec<String> {
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    let time =
        |measure: Measure, class| or_dash(measure.of_class(&row.total, class).map(text::duration));
    let margin = |estimate: Estimate| {
        estimate
            .interval
            .map(|(low, high)| (estimate.value - low).max(high - estimate.value))
    };
    let mark = if row.tied == Some(true) && row.rank != Some(1) {
        "="
    } else {
        ""
    };
    let mut cells = vec![
        or_dash(row.rank.map(|rank| format!("{mark}{rank}"))),
        row.pool.label(),
    ];
    if group.target_us.is_some() {
        cells.push(or_dash(row.on_time.map(|share| {
            let margin = margin(share).map(|margin| format!(" ±{:4.1}", margin * 100.0));
            number::percent(share.value) + &margin.unwrap_or_default()
        })));
    }
    cells.push(or_dash(
        Measure::LossRatio.of(&row.total).map(number::percent),
    ));
    cells.extend([
        time(Measure::LatencyP50, None),
        time(Measure::LatencyP99, None),
    ]);
    cells.extend(
        (0..shown_classes(group).count()).map(|class| time(Measure::LatencyP99, Some(class))),
    );
    cells.push(or_dash(row.estimate(Measure::Throughput).map(|rate| {
        let margin = margin(rate).filter(|_| group.target_us.is_none() && rate.value > 0.0);
        let margin = margin.map(|margin| format!(" ±{:2.0}%", margin / rate.value * 100.0));
        number::plain(rate.value) + &margin.unwrap_or_default()
    })));
    cells.push(time(Measure::CpuPerTask, None));
    let flags = [
        (row.total.saturated, "saturated"),
        (row.total.is_distorted(), "distorted"),
    ];
    cells.push(
        flags
            .iter()
            .filter(|(set, _)| *set)
            .map(|(_, word)| word)
            .join(", "),
    );
    cells
}
