//! The `[pool]` table: lists of values, crossed into configurations.

use std::collections::HashSet;

use clap::Args;
use itertools::{Itertools, iproduct};
use poolsmith::{Capacity, ConfigError, Growth, MAX_THREADS, Parts, Task, WorkQueue};
use serde::{Deserialize, Serialize};

use super::fault::{Fault, require, within};
use super::pool::{DEFAULT_FACTORY, DEFAULT_KEEP_ALIVE};
use super::value::{Sizes, list};
use super::{Pool, Time};
use crate::limits;

const NO_EVICTION: &str = "the queue has no `evict`, so discard-oldest would drop the newest task";
/// The most tasks that a queue is given to see whether it evicts one.
const EVICTION_PROBE: usize = 4096;

/// An empty list stands for the key's default.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Pools (lists are crossed)")]
pub(crate) struct Grid {
    /// Queues; `poolbench list` names them [default: array]
    #[arg(long, value_delimiter = ',', value_name = "NAME,..")]
    #[serde(deserialize_with = "list")]
    pub queue: Vec<String>,
    /// Queue capacities: numbers, or `unbounded` [default: 1024]
    #[arg(long, value_delimiter = ',', value_name = "N,..")]
    #[serde(deserialize_with = "list")]
    pub capacity: Vec<Capacity>,
    /// Rejection policies [default: abort]
    #[arg(long, value_delimiter = ',', value_name = "NAME,..")]
    #[serde(deserialize_with = "list")]
    pub policy: Vec<String>,
    /// Longest waits of the block policy [default: for ever]
    #[arg(long, value_delimiter = ',', value_name = "TIME,..")]
    #[serde(deserialize_with = "list")]
    pub block_timeout: Vec<Time>,
    /// Sizes of a fixed pool; 8..16 stands for all of those [default: the number of cores]
    #[arg(long, value_delimiter = ',', value_name = "N,..")]
    #[serde(deserialize_with = "list")]
    pub threads: Vec<Sizes>,
    /// Core sizes of a pool that grows
    #[arg(long, value_delimiter = ',', value_name = "N,..")]
    #[serde(deserialize_with = "list")]
    pub core_threads: Vec<Sizes>,
    /// Largest sizes of a pool that grows
    #[arg(long, value_delimiter = ',', value_name = "N,..")]
    #[serde(deserialize_with = "list")]
    pub max_threads: Vec<Sizes>,
    /// Idle times after which a spare thread leaves [default: 60s]
    #[arg(long, value_delimiter = ',', value_name = "TIME,..")]
    #[serde(deserialize_with = "list")]
    pub keep_alive: Vec<Time>,
    /// Whether idle core threads leave too [default: false]
    #[arg(long, value_delimiter = ',', value_name = "BOOL,..")]
    #[serde(deserialize_with = "list")]
    pub allow_core_timeout: Vec<bool>,
    /// `queue-first` or `threads-first` [default: queue-first]
    #[arg(long, value_delimiter = ',', value_name = "MODE,..")]
    #[serde(deserialize_with = "list")]
    pub growth: Vec<Growth>,
    /// Deadlines for tasks that have none of their own [default: none]
    #[arg(long, value_delimiter = ',', value_name = "TIME,..")]
    #[serde(deserialize_with = "list")]
    pub start_within: Vec<Time>,
    /// Thread factories [default: default]
    #[arg(long, value_delimiter = ',', value_name = "NAME,..")]
    #[serde(deserialize_with = "list")]
    pub factory: Vec<String>,
    /// The name of the pool's threads
    #[arg(long = "pool-name", value_name = "NAME")]
    pub name: Option<String>,
}

/// A combination that is not measured.
#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    pub pool: String,
    pub reason: String,
}

impl Grid {
    pub(crate) fn has_sizes(&self) -> bool {
        [&self.threads, &self.core_threads, &self.max_threads]
            .iter()
            .any(|list| !list.is_empty())
    }

    /// Crosses the lists. It is a fault if no combination is valid.
    pub(super) fn cross(
        &self,
        parts: &Parts,
        cores: usize,
    ) -> Result<(Vec<Pool>, Vec<Skipped>), Fault> {
        self.check_values(parts)?;
        let (mut pools, mut skipped, mut first_fault) = (Vec::new(), Vec::new(), None);
        let mut seen = HashSet::new();
        for written in self.combinations(cores)? {
            let pool = without_unused_settings(written.clone());
            let reason = if !seen.insert(pool.label()) {
                format!("the same as {}", pool.label())
            } else if let Err(error) = pool.config().builder_with(parts) {
                first_fault.get_or_insert(blame(&error));
                error.to_string()
            } else if cannot_evict(&pool, parts) {
                first_fault.get_or_insert(Fault::new("policy", NO_EVICTION));
                NO_EVICTION.into()
            } else {
                pools.push(pool);
                continue;
            };
            skipped.push(Skipped {
                pool: written.label(),
                reason,
            });
        }
        match first_fault {
            Some(fault) if pools.is_empty() => Err(fault),
            _ => Ok((pools, skipped)),
        }
    }

    /// Refuses values that are wrong whatever they are combined with.
    fn check_values(&self, parts: &Parts) -> Result<(), Fault> {
        let names = [
            ("queue", &self.queue, parts.queue_names().collect_vec()),
            ("policy", &self.policy, parts.policy_names().collect_vec()),
            (
                "factory",
                &self.factory,
                parts.factory_names().collect_vec(),
            ),
        ];
        for (key, names, choices) in names {
            if let Some(name) = names.iter().find(|name| !choices.contains(&name.as_str())) {
                return Err(Fault::unknown(key, name, &choices));
            }
        }
        let sizes = [
            ("threads", &self.threads, 1),
            ("core_threads", &self.core_threads, 0),
            ("max_threads", &self.max_threads, 1),
        ];
        for (key, sizes, least) in sizes {
            let mut ends = sizes.iter().flat_map(|it| [*it.0.start(), *it.0.end()]);
            ends.try_for_each(|size| within(key, size, least..=MAX_THREADS))?;
        }
        require(
            !self.capacity.contains(&Capacity::Bounded(0)),
            "capacity",
            "must be at least 1; the queue that holds nothing is `synchronous`",
        )?;
        require(
            self.threads.is_empty() || self.core_threads.is_empty() && self.max_threads.is_empty(),
            "threads",
            "give either this, or core_threads and max_threads",
        )
    }

    /// Pairs of core and max size.
    fn sizes(&self, cores: usize) -> Box<dyn Iterator<Item = (usize, usize)> + '_> {
        let [both, core, max] = [&self.threads, &self.core_threads, &self.max_threads]
            .map(|list| list.iter().flat_map(|sizes| sizes.0.clone()));
        match (self.core_threads.len(), self.max_threads.len()) {
            (0, 0) if self.threads.is_empty() => Box::new([(cores, cores)].into_iter()),
            (0, 0) => Box::new(both.map(|n| (n, n))),
            (_, 0) => Box::new(core.map(|core| (core, core.max(1)))),
            (0, _) => Box::new(max.map(|max| (max, max))),
            _ => Box::new(core.cartesian_product(max)),
        }
    }

    fn combinations(&self, cores: usize) -> Result<Vec<Pool>, Fault> {
        let [block_timeouts, deadlines] = [&self.block_timeout, &self.start_within]
            .map(|times| times.iter().map(|time| Some(time.get())).collect_vec());
        let keep_alives = self.keep_alive.iter().map(|time| time.get()).collect_vec();
        let all = iproduct!(
            or(&self.queue, "array".into()),
            or(&self.capacity, Capacity::Bounded(1024)),
            or(&self.policy, "abort".into()),
            or(&block_timeouts, None),
            self.sizes(cores).take(limits::CELLS + 1).collect_vec(),
            or(&keep_alives, DEFAULT_KEEP_ALIVE),
            or(&self.allow_core_timeout, false),
            or(&self.growth, Growth::QueueFirst),
            or(&deadlines, None),
            or(&self.factory, DEFAULT_FACTORY.into())
        );
        let all = all.map(
            |(
                queue,
                capacity,
                policy,
                block_timeout,
                size,
                keep_alive,
                timeout,
                growth,
                start_within,
                factory,
            )| Pool {
                capacity: Some(capacity)
                    .filter(|_| queue != "synchronous" || self.capacity.len() > 1),
                block_timeout: block_timeout
                    .filter(|_| policy == "block" || block_timeouts.len() > 1),
                queue,
                policy,
                core_threads: size.0,
                max_threads: size.1,
                keep_alive,
                allow_core_timeout: timeout,
                growth,
                start_within,
                factory,
                name: self.name.clone(),
            },
        );
        let mut pools = Vec::new();
        for pool in all {
            if pools.len() == limits::CELLS {
                let message = format!("the lists cross into more than {} pools", limits::CELLS);
                return Err(Fault::of_table(message));
            }
            pools.push(pool);
        }
        Ok(pools)
    }
}

/// Whether the pool would drop newcomers under the name of `discard-oldest`. A hand-off does so
/// too, but it has no oldest task.
fn cannot_evict(pool: &Pool, parts: &Parts) -> bool {
    let keeps_its_tasks = |queue: Box<dyn WorkQueue>| {
        let task = || Task::new(|| ());
        let stored = (0..queue.capacity().limit().min(EVICTION_PROBE))
            .take_while(|_| queue.offer(task()).is_ok());
        stored.count() > 0 && queue.evict(&task()).is_none()
    };
    pool.policy == "discard-oldest" && pool.config().queue_from(parts).is_ok_and(keeps_its_tasks)
}

fn blame(error: &ConfigError) -> Fault {
    match error {
        // Its own message would name the key a second time.
        ConfigError::Invalid { key, cause } => Fault::new(key, cause),
        error => Fault::new(error.key().unwrap_or("threads"), error),
    }
}

fn or<T: Clone>(values: &[T], default: T) -> Vec<T> {
    if values.is_empty() {
        vec![default]
    } else {
        values.to_vec()
    }
}

/// Resets what has no effect on this pool, so that pools that behave alike compare equal.
fn without_unused_settings(mut pool: Pool) -> Pool {
    if pool.queue == "synchronous" {
        pool.capacity = None;
    }
    if pool.policy != "block" {
        pool.block_timeout = None;
    }
    if pool.core_threads == pool.max_threads && !pool.allow_core_timeout {
        pool.keep_alive = DEFAULT_KEEP_ALIVE;
        pool.growth = Growth::QueueFirst;
    }
    pool
}
