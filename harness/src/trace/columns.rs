//! Decides what each column of the header means.

use super::{
    TraceOptions,
    error::{Fault, quoted},
    name::{self, Known, Name},
    options::{Unit, setting},
};

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) index: usize,
    pub(super) name: Name,
}

/// The columns that the reader uses. There is always a start or an end.
#[derive(Debug)]
pub(super) struct Columns {
    pub(super) start: Option<Column>,
    /// When the task left the queue, in a table that gives this beside its arrival and end.
    pub(super) begin: Option<Column>,
    pub(super) end: Option<Column>,
    pub(super) duration: Option<Column>,
    pub(super) class: Option<Column>,
    pub(super) priority: Option<Column>,
    pub(super) cpu: Option<Column>,
    pub(super) deadline: Option<Column>,
    pub(super) tag: Option<Column>,
    /// The day, in a table that keeps it apart from the time of day.
    pub(super) date: Option<Column>,
    /// The recorder's column, which marks the tasks that never ran.
    pub(super) outcome: Option<Column>,
    /// JMeter's column, which marks the rows that add up others.
    pub(super) message: Option<Column>,
}

/// Whether a header could use this column as its start or end.
pub(super) fn is_time(name: &Name, options: &TraceOptions) -> bool {
    let mut named = options.start_column.iter().chain(&options.end_column);
    let mut tiers = name::START.iter().chain(name::END);
    named.any(|named| name.answers_to(named)) || tiers.any(|tier| name.is_any(tier))
}

impl Columns {
    pub(super) fn choose(header: &[Name], options: &TraceOptions) -> Result<Self, Fault> {
        let mut free = Free::new(header);
        let jmeter = ["timestamp", "elapsed", "label responsecode threadname"];
        let is_jmeter = jmeter
            .iter()
            .all(|any| header.iter().any(|n| n.is_any(any)));

        let wanted = [
            ("start_column", &options.start_column, name::START),
            ("end_column", &options.end_column, name::END),
            ("duration_column", &options.duration_column, name::DURATION),
            ("class_column", &options.class_column, name::CLASS),
            ("priority_column", &options.priority_column, name::PRIORITY),
        ];
        // Named columns go first, so that no well-known name claims one for another meaning.
        let mut found = [const { None }; 5];
        for (slot, (key, named, _)) in found.iter_mut().zip(wanted) {
            if let Some(named) = named {
                *slot = free.named(key, named)?;
            }
        }
        for (slot, (key, named, known)) in found.iter_mut().zip(wanted) {
            if named.is_none() {
                *slot = free.known(key, known)?;
            }
        }
        let [start, end, mut duration, class, priority] = found;

        if is_jmeter && let Some(column) = &mut duration {
            column.name.unit.get_or_insert(Unit::Ms);
        }
        if start.is_none() && end.is_none() {
            return Err(Fault::new(format!(
                "no column is known to hold a start or an end time; name one with {} or {}; {}",
                setting("start_column"),
                setting("end_column"),
                list(header)
            )));
        }
        let deadline = free.lesser("deadline_column", &options.deadline_column, |name| {
            name.is_any(name::DEADLINE) && name.unit.is_some()
        })?;
        let timed = duration.is_some() || start.is_some() && end.is_some();
        if !timed && options.duration_column.is_none() {
            free.refuse_possible_duration()?;
        }
        // Without a unit, `cpu` may be a core's number or a percentage.
        let cpu = free.lesser("cpu_column", &options.cpu_column, |name| {
            name.is_any(name::CPU) && name.unit.is_some()
        })?;
        let tag = free.lesser("tag_column", &options.tag_column, |name| name.is_any("tag"))?;
        let begin = free.first(name::BEGIN).filter(|_| end.is_some());
        if begin.is_some() && options.duration_column.is_none() {
            // A latency includes the wait, which the time from begin to end does not.
            duration.take_if(|column| column.name.is_any(name::LATENCY));
        }
        Ok(Self {
            begin: begin.filter(|_| duration.is_none()),
            end: end.filter(|_| start.is_none() || duration.is_none()),
            date: free.first("date"),
            outcome: free.first("outcome"),
            message: free.first("responsemessage").filter(|_| is_jmeter),
            start,
            duration,
            class,
            priority,
            cpu: cpu.filter(|_| timed),
            deadline,
            tag,
        })
    }
}

/// The columns that have no meaning yet.
struct Free<'a> {
    header: &'a [Name],
    taken: Vec<usize>,
}

impl<'a> Free<'a> {
    fn new(header: &'a [Name]) -> Self {
        let taken = Vec::new();
        Self { header, taken }
    }

    fn all(&self, test: impl Fn(&Name) -> bool) -> Vec<Column> {
        let columns = self.header.iter().enumerate();
        columns
            .filter(|(index, name)| !self.taken.contains(index) && test(name))
            .map(|(index, name)| Column {
                index,
                name: name.clone(),
            })
            .collect()
    }

    fn first(&self, names: &str) -> Option<Column> {
        self.all(|name| name.is_any(names)).into_iter().next()
    }

    fn named(&mut self, key: &str, named: &str) -> Result<Option<Column>, Fault> {
        // A column may serve twice by name, as priorities do when they are also the classes.
        let every = Self::new(self.header);
        let mut matches = every.all(|name| name.written == named);
        if matches.is_empty() {
            matches = every.all(|name| name.answers_to(named));
        }
        if matches.is_empty() && named != "none" {
            return Err(Fault::new(format!(
                "there is no column {}, which {} names; {}",
                quoted(named),
                setting(key),
                list(self.header)
            )));
        }
        let column = only(key, matches)?;
        if key != "class_column" {
            self.taken.extend(column.iter().map(|column| column.index));
        }
        Ok(column)
    }

    /// A column that a trace can do without, so a doubt about which it is refuses no file.
    fn lesser(
        &mut self,
        key: &str,
        named: &Option<String>,
        is_known: impl Fn(&Name) -> bool,
    ) -> Result<Option<Column>, Fault> {
        let Some(named) = named else {
            let column = self.all(is_known).into_iter().next();
            self.taken.extend(column.iter().map(|column| column.index));
            return Ok(column);
        };
        self.named(key, named)
    }

    fn known(&mut self, key: &str, known: Known) -> Result<Option<Column>, Fault> {
        let mut tiers = known.iter().map(|tier| self.all(|name| name.is_any(tier)));
        let column = only(key, tiers.find(|tier| !tier.is_empty()).unwrap_or_default())?;
        self.taken.extend(column.iter().map(|column| column.index));
        Ok(column)
    }

    /// Replaying with the plan's service times, when the file has its own, would mislead.
    fn refuse_possible_duration(&self) -> Result<(), Fault> {
        match self.all(Name::suggests_duration).first() {
            None => Ok(()),
            Some(column) => Err(Fault::new(format!(
                "column {} may hold how long each task ran; set {} to its name if so, or to `none`",
                quoted(&column.name.written),
                setting("duration_column")
            ))),
        }
    }
}

fn only(key: &str, mut matches: Vec<Column>) -> Result<Option<Column>, Fault> {
    let [first, second, ..] = &matches[..] else {
        return Ok(matches.pop());
    };
    let (first, second) = (&first.name.written, &second.name.written);
    Err(Fault::new(if first == second {
        format!("two columns are called {}; rename one", quoted(first))
    } else {
        format!(
            "both {} and {} could be the {}; choose with {}",
            quoted(first),
            quoted(second),
            key.replace('_', " "),
            setting(key)
        )
    }))
}

fn list(header: &[Name]) -> String {
    const SHOWN: usize = 30;
    let names = header.iter().take(SHOWN).map(|name| quoted(&name.written));
    let more = if header.len() > SHOWN { ", …" } else { "" };
    let names = names.collect::<Vec<_>>().join(", ");
    format!("the header has {names}{more}")
}
