//! Finds the cheapest pool that meets the objective.
//!
//! [`candidates`] decides what to try, [`search`] in what order, and [`Judge`] runs the trials.

mod candidates;
mod judge;
mod search;

use std::time::{Duration, Instant};

use itertools::Itertools;

pub(crate) use candidates::{Ladder, prepare};
use judge::{Judge, OutOfTime};
use search::{Examiner, Search};

use crate::bench::Bench;
use crate::store::{Headroom, Phase, Tuning};

/// Searches within `budget`, and stores what it decided.
pub(crate) fn run(
    bench: &mut Bench<'_>,
    ladders: &[Ladder],
    budget: Duration,
) -> anyhow::Result<()> {
    let (design, started) = (bench.design, Instant::now());
    let planned_loads = design.loads.len()
        - ladders
            .iter()
            .map(|ladder| ladder.faster.len())
            .sum::<usize>();
    let planned = &design.loads[..planned_loads];
    let erlangs = |load: &usize| candidates::erlangs(&planned[*load], &design.objective);
    let loads = (0..planned_loads)
        .sorted_by(|a, b| erlangs(b).total_cmp(&erlangs(a)))
        .collect();
    let mut judge = Judge::new(bench, loads, started + budget);

    let costs = candidates::viable(design, planned).map(|pool| (design.pools[pool].cost(), pool));
    let mut search = Search::new(costs.collect(), design.method.trials);
    let complete = in_time(search.run(&mut judge))?;
    let mut headroom = Vec::new();
    if let Some(choice) = search.choice {
        for ladder in ladders {
            let mut found = Headroom {
                holds: ladder.planned,
                fails: None,
            };
            let finished = in_time(climb(&mut judge, choice, ladder, &mut found))?;
            headroom.extend(
                (finished || found.holds != ladder.planned || found.fails.is_some())
                    .then_some(found),
            );
        }
    }
    let earlier = bench.folder.results().tuning.as_ref();
    let seconds = earlier.map_or(0.0, |tuning| tuning.seconds) + started.elapsed().as_secs_f64();
    bench.folder.conclude(Tuning {
        choice: search.choice,
        ties: search.ties(),
        nearest: search.nearest_miss(),
        planned_loads,
        headroom,
        complete,
        seconds,
    })
}

/// Running out of time is no error: what has been found by then stands.
fn in_time(outcome: anyhow::Result<()>) -> anyhow::Result<bool> {
    match outcome {
        Err(error) if error.is::<OutOfTime>() => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// Bisects the faster loads for the first under which `pool` misses the objective.
fn climb(
    judge: &mut Judge<'_, '_>,
    pool: usize,
    ladder: &Ladder,
    found: &mut Headroom,
) -> anyhow::Result<()> {
    let (mut rungs, trials) = (ladder.faster.clone(), judge.bench.design.method.trials);
    while !rungs.is_empty() {
        // The cheapest pool rarely has much room to spare, so look low first.
        let load = rungs.start + rungs.len() / 3;
        judge.loads = vec![load];
        if judge
            .examine_in_full(pool, Phase::Confirm, trials)?
            .is_met()
        {
            (found.holds, rungs.start) = (load, load + 1);
        } else {
            (found.fails, rungs.end) = (Some(load), load);
        }
    }
    Ok(())
}
