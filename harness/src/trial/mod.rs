//! One trial: a fresh process that takes a [`Spec`] and gives a [`Measurement`].
//!
//! The spec holds the whole schedule and the CPU calibration, so two different harness binaries
//! given one spec do the same work. [`Launcher`] is the parent's side and [`serve`] the child's.

mod backlog;
mod child;
mod closed;
mod distribution;
mod launcher;
mod ledger;
mod measurement;
mod open;
mod spec;
mod stage;
mod watch;
mod work;

pub(crate) use child::serve;
pub(crate) use distribution::Distribution;
pub(crate) use launcher::{Launcher, TrialError};
pub(crate) use measurement::{Counts, Measurement, Sample, Tally};
pub(crate) use spec::{Build, Reply, Spec};
pub use work::Job;
pub(crate) use work::{Body, Calibration};
