//! The two ways to run a trial, as set up for one run.

use super::Bench;
use crate::plan::{Load, Order, OverheadKind};
use crate::sim::{Overheads, Simulator, Witness};
use crate::store::Purpose;
use crate::trial::{Measurement, Processes};

impl Bench<'_> {
    pub(super) fn processes(&self) -> Processes<'_> {
        Processes(
            &self.launcher,
            self.folder.results().run.hosts[0].calibration,
        )
    }

    /// Measures the overheads, unless the run has them.
    pub(super) fn prepare_to_simulate(&mut self) -> anyhow::Result<()> {
        if self.folder.results().run.hosts[0].overheads.is_some() {
            return Ok(());
        }
        let overheads = match self.timing.overheads {
            Some(OverheadKind::Off) => Overheads::default(),
            _ => {
                let (overheads, real) = (Overheads::measure(&self.processes())?, self.processes());
                // A tuning tries tasks that compute if nothing says that they do not.
                let is_tuning = self.folder.results().run.command == Purpose::Tune;
                let computes =
                    |load: &Load| load.cpu_share() > 0.0 || is_tuning && load.assumes_waiting();
                match self.design.loads.iter().any(computes) {
                    true => Simulator {
                        overheads,
                        ..self.simulator()
                    }
                    .fit_crowding(&real)?,
                    false => overheads,
                }
            }
        };
        self.folder
            .amend(|run| run.hosts[0].overheads = Some(overheads))
    }

    pub(super) fn simulator(&self) -> Simulator<'_> {
        let host = &self.folder.results().run.hosts[0];
        Simulator {
            parts: &self.harness.parts,
            overheads: host.overheads.unwrap_or_default(),
            calibration: host.calibration,
            interrupted: self.launcher.interrupted(),
        }
    }

    /// Simulates a trial with the run's overheads, and stores nothing.
    pub(crate) fn simulate(
        &self,
        order: Order<'_>,
        witness: Option<Witness<'_>>,
    ) -> anyhow::Result<Measurement> {
        Ok(self.simulator().run_before(order, witness)?)
    }
}
