//! One configuration of a pool, with every default filled in.

use std::time::Duration;

use poolsmith::{Capacity, Config, Growth};
use serde::{Deserialize, Serialize};

pub(super) const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(60);
pub(super) const DEFAULT_FACTORY: &str = "default";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pool {
    pub queue: String,
    /// `None` for the synchronous queue.
    pub capacity: Option<Capacity>,
    pub policy: String,
    #[serde(default, with = "humantime_serde")]
    pub block_timeout: Option<Duration>,
    pub core_threads: usize,
    pub max_threads: usize,
    #[serde(with = "humantime_serde")]
    pub keep_alive: Duration,
    pub allow_core_timeout: bool,
    pub growth: Growth,
    #[serde(default, with = "humantime_serde")]
    pub start_within: Option<Duration>,
    pub factory: String,
    pub name: Option<String>,
}

impl Pool {
    /// The library's form of this pool, which leaves out the lesser keys at their defaults.
    pub(crate) fn config(&self) -> Config {
        Config {
            queue: Some(self.queue.clone()),
            capacity: self.capacity,
            policy: Some(self.policy.clone()),
            block_timeout: self.block_timeout,
            factory: Some(self.factory.clone()).filter(|name| name != DEFAULT_FACTORY),
            threads: None,
            core_threads: Some(self.core_threads),
            max_threads: Some(self.max_threads),
            keep_alive: Some(self.keep_alive).filter(|time| *time != DEFAULT_KEEP_ALIVE),
            allow_core_timeout: self.allow_core_timeout.then_some(true),
            growth: Some(self.growth).filter(|growth| *growth != Growth::QueueFirst),
            start_within: self.start_within,
            name: self.name.clone(),
        }
    }

    /// Tasks that the queue can hold.
    pub(crate) fn slots(&self) -> usize {
        match self.capacity {
            None => 0,
            Some(Capacity::Bounded(slots)) => slots,
            Some(Capacity::Unbounded) => usize::MAX,
        }
    }

    /// Orders pools from cheap to dear: fewest threads, then smallest queue.
    pub(crate) fn cost(&self) -> (usize, usize, usize) {
        (self.max_threads, self.slots(), self.core_threads)
    }

    /// A short name that tells this pool from any other, such as `array(64), abort, 4 threads`.
    pub(crate) fn label(&self) -> String {
        let time = humantime::format_duration;
        let config = self.config();
        let with = |name: &str, detail: Option<String>| match detail {
            Some(detail) => format!("{name}({detail})"),
            None => name.to_owned(),
        };
        let threads = match (self.core_threads, self.max_threads) {
            (1, 1) => "1 thread".to_owned(),
            (core, max) if core == max => format!("{max} threads"),
            (core, max) => format!("{core}-{max} threads"),
        };
        let parts = [
            Some(with(&self.queue, self.capacity.map(|c| c.to_string()))),
            Some(with(
                &self.policy,
                self.block_timeout.map(|t| time(t).to_string()),
            )),
            Some(threads),
            config.growth.map(|growth| growth.to_string()),
            config.keep_alive.map(|t| format!("keep-alive {}", time(t))),
            config
                .allow_core_timeout
                .map(|_| "core time-out".to_owned()),
            (config.start_within).map(|t| format!("start within {}", time(t))),
            config.factory.map(|name| format!("{name} factory")),
        ];
        itertools::join(parts.into_iter().flatten(), ", ")
    }
}
