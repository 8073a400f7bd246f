//! The `[objective]` table: what a configuration must achieve.

use std::{collections::BTreeMap, fmt, time::Duration};

use clap::Args;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::fault::{Fault, positive, require};
use super::{Load, Method, Time, share};
use crate::{limits, number};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Objective {
    #[serde(flatten)]
    pub overall: Goals,
    #[serde(flatten)]
    pub terms: Terms,
    #[serde(default)]
    pub class: BTreeMap<String, Goals>,
}

/// Where all of the goals must hold.
#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[command(next_help_heading = "Objective (a lost task counts as late)")]
#[serde(default)]
pub(crate) struct Terms {
    /// For `tune`: it must also hold at this much more load, such as 20% [default: 0%]
    #[arg(long, value_name = "SHARE", value_parser = share::parse)]
    #[serde(deserialize_with = "share::read", serialize_with = "share::write")]
    pub headroom: Option<f64>,
    /// Latency and loss must hold in every window of this length [default: the whole run]
    #[arg(long, value_name = "TIME")]
    pub window: Option<Time>,
}

/// The goals for all tasks, or for one class.
#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[command(next_help_heading = "Objective (a lost task counts as late)")]
pub(crate) struct Goals {
    /// Half of the offered tasks must finish within this time
    #[arg(long, value_name = "TIME")]
    pub latency_p50: Option<Time>,
    /// 90% of them must
    #[arg(long, value_name = "TIME")]
    pub latency_p90: Option<Time>,
    /// 99% of them must
    #[arg(long, value_name = "TIME")]
    pub latency_p99: Option<Time>,
    /// 99.9% of them must
    #[arg(long, value_name = "TIME")]
    pub latency_p999: Option<Time>,
    /// The share of tasks that may be lost, such as 0.1% or 0.001 [default: 0]
    #[arg(long, value_name = "SHARE", value_parser = share::parse)]
    #[serde(default, deserialize_with = "share::read")]
    pub max_loss: Option<f64>,
    /// Tasks that must finish each second
    #[arg(long, value_name = "PER_S")]
    pub min_throughput: Option<f64>,
}

/// One thing that must hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Goal {
    /// `percent` of the offered tasks finish `within` this time of their arrival.
    Latency {
        percent: f64,
        within: Duration,
    },
    MaxLoss(f64),
    MinThroughput(f64),
}

impl Goal {
    /// The share of the offered tasks that may miss it.
    pub(crate) fn allowance(self) -> Option<f64> {
        match self {
            Self::Latency { percent, .. } => Some(1.0 - percent / 100.0),
            Self::MaxLoss(share) => Some(share),
            Self::MinThroughput(_) => None,
        }
    }

    /// The latency past which a completed task misses it.
    pub(crate) fn within(self) -> Option<Duration> {
        match self {
            Self::Latency { within, .. } => Some(within),
            _ => None,
        }
    }
}

impl Terms {
    fn check(&self, loads: &[Load], method: &Method) -> Result<(), Fault> {
        let fits = self.headroom.is_none_or(|share| share <= 100.0);
        require(fits, "headroom", "must be between 0% and 10000%")?;
        let closed = loads.iter().any(Load::is_closed);
        let rateless = self.headroom > Some(0.0) && loads.iter().any(|load| load.rate().is_none());
        require(
            !rateless,
            "headroom",
            "needs a load that has a rate, which a closed loop has not",
        )?;
        let Some(window) = self.window.map(Time::get) else {
            return Ok(());
        };
        require(
            !closed,
            "window",
            "needs tasks that arrive by themselves, not a closed loop",
        )?;
        let longest = loads.iter().map(|load| load.measured(method).end).max();
        let shortest = longest
            .unwrap_or_default()
            .div_f64(limits::WINDOWS)
            .max(Duration::from_millis(1));
        let message = format_args!(
            "must be between {} and 7days for this load",
            number::time(shortest)
        );
        require(window >= shortest, "window", message)
    }
}

impl Goals {
    fn latencies(&self) -> impl Iterator<Item = (&'static str, f64, Duration)> {
        let keys = [
            ("latency_p50", 50.0, self.latency_p50),
            ("latency_p90", 90.0, self.latency_p90),
            ("latency_p99", 99.0, self.latency_p99),
            ("latency_p999", 99.9, self.latency_p999),
        ];
        keys.into_iter()
            .filter_map(|(key, percent, time)| Some((key, percent, time?.get())))
    }

    fn list(&self) -> impl Iterator<Item = Goal> {
        (self
            .latencies()
            .map(|(_, percent, within)| Goal::Latency { percent, within }))
        .chain(self.max_loss.map(Goal::MaxLoss))
        .chain(self.min_throughput.map(Goal::MinThroughput))
    }

    fn check(&self) -> Result<(), Fault> {
        for (key, _, within) in self.latencies() {
            require(!within.is_zero(), key, "must be above zero")?;
        }
        let keeps_some = self.max_loss.is_none_or(|loss| loss < 1.0);
        require(keeps_some, "max_loss", "must be below 100%")?;
        self.min_throughput
            .map_or(Ok(()), |rate| positive("min_throughput", rate))
    }
}

impl Objective {
    fn all(&self) -> impl Iterator<Item = &Goals> {
        self.class.values().chain([&self.overall])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all().flat_map(Goals::list).next().is_none()
    }

    /// The goals that bear on `load`, each with the index of its class if it has one. Tasks that
    /// no `max_loss` covers may not be lost, or a pool could win by dropping them.
    pub(crate) fn goals(&self, load: &Load) -> Vec<(Option<usize>, Goal)> {
        let mut goals = self.overall.list().map(|goal| (None, goal)).collect_vec();
        let mut uncovered = Vec::new();
        for (class, name) in load.class_names().enumerate() {
            let own = self.class.get(name);
            goals.extend(
                own.into_iter()
                    .flat_map(Goals::list)
                    .map(|goal| (Some(class), goal)),
            );
            uncovered.extend(
                own.is_none_or(|own| own.max_loss.is_none())
                    .then_some(Some(class)),
            );
        }
        if uncovered.len() == load.class_names().count() {
            uncovered = vec![None];
        }
        if self.overall.max_loss.is_none() {
            goals.extend(
                uncovered
                    .into_iter()
                    .map(|class| (class, Goal::MaxLoss(0.0))),
            );
        }
        goals
    }

    /// The time by which sweeps rank: that of the highest percentile asked of all tasks.
    pub(crate) fn target(&self) -> Option<Duration> {
        self.overall.latencies().last().map(|(_, _, within)| within)
    }

    /// The longest time that any goal names.
    pub(crate) fn loosest(&self) -> Option<Duration> {
        self.all()
            .flat_map(Goals::latencies)
            .map(|(_, _, within)| within)
            .max()
    }

    /// The shortest time that any goal names.
    pub(crate) fn tightest(&self) -> Option<Duration> {
        self.all()
            .flat_map(Goals::latencies)
            .map(|(_, _, within)| within)
            .min()
    }

    pub(super) fn check(&self, loads: &[Load], method: &Method) -> Result<(), Fault> {
        self.overall.check()?;
        self.terms.check(loads, method)?;
        let known = loads
            .iter()
            .flat_map(Load::class_names)
            .unique()
            .collect_vec();
        for (name, goals) in &self.class {
            require(!known.is_empty(), "class", "no workload has classes")?;
            let checked = if known.contains(&name.as_str()) {
                goals.check().map_err(|fault| fault.under(name))
            } else {
                Err(Fault::unknown(name, name, &known))
            };
            checked.map_err(|fault| fault.under("class"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Latency { percent, within } => {
                write!(
                    f,
                    "{percent}% of tasks done within {}",
                    number::time(within)
                )
            }
            Self::MaxLoss(0.0) => write!(f, "no task lost"),
            Self::MaxLoss(share) => write!(f, "at most {} lost", number::percent(share)),
            Self::MinThroughput(rate) => write!(f, "at least {} tasks/s", number::plain(rate)),
        }
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut goals = self
            .overall
            .list()
            .map(|goal| goal.to_string())
            .collect_vec();
        for (name, own) in &self.class {
            goals.extend(own.list().map(|goal| format!("{goal} in class {name}")));
        }
        if self.overall.max_loss.is_none() {
            let some_may_be = self.class.values().any(|own| own.max_loss.is_some());
            let other = if some_may_be { "other " } else { "" };
            goals.push(format!("no {other}task lost"));
        }
        let Terms { headroom, window } = &self.terms;
        goals.extend(window.map(|time| format!("in every {}", number::time(time.get()))));
        let headroom = headroom.filter(|share| *share > 0.0);
        goals.extend(headroom.map(|share| format!("at {} more load too", number::percent(share))));
        write!(f, "{}", goals.join(", "))
    }
}
