//! Results for people and scripts.

mod advice;
mod caveats;
mod code;
mod conclusion;
mod sheet;
mod table;
mod tasks;

use std::io::{self, Write};
use std::path::Path;

pub(crate) use conclusion::Conclusion;
pub(crate) use sheet::{Record, TrialSheet, encode, summary as summary_sheet};
pub(crate) use table::{Ranking, columns, summary};
pub(crate) use tasks::TaskSheet;

use crate::stats::Report;
use crate::store::replace;
use crate::text::printable;

/// Writes every file of a results folder that follows from its record.
pub(crate) fn write_files(dir: &Path, report: &Report<'_>) -> anyhow::Result<()> {
    replace(
        &dir.join(sheet::TRIALS),
        &sheet::trials(report.run, report.trials)?,
    )?;
    replace(&dir.join("summary.csv"), &sheet::summary(report)?)?;
    replace(
        &dir.join("report.html"),
        crate::html::page(report).as_bytes(),
    )?;
    if report
        .groups
        .iter()
        .any(|group| group.load.class_names().next().is_some())
    {
        replace(&dir.join("classes.csv"), &sheet::classes(report)?)?;
    }
    if let Some(text) = report.pool_toml() {
        replace(&dir.join("pool.toml"), text.as_bytes())?;
    }
    Ok(())
}

/// Prints a result. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Tells the user something that is not a result. A closed terminal does not end a long run.
pub(crate) fn tell(message: &str) {
    let lines = itertools::join(message.split('\n').map(printable), "\n");
    let _ = writeln!(io::stderr(), "{lines}");
}
