//! `poolbench tune`.

use std::time::{Duration, Instant};

use anyhow::ensure;
use clap::Args;
use itertools::Itertools;

use super::destination::Destination;
use super::{Exit, notices};
use crate::bench::{self, Bench};
use crate::output::{self, tell};
use crate::plan::{Clock, Experiment, Fault, Length, Mode, PlanArgs, Time, Workload};
use crate::store::{Purpose, Run};
use crate::tune::{self, Confirmation, Outlook};
use crate::{Harness, number, pilot};

const SIMULATED_BUDGET: Duration = Duration::from_secs(90);
const MEASURED_BUDGET: Duration = Duration::from_secs(600);
/// Late or lost tasks that a pool which just meets its objective has in a real trial, if that
/// takes no more than the second figure of tasks.
const MISSES: (f64, f64) = (10.0, 10_000.0);

const EXAMPLES: &str = "\
Examples:
  poolbench tune --trace trace.csv --latency-p99 50ms --headroom 20%
  poolbench tune --trace day.csv --cores 16 --latency-p99 200ms --window 5m
  poolbench tune --rate 2000 --mean 3ms --cpu-share 25% --latency-p99 25ms
  poolbench tune plan.toml --out tuned

Threads, capacities and queues that you leave open are derived from the load.";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(super) struct TuneArgs {
    #[command(flatten)]
    destination: Destination,
    /// Do not run the choice on the real pool
    #[arg(long)]
    no_confirm: bool,
    /// Exit with 3, not 0, if the choice is not confirmed
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    plan: PlanArgs,
}

pub(super) fn run(args: &TuneArgs, harness: &Harness) -> anyhow::Result<Exit> {
    let started = Instant::now();
    let (plan, source) = args.destination.plan(&args.plan, "")?;
    let described = |workload: &Workload| {
        workload.trace.is_some() || workload.arrivals.is_some() || !workload.rate.is_empty()
    };
    let is_new = args.destination.resumed()?.is_none();
    ensure!(
        args.plan.file.is_some() || !is_new || plan.workloads.iter().all(described),
        "tune needs a workload: a plan, --trace FILE, or --rate with --mean"
    );
    ensure!(
        !plan.objective.is_empty(),
        "tune needs an objective: an [objective] table in the plan, or flags such as \
         --latency-p99 50ms, --max-loss 0.001 or --min-throughput 5000"
    );
    let explain = |fault| source.explain(fault);
    let mut experiment = Experiment::resolve(plan, harness, Mode::Tune).map_err(explain)?;
    let (clock, objective) = (experiment.clock, experiment.design.objective.clone());
    notices::tell_notes(&experiment);
    notices::tell_skipped(&experiment, args.destination.dry_run);
    if clock == Clock::Real && !args.destination.dry_run {
        let tasks = |load: &_| (MISSES.0 / Length::rarest_miss(load, &objective)).min(MISSES.1);
        pilot::size_trials(&mut experiment, tasks)?;
    }
    let outlook = Outlook::new(&experiment);
    let usual = if clock == Clock::Real {
        MEASURED_BUDGET
    } else {
        SIMULATED_BUDGET
    };
    let budget = experiment.plan.timing.budget.map_or(usual, Time::get);
    let (outline, least) = outline(&experiment, budget);
    if args.destination.dry_run {
        let families = outlook
            .families
            .iter()
            .map(|family| format!("\n  {family}"))
            .join("");
        let text = match &outlook.obstacle {
            Some(obstacle) => format!("No pool can meet the objective: {obstacle}."),
            None => format!("{outline} The candidates are:{families}"),
        };
        output::print(&text.lines().map(crate::text::printable).join("\n"))?;
        return Ok(Exit::Fine);
    }
    if outlook.obstacle.is_none() {
        let cure = "Raise it, lower `duration`, or replay less of a trace with `from` and `to`";
        ensure!(
            least <= budget,
            explain(Fault::new("budget", format!("too short. {outline} {cure}")))
        );
        tell(&outline);
    }
    let mut run = Run::new(Purpose::Tune, &experiment, None);
    // The search adds those that it tries.
    run.design.pools.clear();
    let mut bench = Bench::new(&experiment, harness, args.destination.open(run)?)?;
    bench.show_progress(None);
    let confirmation = match args.no_confirm {
        true => Confirmation::Skip,
        false => Confirmation::Run(experiment.plan.timing.duration.map(Time::get)),
    };
    let outcome = tune::run(&mut bench, &outlook, clock, (started, budget), confirmation);
    bench.finish(outcome, |report| {
        let Some(tuning) = report.tuning else {
            return Ok(Exit::Missed);
        };
        output::print(&output::summary(report))?;
        Ok(match tuning.choice {
            None => Exit::Missed,
            Some(_) if args.strict && tuning.unconfirmed.is_some() => Exit::Inconclusive,
            Some(_) => Exit::Fine,
        })
    })
}

/// Says how the search goes, and gives the time in which it can see one candidate pass.
fn outline(experiment: &Experiment, budget: Duration) -> (String, Duration) {
    let (design, budget) = (&experiment.design, number::time(budget));
    if experiment.clock == Clock::Virtual {
        return (
            format!("The search is simulated, and the budget is {budget}."),
            Duration::ZERO,
        );
    }
    let loads = design
        .loads
        .iter()
        .map(|load| bench::expected_time(load, &design.method));
    let brief = 2 * loads.sum::<Duration>();
    let whole = number::time(brief + brief / 2 * design.method.trials);
    let text = format!(
        "The search is measured. A candidate that passes takes {whole} or more, and the budget is {budget}."
    );
    (text, brief)
}
