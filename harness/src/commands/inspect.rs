//! `poolbench inspect`: says how a trace was read.

use std::path::PathBuf;

use crate::output::{print, tell};
use crate::trace::{Summary, Trace, TraceOptions};

#[derive(Debug, clap::Args)]
pub(super) struct InspectArgs {
    /// A table with a row per task, such as the recorder's or JMeter's CSV
    trace: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: TraceOptions,
}

pub(super) fn run(args: &InspectArgs) -> anyhow::Result<()> {
    let trace = Trace::read(&args.trace, &args.options)?;
    let summary = Summary::of(&trace);
    print(&if args.json {
        serde_json::to_string_pretty(&summary)?
    } else {
        summary.to_string()
    })?;
    for note in trace.notes() {
        tell(&format!("note: {note}"));
    }
    Ok(())
}
