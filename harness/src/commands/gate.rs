//! `poolbench gate`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{ArgGroup, Args};
use poolsmith::Config;

use super::delivery::Delivery;
use super::{Exit, notices};
use crate::Harness;
use crate::gate::revision::{Target, Workshop};
use crate::gate::sides::{Side, Sides};
use crate::gate::{BASE, CANDIDATE, Comparison, paired, with_stand_ins};
use crate::output::tell;
use crate::plan::{Experiment, Plan, PlanArgs, Rules, Share, Source};
use crate::store::create_dir;
use crate::trial::Launcher;

const DEFAULT_PLAN: &str = include_str!("../../plans/gate.toml");

const EXAMPLES: &str = "\
Examples:
  poolbench gate --base-ref origin/main                    a revision against the working tree
  poolbench gate plan.toml --base old/bench --candidate new/bench
  poolbench gate plan.toml --base-pool pool.toml --candidate-pool smaller.toml

Exit codes: 0 pass or inconclusive; 1 regression; 2 error; 3 inconclusive, with --strict.";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
#[command(group(ArgGroup::new("baseline").required(true).multiple(true)))]
pub(super) struct GateArgs {
    /// The harness binary to compare with
    #[arg(long, value_name = "BIN", group = "baseline")]
    base: Option<PathBuf>,
    /// The harness binary to judge [default: the working tree with --base-ref, else this one]
    #[arg(long, value_name = "BIN")]
    candidate: Option<PathBuf>,
    /// Build the base from this git revision
    #[arg(long, value_name = "REV", group = "baseline", conflicts_with = "base")]
    base_ref: Option<String>,
    /// A pool.toml that the base runs in place of the plan's pools
    #[arg(
        long,
        value_name = "FILE",
        group = "baseline",
        requires = "candidate_pool"
    )]
    base_pool: Option<PathBuf>,
    /// The same for the candidate
    #[arg(long, value_name = "FILE", requires = "base_pool")]
    candidate_pool: Option<PathBuf>,
    /// A new or empty folder for the results [default: a new one in poolbench-results]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make the candidate's `cpu` and `sleep` tasks this much longer, to see the gate fail
    #[arg(long, value_name = "SHARE")]
    plant: Option<Share>,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    target: Target,
    // Or the plan would be listed under the heading before it.
    #[command(flatten, next_help_heading = None)]
    plan: PlanArgs,
}

pub(super) fn run(args: &GateArgs, harness: &Harness) -> anyhow::Result<Exit> {
    let experiments = args.experiments(harness)?;
    let workshop = args.base_ref.as_deref().map(Workshop::new).transpose()?;
    let sides = args.sides(experiments, workshop.as_ref())?;
    let dir = create_dir(args.out.as_deref())?;
    let comparison = args.measure(&sides, workshop.as_ref(), &dir);
    args.delivery.deliver(comparison, Some(&dir))
}

impl GateArgs {
    fn experiments(&self, harness: &Harness) -> anyhow::Result<[Experiment; 2]> {
        let (mut plan, source) = self.plan.read(DEFAULT_PLAN)?;
        if self.plan.timing.trials.is_some() || self.plan.timing.budget.is_some() {
            tell("--trials and --budget have no effect: the gate runs as many pairs as it needs.");
        }
        plan.timing.trials = Some(paired::SCREENING_PAIRS);
        // So that any base can run a plan that it understands.
        (plan.workloads.iter_mut()).for_each(|workload| workload.keep_to_plain_columns());
        plan.gate = self.rules.or(&plan.gate);
        plan.gate.limits |= self.plan.objective != Default::default();
        if !plan.gate.limits && !plan.objective.is_empty() {
            tell("The plan's objective is not checked; --limits checks it.");
        }
        let resolve = |plan: Plan| {
            let harness = match self.base_ref.is_some() || self.candidate.is_some() {
                true => &with_stand_ins(harness, &plan),
                false => harness,
            };
            Experiment::new(plan, harness)
        };
        let own = resolve(plan.clone()).map_err(|fault| source.explain(fault))?;
        notices::tell_notes(&own);
        let (Some(base), Some(candidate)) = (&self.base_pool, &self.candidate_pool) else {
            notices::tell_skipped(&own, false);
            return Ok([own.clone(), own]);
        };
        let with_pool = |path: &Path| {
            let pool = toml::Value::try_from(Config::load(path)?)?.try_into()?;
            let experiment = resolve(Plan {
                pool,
                ..plan.clone()
            });
            let experiment = experiment.map_err(|fault| Source::built_in("").explain(fault));
            experiment.with_context(|| path.display().to_string())
        };
        let mut both = [with_pool(base)?, with_pool(candidate)?];
        // A closed loop is sized for its pool, and both sides must get the same one.
        let threads = |side: usize| both[side].design.pools[0].max_threads;
        let (larger, smaller) = match threads(BASE) > threads(CANDIDATE) {
            true => (BASE, CANDIDATE),
            false => (CANDIDATE, BASE),
        };
        both[smaller].design.loads = both[larger].design.loads.clone();
        Ok(both)
    }

    fn sides(
        &self,
        [base, candidate]: [Experiment; 2],
        workshop: Option<&Workshop>,
    ) -> anyhow::Result<[Side; 2]> {
        let side = |index: usize, given: &Option<PathBuf>, experiment| {
            let built = |workshop: &Workshop| Launcher::new(workshop.binary(index));
            let (name, launcher, commit) = match (given, workshop) {
                (Some(path), _) => (
                    path.display().to_string(),
                    Launcher::new(find_binary(path)?)?,
                    None,
                ),
                (None, None) => ("this binary".into(), Launcher::own()?, None),
                (None, Some(workshop)) if index == BASE => {
                    let commit = format!("{:.12}", workshop.commit);
                    (format!("commit {commit}"), built(workshop)?, Some(commit))
                }
                (None, Some(workshop)) => ("the working tree".into(), built(workshop)?, None),
            };
            anyhow::Ok(Side {
                name,
                launcher,
                commit,
                experiment,
                slowdown: self
                    .plant
                    .filter(|_| index == CANDIDATE)
                    .map_or(0.0, Share::get),
            })
        };
        Ok([
            side(BASE, &self.base, base)?,
            side(CANDIDATE, &self.candidate, candidate)?,
        ])
    }

    fn measure(
        &self,
        sides: &[Side; 2],
        workshop: Option<&Workshop>,
        dir: &Path,
    ) -> anyhow::Result<Comparison> {
        if let Some(workshop) = workshop {
            workshop.build(&self.target, self.candidate.is_none())?;
        }
        let rules = &sides[CANDIDATE].experiment.plan.gate;
        let mut sides = Sides::open(sides, dir, self.delivery.allow_debug)?;
        let comparison = paired::compare(sides.designs(), rules, &mut sides);
        let written = sides.write_reports();
        let mut comparison = comparison?;
        comparison.notes = sides.notes();
        written.map(|()| comparison)
    }
}

/// A bare name means a file in the current folder, not a program on the search path.
fn find_binary(path: &Path) -> anyhow::Result<PathBuf> {
    let found = fs::metadata(path).with_context(|| format!("cannot run {}", path.display()))?;
    ensure!(
        found.is_file(),
        "{} is not a binary; `poolbench compare` takes results folders",
        path.display()
    );
    Ok(std::path::absolute(path)?)
}
