//! `poolbench sweep` and `poolbench simulate`, which differ in their clock.

use std::time::Duration;

use anyhow::ensure;
use clap::Args;

use super::destination::Destination;
use super::{Exit, notices};
use crate::bench::{self, Bench};
use crate::output::TaskSheet;
use crate::plan::{Cell, Clock, Design, Experiment, Mode, PlanArgs};
use crate::store::{Phase, Purpose, Run, Shard};
use crate::{Harness, number, output, pilot};

const DEFAULT_PLAN: &str = include_str!("../../plans/default.toml");
const TRACE_PLAN: &str = include_str!("../../plans/trace.toml");
const ABOUT_POOLS: &str = "\
Without a plan, the pools are those of the built-in example, with any flags in place of its keys: \
every queue with every policy, on 4 threads behind 8 slots.";
const ABOUT_WORKLOAD: &str = "\
So is the workload: 3,400 tasks a second in two classes that sleep 1 ms on average. For your own, \
start from `poolbench init`.";

const EXAMPLES: &str = "\
Examples:
  poolbench sweep                                 the built-in plan: every queue with every policy
  poolbench sweep plan.toml --out before
  poolbench sweep --trace trace.csv --queue array,linked --threads 2,4,8
  poolbench sweep plan.toml --shard 2/4 --out shard-2
  poolbench sweep --resume before

The defaults above are for keys that a plan leaves out. Without a plan or a trace, flags replace the
keys of the built-in plan's pools, and any workload flag replaces its whole workload.";

pub(super) const SIMULATE_EXAMPLES: &str = "\
Examples:
  poolbench simulate plan.toml
  poolbench simulate --trace day.csv --cores 16 --threads 32..48
  poolbench simulate plan.toml --cpu-share 30% --backend 10 --timeout 1s --retries 2

It takes the plans and flags of `sweep`. Without a duration, a trial has 100,000 tasks or more.";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(super) struct SweepArgs {
    #[command(flatten)]
    destination: Destination,
    /// Run only part I of N, counted from 1; `report` merges the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    plan: PlanArgs,
}

#[derive(Args, Debug)]
pub(super) struct SimulateArgs {
    /// Also write tasks.csv, with a row for each task of the first trial; for a plan of one cell
    #[arg(long)]
    tasks: bool,
    #[command(flatten)]
    sweep: SweepArgs,
}

pub(super) fn run(args: &SweepArgs, harness: &Harness) -> anyhow::Result<Exit> {
    sweep(args, harness, Mode::Measure, false)
}

pub(super) fn simulate(args: &SimulateArgs, harness: &Harness) -> anyhow::Result<Exit> {
    sweep(&args.sweep, harness, Mode::Simulate, args.tasks)
}

fn sweep(
    args: &SweepArgs,
    harness: &Harness,
    mode: Mode,
    lists_tasks: bool,
) -> anyhow::Result<Exit> {
    let (plan, source) = args.destination.plan(&args.plan, &fallback(args, mode)?)?;
    let mut experiment =
        Experiment::resolve(plan, harness, mode).map_err(|fault| source.explain(fault))?;
    let cells = experiment.design.cells().count();
    ensure!(
        !lists_tasks || cells == 1,
        "--tasks needs one pool under one load, and the plan has {cells} cells"
    );
    let is_new = args.destination.resumed()?.is_none();
    if is_new && args.plan.file.is_none() && args.plan.workload.trace.is_none() {
        let workload = if args.plan.describes_a_workload() {
            ""
        } else {
            ABOUT_WORKLOAD
        };
        output::tell(format!("{ABOUT_POOLS} {workload}").trim_end());
    }
    notices::tell_notes(&experiment);
    notices::tell_skipped(&experiment, args.destination.dry_run);
    if mode == Mode::Measure && is_new && !args.destination.dry_run {
        pilot::size_trials(&mut experiment, |_| 0.0)?;
    }
    let purpose = if mode == Mode::Measure {
        Purpose::Sweep
    } else {
        Purpose::Simulate
    };
    let run = Run::new(purpose, &experiment, args.shard);
    if args.destination.dry_run {
        output::print(&dry_run(&experiment.design, &run.cells(), experiment.clock))?;
        return Ok(Exit::Fine);
    }
    let folder = args.destination.open(run)?;
    let cells = folder.results().run.cells();
    let mut bench = Bench::new(&experiment, harness, folder)?;
    let mut outcome = bench.sweep(&cells, experiment.clock);
    if lists_tasks {
        outcome = outcome.and_then(|()| list_tasks(&bench));
    }
    bench.finish(outcome, |report| {
        Ok(output::print(&output::summary(report))?)
    })?;
    Ok(Exit::Fine)
}

/// The plan to go by if no file is given.
fn fallback(args: &SweepArgs, mode: Mode) -> anyhow::Result<String> {
    if args.plan.workload.trace.is_some() {
        return Ok(TRACE_PLAN.into());
    }
    // The example's short trials suit its own tasks, on the real clock.
    let (mut plan, has_workload) = (
        DEFAULT_PLAN.parse::<toml::Table>()?,
        args.plan.describes_a_workload(),
    );
    plan.retain(|key, _| match key {
        "workload" => !has_workload,
        "duration" | "warmup" => !has_workload && mode == Mode::Measure,
        _ => true,
    });
    Ok(plan.to_string())
}

fn list_tasks(bench: &Bench<'_>) -> anyhow::Result<()> {
    let design = &bench.design;
    let order = design.order(
        Cell { load: 0, pool: 0 },
        Phase::Search.seed(&design.method, 0),
    );
    let mut sheet = TaskSheet::new(bench.folder.dir(), order.load);
    bench.simulate(
        order,
        Some(&mut |index, task, fate, times| sheet.append(index, task, fate, times)),
    )?;
    sheet.finish()
}

fn dry_run(design: &Design, cells: &[Cell], clock: Clock) -> String {
    let time = |cell: &Cell| {
        let (load, method) = (&design.loads[cell.load], &design.method);
        let each = match clock {
            Clock::Real => bench::expected_time(load, method),
            Clock::Virtual => load.trial_time(method),
        };
        each * method.trials
    };
    let rows = cells.iter().map(|cell| {
        let (load, pool) = (&design.loads[cell.load], &design.pools[cell.pool]);
        vec![load.label(), pool.label(), number::time(time(cell))]
    });
    let total = number::time(cells.iter().map(time).sum::<Duration>());
    format!(
        "{}\n\n{} of {} each: {}.",
        output::columns(&["load", "configuration", "time"], &[0, 1], rows),
        number::count(cells.len(), "cell"),
        number::count(design.method.trials as usize, "trial"),
        match clock {
            Clock::Real => format!("about {total}, and more if backlogs have to drain"),
            Clock::Virtual => format!("{total} of simulated time"),
        }
    )
}
