//! Turns the cells of one row into a task.

use super::{
    MAX_DAYS, Row, TraceOptions,
    classes::Classes,
    columns::{Column, Columns},
    date,
    error::{Fault, quoted},
    file::Cells,
    load::Used,
    name,
    number::{Notation, Number},
    options::{Decimal, Unit, setting},
    time::{Form, TimeColumn},
};

pub(super) struct RowReader<'a> {
    columns: &'a Columns,
    notation: Notation,
    unit: Option<Unit>,
    start: Option<TimeColumn<'a>>,
    begin: Option<TimeColumn<'a>>,
    end: Option<TimeColumn<'a>>,
    duration: Option<TimeColumn<'a>>,
    cpu: Option<Sparse<'a>>,
    deadline: Option<Sparse<'a>>,
    pub(super) classes: Classes,
}

/// A column of times that a row may lack.
struct Sparse<'a> {
    times: TimeColumn<'a>,
    /// Cells that hold something else than a time, and the fault of the first.
    unread: (usize, Option<Fault>),
}

impl Sparse<'_> {
    fn read(&mut self, cells: Cells<'_>) -> Result<Option<i64>, Fault> {
        let cell = cells.text(self.times.column.index);
        match (!cell.is_empty())
            .then(|| self.times.read(&cell))
            .transpose()
        {
            Err(fault) if fault.question.is_none() => {
                self.unread.0 += 1;
                self.unread.1.get_or_insert(fault);
                Ok(None)
            }
            read => read,
        }
    }

    fn note(&self) -> Option<String> {
        let (cells, first) = (self.unread.0, &self.unread.1.as_ref()?.cause);
        let name = quoted(&self.times.column.name.written);
        Some(format!(
            "took {cells} cell(s) of column {name} for empty; the first: {first}"
        ))
    }
}

impl<'a> RowReader<'a> {
    pub(super) fn new(columns: &'a Columns, separator: u8, options: &TraceOptions) -> Self {
        let notation = match (options.decimal, separator) {
            (Some(decimal), _) => Notation::Settled(decimal),
            (None, b';') => Notation::Presumed(Decimal::Comma),
            (None, _) => Notation::Presumed(Decimal::Point),
        };
        let moments = |column: &'a Option<Column>| {
            Some(TimeColumn::of_moments(column.as_ref()?, notation, options))
        };
        let durations = |column| TimeColumn::of_durations(column, notation, options);
        // `duration_unit` overrules the name of the duration's column alone.
        let lesser = TraceOptions {
            duration_unit: None,
            ..options.clone()
        };
        let sparse = |column| Sparse {
            times: TimeColumn::of_durations(column, notation, &lesser),
            unread: (0, None),
        };
        Self {
            cpu: columns.cpu.as_ref().map(sparse),
            deadline: columns.deadline.as_ref().map(sparse),
            columns,
            notation,
            unit: options.unit,
            start: moments(&columns.start),
            begin: moments(&columns.begin),
            end: moments(&columns.end),
            duration: columns.duration.as_ref().map(durations),
            classes: Classes::default(),
        }
    }

    pub(super) fn read(&mut self, cells: Cells<'_>) -> Result<Row, Fault> {
        let (arrival_ns, service_ns) = self.times(cells)?;
        let sparse =
            |column: &mut Option<Sparse<'_>>| column.as_mut().map_or(Ok(None), |it| it.read(cells));
        let (cpu, deadline) = (sparse(&mut self.cpu)?, sparse(&mut self.deadline)?);
        // A task that computed on several threads is replayed on one.
        let share = |(cpu, service): (i64, i64)| (cpu as f64 / service as f64).min(1.0);
        let of_all = |share: f64| (share * f64::from(Row::ALL_CPU)).round() as u16;
        let tag = |column: &Column| tag(&cells.text(column.index));
        let mut row = Row {
            start_within_s: deadline.map_or(f32::INFINITY, |nanos| (nanos as f64 / 1e9) as f32),
            cpu: cpu.zip(service_ns).map(share).map_or(u16::MAX, of_all),
            tag: self.columns.tag.as_ref().map_or(0, tag),
            arrival_ns,
            service_ns: service_ns.unwrap_or(-1),
            priority: 0,
            class: 0,
        };
        if let Some(Column { index, name }) = &self.columns.class {
            let cell = cells.text(*index);
            let class = self.classes.number(&cell);
            row.class = class.map_err(|fault| fault.in_cell(&name.written, &cell))?;
        }
        if let Some(Column { index, name }) = &self.columns.priority {
            let cell = cells.text(*index);
            let priority = priority(&cell, self.notation);
            row.priority = priority.map_err(|fault| fault.in_cell(&name.written, &cell))?;
        }
        Ok(row)
    }

    /// The arrival and the service time.
    fn times(&mut self, cells: Cells<'_>) -> Result<(i64, Option<i64>), Fault> {
        let Columns { date, outcome, .. } = self.columns;
        let moment = |column: &mut Option<TimeColumn<'_>>| {
            let read = |column| read_moment(column, date.as_ref(), cells);
            column.as_mut().map(read).transpose()
        };
        let start = moment(&mut self.start)?;
        let unrun = |outcome: &Column| cells.raw(outcome.index).eq_ignore_ascii_case(b"unrun");
        if let Some(start) = start.filter(|_| outcome.as_ref().is_some_and(unrun)) {
            return Ok((start, None));
        }
        let (begin, end) = (moment(&mut self.begin)?, moment(&mut self.end)?);
        let read = |column: &mut TimeColumn<'_>| column.read(&cells.text(column.column.index));
        let duration = self.duration.as_mut().map(read).transpose()?;
        match (start, end) {
            (Some(start), Some(end)) => {
                Ok((start, Some(self.between(begin.unwrap_or(start), end)?)))
            }
            (Some(start), None) => Ok((start, duration)),
            (None, Some(end)) => Ok((end.saturating_sub(duration.unwrap_or(0)), duration)),
            (None, None) => unreachable!("a table has a start or an end column"),
        }
    }

    fn between(&self, start: i64, end: i64) -> Result<i64, Fault> {
        let form = |column: Option<&TimeColumn<'_>>| column?.form;
        let start_form = form(self.begin.as_ref().or(self.start.as_ref()));
        if let (Some(start), Some(end)) = (start_form, form(self.end.as_ref()))
            && !start.shares_clock_with(end)
        {
            let cause = format!("the starts hold {start}, but the ends hold {end}");
            return Err(Fault::new(cause));
        }
        match end.saturating_sub(start) {
            ..0 => Err(Fault::new("the task ends before it starts")),
            nanos if nanos <= MAX_DAYS * Unit::D.nanos() => Ok(nanos),
            _ => Err(Fault::new(format!(
                "the task runs longer than the limit of {MAX_DAYS} days"
            ))),
        }
    }

    /// The columns in use. The first is the one that arrivals come from.
    pub(super) fn used(&self) -> Vec<Used> {
        let timed = [
            ("start", &self.start),
            ("begin", &self.begin),
            ("end", &self.end),
            ("duration", &self.duration),
        ];
        let timed = timed.map(|(role, time)| time.as_ref().map(|t| (role, t.column, t.form)));
        let sparse = [("cpu", &self.cpu), ("deadline", &self.deadline)];
        let sparse =
            sparse.map(|(role, it)| it.as_ref().map(|it| (role, it.times.column, it.times.form)));
        let plain = [
            ("class", &self.columns.class),
            ("priority", &self.columns.priority),
            ("tag", &self.columns.tag),
        ];
        let plain = plain.map(|(role, column)| Some((role, column.as_ref()?, None)));
        let used = timed.into_iter().chain(sparse).chain(plain).flatten();
        used.map(|(role, column, form)| Used {
            role,
            name: column.name.written.clone(),
            form,
        })
        .collect()
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let sparse = self.cpu.iter().chain(&self.deadline);
        let mut notes = Vec::from_iter(sparse.filter_map(Sparse::note));
        match &self.columns.duration {
            Some(Column { name, .. }) if name.is_any(name::LATENCY) => notes.push(format!(
                "{} serves as the service time; any waiting that it includes is replayed as work",
                quoted(&name.written)
            )),
            None if self.start.is_none() => {
                notes.push("with no start or duration, the end times serve as arrivals".into());
            }
            _ => {}
        }
        if let Some(unit) = self.unit {
            for Used { name, form, .. } in self.used() {
                if let Some(form @ (Form::Count(own) | Form::Epoch(own))) = form
                    && own != unit
                {
                    notes.push(format!(
                        "{} is read as {form}, not {}; --time-unit and --duration-unit overrule the file",
                        quoted(&name),
                        unit.plural()
                    ));
                }
            }
        }
        notes
    }
}

fn read_moment(
    column: &mut TimeColumn<'_>,
    date: Option<&Column>,
    cells: Cells<'_>,
) -> Result<i64, Fault> {
    let cell = cells.text(column.column.index);
    match date {
        Some(date) if date::clock(&cell).is_some() => {
            column.read(&format!("{} {cell}", cells.text(date.index)))
        }
        _ => column.read(&cell),
    }
}

fn priority(cell: &str, notation: Notation) -> Result<i32, Fault> {
    if let Ok(plain) = cell.parse() {
        return Ok(plain);
    }
    notation.read(cell)?.and_then(Number::whole).ok_or_else(|| {
        Fault::new(format!(
            "is not a whole number of at most nine digits; to do without priorities, set {} to `none`",
            setting("priority_column")
        ))
    })
}

/// A tag is a number, so a name stands for its checksum.
fn tag(cell: &str) -> u32 {
    (cell.parse()).unwrap_or_else(|_| crc32fast::hash(name::fold(cell).as_bytes()))
}
