//! Finds the pool with the fewest threads that meets the objective.
//!
//! [`demand`] does the arithmetic, [`family`] decides what to try and [`search`] in what order, and
//! [`Judge`] runs the trials. [`confirm`] tries the choice on the real pool, and [`probe`] its limits.

mod confirm;
mod demand;
mod family;
mod judge;
mod probe;
mod search;

use std::time::{Duration, Instant};

use itertools::Itertools;

pub(crate) use confirm::Confirmation;
use demand::Demand;
pub(crate) use family::Family;
use judge::{Judge, OutOfTime};
use search::Search;

use crate::bench::Bench;
use crate::plan::{Clock, Experiment, Load, Pool};
use crate::store::{Phase, Tuning};

/// More load at which a pool must meet the objective too, for the model's error and for chance.
const MARGIN: f64 = 0.02;

/// What is known before any trial.
pub(crate) struct Outlook {
    /// Of each planned load.
    demands: Vec<Demand>,
    /// Why no pool can meet the objective, if arithmetic shows that.
    pub obstacle: Option<String>,
    pub families: Vec<Family>,
}

impl Outlook {
    pub(crate) fn new(experiment: &Experiment) -> Self {
        let design = &experiment.design;
        let demands = design
            .loads
            .iter()
            .map(|load| Demand::of(load, design, Phase::Search.seed(&design.method, 0)))
            .collect_vec();
        let mut loads = design.loads.iter().zip(&demands);
        Self {
            obstacle: loads.find_map(|(load, demand)| demand.obstacle(load, &design.objective)),
            families: Family::all(experiment, &demands),
            demands,
        }
    }
}

/// Searches and confirms within `budget`, and stores what it decided.
pub(crate) fn run(
    bench: &mut Bench<'_>,
    outlook: &Outlook,
    source: Clock,
    (started, budget): (Instant, Duration),
    confirmation: Confirmation,
) -> anyhow::Result<()> {
    let mut tuning = Tuning {
        obstacle: outlook.obstacle.clone(),
        source,
        planned_loads: outlook.demands.len(),
        complete: true,
        ..Tuning::default()
    };
    if tuning.obstacle.is_none() {
        let mut judge = Judge::new(bench, &outlook.demands, source, started + budget);
        if let Some(choice) = search(&mut judge, outlook, &mut tuning)? {
            in_time(judge.complete_figures(&choice))?;
            if source == Clock::Virtual {
                confirm::run(&mut judge, &choice, confirmation, &mut tuning)?;
            }
            in_time(probe::run(&mut judge, &choice, &mut tuning))?;
        }
    }
    let earlier = bench.folder.results().tuning.as_ref();
    tuning.seconds = earlier.map_or(0.0, |it| it.seconds) + started.elapsed().as_secs_f64();
    bench.folder.conclude(tuning)
}

/// Returns the choice if it has passed all of its trials.
fn search(
    judge: &mut Judge<'_, '_>,
    outlook: &Outlook,
    tuning: &mut Tuning,
) -> anyhow::Result<Option<Pool>> {
    let mut search = Search::default();
    for margin in [MARGIN, 0.0] {
        judge.set_margin(margin);
        (tuning.margin, search) = (margin, Search::default());
        tuning.complete = in_time(search.run(&outlook.families, judge))?;
        if search.choice.is_some() || !tuning.complete || !judge.has_failed_by_stress_alone {
            break;
        }
    }
    let planned = &judge.planned[0].0.clone();
    let mut place = |pool: &Pool| anyhow::Ok(judge.bench.place(planned, pool)?.pool);
    let chosen = search
        .choice
        .as_ref()
        .or(search.promising().filter(|_| !tuning.complete));
    tuning.choice = chosen.map(&mut place).transpose()?;
    tuning.ties = search.ties.iter().map(&mut place).try_collect()?;
    if chosen.is_none() {
        tuning.nearest = search
            .nearest
            .as_ref()
            .map(|(_, pool)| place(pool))
            .transpose()?;
    } else if search.choice.is_none() {
        tuning.unconfirmed =
            Some("the time budget ran out before all of its trials were run".into());
    }
    tuning.stressed = judge.stressed_places();
    if chosen.is_none() && tuning.complete {
        let peak = |(load, demand): &(Load, &Demand)| {
            demand.obstacle_at_peak(load, &judge.bench.design.objective)
        };
        tuning.obstacle = judge.planned.iter().find_map(peak);
    }
    Ok(search.choice)
}

/// Running out of time is no error: what has been found by then stands.
fn in_time(outcome: anyhow::Result<()>) -> anyhow::Result<bool> {
    match outcome {
        Err(error) if error.is::<OutOfTime>() => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
