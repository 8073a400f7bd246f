//! How long a trial must be to say something of its load.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Arrivals, Goal, Load, Method, Objective, Service};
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
    pub(super) fn simulated(load: &Load, objective: &Objective, threads: usize) -> Self {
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
