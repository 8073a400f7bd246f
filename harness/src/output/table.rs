//! Tables of plain text, and all that a sweep prints.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use crate::number;
use crate::stats::{Estimate, Group, Measure, Report, Row};
use crate::text::printable;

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
        match self.target_us.map(number::micros) {
            Some(target) => format!("ranked by the share of offered tasks done within {target}"),
            None => "ranked by throughput".into(),
        }
    }
}

fn shown_classes<'a>(group: &Group<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    group.load.class_names().take(SHOWN_CLASSES)
}

fn cells(group: &Group<'_>, row: &Row<'_>) -> Vec<String> {
    let figure = |measure: Measure, class| Some(measure.show(measure.of_class(&row.total, class)?));
    let on_time = |share: Estimate| {
        let reach = share
            .reach()
            .map(|reach| format!(" ±{:4.1}", reach * 100.0));
        number::percent(share.value) + &reach.unwrap_or_default()
    };
    // Only the figure that ranks the rows shows its interval.
    let throughput = |rate: Estimate| {
        let reach = (rate.reach()).filter(|_| group.target_us.is_none() && rate.value > 0.0);
        let reach = reach.map(|reach| format!(" ±{:2.0}%", reach / rate.value * 100.0));
        number::plain(rate.value) + &reach.unwrap_or_default()
    };
    let mut cells = vec![row.marked_rank(), Some(row.pool.label())];
    cells.extend(group.target_us.map(|_| row.on_time.map(on_time)));
    let of_all = [Measure::LossRatio, Measure::LatencyP50, Measure::LatencyP99];
    cells.extend(of_all.map(|measure| figure(measure, None)));
    let classes = 0..shown_classes(group).count();
    cells.extend(classes.map(|class| figure(Measure::LatencyP99, Some(class))));
    cells.push(row.estimate(Measure::Throughput).map(throughput));
    cells.extend([
        figure(Measure::CpuPerTask, None),
        Some(row.flags().join(", ")),
    ]);
    let cells = cells.into_iter();
    cells.map(|cell| cell.unwrap_or("-".into())).collect()
}
