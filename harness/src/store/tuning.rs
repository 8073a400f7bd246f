//! `tuning.json`: what `tune` decided.

use serde::{Deserialize, Serialize};

use crate::plan::Clock;

/// Numbers are indices into the run's pools and loads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub choice: Option<usize>,
    /// Why the choice is not confirmed on the real pool, unless it is.
    pub unconfirmed: Option<String>,
    /// Pools of as many threads that met the objective too.
    pub ties: Vec<usize>,
    /// Why no pool can meet the objective, if that is known.
    pub obstacle: Option<String>,
    /// The pool that came closest, if there is no choice.
    pub nearest: Option<usize>,
    /// Of the search.
    #[serde(default)]
    pub source: Clock,
    /// The load, beyond the objective's headroom, at which the choice had to meet it too.
    #[serde(default)]
    pub margin: f64,
    /// The plan's own loads come first; the rest are made from them.
    pub planned_loads: usize,
    /// The others under which candidates had to meet the objective.
    #[serde(default)]
    pub stressed: Vec<usize>,
    /// Those under which the choice was both simulated and measured.
    #[serde(default)]
    pub stretches: Vec<usize>,
    /// Among loads of rising rates.
    pub headroom: Vec<Headroom>,
    /// Among loads of rising CPU shares, for workloads that do not give theirs.
    #[serde(default)]
    pub cpu_shares: Vec<Headroom>,
    /// False if the time budget ended the search.
    pub complete: bool,
    pub seconds: f64,
}

/// Between which two loads of one workload the choice stops meeting the objective.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Headroom {
    pub holds: usize,
    pub fails: Option<usize>,
}

impl Tuning {
    /// Whether every index points at something.
    pub(super) fn fits(&self, loads: usize, pools: usize) -> bool {
        let mut chosen = self.choice.iter().chain(&self.ties).chain(&self.nearest);
        let ladders = self.headroom.iter().chain(&self.cpu_shares);
        let rungs = ladders.flat_map(|it| it.fails.iter().chain([&it.holds]));
        let mut tried = rungs.chain(&self.stressed).chain(&self.stretches);
        chosen.all(|pool| *pool < pools)
            && tried.all(|load| *load < loads)
            && self.planned_loads <= loads
    }
}
