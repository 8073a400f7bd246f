//! Runs the choice on the real pool, on the worst stretch of each workload, beside its simulation.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::judge::Judge;
use super::probe;
use crate::plan::{Cell, Clients, Clock, Length, Load, Method, Order, Pool, Variant, safe_speedup};
use crate::schedule::Schedule;
use crate::stats::disagreement;
use crate::store::{Phase, TrialId, Tuning};
use crate::trial::Window;
use crate::{bench, number, os};

/// For all workloads together, unless the plan states a duration.
const REAL_TIME: Duration = Duration::from_secs(15);
/// A stretch should have this many tasks, last for this many mean tasks, and take this many seconds.
const ENOUGH: (f64, f64, f64) = (10_000.0, 50.0, 3.0);
/// Fewer confirm nothing, unless they are a whole trace.
const FEWEST_TASKS: u64 = 30;
/// Trials of a stretch, while they disagree with its simulation.
const TRIES: u32 = 2;
/// Of the time that is left. The rest is for finding the choice's limits.
const SHARE_OF_BUDGET: f64 = 0.8;
/// More threads than this would measure the scheduler of a small machine.
const MOST_THREADS: usize = 4_000;
/// Tasks from which the typical length is taken.
const SAMPLE: usize = 100_000;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Confirmation {
    Skip,
    /// With the plan's duration, if it states one.
    Run(Option<Duration>),
}

pub(super) fn run(
    judge: &mut Judge<'_, '_>,
    choice: &Pool,
    wish: Confirmation,
    tuning: &mut Tuning,
) -> anyhow::Result<()> {
    let Confirmation::Run(stated) = wish else {
        tuning.unconfirmed = Some("--no-confirm skipped the real trial".into());
        return Ok(());
    };
    let (loads, now) = (probe::fastest(judge), Instant::now());
    let each = (judge.deadline.saturating_duration_since(now)).mul_f64(SHARE_OF_BUDGET)
        / loads.len() as u32;
    let real_time = stated.unwrap_or((REAL_TIME / loads.len() as u32).min(each / 2));
    for (turn, index) in (1..).zip(loads) {
        let stretch = stretch(judge, choice, index, real_time);
        let doubt = confirm(judge, choice, &stretch, now + each * turn, tuning)?;
        tuning.unconfirmed = tuning.unconfirmed.take().or(doubt);
    }
    judge.bench.deadline = Some(judge.deadline);
    Ok(())
}

/// The part of planned load `index`, with its headroom, that can be run in `real_time`.
fn stretch(judge: &Judge<'_, '_>, choice: &Pool, index: usize, real_time: Duration) -> Load {
    let (design, planned) = (&judge.bench.design, &judge.planned[index].0);
    let factor = 1.0 + design.objective.terms.headroom.unwrap_or(0.0);
    let load = planned.faster(factor);
    let services = Schedule::stream(&load, &design.method, 0)
        .tasks
        .take(SAMPLE);
    let services = services
        .map(|task| task.service_ns)
        .sorted_unstable()
        .collect_vec();
    let typical = Duration::from_nanos(services.get(services.len() / 2).copied().unwrap_or(0));

    let mean = load.mean_service().as_secs_f64();
    let rate = load.rate().unwrap_or(choice.max_threads as f64 / mean);
    let worst = load
        .replay()
        .and_then(|_| worst_window(judge, choice, index));
    // The time before the worst window fills the pool as the trace did.
    let around_worst = worst.map_or(0.0, |window| 2.0 * (window.to_s - window.from_s) / factor);
    let whole = load
        .replay()
        .map_or(f64::INFINITY, |replay| replay.length().as_secs_f64());
    let wanted = [ENOUGH.0 / rate, ENOUGH.1 * mean, ENOUGH.2, around_worst]
        .into_iter()
        .fold(0.0, f64::max)
        .min(whole);
    let real_s = real_time.as_secs_f64().max(1e-3);
    let speedup = safe_speedup(wanted / real_s, typical, rate, &design.objective);
    let seconds = wanted.min(real_s * speedup);
    let from = worst.map_or(0.0, |window| {
        // The peak is known to a tenth of the window, which may be longer than the stretch.
        let (peak, reach) = (window.peak_s / factor, around_worst / 40.0);
        let [first, last] =
            [peak - reach - seconds, peak + reach].map(|at| at.clamp(0.0, whole - seconds));
        heaviest(&load, &design.method, first..=last, seconds)
    });
    let warmup = if load.replay().is_some() {
        0.0
    } else {
        seconds / 10.0
    };
    let [from, warmup, duration] = [from, warmup, seconds - warmup].map(Duration::from_secs_f64);
    load.varied(Variant::Stretch {
        from,
        length: Length { warmup, duration },
        speedup,
    })
}

/// The start among `starts` at which a stretch of `seconds` holds the most work.
fn heaviest(load: &Load, method: &Method, starts: RangeInclusive<f64>, seconds: f64) -> f64 {
    let tasks = Schedule::stream(load, method, 0).tasks;
    let tasks = tasks.map(|task| (task.due_ns as f64 / 1e9, u128::from(task.service_ns) + 1));
    let near = tasks
        .skip_while(|(due, _)| due < starts.start())
        .take_while(|(due, _)| *due <= starts.end() + seconds);
    let (mut held, mut work, mut best) = (VecDeque::new(), 0, (0, *starts.start()));
    for (due, service) in near {
        held.push_back((due, service));
        work += service;
        while let Some((_, left)) = held.pop_front_if(|(first, _)| due - *first > seconds) {
            work -= left;
        }
        if work > best.0 {
            // A little early, so that rounding does not leave out the first.
            best = (
                work,
                (held[0].0 - 1e-6).clamp(*starts.start(), *starts.end()),
            );
        }
    }
    best.1
}

fn worst_window(judge: &Judge<'_, '_>, choice: &Pool, load: usize) -> Option<Window> {
    let pool = judge
        .bench
        .design
        .pools
        .iter()
        .position(|pool| pool == choice)?;
    let id = TrialId {
        cell: Cell { load, pool },
        phase: Phase::Search,
        round: 0,
        source: Clock::Virtual,
    };
    judge.bench.get(id)?.measurement.worst_window()
}

/// Returns why the choice is not confirmed under `stretch`, unless it is.
fn confirm(
    judge: &mut Judge<'_, '_>,
    choice: &Pool,
    stretch: &Load,
    deadline: Instant,
    tuning: &mut Tuning,
) -> anyhow::Result<Option<String>> {
    let bench = &mut *judge.bench;
    let (method, objective) = (
        &bench.design.method.clone(),
        &bench.design.objective.clone(),
    );
    // What a real trial can be given here.
    let load = &Load {
        cores: stretch.cores.filter(|cores| os::can_run_on(*cores)),
        clients: Clients::default(),
        ..stretch.clone()
    };
    let (phase, seed) = (Phase::Confirm, Phase::Confirm.seed(method, 0));
    let simulate = |load| {
        bench.simulate(
            Order {
                method,
                objective,
                load,
                pool: choice,
                seed,
            },
            None,
        )
    };
    let (there, here) = (simulate(stretch)?, simulate(load)?);
    let cores_used = here.cpu_us.unwrap_or(0.0) / 1e6 / (here.measured_s / here.speedup);
    let is_crowded = load.cores != stretch.cores && cores_used > os::cores() as f64 / 2.0;
    if is_crowded || disagreement(objective, load, &there, &here).is_some() {
        return Ok(Some(
            match stretch
                .cores
                .filter(|_| load.cores.is_none() && there.all.counts.retried == 0)
            {
                Some(cores) => format!(
                    "this machine's {} cannot stand for {cores}",
                    number::count(os::cores(), "core")
                ),
                None => "real trials have no clients that give up and retry, and here these matter"
                    .into(),
            },
        ));
    }
    let (offered, rows) = (
        here.all.counts.offered,
        load.replay().map(|replay| replay.rows as u64),
    );
    if offered < FEWEST_TASKS.min(rows.unwrap_or(u64::MAX)) {
        let tasks = number::count(offered as usize, "task");
        return Ok(Some(format!(
            "a real trial would have only {tasks}; a longer --duration gives it more"
        )));
    }
    if choice.max_threads > MOST_THREADS {
        return Ok(Some(format!(
            "real trials are not run on over {MOST_THREADS} threads"
        )));
    }
    let (expected, mut doubt) = (bench::expected_time(load, method), None);
    bench.deadline = Some(deadline);
    for round in 0..TRIES {
        let cell = bench.place(load, choice)?;
        let ids = [Clock::Virtual, Clock::Real].map(|source| TrialId {
            cell,
            phase,
            round,
            source,
        });
        if bench.get(ids[1]).is_none() && Instant::now() + expected > deadline {
            let time = number::time(expected);
            return Ok(doubt.or(Some(format!(
                "a real trial takes {time} with its longest task, which the budget does not leave"
            ))));
        }
        bench.run(&ids)?;
        bench.excuse(cell);
        let [Some(predicted), Some(measured)] = ids.map(|id| bench.get(id)) else {
            return Ok(Some("the real trial failed".into()));
        };
        if !measured.is_sound() {
            let cause = measured.spoiled.as_deref().unwrap_or("the timer ran late");
            return Ok(doubt.or(Some(format!(
                "the machine spoiled the real trial ({cause})"
            ))));
        }
        tuning.stretches.extend((round == 0).then_some(cell.load));
        let Some(figure) = disagreement(
            objective,
            load,
            &predicted.measurement,
            &measured.measurement,
        ) else {
            return Ok(None);
        };
        doubt = Some(format!("the real pool's {figure} was not as predicted"));
    }
    Ok(doubt)
}
