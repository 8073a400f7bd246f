//! What is wrong with a plan, and at which key.

use std::{fmt::Display, ops::RangeInclusive};

/// One step of the way from the top of a plan to a value.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

/// A fault in a plan. [`Source::explain`](super::Source::explain) adds the file and line.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(super) path: Vec<Step>,
    pub(super) message: String,
}

impl Fault {
    pub(crate) fn new(key: &str, message: impl Display) -> Self {
        Self {
            path: vec![Step::Key(key.into())],
            message: message.to_string(),
        }
    }

    /// A fault of a table as a whole.
    pub(super) fn of_table(message: String) -> Self {
        let path = Vec::new();
        Self { path, message }
    }

    /// A name that is none of `choices`.
    pub(super) fn unknown(key: &str, name: &str, choices: &[impl Display]) -> Self {
        let choices = itertools::join(choices, ", ");
        Self::new(
            key,
            format!("unknown name `{name}`; the choices are {choices}"),
        )
    }

    /// Places the fault inside the table `key`.
    pub(crate) fn under(mut self, key: &str) -> Self {
        self.path.insert(0, Step::Key(key.into()));
        self
    }

    /// Places the fault inside one of the tables `[[key]]`.
    pub(super) fn under_nth(mut self, key: &str, index: usize) -> Self {
        self.path.insert(0, Step::Index(index));
        self.under(key)
    }
}

pub(super) fn require(holds: bool, key: &str, message: impl Display) -> Result<(), Fault> {
    if holds {
        Ok(())
    } else {
        Err(Fault::new(key, message))
    }
}

pub(super) fn within<T>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), Fault>
where
    T: Display + PartialOrd,
{
    let (low, high) = (range.start(), range.end());
    let message = format_args!("must be between {low} and {high}, not {value}");
    require(range.contains(&value), key, message)
}

pub(super) fn positive(key: &str, value: f64) -> Result<(), Fault> {
    let message = format_args!("must be a finite number above zero, not {value}");
    require(value > 0.0 && value.is_finite(), key, message)
}
