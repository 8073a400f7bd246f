//! One trial, which takes an [`Order`] and gives a [`Measurement`], and how a real one is run.
//!
//! A real trial is a fresh process. Its [`Spec`] holds the whole schedule and the CPU calibration, so
//! two different harness binaries given one spec do the same work. [`Launcher`] is the parent's side
//! and [`serve`] the child's.

mod backlog;
mod child;
mod closed;
mod distribution;
mod interference;
mod launcher;
mod ledger;
mod measurement;
mod misses;
mod open;
mod spec;
mod stage;
mod watch;
mod work;

pub(crate) use child::serve;
pub(crate) use distribution::{Collector, Distribution};
pub(crate) use launcher::{Launcher, TrialError};
pub(crate) use ledger::{Fate, Ledger, Times};
pub(crate) use measurement::{Counts, Measurement, Sample, Tally};
pub(crate) use misses::{Misses, Window};
pub(crate) use spec::{Build, Reply, Spec};
pub use work::Job;
pub(crate) use work::{Body, Calibration};

use crate::plan::Order;

/// Runs trials on one of the two clocks.
pub(crate) trait Runner: Sync {
    fn run(&self, order: Order<'_>) -> Result<Measurement, TrialError>;

    /// Whether trials can run at the same time without changing each other's results.
    fn runs_side_by_side(&self) -> bool;
}

/// Runs each trial in a process of its own.
pub(crate) struct Processes<'a>(pub &'a Launcher, pub Calibration);

impl Runner for Processes<'_> {
    fn run(&self, order: Order<'_>) -> Result<Measurement, TrialError> {
        Ok(self.0.run(&Spec::new(order, self.1))?.measurement)
    }

    fn runs_side_by_side(&self) -> bool {
        false
    }
}
