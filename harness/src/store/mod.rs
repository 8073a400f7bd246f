//! A results folder. `run.json`, `trials.jsonl` and, after `tune`, `tuning.json` are the record;
//! every other file in it can be made again from them.

mod folder;
mod merge;
mod results;
mod run;

use serde::{Deserialize, Serialize};

pub(crate) use folder::{Folder, create_dir, replace};
pub(crate) use merge::merge;
pub(crate) use results::Results;
pub(crate) use run::{Host, Purpose, Run, Shard};

use crate::plan::{Cell, Method};
use crate::{schedule, trial::Measurement};

/// Raised when a release could no longer read a folder as its predecessors wrote it.
const FORMAT: u32 = 1;
pub(crate) const RUN: &str = "run.json";
const TRIALS: &str = "trials.jsonl";
const TUNING: &str = "tuning.json";

/// Why a trial was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    /// To compare it with others.
    Search,
    /// To check, on seeds that had no part in it, the choice that a search made.
    Confirm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct TrialId {
    pub cell: Cell,
    pub phase: Phase,
    pub round: u32,
}

/// One line of `trials.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub id: TrialId,
    pub seed: u32,
    /// An index into the run's hosts.
    pub host: usize,
    pub measurement: Measurement,
}

/// What `tune` decided. Numbers are indices into the run's pools and loads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub choice: Option<usize>,
    /// Pools of the same cost that met the objective too.
    pub ties: Vec<usize>,
    /// The pool that came closest, if there is no choice.
    pub nearest: Option<usize>,
    /// The plan's own loads come first; the rest are faster copies of them.
    pub planned_loads: usize,
    pub headroom: Vec<Headroom>,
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

impl Phase {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Search => "search",
            Self::Confirm => "confirm",
        }
    }

    /// The seed that every cell gets in one round.
    pub(crate) fn seed(self, method: &Method, round: u32) -> u32 {
        let stream = (self as u64 + 1) << 32 | u64::from(round);
        rand::RngExt::random(&mut schedule::random(method.seed, stream))
    }
}
