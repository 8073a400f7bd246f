//! Counts exactly the tasks that miss each goal, and finds when most of them do.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::plan::{Goal, Load, Objective};
use crate::schedule::{PlannedTask, nanos};

/// A window slides by this part of its length.
const STEPS: usize = 10;
/// Without a window in the objective, the worst stretch is about this part of the run.
const STRETCHES: u32 = 200;
const ROUND_SECONDS: [u64; 13] = [
    1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21_600, 86_400,
];

/// What a trial is to count. Times are in the load's own time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Watchlist {
    /// Each with its class, and its latency unless only lost tasks miss it.
    goals: Vec<(Option<usize>, Option<Duration>)>,
    window: Option<Duration>,
}

/// Of one goal. Times are in the load's own time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Misses {
    class: Option<usize>,
    within_ns: Option<u64>,
    pub missed: u64,
    /// By the share of misses if the objective has a window, and otherwise by their number.
    pub worst: Window,
}

/// Tasks, by when they arrived.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Window {
    pub from_s: f64,
    pub to_s: f64,
    /// The middle of its worst tenth.
    pub peak_s: f64,
    pub offered: u64,
    pub missed: u64,
}

#[derive(Clone, Copy, Default)]
struct Step {
    offered: u32,
    missed: u32,
    /// Tells apart stretches in which as many miss, or none.
    waited: f32,
}

pub(super) struct Counter {
    /// Each with a step for every [`STEPS`]th of a window.
    goals: Vec<(Misses, Vec<Step>)>,
    by_share: bool,
    start_ns: u64,
    step_s: f64,
    steps_per_real_ns: f64,
    speedup: f64,
}

impl Watchlist {
    /// A closed loop has no arrivals of its own to count by.
    pub(crate) fn new(objective: &Objective, load: &Load) -> Self {
        let counted = |(_, goal): &(_, Goal)| goal.allowance().is_some();
        let goals = objective.goals(load).into_iter().filter(counted);
        match objective.is_empty() || load.is_closed() {
            true => Self::default(),
            false => Self {
                goals: goals.map(|(class, goal)| (class, goal.within())).collect(),
                window: objective.terms.window.map(|time| time.get()),
            },
        }
    }
}

impl Misses {
    pub(crate) fn is_of(&self, class: Option<usize>, within: Option<Duration>) -> bool {
        (self.class, self.within_ns) == (class, within.map(nanos))
    }

    /// Adds another trial's.
    pub(super) fn and(mut self, other: &Self) -> Self {
        self.missed += other.missed;
        if other.worst.share() > self.worst.share() {
            self.worst = other.worst;
        }
        self
    }
}

impl Window {
    pub(crate) fn share(&self) -> f64 {
        self.missed as f64 / self.offered.max(1) as f64
    }
}

impl Counter {
    /// `measured` is in real time.
    pub(super) fn new(list: &Watchlist, measured: Range<Duration>, speedup: f64) -> Self {
        let length = (measured.end - measured.start).mul_f64(speedup);
        let round = ROUND_SECONDS.map(Duration::from_secs).into_iter();
        let stretch = round.rev().find(|time| *time <= length / STRETCHES);
        let window = list.window.or(stretch).unwrap_or(Duration::from_secs(1));
        let step_s = window.as_secs_f64() / STEPS as f64;
        let steps = ((length.as_secs_f64() / step_s).ceil() as usize).max(1);
        let goal = |&(class, within): &(_, Option<Duration>)| {
            let misses = Misses {
                class,
                within_ns: within.map(nanos),
                missed: 0,
                worst: Window::default(),
            };
            (misses, vec![Step::default(); steps])
        };
        Self {
            goals: list.goals.iter().map(goal).collect(),
            by_share: list.window.is_some(),
            start_ns: nanos(measured.start),
            step_s,
            steps_per_real_ns: speedup / step_s / 1e9,
            speedup,
        }
    }

    /// `done` is the task's wait and latency in the load's own time, unless it was lost.
    #[inline]
    pub(super) fn add(&mut self, task: &PlannedTask, done: Option<(u64, u64)>) {
        for (goal, steps) in &mut self.goals {
            if goal
                .class
                .is_none_or(|class| class == usize::from(task.class))
            {
                let place = (task.due_ns - self.start_ns) as i64 as f64 * self.steps_per_real_ns;
                let last = steps.len() - 1;
                let step = &mut steps[(place as u32 as usize).min(last)];
                let (wait, latency) = done.unwrap_or_default();
                step.offered += 1;
                step.missed +=
                    u32::from(done.is_none() || latency > goal.within_ns.unwrap_or(u64::MAX));
                step.waited += wait as i64 as f32;
            }
        }
    }

    pub(super) fn finish(self) -> Vec<Misses> {
        let seconds = |step: f64| self.start_ns as f64 * self.speedup / 1e9 + step * self.step_s;
        let sum = |steps: &[Step]| {
            let add = |all: (u64, u64, f32), step: &Step| {
                (
                    all.0 + u64::from(step.offered),
                    all.1 + u64::from(step.missed),
                    all.2 + step.waited,
                )
            };
            steps.iter().fold((0, 0, 0.0), add)
        };
        let worst = |steps: &[Step], width: usize| {
            let badness = |steps: &[Step]| {
                let (offered, missed, waited) = sum(steps);
                let out_of = if self.by_share { offered.max(1) } else { 1 };
                (missed as f64 / out_of as f64, waited, offered)
            };
            let windows = steps.windows(width).map(badness).enumerate();
            windows
                .reduce(|worst, next| if next.1 > worst.1 { next } else { worst })
                .map_or(0, |it| it.0)
        };
        let finish = |(goal, steps): &(Misses, Vec<Step>)| {
            let width = STEPS.min(steps.len());
            let first = worst(steps, width);
            let window = &steps[first..first + width];
            let (offered, missed, _) = sum(window);
            Misses {
                missed: sum(steps).1,
                worst: Window {
                    from_s: seconds(first as f64),
                    to_s: seconds((first + width) as f64),
                    peak_s: seconds((first + worst(window, 1)) as f64 + 0.5),
                    offered,
                    missed,
                },
                ..*goal
            }
        };
        self.goals.iter().map(finish).collect()
    }
}
