//! Why a trace could not be read, and where.

use std::{fmt, io, path::Path};

use super::file;
use crate::text;

/// A trace that is broken, ambiguous or past a limit. The message is safe for a terminal.
#[derive(Debug)]
pub(crate) struct TraceError {
    file: String,
    line: Option<u64>,
    cause: String,
}

impl TraceError {
    pub(super) fn new(path: &Path, fault: Fault) -> Self {
        Self {
            file: path.display().to_string(),
            line: fault.offset.and_then(|at| file::line_at(path, at).ok()),
            cause: fault.cause,
        }
    }
}

impl fmt::Display for TraceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::printable(&self.file))?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", text::printable(&self.cause))
    }
}

impl std::error::Error for TraceError {}

/// A point on which two conventions read the same cell differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Decimal,
    DateOrder,
}

/// An error on its way up, which gathers its column and row as it goes.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) cause: String,
    /// Where the row starts in the decoded text. Lines are counted only once an error is final.
    pub(super) offset: Option<u64>,
    /// Set if an answer to this would remove the fault.
    pub(super) question: Option<Question>,
}

impl Fault {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            offset: None,
            question: None,
        }
    }

    pub(super) fn asking(self, question: Question) -> Self {
        let question = Some(question);
        Self { question, ..self }
    }

    pub(super) fn at(self, offset: u64) -> Self {
        let offset = Some(offset);
        Self { offset, ..self }
    }

    /// Puts the cell before a cause that reads as its predicate, such as "is negative".
    pub(super) fn in_cell(self, column: &str, cell: &str) -> Self {
        let column = quoted(column);
        let cause = match cell {
            "" => format!("the cell in column {column} {}", self.cause),
            _ => format!("{} in column {column} {}", quoted(cell), self.cause),
        };
        Self { cause, ..self }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::new(format!("cannot be read: {error}"))
    }
}

impl From<csv::Error> for Fault {
    fn from(error: csv::Error) -> Self {
        io::Error::from(error).into()
    }
}

/// A piece of the file for a message, cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}
