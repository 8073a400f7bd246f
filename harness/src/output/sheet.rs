//! The CSV files. A record is a list of named cells, so a header cannot drift from its rows.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::plan::{Cell, Variant};
use crate::stats::{Estimate, Group, Measure, Report, Row};
use crate::store::{Run, Trial, TrialId, replace};
use crate::text::printable;
use crate::trial::{Counts, Measurement};

pub(super) const TRIALS: &str = "trials.csv";

#[derive(Default)]
pub(crate) struct Record {
    names: Vec<String>,
    cells: Vec<String>,
}

impl Record {
    pub(super) fn put(&mut self, name: &str, value: Option<impl ToString>) {
        self.names.push(name.into());
        self.cells
            .push(value.map(|value| value.to_string()).unwrap_or_default());
    }

    pub(crate) fn set(&mut self, name: &str, value: impl ToString) {
        self.put(name, Some(value));
    }

    /// A name of the user's, which a spreadsheet must not take for a formula.
    pub(crate) fn text(&mut self, name: &str, text: &str) {
        let text = printable(text);
        let quote = if text.trim_start().starts_with(['=', '+', '-', '@']) {
            "'"
        } else {
            ""
        };
        self.set(name, format!("{quote}{text}"));
    }

    /// To seven significant digits, and never with an exponent.
    pub(crate) fn number(&mut self, name: &str, value: Option<f64>) {
        self.put(
            name,
            value.and_then(|value| format!("{value:.6e}").parse::<f64>().ok()),
        );
    }

    pub(super) fn write(&self, csv: &mut csv::Writer<impl Write>, header: bool) -> csv::Result<()> {
        if header {
            csv.write_record(&self.names)?;
        }
        csv.write_record(&self.cells)
    }

    /// These come last, so that scripts which go by position keep working.
    fn conditions(&mut self, run: &Run, id: TrialId, host: usize, counts: Counts) {
        let (load, pool) = (
            &run.design.loads[id.cell.load],
            &run.design.pools[id.cell.pool],
        );
        self.set("source", id.source.source());
        self.put("variant", load.variant.map(Variant::name));
        self.set("cores", load.cores.unwrap_or(run.hosts[host].machine.cores));
        self.number(
            "cpu_share",
            load.has_known_service().then(|| load.cpu_share()),
        );
        self.put("backend", load.backend);
        self.put(
            "start_within",
            pool.start_within.map(humantime::format_duration),
        );
        self.set("timed_out", counts.timed_out);
        self.set("retried", counts.retried);
    }

    fn estimate(&mut self, name: &str, estimate: Option<Estimate>) {
        let interval = estimate.and_then(|estimate| estimate.interval);
        self.number(name, estimate.map(|estimate| estimate.value));
        self.number(&format!("{name}_ci_low"), interval.map(|(low, _)| low));
        self.number(&format!("{name}_ci_high"), interval.map(|(_, high)| high));
    }

    fn of_cell(run: &Run, cell: Cell, host: usize) -> Self {
        let (load, pool) = (&run.design.loads[cell.load], &run.design.pools[cell.pool]);
        let time = humantime::format_duration;
        let mut record = Self::default();
        record.text("workload", &load.workload);
        record.set("arrivals", load.arrivals.name());
        record.number("rate", load.rate());
        record.set("producers", load.producers);
        record.set("speedup", load.speedup());
        record.text("queue", &pool.queue);
        record.put("capacity", pool.capacity);
        record.text("policy", &pool.policy);
        record.put("block_timeout", pool.block_timeout.map(time));
        record.set("core_threads", pool.core_threads);
        record.set("max_threads", pool.max_threads);
        record.set("keep_alive", time(pool.keep_alive));
        record.set("allow_core_timeout", pool.allow_core_timeout);
        record.set("growth", pool.growth);
        record.text("factory", &pool.factory);
        record.set("machine", host + 1);
        record
    }

    fn counts(&mut self, counts: Counts) {
        self.set("offered", counts.offered);
        self.set("completed", counts.completed);
        self.set("rejected", counts.rejected);
        self.set("discarded", counts.discarded);
        self.set("failed", counts.failed);
        self.set("unfinished", counts.unfinished);
        self.set("ran_in_caller", counts.ran_in_caller);
    }

    fn flags(&mut self, measurement: &Measurement) {
        self.set("saturated", measurement.saturated);
        self.set("distorted", measurement.is_distorted());
    }

    fn estimates(&mut self, row: &Row<'_>, measures: &[Measure], class: Option<usize>) {
        for &measure in measures {
            if measure.is_extreme() {
                self.number(measure.column(), measure.of_class(&row.total, class));
            } else {
                self.estimate(measure.column(), row.class_estimate(measure, class));
            }
        }
    }

    fn of_trial(run: &Run, trial: &Trial) -> Self {
        let mut record = Self::of_cell(run, trial.id.cell, trial.host);
        record.set("phase", trial.id.phase.name());
        record.set("trial", trial.id.round + 1);
        record.set("seed", trial.seed);
        record.counts(trial.measurement.all.counts);
        for measure in Measure::OF_TASKS.into_iter().chain(Measure::OF_PROCESS) {
            record.number(measure.column(), measure.of(&trial.measurement));
        }
        record.flags(&trial.measurement);
        record.conditions(run, trial.id, trial.host, trial.measurement.all.counts);
        record.set("spoiled", trial.spoiled.is_some());
        record
    }
}

pub(crate) fn encode(
    records: impl IntoIterator<Item = Record>,
    header: bool,
) -> anyhow::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    for (index, record) in records.into_iter().enumerate() {
        record.write(&mut csv, header && index == 0)?;
    }
    Ok(csv.into_inner()?)
}

pub(super) fn trials(run: &Run, trials: &[Trial]) -> anyhow::Result<Vec<u8>> {
    encode(
        trials.iter().map(|trial| Record::of_trial(run, trial)),
        true,
    )
}

pub(crate) fn summary(report: &Report<'_>) -> anyhow::Result<Vec<u8>> {
    let record = |(group, row): (&Group<'_>, &Row<'_>)| {
        let mut record = Record::of_cell(report.run, row.cell, group.host);
        record.set("trials", row.trials.len());
        record.put("rank", row.rank);
        record.put("tied_with_best", row.tied);
        record.flags(&row.total);
        record.counts(row.total.all.counts);
        record.number("target_us", group.target_us);
        record.estimate("on_time_ratio", row.on_time);
        record.estimates(row, &Measure::OF_TASKS, None);
        record.estimates(row, &Measure::OF_PROCESS, None);
        record.conditions(
            report.run,
            row.trials[0].id,
            group.host,
            row.total.all.counts,
        );
        record.set("spoiled", row.spoilage().is_some());
        record
    };
    encode(report.rows().map(record), true)
}

pub(super) fn classes(report: &Report<'_>) -> anyhow::Result<Vec<u8>> {
    let records = report.rows().flat_map(|(group, row)| {
        group
            .load
            .class_names()
            .enumerate()
            .map(move |(class, name)| {
                let mut record = Record::of_cell(report.run, row.cell, group.host);
                record.text("class", name);
                record.counts(row.total.classes[class].counts);
                record.estimates(row, &Measure::OF_TASKS, Some(class));
                record.conditions(
                    report.run,
                    row.trials[0].id,
                    group.host,
                    row.total.classes[class].counts,
                );
                record
            })
    });
    encode(records, true)
}

/// `trials.csv`, while it grows by a row as each trial ends.
#[derive(Debug)]
pub(crate) struct TrialSheet {
    path: PathBuf,
    has_header: bool,
}

impl TrialSheet {
    pub(crate) fn start(dir: &Path, run: &Run, so_far: &[Trial]) -> anyhow::Result<Self> {
        let path = dir.join(TRIALS);
        replace(&path, &trials(run, so_far)?)?;
        Ok(Self {
            path,
            has_header: !so_far.is_empty(),
        })
    }

    pub(crate) fn append(&mut self, run: &Run, trial: &Trial) -> anyhow::Result<()> {
        let row = encode([Record::of_trial(run, trial)], !self.has_header)?;
        self.has_header = true;
        let file = File::options().append(true).open(&self.path);
        let written = file.and_then(|mut file| file.write_all(&row));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
