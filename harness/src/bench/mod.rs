//! Runs trials into a results folder. Each is stored as it ends, and no sound one is run twice.

mod clocks;
mod sweep;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use poolsmith::{ThreadPool, presets};

use crate::output::{self, TrialSheet, tell};
use crate::plan::{Cell, Clock, Design, Experiment, Load, Method, Order, Pool, Timing};
use crate::schedule::Schedule;
use crate::stats::{Group, Report};
use crate::store::{Folder, Trial, TrialId};
use crate::text::printable;
use crate::trial::{Launcher, Runner, TrialError};
use crate::{Harness, number, os};

/// What starting a process adds to a trial, for estimates.
const OVERHEAD: Duration = Duration::from_millis(25);
/// A cell whose trials fail this often is not tried again.
const MOST_FAILURES: u32 = 2;
/// Runs of one trial, while the machine keeps spoiling it.
const ATTEMPTS: u32 = 3;
/// Simulated trials for each core between two writes of their results.
const BATCH: usize = 8;

pub(crate) const DISTORTED: &str =
    "the speed-up is too high for this machine's timer; start again with a lower --speedup";
pub(crate) const SPOILED: &str =
    "the machine is too busy to measure on, or --keep-spoiled ranks such trials too";

/// Of a real trial, with its longest task but without a backlog.
pub(crate) fn expected_time(load: &Load, method: &Method) -> Duration {
    let last = match load.replay() {
        _ if load.variant.is_some() => Schedule::new(load, method, 0).longest_service(),
        Some(replay) => replay.longest_service.0.div_f64(load.speedup()),
        None => load.mean_service(),
    };
    load.trial_time(method) + last.min(method.drain.unwrap_or(last)) + OVERHEAD
}

pub(crate) struct Bench<'a> {
    /// The folder holds a copy, but without the rows of traces.
    pub design: Design,
    pub folder: Folder,
    /// A spoiled trial is not run again if that would take past this.
    pub deadline: Option<Instant>,
    pub harness: &'a Harness,
    timing: &'a Timing,
    sheet: TrialSheet,
    launcher: Launcher,
    workers: ThreadPool,
    /// Places in the folder's list of trials.
    done: HashMap<TrialId, usize>,
    failures: HashMap<Cell, u32>,
    /// Counts milliseconds of expected time. It is drawn between trials only.
    progress: ProgressBar,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(
        experiment: &'a Experiment,
        harness: &'a Harness,
        folder: Folder,
    ) -> anyhow::Result<Self> {
        let results = folder.results();
        // A run that is continued keeps the lengths of its trials, and what a tuning has added.
        let mut design = results.run.design.clone();
        for (stored, load) in design.loads.iter_mut().zip(&experiment.design.loads) {
            *stored = Load {
                length: stored.length,
                ..load.clone()
            };
        }
        let places = results
            .trials
            .iter()
            .zip(0..)
            .filter(|(trial, _)| trial.is_sound());
        Ok(Self {
            design,
            deadline: None,
            harness,
            timing: &experiment.plan.timing,
            sheet: TrialSheet::start(folder.dir(), &results.run, &results.trials)?,
            launcher: Launcher::own()?,
            workers: presets::fixed(os::cores()).name("simulation").build()?,
            done: places.map(|(trial, place)| (trial.id, place)).collect(),
            failures: HashMap::new(),
            progress: ProgressBar::hidden(),
            folder,
        })
    }

    /// Shows progress, with the time left if the whole is known.
    pub(crate) fn show_progress(&mut self, whole: Option<u64>) {
        let template = match whole {
            Some(_) => "{bar:24} {percent:>3}%, {eta} left  {wide_msg}",
            None => "{spinner} {elapsed}  {wide_msg}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.progress = ProgressBar::new(whole.unwrap_or(0)).with_style(style);
    }

    /// Finds the cell of `pool` under `load`, and adds to the run what it lacks.
    pub(crate) fn place(&mut self, load: &Load, pool: &Pool) -> anyhow::Result<Cell> {
        fn place<T: Clone + PartialEq>(all: &mut Vec<T>, one: &T) -> usize {
            let found = all
                .iter()
                .position(|known| known == one)
                .unwrap_or(all.len());
            all.splice(found..all.len().min(found + 1), [one.clone()]);
            found
        }
        let design = &mut self.design;
        let cell = Cell {
            load: place(&mut design.loads, load),
            pool: place(&mut design.pools, pool),
        };
        if self.folder.results().run.design != *design {
            self.folder.amend(|run| run.design = design.clone())?;
        }
        Ok(cell)
    }

    pub(crate) fn get(&self, id: TrialId) -> Option<&Trial> {
        Some(&self.folder.results().trials[*self.done.get(&id)?])
    }

    fn order(&self, id: TrialId) -> Order<'_> {
        (self.design).order(id.cell, id.phase.seed(&self.design.method, id.round))
    }

    /// Runs those of the trials that are not stored. One that fails is reported, and is no error.
    pub(crate) fn run(&mut self, ids: &[TrialId]) -> anyhow::Result<()> {
        for same in ids.chunk_by(|a, b| a.source == b.source) {
            let clock = same[0].source;
            if clock == Clock::Virtual {
                self.prepare_to_simulate()?;
            }
            let size = match clock {
                Clock::Real => 1,
                Clock::Virtual => BATCH * os::cores(),
            };
            for batch in same.chunks(size) {
                let is_open = |id: &&TrialId| {
                    !self.done.contains_key(id)
                        && self.failures.get(&id.cell) < Some(&MOST_FAILURES)
                };
                let batch = batch.iter().filter(is_open).copied().collect_vec();
                let outcomes = match clock {
                    Clock::Real => self.run_on(&self.processes(), &batch)?,
                    Clock::Virtual => self.run_on(&self.simulator(), &batch)?,
                };
                (batch.into_iter().zip(outcomes))
                    .try_for_each(|(id, outcome)| self.store(id, outcome))?;
            }
        }
        Ok(())
    }

    fn run_on(
        &self,
        runner: &dyn Runner,
        ids: &[TrialId],
    ) -> anyhow::Result<Vec<Result<Trial, TrialError>>> {
        let run = |id: TrialId| {
            self.progress
                .set_message(printable(&self.design.label(id.cell)).into_owned());
            let trial = self.run_soundly(runner, id);
            self.progress.inc(self.weight(id));
            trial
        };
        if !runner.runs_side_by_side() {
            return Ok(ids.iter().copied().map(run).collect());
        }
        self.workers.scope(|scope| {
            let handles: Vec<_> = ids
                .iter()
                .map(|id| scope.submit(|| run(*id)))
                .try_collect()?;
            Ok(handles
                .into_iter()
                .map(|handle| handle.join())
                .try_collect()?)
        })?
    }

    /// Runs a trial again while the machine spoils it, and gives up after a few times.
    fn run_soundly(&self, runner: &dyn Runner, id: TrialId) -> Result<Trial, TrialError> {
        let order = self.order(id);
        for attempt in 1.. {
            let (started, measurement) = (Instant::now(), runner.run(order)?);
            let spoiled = measurement
                .spoilage()
                .filter(|_| self.timing.keep_spoiled != Some(true));
            let trial = Trial {
                id,
                seed: order.seed,
                host: 0,
                measurement,
                spoiled,
            };
            let is_late = self
                .deadline
                .is_some_and(|end| Instant::now() + started.elapsed() > end);
            if trial.is_sound() || attempt == ATTEMPTS || is_late {
                return Ok(trial);
            }
            let cause = trial.spoiled.as_deref().unwrap_or("the timer ran late");
            self.report(id, &format!("{cause}, so the trial is run again"));
        }
        unreachable!("the last attempt returns")
    }

    fn report(&self, id: TrialId, message: &str) {
        (self.progress).suspend(|| {
            tell(&format!(
                "{}: {message}",
                printable(&self.design.label(id.cell))
            ))
        });
    }

    /// The trial's part of the progress bar.
    fn weight(&self, id: TrialId) -> u64 {
        let Order { load, method, .. } = self.order(id);
        match id.source {
            Clock::Real => expected_time(load, method).as_millis() as u64,
            Clock::Virtual => 1,
        }
    }

    fn store(&mut self, id: TrialId, outcome: Result<Trial, TrialError>) -> anyhow::Result<()> {
        match outcome {
            Ok(trial) => self.folder.append(trial)?,
            Err(TrialError::Interrupted) => bail!(TrialError::Interrupted),
            Err(error) => {
                *self.failures.entry(id.cell).or_default() += 1;
                self.report(id, &error.to_string());
                return Ok(());
            }
        }
        let results = self.folder.results();
        let place = results.trials.len() - 1;
        self.done.insert(id, place);
        self.sheet.append(&results.run, &results.trials[place])
    }

    /// The run does not end in an error for the failed trials of `cell`.
    pub(crate) fn excuse(&mut self, cell: Cell) {
        self.failures.remove(&cell);
    }

    /// Writes the reports of whatever was measured and gives them to `show`, also after `outcome`
    /// went wrong. A run that was cut short, or has failed trials, then ends in an error.
    pub(crate) fn finish<T>(
        self,
        outcome: anyhow::Result<()>,
        show: impl FnOnce(&Report<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.progress.finish_and_clear();
        let (dir, report) = (self.folder.dir(), Report::new(self.folder.results()));
        let written = output::write_files(dir, &report);
        let shown = show(&report);
        // A tuning says for itself what its trials did not show.
        let any = |flaw: fn(&Group<'_>) -> bool| {
            report.tuning.is_none() && report.groups.iter().any(flaw)
        };
        let failed = match self.failures.values().sum::<u32>() {
            0 if any(|group| group.is_spoiled()) => Err(anyhow::anyhow!(SPOILED)),
            0 => Ok(()),
            failed => Err(anyhow::anyhow!(
                "{} failed",
                number::count(failed as usize, "trial")
            )),
        };
        let dir = dir.display();
        if any(|group| group.is_distorted()) {
            bail!("{DISTORTED}\nThe counts are in {dir}");
        }
        if let Err(error) = outcome.and(written).and(failed) {
            let kept = number::count(report.trials.len(), "finished trial");
            bail!("{error:#}\n{kept} kept in {dir}; `--resume {dir}` runs the rest");
        }
        tell(&format!("Results are in {dir}"));
        shown
    }
}
