//! `poolbench tune`.

use std::time::Duration;

use anyhow::ensure;
use clap::Args;
use itertools::Itertools;

use super::destination::Destination;
use super::{Exit, notices};
use crate::bench::{self, Bench};
use crate::output::{self, tell};
use crate::plan::{Cell, Experiment, Fault, PlanArgs, Workload};
use crate::store::{Purpose, Run};
use crate::{Harness, number, tune};

const EXAMPLES: &str = "\
Examples:
  poolbench tune --trace trace.csv --latency-p99 50ms --max-loss 0.001
  poolbench tune --rate 2000 --mean 3ms --latency-p99 25ms
  poolbench tune plan.toml --budget 2m --out tuned

Threads, capacities and queues that you leave open are derived from the load.";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(super) struct TuneArgs {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    plan: PlanArgs,
}

pub(super) fn run(args: &TuneArgs, harness: &Harness) -> anyhow::Result<Exit> {
    let (plan, source) = args.destination.plan(&args.plan, "")?;
    let described = |workload: &Workload| {
        workload.trace.is_some() || workload.arrivals.is_some() || !workload.rate.is_empty()
    };
    let has_plan = args.plan.file.is_some() || args.destination.resumed()?.is_some();
    ensure!(
        has_plan || plan.workloads.iter().all(described),
        "tune needs a workload: a plan, --trace FILE, or --rate with --mean"
    );
    ensure!(
        !plan.objective.is_empty(),
        "tune needs an objective: an [objective] table in the plan, or flags such as \
         --latency-p99 50ms, --max-loss 0.001 or --min-throughput 5000"
    );
    let budget = plan.timing.budget();
    let explain = |fault| source.explain(fault);
    let mut experiment = Experiment::new(plan, harness).map_err(explain)?;
    let least = time_to_confirm(&experiment);
    let ladders = tune::prepare(&mut experiment, harness).map_err(explain)?;
    let design = &experiment.design;
    notices::tell_notes(&experiment);
    let outline = format!(
        "{}; finding and confirming one takes {} or more, and the budget is {}.",
        number::count(design.pools.len(), "candidate"),
        number::time(least),
        number::time(budget),
    );
    if args.destination.dry_run {
        let pools = design
            .pools
            .iter()
            .sorted_by_key(|pool| pool.cost())
            .map(|pool| vec![pool.label()]);
        output::print(&format!(
            "{}\n\n{outline}",
            output::columns(&["candidate"], &[0], pools)
        ))?;
        return Ok(Exit::Fine);
    }
    if least > budget {
        let cure = "Raise it, lower `trials` or `duration`, or replay less of a trace with `from` and `to`";
        return Err(explain(Fault::new(
            "budget",
            format!("too short for {outline} {cure}"),
        )));
    }
    let folder = args
        .destination
        .open(Run::new(Purpose::Tune, &experiment, None))?;
    tell(&format!("Searching {outline}"));
    let mut bench = Bench::new(design, folder)?;
    bench.show_progress(None);
    let outcome = tune::run(&mut bench, &ladders, budget);
    bench.finish(outcome, |report| {
        let Some(tuning) = report.tuning else {
            return Ok(Exit::Missed);
        };
        output::print(&output::summary(report))?;
        Ok(if tuning.choice.is_some() {
            Exit::Fine
        } else {
            Exit::Missed
        })
    })
}

/// The time that one candidate needs, for its search and its fresh seeds.
fn time_to_confirm(experiment: &Experiment) -> Duration {
    let design = &experiment.design;
    let loads =
        (0..design.loads.len()).map(|load| bench::expected_time(design, Cell { load, pool: 0 }));
    loads.sum::<Duration>() * 2 * design.method.trials
}
