//! `poolbench export`.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use crate::export::{Format, export};
use crate::gate::show;
use crate::output::{self, tell};
use crate::stats::Report;
use crate::store::{RUN, Results};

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

pub(super) fn run(args: &ExportArgs) -> anyhow::Result<()> {
    let holds_verdict =
        args.dir.join(show::Format::Junit.file()).exists() && !args.dir.join(RUN).exists();
    let verdict = match args.format {
        Format::Csv => Some(show::Format::Csv),
        Format::Markdown => Some(show::Format::Markdown),
        Format::Junit => Some(show::Format::Junit),
        _ => None,
    };
    let dir = match (holds_verdict, verdict) {
        (true, Some(format)) => {
            let path = args.dir.join(format.file());
            let text = fs::read_to_string(&path);
            let text = text.with_context(|| format!("cannot read {}", path.display()))?;
            return Ok(output::print(&text)?);
        }
        (true, None) => args.dir.join("candidate"),
        (false, _) => args.dir.clone(),
    };
    let results = Results::read(&dir)?;
    let report = Report::new(&results);
    output::print(&export(&report, args.format)?)?;
    report.caveats().iter().for_each(|caveat| tell(caveat));
    Ok(())
}
