//! The keys at the top of a plan: how many trials, and how long.

use std::time::Duration;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::Time;
use super::fault::{Fault, require, within};
use crate::limits;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[command(next_help_heading = "Trials")]
pub(crate) struct Timing {
    /// Trials for each configuration [default: 5]
    #[arg(long, value_name = "N")]
    pub trials: Option<u32>,
    /// Measured time in each trial [default: 1s, or as long as the tasks need]
    #[arg(long, value_name = "TIME")]
    pub duration: Option<Time>,
    /// Unmeasured time before it [default: a fifth of the duration]
    #[arg(long, value_name = "TIME")]
    pub warmup: Option<Time>,
    /// Time for the backlog to finish, after which it counts as unfinished [default: from the load]
    #[arg(long, value_name = "TIME")]
    pub drain: Option<Time>,
    /// Time past its end at which a trial counts as hung and is killed [default: 20s]
    #[arg(long, value_name = "TIME")]
    pub grace: Option<Time>,
    /// Fixes every schedule and the order of trials [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u32>,
    /// Time that `tune` may take [default: 90s, or 10m with registered work]
    #[arg(long, value_name = "TIME")]
    pub budget: Option<Time>,
    /// The cores of the machine that the pool is for [default: this machine's]
    #[arg(long, value_name = "N")]
    pub cores: Option<usize>,
    /// What a simulation adds to tasks for the pool and the kernel [default: measured]
    #[arg(long, value_name = "KIND")]
    pub overheads: Option<OverheadKind>,
    /// For `tune`: search with real trials, as for parts that cannot be simulated
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub measure: Option<bool>,
    /// Rank trials that other processes disturbed, and do not run them again
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub keep_spoiled: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OverheadKind {
    /// Measured on this machine as the run begins
    Measured,
    /// Nothing, as in queueing theory
    Off,
}

/// [`Timing`] with its defaults filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Method {
    pub trials: u32,
    #[serde(with = "humantime_serde")]
    pub duration: Duration,
    #[serde(with = "humantime_serde")]
    pub warmup: Duration,
    #[serde(default, with = "humantime_serde")]
    pub drain: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub grace: Duration,
    pub seed: u32,
}

impl Timing {
    pub(super) fn method(&self) -> Result<Method, Fault> {
        let trials = self.trials.unwrap_or(5);
        within("trials", trials, 1..=limits::TRIALS_PER_CELL)?;
        let duration = self.duration.map_or(Duration::from_secs(1), Time::get);
        let long_enough = duration >= Duration::from_millis(1);
        require(long_enough, "duration", "must be at least 1ms")?;
        within("cores", self.cores.unwrap_or(1), 1..=limits::CORES)?;
        Ok(Method {
            trials,
            duration,
            warmup: self.warmup.map_or(duration / 5, Time::get),
            drain: self.drain.map(Time::get),
            grace: self.grace.map_or(Duration::from_secs(20), Time::get),
            seed: self.seed.unwrap_or(1),
        })
    }
}
