//! Judges a candidate against a base.
//!
//! [`paired`] measures the two in turn, and [`stored`] takes them from two results folders. Both
//! make a [`Check`] of each figure of each cell, and end in a [`Comparison`], which [`show`] prints.

mod check;
mod finding;
mod metric;
pub(crate) mod paired;
pub(crate) mod revision;
mod shift;
pub(crate) mod show;
pub(crate) mod sides;
mod stand_ins;
pub(crate) mod stored;

use anyhow::ensure;

use check::{Check, Subject};
use finding::{Change, Evidence, Finding};
pub(crate) use finding::{Comparison, Verdict};
pub(crate) use stand_ins::with_stand_ins;

use crate::trial::{Build, Measurement};

/// The most that the chance of any false regression in one comparison may be.
const FALSE_ALARM: f64 = 0.01;
/// The chance that the true change lies beyond one given end of its interval.
const INTERVAL_TAIL: f64 = 0.025;

/// The places of the two sides in every array of two.
pub(crate) const BASE: usize = 0;
pub(crate) const CANDIDATE: usize = 1;
/// Their names, which are also those of their results folders.
pub(crate) const SIDES: [&str; 2] = ["base", "candidate"];

/// The trials of one cell: the base's, then the candidate's.
type Trials<'a> = [&'a [Measurement]; 2];

fn require_optimized(build: &Build) -> anyhow::Result<()> {
    ensure!(
        build.optimized,
        "it is a debug build, whose speed says nothing of a release; build it with --release"
    );
    Ok(())
}

fn require_balance(measurement: &Measurement) -> anyhow::Result<()> {
    for tally in measurement.classes.iter().chain([&measurement.all]) {
        let c = tally.counts;
        let fates = [c.completed, c.rejected, c.discarded, c.failed, c.unfinished];
        let ended: u128 = fates.into_iter().map(u128::from).sum();
        ensure!(
            ended == c.offered.into() && c.ran_in_caller <= c.completed,
            "its counts do not balance: {} tasks were offered, and {ended} are accounted for",
            c.offered
        );
    }
    Ok(())
}
