//! How long a trial must be to say something of its load.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::experiment::Context;
use super::fault::{Fault, require};
use super::{Arrivals, Clock, Goal, Load, Method, Mode, Objective, Service, Time};
use crate::limits;

/// A real trial lasts for this many mean tasks, and offers at least five times as many.
const REAL_TASKS: f64 = 20.0;
/// The fewest and the most tasks in a simulated trial.
const SIMULATED_TASKS: (f64, f64) = (100_000.0, 3_000_000.0);
/// Late or lost tasks that a pool which just meets its objective has in a simulated trial. They come
/// in runs, so it takes many to tell their share.
const MISSES: f64 = 4_000.0;
/// A simulated trial lasts for this many mean tasks, so that queues have time to settle.
const SETTLING: f64 = 1_000.0;

/// Leaves room below the limit for the warm-up, and for a faster copy of the load.
const MOST_TASKS: f64 = limits::TASKS_PER_TRIAL as f64 / 2.0;

/// In the load's own time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Length {
    #[serde(with = "humantime_serde")]
    pub warmup: Duration,
    #[serde(with = "humantime_serde")]
    pub duration: Duration,
}

impl Length {
    fn of_seconds(seconds: f64, longest: Duration) -> Self {
        let duration = Duration::try_from_secs_f64(seconds).map_or(longest, |it| it.min(longest));
        Self {
            warmup: duration / 5,
            duration,
        }
    }

    /// For a real trial of tasks that take `mean`, which offers `tasks` of them or more.
    pub(crate) fn real(load: &Load, mean: Duration, tasks: f64, method: &Method) -> Self {
        let arriving = load
            .rate()
            .map_or(0.0, |rate| tasks.max(5.0 * REAL_TASKS) / rate);
        let most = load.rate().map_or(f64::INFINITY, |rate| MOST_TASKS / rate);
        let seconds = arriving.max(REAL_TASKS * mean.as_secs_f64()).min(most);
        Self::of_seconds(seconds.max(method.duration.as_secs_f64()), limits::TIME)
    }

    /// `threads` is the most that a closed loop may keep busy.
    fn simulated(load: &Load, objective: &Objective, threads: usize) -> Self {
        let mean = load.mean_service().as_secs_f64().max(1e-7);
        let rate = match load.arrivals {
            Arrivals::Closed { in_flight } => in_flight.min(threads) as f64 / mean,
            _ => load.rate().unwrap_or(1.0),
        };
        // The mean of uneven tasks takes more of them to show.
        let unevenness = load.classes.iter().map(|class| match class.service {
            Service::Lognormal { cv } => (1.0 + cv * cv) / 2.0,
            _ => 1.0,
        });
        let tasks = (MISSES / Self::rarest_miss(load, objective)).max(SETTLING * rate * mean);
        let tasks = tasks.max(SIMULATED_TASKS.0) * unevenness.fold(1.0, f64::max);
        // However many tasks that takes, the pool has to fill before the measured time.
        let seconds = (tasks.min(SIMULATED_TASKS.1) / rate).max(50.0 * mean);
        let window = objective
            .terms
            .window
            .map_or(0.0, |it| it.get().as_secs_f64());
        let most = MOST_TASKS / rate;
        Self::of_seconds(seconds.max(window).min(most), limits::SIMULATED_TIME)
    }

    /// The smallest share of all tasks that a goal allows to miss it, other than none.
    pub(crate) fn rarest_miss(load: &Load, objective: &Objective) -> f64 {
        let of_all = |(class, goal): (Option<usize>, Goal)| {
            Some(goal.allowance()? * class.map_or(1.0, |class| load.classes[class].share))
        };
        let shares = objective.goals(load).into_iter().filter_map(of_all);
        shares.filter(|share| *share > 0.0).fold(1.0, f64::min)
    }
}

/// The length of the load's trials, unless the plan or a trace gives it.
pub(super) fn by_default(load: &Load, context: &Context<'_>) -> Option<Length> {
    let Context { method, timing, .. } = *context;
    let outlasts_plan = context.mode == Mode::Tune && context.clock == Clock::Virtual;
    if load.replay().is_some() || timing.duration.is_some() && !outlasts_plan {
        return None;
    }
    let mut length = match context.clock {
        Clock::Real => Length::real(load, load.mean_service(), 0.0, method),
        Clock::Virtual => {
            let threads = if context.derives_sizes {
                usize::MAX
            } else {
                context.largest_pool
            };
            let needed = Length::simulated(load, context.objective, threads);
            let duration = timing.duration.map_or(Duration::ZERO, Time::get);
            Length {
                duration: needed.duration.max(duration),
                ..needed
            }
        }
    };
    if let Some(stated) = timing.warmup.filter(|_| !outlasts_plan) {
        length.warmup = stated.get();
    }
    Some(length)
}

/// Refuses a rate at which a trial would be empty, or too large.
pub(super) fn check_size(load: &Load, method: &Method) -> Result<(), Fault> {
    let (rate, burst) = match load.arrivals {
        Arrivals::Closed { .. } | Arrivals::Trace(_) => return Ok(()),
        Arrivals::Constant { rate } | Arrivals::Poisson { rate } => (rate, 1),
        Arrivals::Bursts { rate, burst } => (rate, burst),
    };
    let duration = load
        .length
        .0
        .map_or(method.duration, |length| length.duration);
    let empty = "no task would arrive in a trial; raise the rate or the duration";
    require(rate * duration.as_secs_f64() >= 1.0, "rate", empty)?;
    let too_rare = "bursts would come over 7 days apart; lower this or raise the rate";
    require(
        burst as f64 / rate <= limits::TIME.as_secs_f64(),
        "burst",
        too_rare,
    )?;
    let limit = limits::TASKS_PER_TRIAL;
    let too_many =
        format_args!("a trial may offer {limit} tasks at most; lower the rate or the duration");
    let tasks = || rate * load.trial_time(method).as_secs_f64();
    // The first test keeps an absurd rate from the arithmetic of the second.
    let fits = rate * duration.as_secs_f64() <= limit as f64 && tasks() <= limit as f64;
    require(fits, "rate", too_many)
}
