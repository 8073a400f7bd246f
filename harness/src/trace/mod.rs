//! Reads a recorded workload from a table, as people and their tools save it.
//!
//! [`mod@file`] yields cells, [`table`] finds the header, [`columns`] decides what each column
//! means, [`load`] turns the cells into rows, and [`settle`] chooses between two ways to read a
//! number or a date. Whatever stays ambiguous is an error that names the line and the setting that
//! decides it.

mod classes;
mod columns;
mod date;
mod error;
mod file;
mod load;
mod name;
mod number;
mod options;
mod row;
mod settle;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod tick;
mod time;

use std::{path::Path, time::Duration};

use self::{error::Fault, load::Loaded, table::Table};
pub(crate) use self::{error::TraceError, options::TraceOptions, summary::Summary};
use crate::text;

/// The most rows that a trace may have: 1.6 GB in memory.
pub(crate) const MAX_ROWS: usize = 50_000_000;
/// The most classes that a trace may have. Each gets histograms and a row in every report.
pub(crate) const MAX_CLASSES: usize = 64;
/// The longest trace, and the longest task. More is nearly always a stray value or a wrong unit.
const MAX_DAYS: i64 = 1000;
/// How many rows of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 100;

/// One task of a trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    /// On the file's own clock while loading, then since the first arrival.
    arrival_ns: i64,
    /// Negative if unknown. This and the next two fields keep a row at 32 bytes.
    service_ns: i64,
    /// Infinite for no deadline.
    start_within_s: f32,
    /// Of the service time, out of [`Row::ALL_CPU`]; more if unknown.
    cpu: u16,
    priority: i32,
    tag: u32,
    class: u8,
}

impl Row {
    const ALL_CPU: u16 = u16::MAX - 1;

    /// The time since the trace's first arrival.
    pub(crate) fn arrival(self) -> Duration {
        Duration::from_nanos(self.arrival_ns.unsigned_abs())
    }

    /// `None` if the trace has no durations, or the task never ran.
    pub(crate) fn service(self) -> Option<Duration> {
        self.service_ns.try_into().ok().map(Duration::from_nanos)
    }

    /// An index into [`Trace::classes`], or zero if there are none.
    pub(crate) fn class(self) -> usize {
        self.class.into()
    }

    pub(crate) fn priority(self) -> i32 {
        self.priority
    }

    pub(crate) fn tag(self) -> u32 {
        self.tag
    }

    pub(crate) fn start_within(self) -> Option<Duration> {
        let seconds = Some(self.start_within_s).filter(|seconds| seconds.is_finite());
        seconds.map(Duration::from_secs_f32)
    }

    /// The part of the service time that computed, if the trace says.
    pub(crate) fn cpu_share(self) -> Option<f32> {
        (self.cpu <= Self::ALL_CPU).then(|| f32::from(self.cpu) / f32::from(Self::ALL_CPU))
    }
}

/// The tasks of a recorded workload, in order of arrival.
#[derive(Debug)]
pub(crate) struct Trace {
    rows: Vec<Row>,
    classes: Vec<String>,
    notes: Vec<String>,
    reading: load::Reading,
    tick: Option<Duration>,
}

impl Trace {
    pub(crate) fn read(path: &Path, options: &TraceOptions) -> Result<Self, TraceError> {
        let read = || {
            let table = Table::find(path, options)?;
            Self::arrange(settle::load(&table, options)?, options)
        };
        read().map_err(|fault| TraceError::new(path, fault))
    }

    /// Never empty. The first arrives at zero.
    pub(crate) fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Sorted by name; empty if the trace has no class column.
    pub(crate) fn classes(&self) -> &[String] {
        &self.classes
    }

    /// In the order of [`classes`](Self::classes).
    pub(crate) fn rows_per_class(&self) -> [usize; MAX_CLASSES] {
        let mut counts = [0; MAX_CLASSES];
        self.rows.iter().for_each(|row| counts[row.class()] += 1);
        counts
    }

    /// From the first arrival to the last.
    pub(crate) fn span(&self) -> Duration {
        self.rows.last().map_or(Duration::ZERO, |row| row.arrival())
    }

    /// Over the rows that have a service time; `None` if none has.
    pub(crate) fn service_mean(&self) -> Option<Duration> {
        let (count, total) = self
            .services()
            .fold((0, Duration::ZERO), |(count, total), service| {
                (count + 1, total + service)
            });
        total.checked_div(count)
    }

    pub(crate) fn has_priorities(&self) -> bool {
        self.rows.iter().any(|row| row.priority != 0)
    }

    /// The part of all service time that computed, over the rows that say.
    pub(crate) fn cpu_share(&self) -> Option<f64> {
        let known = |row: &Row| Some((row.service()?.as_secs_f64(), f64::from(row.cpu_share()?)));
        let times = self.rows.iter().filter_map(known);
        let (cpu, all) = (times.map(|(service, share)| (service * share, service)))
            .reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
        (all > 0.0).then(|| cpu / all)
    }

    pub(crate) fn longest_service(&self) -> Option<Duration> {
        self.services().max()
    }

    /// What the user should hear once about how the file was read. Safe for a terminal.
    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    fn services(&self) -> impl Iterator<Item = Duration> {
        self.rows.iter().filter_map(|row| row.service())
    }

    fn arrange(loaded: Loaded, options: &TraceOptions) -> Result<Self, Fault> {
        loaded.check_precision()?;
        loaded.check_span()?;
        tick::check(options)?;
        let mut rows = loaded.rows;
        // Stable: among equal times, the file's order is all that is known of the true one.
        rows.sort_by_key(|row| row.arrival_ns);
        let tick = tick::of(&rows, &loaded.reading, options);
        start_at_zero(&mut rows);
        keep_window(&mut rows, options)?;
        start_at_zero(&mut rows);
        rows.shrink_to_fit();

        let mut notes = loaded.notes;
        notes.extend(tick.map(tick::note));
        Ok(Self {
            classes: loaded.classes.renumber(&mut rows),
            rows,
            notes: notes.iter().map(|n| text::printable(n).into()).collect(),
            reading: loaded.reading,
            tick,
        })
    }
}

fn start_at_zero(rows: &mut [Row]) {
    let first = rows.first().map_or(0, |row| row.arrival_ns);
    rows.iter_mut().for_each(|row| row.arrival_ns -= first);
}

fn keep_window(rows: &mut Vec<Row>, options: &TraceOptions) -> Result<(), Fault> {
    let span = rows.last().map_or(Duration::ZERO, |row| row.arrival());
    let window = options.from.unwrap_or_default()..options.to.unwrap_or(Duration::MAX);
    rows.retain(|row| window.contains(&row.arrival()));
    if rows.is_empty() {
        return Err(Fault::new(format!(
            "no row arrives in the window that `from` and `to` set; they count from the first \
             arrival, and the last comes {} after it",
            crate::number::time(span)
        )));
    }
    Ok(())
}
