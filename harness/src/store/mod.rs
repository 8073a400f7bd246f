//! A results folder. `run.json`, `trials.jsonl` and, after `tune`, `tuning.json` are the record;
//! every other file in it can be made again from them.

mod folder;
mod merge;
mod results;
mod run;
mod tuning;

use serde::{Deserialize, Serialize};

pub(crate) use folder::{Folder, create_dir, replace};
pub(crate) use merge::merge;
pub(crate) use results::Results;
pub(crate) use run::{Host, Purpose, Run, Shard};
pub(crate) use tuning::{Headroom, Tuning};

use crate::plan::{Cell, Clock, Method};
use crate::{schedule, trial::Measurement};

/// Raised when an earlier release would misread a folder. Format 1 has only measured trials.
const FORMAT: u32 = 2;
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
    #[serde(default)]
    pub source: Clock,
}

/// One line of `trials.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub id: TrialId,
    pub seed: u32,
    /// An index into the run's hosts.
    pub host: usize,
    pub measurement: Measurement,
    /// How the machine disturbed it, each time that it was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spoiled: Option<String>,
}

impl Trial {
    /// Whether its figures say something of its pool.
    pub(crate) fn is_sound(&self) -> bool {
        self.spoiled.is_none() && !self.measurement.is_distorted()
    }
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
