//! What to measure: a [`Plan`] as the user wrote it, and the [`Experiment`] that it resolves to.
//!
//! Each table of a plan is one struct that serves both as its keys and as the flags that stand
//! in for them, so the two cannot drift apart.

mod class;
mod clients;
mod experiment;
mod fault;
mod flags;
mod grid;
mod length;
mod load;
mod method;
mod objective;
mod pool;
mod replay;
mod rules;
mod share;
mod source;
mod tables;
mod value;
mod workload;

use serde::{Deserialize, Serialize};

pub(crate) use clients::Clients;
pub(crate) use experiment::{Cell, Clock, Design, Experiment, Mode, Order};
pub(crate) use fault::Fault;
pub(crate) use flags::PlanArgs;
pub(crate) use grid::Grid;
pub(crate) use length::Length;
pub(crate) use load::{Arrivals, Class, Load, Service, Variant, Work};
pub(crate) use method::{Method, OverheadKind, Timing};
pub(crate) use objective::{Goal, Goals, Objective, Terms};
pub(crate) use pool::Pool;
pub(crate) use replay::{Replay, safe_speedup};
pub(crate) use rules::{Metric, Rules};
pub(crate) use share::Share;
pub(crate) use source::Source;
pub(crate) use value::{Incidental, Time};
pub(crate) use workload::{ArrivalKind, ServiceKind, Workload};

/// A plan file, with any flags laid over it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Plan {
    #[serde(flatten)]
    pub timing: Timing,
    #[serde(default)]
    pub pool: Grid,
    #[serde(default, rename = "workload")]
    pub workloads: Vec<Workload>,
    #[serde(default)]
    pub objective: Objective,
    #[serde(default)]
    pub gate: Rules,
}

#[cfg(test)]
mod tests;
