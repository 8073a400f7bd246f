//! Resolves a plan into the loads and pools to measure.

use std::collections::HashSet;

use itertools::iproduct;
use serde::{Deserialize, Serialize};

use super::fault::{Fault, require};
use super::grid::Skipped;
use super::{Load, Method, Objective, Plan, Pool, Timing, Workload};
use crate::{Harness, limits, number, os};

/// Everything that decides what a run measures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Design {
    pub method: Method,
    pub objective: Objective,
    pub loads: Vec<Load>,
    pub pools: Vec<Pool>,
}

/// One pool under one load, as indices into a [`Design`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub load: usize,
    pub pool: usize,
}

/// All that decides one trial.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order<'a> {
    pub method: &'a Method,
    pub objective: &'a Objective,
    pub load: &'a Load,
    pub pool: &'a Pool,
    pub seed: u32,
}

/// The time in which a trial runs. Results call it their `source`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub(crate) enum Clock {
    #[default]
    #[serde(rename = "measured")]
    Real,
    #[serde(rename = "simulated")]
    Virtual,
}

/// What a plan is resolved for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    Measure,
    Simulate,
    /// Simulates if it can, and for as long as the objective needs, whatever the plan's duration.
    Tune,
}

/// A checked plan, with what the user should hear about it.
#[derive(Clone, Debug)]
pub(crate) struct Experiment {
    pub plan: Plan,
    pub design: Design,
    pub clock: Clock,
    pub skipped: Vec<Skipped>,
    pub notes: Vec<String>,
}

/// What a workload needs to know of the rest of its plan.
pub(super) struct Context<'a> {
    pub mode: Mode,
    pub clock: Clock,
    pub timing: &'a Timing,
    pub method: &'a Method,
    pub objective: &'a Objective,
    pub works: Vec<&'a str>,
    pub largest_pool: usize,
    /// Whether pools may get larger than that.
    pub derives_sizes: bool,
    pub notes: Vec<String>,
}

impl Clock {
    pub(crate) fn source(self) -> &'static str {
        match self {
            Self::Real => "measured",
            Self::Virtual => "simulated",
        }
    }
}

impl Design {
    pub(crate) fn order(&self, cell: Cell, seed: u32) -> Order<'_> {
        Order {
            method: &self.method,
            objective: &self.objective,
            load: &self.loads[cell.load],
            pool: &self.pools[cell.pool],
            seed,
        }
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        iproduct!(0..self.loads.len(), 0..self.pools.len()).map(|(load, pool)| Cell { load, pool })
    }

    /// Names a cell in messages.
    pub(crate) fn label(&self, cell: Cell) -> String {
        format!(
            "{} under {}",
            self.pools[cell.pool].label(),
            self.loads[cell.load].label()
        )
    }
}

impl Experiment {
    pub(crate) fn new(plan: Plan, harness: &Harness) -> Result<Self, Fault> {
        Self::resolve(plan, harness, Mode::Measure)
    }

    pub(crate) fn resolve(plan: Plan, harness: &Harness, mode: Mode) -> Result<Self, Fault> {
        let method = plan.timing.method()?;
        let clock = match mode {
            Mode::Measure => Clock::Real,
            Mode::Tune if plan.timing.measure == Some(true) => Clock::Real,
            Mode::Tune if plan.workloads.iter().any(Workload::names_a_body) => Clock::Real,
            Mode::Simulate | Mode::Tune => Clock::Virtual,
        };
        let cores = plan.timing.cores.unwrap_or_else(os::cores);
        let message = format_args!(
            "a real trial cannot have {cores} on this machine, which has {}; `poolbench simulate` can",
            number::count(os::cores(), "core")
        );
        require(
            clock == Clock::Virtual || os::can_run_on(cores),
            "cores",
            message,
        )?;
        let (pools, skipped) = plan
            .pool
            .cross(&harness.parts, cores)
            .map_err(|f| f.under("pool"))?;
        let mut context = Context {
            mode,
            clock,
            timing: &plan.timing,
            method: &method,
            objective: &plan.objective,
            works: harness.work_names(),
            largest_pool: pools.iter().map(|pool| pool.max_threads).max().unwrap_or(1),
            derives_sizes: mode == Mode::Tune && !plan.pool.has_sizes(),
            notes: Vec::new(),
        };
        let (mut loads, mut names) = (Vec::new(), HashSet::new());
        for (index, workload) in plan.workloads.iter().enumerate() {
            let under = |fault: Fault| fault.under_nth("workload", index);
            let more = workload.loads(&mut context).map_err(under)?;
            let is_new = names.insert(more[0].workload.clone());
            require(is_new, "name", "give each workload a name of its own").map_err(under)?;
            loads.extend(more);
            check_size(&method, loads.len() * pools.len())?;
        }
        require(!loads.is_empty(), "workload", "the list is empty")?;
        plan.objective
            .check(&loads, &method)
            .map_err(|fault| fault.under("objective"))?;
        let mut notes = context.notes;
        if mode != Mode::Tune && plan.objective.terms.headroom.is_some() {
            notes.push("`headroom` has no effect outside of `tune`; list a higher `rate`.".into());
        }
        let design = Design {
            method,
            objective: plan.objective.clone(),
            loads,
            pools,
        };
        Ok(Self {
            plan,
            design,
            clock,
            skipped,
            notes,
        })
    }
}

fn check_size(method: &Method, cells: usize) -> Result<(), Fault> {
    let message = format_args!(
        "pools times rates make {cells} cells; the limit is {}",
        limits::CELLS
    );
    require(cells <= limits::CELLS, "pool", message)?;
    let trials = cells * method.trials as usize;
    let message = format_args!(
        "the plan makes {trials} trials; the limit is {}",
        limits::TRIALS
    );
    require(trials <= limits::TRIALS, "trials", message)
}
