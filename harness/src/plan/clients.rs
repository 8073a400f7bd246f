//! Clients that give up on a request and send it again.

use std::time::Duration;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::Time;
use super::fault::{Fault, require, within};
use crate::limits;

/// With none of these, a request is one task, and its client waits for ever.
#[derive(Args, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[command(next_help_heading = "Clients (simulated only)", about = None, long_about = None)]
#[serde(default)]
pub(crate) struct Clients {
    /// A client gives up on an attempt after this long, though the pool may still run it
    #[arg(long, value_name = "TIME")]
    pub timeout: Option<Time>,
    /// How often it sends a request again that timed out, or was refused or dropped [default: 0]
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Its pause before the first retry, which doubles with each further one [default: 0s]
    #[arg(long, value_name = "TIME")]
    pub backoff: Option<Time>,
}

impl Clients {
    /// The first key that is set.
    pub(crate) fn key(&self) -> Option<&'static str> {
        let keys = [
            self.timeout.map(|_| "timeout"),
            self.retries.map(|_| "retries"),
            self.backoff.map(|_| "backoff"),
        ];
        keys.into_iter().flatten().next()
    }

    /// The pause before retry `retry`, from 0; `None` if the client does not get that far.
    pub(crate) fn pause(&self, retry: u32) -> Option<Duration> {
        let first = self.backoff.map_or(Duration::ZERO, Time::get);
        (retry < self.retries?).then(|| first * (1 << retry))
    }

    /// The time from a request's arrival until its last attempt is sent, at most.
    pub(crate) fn patience(&self) -> Duration {
        let timeout = self.timeout.map_or(Duration::ZERO, Time::get);
        (0..)
            .map_while(|retry| Some(timeout + self.pause(retry)?))
            .sum()
    }

    pub(super) fn check(&self) -> Result<(), Fault> {
        let waits = self.timeout.is_none_or(|time| !time.get().is_zero());
        require(waits, "timeout", "must be between 1ns and 7days")?;
        within("retries", self.retries.unwrap_or(0), 0..=limits::RETRIES)?;
        let ends = self.patience() <= limits::TIME;
        require(
            ends,
            "retries",
            "with their time-outs and pauses, they may take 7 days at most",
        )
    }
}
