//! How `gate` and `compare` hand over their verdict.

use std::path::Path;

use clap::Args;

use super::Exit;
use crate::gate::show::{self, Format};
use crate::gate::{Comparison, Verdict};
use crate::output::{self, tell};

#[derive(Args, Debug)]
pub(super) struct Delivery {
    /// What to print
    #[arg(long, short, default_value = "table")]
    format: Format,
    /// Exit with 3, not 0, if the verdict is inconclusive
    #[arg(long)]
    strict: bool,
    /// Accept debug builds, to try a setup out
    #[arg(long)]
    pub allow_debug: bool,
}

impl Delivery {
    pub(super) fn deliver(
        &self,
        comparison: anyhow::Result<Comparison>,
        dir: Option<&Path>,
    ) -> anyhow::Result<Exit> {
        let comparison = comparison.inspect_err(|error| {
            // The first error is the one to report.
            let _ = dir.map(|dir| show::write_error(dir, error));
        })?;
        if let Some(dir) = dir {
            comparison.write_files(dir, self.strict)?;
            tell(&format!("Results are in {}", dir.display()));
        }
        output::print(&comparison.show(self.format, self.strict)?)?;
        Ok(match comparison.verdict() {
            Verdict::Regression => Exit::Missed,
            Verdict::Inconclusive if self.strict => Exit::Inconclusive,
            Verdict::Inconclusive | Verdict::Pass => Exit::Fine,
        })
    }
}
