//! `poolbench export`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::Args;

use crate::export::{Format, export};
use crate::gate::{CANDIDATE, SIDES, show};
use crate::output::{self, tell};
use crate::stats::Report;
use crate::store::{RUN, Results};
use crate::text::printable;

const EXAMPLES: &str = "\
Examples:
  poolbench export results --format bencher > bencher.json
  poolbench export results --format github-action-benchmark > smaller.json
  poolbench export results --format github-action-benchmark-bigger > bigger.json";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(super) struct ExportArgs {
    /// A results folder. That of a gate gives its verdict, or the candidate's figures
    dir: PathBuf,
    /// What to print
    #[arg(long, short)]
    format: Format,
}

pub(super) fn run(ExportArgs { dir, format }: &ExportArgs) -> anyhow::Result<()> {
    let holds = |file: &str| dir.join(file).exists();
    if holds(RUN) || !holds(show::Format::Junit.file()) {
        return export_results(dir, *format);
    }
    // These two are written after an error too.
    let verdict = match format {
        Format::Markdown => show::Format::Markdown,
        Format::Junit => show::Format::Junit,
        _ if !holds(show::Format::Csv.file()) => bail!(
            "the comparison in {} ended in an error, which --format markdown prints",
            dir.display()
        ),
        Format::Csv => show::Format::Csv,
        _ if holds(SIDES[CANDIDATE]) => {
            return export_results(&dir.join(SIDES[CANDIDATE]), *format);
        }
        _ => bail!(
            "{} holds only a verdict; export the results folder that was compared",
            dir.display()
        ),
    };
    let path = dir.join(verdict.file());
    let text = fs::read_to_string(&path);
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(output::print(&text)?)
}

fn export_results(dir: &Path, format: Format) -> anyhow::Result<()> {
    let results = Results::read(dir)?;
    let report = Report::new(&results);
    output::print(&export(&report, format)?)?;
    report
        .caveats()
        .iter()
        .for_each(|caveat| tell(&printable(caveat)));
    Ok(())
}
