//! What a trace holds and how it was read, as JSON or for people.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::Serialize;

use super::Trace;
use crate::number::{micros, percent, significant};
use crate::text::printable;

#[derive(Debug, Serialize)]
pub(crate) struct Summary<'a> {
    rows: usize,
    totals_left_out: usize,
    span_s: f64,
    rate_per_s: Option<f64>,
    /// The most arrivals within any one second.
    peak_per_s: usize,
    rows_without_service: usize,
    service_mean_us: Option<f64>,
    service_p50_us: Option<f64>,
    service_p99_us: Option<f64>,
    service_max_us: Option<f64>,
    /// The part of the service time that computed.
    cpu_share: Option<f64>,
    /// The threads that the trace keeps busy on average.
    offered_load: Option<f64>,
    classes: BTreeMap<&'a str, usize>,
    priority_range: Option<(i32, i32)>,
    separator: char,
    columns: Vec<ColumnSummary<'a>>,
    notes: &'a [String],
}

#[derive(Debug, Serialize)]
struct ColumnSummary<'a> {
    role: &'a str,
    name: &'a str,
    holds: Option<String>,
}

impl<'a> Summary<'a> {
    pub(crate) fn of(trace: &'a Trace) -> Self {
        let rows = trace.rows();
        let span_s = trace.span().as_secs_f64();
        let rate_per_s = (span_s > 0.0).then(|| rows.len() as f64 / span_s);
        let mut services: Vec<u64> = trace.services().map(|s| s.as_nanos() as u64).collect();
        let service_mean_us = trace
            .service_mean()
            .map(|mean| mean.as_nanos() as f64 / 1e3);

        let priorities = rows.iter().map(|row| row.priority());
        let priority_range = priorities.clone().min().zip(priorities.max());
        let columns = trace.reading.columns.iter().map(|used| ColumnSummary {
            role: used.role,
            name: &used.name,
            holds: used.form.map(|form| form.to_string()),
        });
        Self {
            rows: rows.len(),
            totals_left_out: trace.reading.totals_left_out,
            span_s,
            rate_per_s,
            peak_per_s: busiest_second(trace),
            rows_without_service: rows.len() - services.len(),
            service_mean_us,
            service_p50_us: percentile_us(&mut services, 50),
            service_p99_us: percentile_us(&mut services, 99),
            service_max_us: percentile_us(&mut services, 100),
            cpu_share: trace.cpu_share(),
            offered_load: rate_per_s
                .zip(service_mean_us)
                .map(|(rate, us)| rate * us / 1e6),
            classes: trace
                .classes()
                .iter()
                .map(String::as_str)
                .zip(trace.rows_per_class())
                .collect(),
            priority_range: priority_range.filter(|_| trace.has_priorities()),
            separator: trace.reading.separator.into(),
            columns: columns.collect(),
            notes: trace.notes(),
        }
    }

    fn service(&self) -> String {
        let Some(mean) = self.service_mean_us.map(micros) else {
            return "not in the trace; a plan supplies it".into();
        };
        let [median, p99, max] = [
            self.service_p50_us,
            self.service_p99_us,
            self.service_max_us,
        ]
        .map(|us| micros(us.unwrap_or_default()));
        let unrun = match self.rows_without_service {
            0 => String::new(),
            rows => format!("; {rows} never ran"),
        };
        format!("mean {mean}, median {median}, p99 {p99}, longest {max}{unrun}")
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: String| writeln!(f, "{label:<12}{}", printable(&text));
        for (i, ColumnSummary { role, name, holds }) in self.columns.iter().enumerate() {
            let holds = holds.as_ref().map(|holds| format!(" ({holds})"));
            let text = format!("{role}: {name}{}", holds.unwrap_or_default());
            line(if i == 0 { "Columns" } else { "" }, text)?;
        }
        line("Rows", self.rows.to_string())?;
        line("Span", micros(self.span_s * 1e6))?;
        if let Some(rate) = self.rate_per_s {
            let (rate, peak) = (significant(rate), self.peak_per_s);
            line(
                "Arrivals",
                format!("{rate} a second; {peak} in the busiest second"),
            )?;
        }
        line("Service", self.service())?;
        if let Some(share) = self.cpu_share {
            line(
                "Computing",
                format!("{} of that; the rest waits", percent(share)),
            )?;
        }
        if let Some(load) = self.offered_load {
            line(
                "Load",
                format!("{} threads busy on average", significant(load)),
            )?;
        }
        if let Some((lowest, highest)) = self.priority_range {
            line(
                "Priorities",
                format!("{lowest} to {highest}; higher runs first"),
            )?;
        }
        for (i, (class, rows)) in self.classes.iter().enumerate() {
            line(
                if i == 0 { "Classes" } else { "" },
                format!("{class}: {rows}"),
            )?;
        }
        Ok(())
    }
}

/// By nearest rank.
fn percentile_us(nanos: &mut [u64], percent: usize) -> Option<f64> {
    let index = (nanos.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*nanos.select_nth_unstable(index).1 as f64 / 1e3)
}

fn busiest_second(trace: &Trace) -> usize {
    let rows = trace.rows();
    let mut first = 0;
    let within_a_second = rows.iter().enumerate().map(|(last, row)| {
        while row.arrival() - rows[first].arrival() >= Duration::from_secs(1) {
            first += 1;
        }
        last + 1 - first
    });
    within_a_second.max().unwrap_or(0)
}
