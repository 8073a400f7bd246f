//! `poolbench sweep`.

use std::time::Duration;

use clap::Args;

use super::destination::Destination;
use super::{Exit, notices};
use crate::bench::{self, Bench};
use crate::plan::{Cell, Design, Experiment, PlanArgs};
use crate::store::{Purpose, Run, Shard};
use crate::{Harness, number, output};

const DEFAULT_PLAN: &str = include_str!("../../plans/default.toml");
const ABOUT_DEFAULT_PLAN: &str = "\
Without a plan this is the built-in example, with any flags in place of its keys: 4 threads behind 8 \
slots, and 3,400 tasks a second in two classes that sleep 1 ms on average. For your own workload, \
start from `poolbench init`.";
const TRACE_PLAN: &str = include_str!("../../plans/trace.toml");

const EXAMPLES: &str = "\
Examples:
  poolbench sweep                                 the built-in plan: every queue with every policy
  poolbench sweep plan.toml --out before
  poolbench sweep --trace trace.csv --queue array,linked --threads 2,4,8
  poolbench sweep plan.toml --shard 2/4 --out shard-2
  poolbench sweep --resume before

The defaults above are for keys that a plan leaves out. Without a plan or a trace, flags replace the
keys of the built-in plan, which has its own pool, workload and timing.";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(super) struct SweepArgs {
    #[command(flatten)]
    destination: Destination,
    /// Measure only part I of N, counted from 1; `report` merges the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    plan: PlanArgs,
}

pub(super) fn run(args: &SweepArgs, harness: &Harness) -> anyhow::Result<Exit> {
    let fallback = if args.plan.workload.trace.is_some() {
        TRACE_PLAN
    } else {
        DEFAULT_PLAN
    };
    let (plan, source) = args.destination.plan(&args.plan, fallback)?;
    let experiment = Experiment::new(plan, harness).map_err(|fault| source.explain(fault))?;
    if fallback == DEFAULT_PLAN && args.plan.file.is_none() && args.destination.resumed()?.is_none()
    {
        output::tell(ABOUT_DEFAULT_PLAN);
    }
    notices::tell_notes(&experiment);
    notices::tell_skipped(&experiment, args.destination.dry_run);
    let run = Run::new(Purpose::Sweep, &experiment, args.shard);
    if args.destination.dry_run {
        output::print(&dry_run(&experiment.design, &run.cells()))?;
        return Ok(Exit::Fine);
    }
    let folder = args.destination.open(run)?;
    let cells = folder.results().run.cells();
    let mut bench = Bench::new(&experiment.design, folder)?;
    let outcome = bench.sweep(&cells);
    bench.finish(outcome, |report| {
        Ok(output::print(&output::summary(report))?)
    })?;
    Ok(Exit::Fine)
}

fn dry_run(design: &Design, cells: &[Cell]) -> String {
    let time = |cell: &Cell| bench::expected_time(design, *cell) * design.method.trials;
    let rows = cells.iter().map(|cell| {
        let (load, pool) = (&design.loads[cell.load], &design.pools[cell.pool]);
        vec![load.label(), pool.label(), number::time(time(cell))]
    });
    format!(
        "{}\n\n{} of {} each: about {}, and more if backlogs have to drain.",
        output::columns(&["load", "configuration", "time"], &[0, 1], rows),
        number::count(cells.len(), "cell"),
        number::count(design.method.trials as usize, "trial"),
        number::time(cells.iter().map(time).sum::<Duration>()),
    )
}
