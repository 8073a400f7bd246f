//! What `tune` tries: the plan's pools, with the sizes that it leaves open filled in.

use std::fmt;
use std::time::Duration;

use itertools::Itertools;
use poolsmith::{Capacity, Growth, MAX_THREADS};

use super::Demand;
use crate::os;
use crate::plan::{Design, Experiment, Goal, Load, Pool};

/// The most slots that are derived. A plan can ask for more.
const LARGEST_QUEUE: usize = 1 << 20;
/// The fewest and the most slots that a queue gets before its load has shown a need.
const ROOM: (f64, f64) = (16.0, 65_536.0);
/// Without a goal of latency, a queue has room for this many tasks for each thread.
const SLOTS_PER_THREAD: f64 = 64.0;

/// Pools that differ only in their most threads and their capacity.
#[derive(Clone, Debug)]
pub(crate) struct Family {
    pattern: Pool,
    /// Whether its core size follows its most threads.
    is_fixed: bool,
    /// Rising, and never empty.
    pub threads: Vec<usize>,
    /// Rising, and never empty.
    pub capacities: Vec<Option<Capacity>>,
    /// The slots that it should have for each thread, if it can.
    room: f64,
    /// Whether clients give up on a long queue.
    pub is_room_limited: bool,
    /// Whether a short queue may do better than a long one, by turning tasks away or having the pool grow.
    pub may_gain_by_filling: bool,
}

impl Family {
    pub(super) fn all(experiment: &Experiment, demands: &[Demand]) -> Vec<Self> {
        let (grid, design) = (&experiment.plan.pool, &experiment.design);
        let timeouts = design
            .loads
            .iter()
            .map(|load| Some(load.clients.timeout?.get()));
        let longest_timeout = timeouts
            .collect::<Option<Vec<_>>>()
            .and_then(|all| all.into_iter().max());
        let mut families: Vec<Self> = Vec::new();
        for pool in &design.pools {
            let mut queues = vec![pool.queue.clone()];
            if grid.queue.is_empty() && demands.iter().any(|demand| demand.has_priorities) {
                queues.push("priority".into());
            }
            for queue in queues {
                // Nobody waits for a task that has been queued for a whole time-out.
                let start_within = pool.start_within.or(longest_timeout);
                let new = Self::new(
                    Pool {
                        queue,
                        start_within,
                        ..pool.clone()
                    },
                    design,
                );
                match families
                    .iter_mut()
                    .find(|it| (&it.pattern, it.is_fixed) == (&new.pattern, new.is_fixed))
                {
                    Some(family) => {
                        family.threads.extend(new.threads);
                        family.capacities.extend(new.capacities);
                    }
                    None => families.push(new),
                }
            }
        }
        for family in &mut families {
            if !grid.has_sizes() {
                family.threads = thread_counts(design, demands);
            }
            if grid.capacity.is_empty() && family.capacities[0].is_some() {
                family.capacities = capacities();
            }
            family.threads = family.threads.iter().copied().sorted().dedup().collect();
            family.capacities = family.capacities.iter().copied().sorted().dedup().collect();
        }
        families
    }

    /// The family of one.
    fn new(pool: Pool, design: &Design) -> Self {
        let (is_fixed, objective) = (pool.core_threads == pool.max_threads, &design.objective);
        let any = |holds: &dyn Fn(&Load) -> bool| design.loads.iter().any(holds);
        let allows_loss = |load: &Load| {
            let mut goals = objective.goals(load).into_iter();
            goals.any(|(_, goal)| matches!(goal, Goal::MaxLoss(share) if share > 0.0))
        };
        // A task behind more than this is late anyway. With a time-out it must also have time to run,
        // or a queue that is once full of retries stays full.
        let room = |load: &Load| {
            let tasks_in = |time: Duration| time.div_duration_f64(load.mean_service());
            let useful = objective.loosest().map_or(SLOTS_PER_THREAD, tasks_in);
            (load.clients.timeout)
                .map_or(useful, |timeout| useful.min(tasks_in(timeout.get()) / 4.0))
        };
        let is_room_limited = any(&|load| load.clients.timeout.is_some());
        let rooms = design.loads.iter().map(room);
        Self {
            is_fixed,
            threads: vec![pool.max_threads],
            capacities: vec![pool.capacity],
            room: rooms
                .reduce(if is_room_limited { f64::min } else { f64::max })
                .unwrap_or(0.0),
            is_room_limited,
            may_gain_by_filling: !is_fixed && pool.growth == Growth::QueueFirst
                || any(&allows_loss)
                || any(&|load| load.clients.pause(0).is_some()),
            pattern: Pool {
                capacity: None,
                core_threads: if is_fixed { 0 } else { pool.core_threads },
                max_threads: 0,
                ..pool
            },
        }
    }

    /// `capacity` is an index.
    pub(super) fn pool(&self, threads: usize, capacity: usize) -> Pool {
        Pool {
            capacity: self.capacities[capacity],
            core_threads: if self.is_fixed {
                threads
            } else {
                self.pattern.core_threads
            },
            max_threads: threads,
            ..self.pattern.clone()
        }
    }

    /// The index of the smallest capacity that holds `slots`, or else of the largest.
    pub(super) fn holding(&self, slots: usize) -> usize {
        let smaller = (self.capacities).partition_point(|it| it.map_or(0, Capacity::limit) < slots);
        smaller.min(self.capacities.len() - 1)
    }

    /// The index of the capacity to try first.
    pub(super) fn roomy(&self, threads: usize) -> usize {
        let least = if self.is_room_limited { 1.0 } else { ROOM.0 };
        let slots = (self.room * threads as f64).clamp(least, ROOM.1);
        self.holding((slots as usize).next_power_of_two())
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.pool(self.threads[0], 0);
        let last = self.pool(
            self.threads[self.threads.len() - 1],
            self.capacities.len() - 1,
        );
        match first == last {
            true => f.write_str(&first.label()),
            false => write!(f, "from {} to {}", first.label(), last.label()),
        }
    }
}

/// From those that the loads keep busy to more than they could use: every count up to 128, and steps
/// of 1.5% from there.
fn thread_counts(design: &Design, demands: &[Demand]) -> Vec<usize> {
    let (mut least, mut most) = (1, 1);
    for (load, demand) in design.loads.iter().zip(demands) {
        let busy = demand.erlangs() * Demand::owed(load, &design.objective);
        // A policy may have the producers do some of the work.
        least = least.max((busy as usize).saturating_sub(load.producers));
        let headroom = 1.0 + design.objective.terms.headroom.unwrap_or(0.0);
        most = most.max(match load.length.0 {
            _ if load.is_closed() => demand.peak_tasks,
            _ if load.has_known_service() => {
                (2.0 * headroom * demand.peak_tasks as f64) as usize + 8
            }
            // A trial lasts for many tasks, so it offers far more than can run at once.
            length => {
                let offered = length
                    .zip(load.rate())
                    .map(|(it, rate)| it.duration.as_secs_f64() * rate);
                (offered.unwrap_or(0.0) as usize / 8)
                    .max(8 * os::cores())
                    .clamp(64, 4096)
            }
        });
    }
    let most = most.min(MAX_THREADS);
    let counts = std::iter::successors(Some(least), |n| Some(n + (n / 64).max(1)));
    counts.take_while(|n| *n < most).chain([most]).collect()
}

/// Powers of two, and the sizes halfway between them.
fn capacities() -> Vec<Option<Capacity>> {
    let sizes = (0..=LARGEST_QUEUE.ilog2()).flat_map(|power| [1 << power, (3 << power) / 2]);
    (sizes.filter(|slots| *slots <= LARGEST_QUEUE))
        .map(|slots| Some(Capacity::Bounded(slots)))
        .collect()
}
