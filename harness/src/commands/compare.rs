//! `poolbench compare`.

use std::path::PathBuf;

use clap::Args;

use super::Exit;
use super::delivery::Delivery;
use crate::gate::stored;
use crate::plan::Rules;
use crate::store::create_dir;

const EXAMPLES: &str = "\
Examples:
  poolbench compare before after
  poolbench compare before after --margin 25% --format markdown";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(super) struct CompareArgs {
    /// The results folder to compare with
    base: PathBuf,
    /// The results folder to judge
    candidate: PathBuf,
    /// Also write the verdict, in every format, to this new or empty folder
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    rules: Rules,
}

pub(super) fn run(args: &CompareArgs) -> anyhow::Result<Exit> {
    let out = args.out.as_deref().map(|out| create_dir(Some(out)));
    let out = out.transpose()?;
    let dirs = [args.base.as_path(), &args.candidate];
    let comparison = stored::compare(dirs, &args.rules, args.delivery.allow_debug);
    args.delivery.deliver(comparison, out.as_deref())
}
