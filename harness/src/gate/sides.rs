//! Runs the gate's pairs in real processes, and keeps each side's trials as a results folder.

use std::path::Path;

use anyhow::{Context, ensure};

use super::paired::Pairs;
use super::{BASE, CANDIDATE, SIDES, require_balance, require_optimized};
use crate::number;
use crate::output::{self, tell};
use crate::plan::{Cell, Design, Experiment};
use crate::schedule::{PlannedTask, nanos};
use crate::stats::Report;
use crate::store::{Folder, Phase, Purpose, Run, Trial, TrialId};
use crate::text::printable;
use crate::trial::{Calibration, Launcher, Measurement, Reply, Spec};

/// What one side runs.
#[derive(Debug)]
pub(crate) struct Side {
    /// Says which binary it is.
    pub name: String,
    pub launcher: Launcher,
    /// The revision that it was built from, if that is known.
    pub commit: Option<String>,
    pub experiment: Experiment,
    /// A share by which its tasks are made longer than the plan says.
    pub slowdown: f64,
}

#[derive(Debug)]
pub(crate) struct Sides<'a> {
    sides: &'a [Side; 2],
    folders: Vec<Folder>,
    calibration: Calibration,
}

impl Side {
    fn run(&self, cell: Cell, seed: u32, calibration: Calibration) -> anyhow::Result<Reply> {
        let design = &self.experiment.design;
        let mut spec = Spec::new(design.order(cell, seed), calibration);
        spec.is_clocked = false;
        for task in &mut spec.tasks {
            task.service_ns += (task.service_ns as f64 * self.slowdown) as u64;
        }
        let run = || {
            let reply = self.launcher.run(&spec)?;
            require_balance(&reply.measurement)?;
            require_whole_workload(&spec, &reply.measurement)?;
            anyhow::Ok(reply)
        };
        run().with_context(|| printable(&design.label(cell)).into_owned())
    }

    fn blame(&self, role: &str) -> String {
        format!("the {role} ({})", printable(&self.name))
    }
}

fn require_whole_workload(spec: &Spec, measurement: &Measurement) -> anyhow::Result<()> {
    let classes = if spec.by_class { spec.works.len() } else { 0 };
    ensure!(
        measurement.classes.len() == classes,
        "it ran another workload, with other classes than the plan's"
    );
    let due = |task: &&PlannedTask| task.due_ns >= nanos(spec.warmup);
    let scheduled = spec.tasks.iter().filter(due).count() as u64;
    let offered = measurement.all.counts.offered;
    ensure!(
        spec.in_flight.is_some() || offered == scheduled,
        "it ran another workload: {offered} tasks of the {scheduled} that were scheduled"
    );
    Ok(())
}

impl<'a> Sides<'a> {
    /// Runs one unmeasured trial of each side, which says how it was built and loads it from disk.
    pub(crate) fn open(
        sides: &'a [Side; 2],
        dir: &Path,
        allow_debug: bool,
    ) -> anyhow::Result<Self> {
        let mut runs =
            (sides.each_ref()).map(|side| Run::new(Purpose::Gate, &side.experiment, None));
        let calibration = runs[BASE].hosts[0].calibration;
        for ((side, role), run) in sides.iter().zip(SIDES).zip(&mut runs) {
            let build = || {
                let build = side.run(Cell { load: 0, pool: 0 }, 0, calibration)?.build;
                if !allow_debug {
                    require_optimized(&build)?;
                }
                anyhow::Ok(build)
            };
            let host = &mut run.hosts[0];
            host.build = build().with_context(|| side.blame(role))?;
            (host.calibration, host.commit) = (calibration, side.commit.clone());
        }
        let folders = (SIDES.into_iter().zip(runs))
            .map(|(role, run)| Folder::create(Some(&dir.join(role)), run))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            sides,
            folders,
            calibration,
        })
    }

    pub(crate) fn designs(&self) -> [&'a Design; 2] {
        self.sides.each_ref().map(|side| &side.experiment.design)
    }

    /// Says what each side was.
    pub(crate) fn notes(&self) -> Vec<String> {
        let note = |((side, role), folder): ((&Side, &str), &Folder)| {
            let planted = match side.slowdown {
                0.0 => String::new(),
                share => format!(", with tasks made {} longer", number::percent(share)),
            };
            let host = &folder.results().run.hosts[0];
            format!("The {role}: {}{planted}, on {host}.", side.name)
        };
        let sides = self.sides.iter().zip(SIDES);
        sides.zip(&self.folders).map(note).collect()
    }

    pub(crate) fn write_reports(&self) -> anyhow::Result<()> {
        (self.folders.iter()).try_for_each(|folder| {
            output::write_files(folder.dir(), &Report::new(folder.results()))
        })
    }
}

impl Pairs for Sides<'_> {
    fn announce(&mut self, phase: Phase, cells: &[Cell], pairs: u32) {
        let Design { loads, method, .. } = self.designs()[BASE];
        let time = |cell: &Cell| loads[cell.load].trial_time(method) * 2 * pairs;
        let (verb, new) = match phase {
            Phase::Search => ("Screening", ""),
            Phase::Confirm => ("Looking again at", " more"),
        };
        tell(&format!(
            "{verb} {} with {pairs}{new} pairs each, in about {}.",
            number::count(cells.len(), "cell"),
            number::time(cells.iter().map(time).sum())
        ));
    }

    fn run(&mut self, id: TrialId, base_first: bool) -> anyhow::Result<[Measurement; 2]> {
        let seed = id.phase.seed(&self.designs()[BASE].method, id.round);
        let mut run = |index: usize| {
            let side = &self.sides[index];
            let reply = side.run(id.cell, seed, self.calibration);
            let measurement = reply.with_context(|| side.blame(SIDES[index]))?.measurement;
            self.folders[index].append(Trial {
                id,
                seed,
                host: 0,
                measurement: measurement.clone(),
                // A disturbance meets both sides of a pair, and the statistics allow for the rest.
                spoiled: None,
            })?;
            anyhow::Ok(measurement)
        };
        if base_first {
            Ok([run(BASE)?, run(CANDIDATE)?])
        } else {
            let candidate = run(CANDIDATE)?;
            Ok([run(BASE)?, candidate])
        }
    }
}
