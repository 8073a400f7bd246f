//! What a load asks of any pool, and what that rules out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use poolsmith::MAX_THREADS;

use crate::plan::{Class, Design, Goal, Load, Objective, Order, Service};
use crate::schedule::{PlannedTask, Schedule, nanos};
use crate::stats::Assessment;
use crate::trial::{Calibration, Fate, Ledger, Spec, Times};
use crate::{number, os};

/// Tasks of a closed loop that are looked at.
const CLOSED_TASKS: usize = 100_000;
/// A trace's peak is that of one of this many parts, or fewer if those would have few rows.
const PARTS: usize = 200;
const ROWS_PER_PART: usize = 500;

/// Seconds of each kind that tasks bring in a second, which is how many they keep busy.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    cpu: f64,
    wait: f64,
}

pub(super) struct Demand {
    /// In the long run. None if that is not known, or if the load does not last.
    lasting: Work,
    /// Of a trace, part by part, with the seconds that each covers.
    parts: (Vec<Work>, f64),
    /// The most tasks that would run at once if none had to wait.
    pub peak_tasks: usize,
    pub has_priorities: bool,
    /// How it does then, on latency and loss.
    pub unhindered: Assessment,
}

impl Demand {
    /// Plays the load to a pool without limits.
    pub(super) fn of(load: &Load, design: &Design, seed: u32) -> Self {
        let (method, objective) = (&design.method, &design.objective);
        let order = Order {
            method,
            objective,
            load,
            pool: &design.pools[0],
            seed,
        };
        let schedule = Schedule::stream(load, method, seed);
        let spec = Spec::without_tasks(order, &schedule, Calibration::measure());
        let (mut ledger, end_ns) = (Ledger::new(&spec, 0..0), nanos(spec.end).max(1));
        let rows = load.replay().map_or(0, |replay| replay.rows);
        let mut parts = vec![Work::default(); (rows / ROWS_PER_PART).clamp(1, PARTS)];
        let part_ns = end_ns as f64 / parts.len() as f64;
        let timeout = load
            .clients
            .timeout
            .map_or(u64::MAX, |time| nanos(time.get()));
        let (mut running, mut peak_tasks, mut priorities) =
            (BinaryHeap::new(), 1, (i32::MAX, i32::MIN));
        for task in schedule.tasks.take(if load.is_closed() {
            CLOSED_TASKS
        } else {
            usize::MAX
        }) {
            let due = if load.is_closed() {
                nanos(spec.warmup)
            } else {
                task.due_ns
            };
            let times = Times {
                due,
                started: due,
                finished: due.saturating_add(task.service_ns),
            };
            let fate = if task.service_ns > timeout {
                Fate::TimedOut
            } else {
                Fate::Completed
            };
            ledger.task(
                &PlannedTask {
                    due_ns: due,
                    ..task
                },
                fate,
                times,
            );
            while running.peek().is_some_and(|Reverse(end)| *end < due) {
                running.pop();
            }
            running.push(Reverse(times.finished));
            peak_tasks = peak_tasks.max(running.len());
            priorities = (
                priorities.0.min(task.priority),
                priorities.1.max(task.priority),
            );
            // What a task does long after the trace has ended is no part of the trace's load.
            let (cpu, wait) = PlannedTask {
                service_ns: task.service_ns.min(end_ns),
                ..task
            }
            .parts_ns();
            let part = ((due as f64 / part_ns) as usize).min(parts.len() - 1);
            parts[part].cpu += cpu as f64 / part_ns;
            parts[part].wait += wait as f64 / part_ns;
        }
        let mean = |of: fn(&Work) -> f64| parts.iter().map(of).sum::<f64>() / parts.len() as f64;
        let rate = load
            .rate()
            .or(objective.overall.min_throughput)
            .unwrap_or(0.0);
        let (busy, share) = (rate * load.mean_service().as_secs_f64(), load.cpu_share());
        let lasting = match load.replay() {
            _ if !load.has_known_service() => Work::default(),
            Some(replay) if replay.is_batch.0 => Work::default(),
            Some(_) => Work {
                cpu: mean(|it| it.cpu),
                wait: mean(|it| it.wait),
            },
            None => Work {
                cpu: busy * share,
                wait: busy * (1.0 - share),
            },
        };
        let mut goals = objective.clone();
        (goals.class.values_mut().chain([&mut goals.overall]))
            .for_each(|it| it.min_throughput = None);
        Self {
            lasting,
            parts: (parts, part_ns * load.speedup() / 1e9),
            peak_tasks: spec.in_flight.unwrap_or(peak_tasks),
            has_priorities: priorities.0 < priorities.1,
            unhindered: Assessment::new(&goals, load, &ledger.finish(end_ns)),
        }
    }

    /// The threads that it keeps busy in the long run; zero if that is not known.
    pub(super) fn erlangs(&self) -> f64 {
        self.lasting.cpu + self.lasting.wait
    }

    /// The share of the work that a pool must do at the objective's headroom, at least.
    pub(super) fn owed(load: &Load, objective: &Objective) -> f64 {
        let allowed = |(_, goal)| {
            if let Goal::MaxLoss(share) = goal {
                share
            } else {
                0.0
            }
        };
        let may_lose = objective
            .goals(load)
            .into_iter()
            .map(allowed)
            .fold(0.0, f64::max);
        // Losing only the tasks of a slow class sheds more than their share of the work.
        let weight = |class: &Class| match class.service {
            Service::Recorded => class.share.recip(),
            _ => class.mean.div_duration_f64(load.mean_service()),
        };
        let may_lose = match load.is_closed() {
            true => 0.0,
            false => (may_lose * load.classes.iter().map(weight).fold(1.0, f64::max)).min(1.0),
        };
        (1.0 - may_lose) * (1.0 + objective.terms.headroom.unwrap_or(0.0))
    }

    /// Why no pool can meet the objective under `load`, if arithmetic shows that.
    pub(super) fn obstacle(&self, load: &Load, objective: &Objective) -> Option<String> {
        let wanted = objective.overall.min_throughput.unwrap_or(0.0);
        let reason = if let Some(shortage) = shortage(self.lasting, load, objective) {
            shortage
        } else if self.erlangs() * Self::owed(load, objective) >= MAX_THREADS as f64 {
            let threads = number::plain(self.erlangs());
            format!("keeps {threads} threads busy, and a pool has {MAX_THREADS} at most")
        } else if load.is_closed() && self.erlangs() > self.peak_tasks as f64 {
            let needed = number::plain(self.erlangs());
            format!(
                "needs {needed} tasks in flight, and has {} (--in-flight)",
                self.peak_tasks
            )
        } else if load.rate().is_some_and(|rate| rate < wanted) {
            format!("offers fewer than {} tasks/s", number::plain(wanted))
        } else {
            let is_known =
                load.has_known_service() && (self.unhindered.is_slow || self.unhindered.is_lossy);
            let missed = self.unhindered.missed.first().filter(|_| is_known)?;
            format!(
                "has tasks that are too long by themselves: with no waiting at all, it gets {missed}"
            )
        };
        Some(format!("{} {reason}", load.label()))
    }

    /// The same for the busiest part of a trace, which proves nothing but explains a failed search.
    pub(super) fn obstacle_at_peak(&self, load: &Load, objective: &Objective) -> Option<String> {
        let (replay, (parts, part_s)) = (load.replay()?, &self.parts);
        let peaks = [|work: &Work| work.cpu, |work: &Work| work.wait]
            .map(|of| (0..parts.len()).max_by(|a, b| of(&parts[*a]).total_cmp(&of(&parts[*b]))));
        peaks
            .into_iter()
            .flatten()
            .filter(|_| self.erlangs() > 0.0)
            .find_map(|part| {
                let (length, start) = (
                    number::time(Duration::from_secs_f64(*part_s)),
                    replay.in_file(part as f64 * part_s),
                );
                let reason = shortage(parts[part], load, objective)?;
                Some(format!(
                    "{}, for {length} from {start}, {reason}",
                    load.label()
                ))
            })
    }
}

/// Says what there is too little of for `work`.
fn shortage(work: Work, load: &Load, objective: &Objective) -> Option<String> {
    let (owed, cores) = (
        Demand::owed(load, objective),
        load.cores.unwrap_or_else(os::cores),
    );
    let headroom = objective.terms.headroom.filter(|share| *share > 0.0);
    let with = headroom.map_or("", |_| " with its headroom");
    let needs = |busy: f64, has: usize| {
        let needed = (busy * owed * 10.0).round() / 10.0;
        let more = if needed <= has as f64 {
            "more than "
        } else {
            ""
        };
        (busy * owed * (1.0 + 1e-9) >= has as f64)
            .then(|| format!("{more}{}", number::plain(needed)))
    };
    if let Some(needed) = needs(work.cpu, cores) {
        return Some(format!(
            "needs {needed} cores{with}, and the target has {cores} (--cores)"
        ));
    }
    let connections = load.backend?;
    let needed = needs(work.wait, connections)?;
    Some(format!(
        "needs {needed} connections{with}, and the back end has {connections} (--backend)"
    ))
}
