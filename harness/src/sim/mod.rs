//! A trial in virtual time. The queue and the policy are the real ones, and threads start and leave
//! by the core's own [rules](poolsmith::rules). Only the threads, the cores and the clock are made up.
//!
//! A [`World`] takes events from its [`agenda`]. In [`clients`] a request becomes attempts, which
//! [`producers`] offer to the [`pool`] and its [`policy`], waiting in [`line`](mod@line) if that says so. [`workers`]
//! run them on the [`cores`], and the [`kernel`] adds its [`overheads`].

mod agenda;
mod clients;
mod cores;
mod jobs;
mod kernel;
mod line;
mod overheads;
mod policy;
mod pool;
mod producers;
#[cfg(test)]
mod tests;
mod tournament;
mod workers;
mod world;

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;

use poolsmith::Parts;

pub(crate) use overheads::Overheads;
use world::World;

use crate::plan::Order;
use crate::schedule::{PlannedTask, Schedule};
use crate::trial::{Calibration, Fate, Measurement, Runner, Spec, Times, TrialError};

/// Since the trial began.
type Nanos = u64;
const NEVER: Nanos = u64::MAX;

/// Hears of each request as it ends, with its place in the schedule.
pub(crate) type Witness<'a> = &'a mut dyn FnMut(u64, &PlannedTask, Fate, Times);

pub(crate) struct Simulator<'a> {
    pub parts: &'a Parts,
    pub overheads: Overheads,
    pub calibration: Calibration,
    pub interrupted: &'a AtomicBool,
}

impl Simulator<'_> {
    pub(crate) fn run_before(
        &self,
        order: Order<'_>,
        witness: Option<Witness<'_>>,
    ) -> Result<Measurement, TrialError> {
        let schedule = Schedule::stream(order.load, order.method, order.seed);
        let spec = Spec::without_tasks(order, &schedule, self.calibration);
        let run = || {
            World::new(
                self,
                order,
                &spec,
                schedule.tasks,
                witness.map(|it| it as _),
            )?
            .run()
        };
        let panicked = || TrialError::Unsimulable("the queue or the policy panicked".into());
        panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(panicked()))
    }
}

impl Runner for Simulator<'_> {
    fn run(&self, order: Order<'_>) -> Result<Measurement, TrialError> {
        self.run_before(order, None)
    }

    fn runs_side_by_side(&self) -> bool {
        true
    }
}
