//! One pass over a table, which turns each of its rows into a task.

use super::{
    MAX_DAYS, MAX_ROWS, Row, TraceOptions,
    classes::Classes,
    columns::Columns,
    error::{Fault, quoted},
    file::too_many_rows,
    options::{Unit, setting},
    row::RowReader,
    table::Table,
    time::Form,
};

/// How JMeter's transaction controller words the message of a row that adds up others.
const JMETER_TOTAL: &[u8] = b"Number of samples in transaction";
/// A count that only looks like a Unix time gives itself away by the span that it then has.
const MAX_EPOCH_DAYS: i64 = 31;

/// How the file was understood.
#[derive(Debug)]
pub(super) struct Reading {
    pub(super) separator: u8,
    pub(super) columns: Vec<Used>,
    pub(super) totals_left_out: usize,
}

impl Reading {
    /// The time that the file gives for a row, which may be its end.
    pub(super) fn written_ns(&self, row: &Row) -> i64 {
        match self.columns[0].role {
            "end" => row.arrival_ns.saturating_add(row.service_ns.max(0)),
            _ => row.arrival_ns,
        }
    }
}

#[derive(Debug)]
pub(super) struct Used {
    pub(super) role: &'static str,
    pub(super) name: String,
    pub(super) form: Option<Form>,
}

/// The tasks in the file's order and on the file's clock. There is at least one.
#[derive(Debug)]
pub(super) struct Loaded {
    pub(super) rows: Vec<Row>,
    pub(super) classes: Classes,
    pub(super) notes: Vec<String>,
    pub(super) reading: Reading,
    /// The widest gap between a row and the one before, and that row's offset.
    widest_gap: (u64, u64),
}

pub(super) fn load(table: &Table<'_>, options: &TraceOptions) -> Result<Loaded, Fault> {
    let columns = Columns::choose(&table.header, options).map_err(|f| f.at(table.header_offset))?;
    let mut reader = RowReader::new(&columns, table.separator, options);
    let mut rows: Vec<Row> = Vec::new();
    let mut totals_left_out = 0;
    let mut widest_gap = (0, 0);
    let totals = columns
        .message
        .as_ref()
        .filter(|_| options.keep_totals != Some(true));
    table.for_each_row(|cells| {
        if totals.is_some_and(|message| cells.raw(message.index).starts_with(JMETER_TOTAL)) {
            totals_left_out += 1;
            return Ok(());
        }
        if rows.len() == MAX_ROWS {
            return Err(too_many_rows());
        }
        let row = reader.read(cells)?;
        let gap = rows
            .last()
            .map_or(0, |last| last.arrival_ns.abs_diff(row.arrival_ns));
        if gap > widest_gap.0 {
            widest_gap = (gap, cells.offset());
        }
        rows.push(row);
        Ok(())
    })?;

    let mut notes = reader.notes();
    if totals_left_out > 0 {
        notes.push(format!(
            "left out {totals_left_out} JMeter transaction rows, which add up other rows; {} keeps them",
            setting("keep_totals")
        ));
    }
    if rows.is_empty() {
        let reason = notes.pop().filter(|_| totals_left_out > 0);
        let cause = reason.unwrap_or("there are no rows below the header".into());
        return Err(Fault::new(cause));
    }
    if table.title_rows > 0 {
        let titles = table.title_rows;
        notes.push(format!("took {titles} row(s) above the header for a title"));
    }
    Ok(Loaded {
        rows,
        notes,
        reading: Reading {
            separator: table.separator,
            columns: reader.used(),
            totals_left_out,
        },
        classes: reader.classes,
        widest_gap,
    })
}

impl Loaded {
    /// Whether both hold the same tasks, wherever their clocks start.
    pub(super) fn same_tasks(&self, other: &Self) -> bool {
        fn relative(rows: &[Row]) -> impl Iterator<Item = Row> {
            rows.iter().map(|row| Row {
                arrival_ns: row.arrival_ns.wrapping_sub(rows[0].arrival_ns),
                ..*row
            })
        }
        relative(&self.rows).eq(relative(&other.rows))
    }

    /// A spreadsheet saves a Unix time as it shows it, `1.71050E+12`, which is right only to hours.
    pub(super) fn check_precision(&self) -> Result<(), Fault> {
        let Used { name, form, .. } = &self.reading.columns[0];
        let written = |row: &Row| self.reading.written_ns(row);
        let mut times = self.rows.iter().map(written);
        let year_2001 = 1_000_000_000 * Unit::S.nanos();
        let is_rounded = |time| time >= year_2001 && time % (1000 * Unit::S.nanos()) == 0;
        let is_count = matches!(form, Some(Form::Count(_) | Form::Epoch(_)));
        let coincide = |pair: &[Row]| written(&pair[0]) == written(&pair[1]);
        if is_count && times.all(is_rounded) && self.rows.windows(2).any(coincide) {
            return Err(Fault::new(format!(
                "the times in column {} have lost their last digits, as when a spreadsheet saves \
                 them like 1.71050E+12; use the original file",
                quoted(name)
            )));
        }
        Ok(())
    }

    /// Refuses a span that casts doubt on how the times were read.
    pub(super) fn check_span(&self) -> Result<(), Fault> {
        let arrivals = self.rows.iter().map(|row| row.arrival_ns);
        let (first, last) = (arrivals.clone().min(), arrivals.max());
        let span = last.unwrap_or(0).saturating_sub(first.unwrap_or(0));
        let days = span / Unit::D.nanos();
        let cause = match self.reading.columns[0].form {
            Some(Form::Clock) if span > 12 * Unit::H.nanos() => {
                "the times of day lie over 12 hours apart, so they may cross midnight; add dates"
                    .into()
            }
            Some(form @ Form::Epoch(_)) if days > MAX_EPOCH_DAYS => format!(
                "read as {form}, the arrivals span {days} days; state their unit with {}, or look \
                 for a stray time",
                setting("time_unit")
            ),
            _ if days > MAX_DAYS => format!(
                "the arrivals span {days} days, past the limit of {MAX_DAYS}; look for a wrong unit \
                 or a stray time"
            ),
            _ => return Ok(()),
        };
        let cause = format!("{cause} (the widest jump is from the row above to this one)");
        Err(Fault::new(cause).at(self.widest_gap.1))
    }
}
