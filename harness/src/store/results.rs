//! Reads the record of a run.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::{FORMAT, RUN, Run, TRIALS, TUNING, Trial, Tuning};

/// All that a folder records.
#[derive(Clone, Debug)]
pub(crate) struct Results {
    pub run: Run,
    pub trials: Vec<Trial>,
    pub tuning: Option<Tuning>,
}

impl Results {
    pub(crate) fn read(dir: &Path) -> anyhow::Result<Self> {
        require_run(dir)?;
        let read = || {
            let run = read_run(dir)?;
            let trials = read_trials(&fs::read(dir.join(TRIALS)).context(TRIALS)?)?;
            let tuning = match fs::read(dir.join(TUNING)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                text => Some(serde_json::from_slice(&text?).context(TUNING)?),
            };
            let results = Self {
                run,
                trials,
                tuning,
            };
            ensure!(
                results.is_consistent(),
                "its files do not belong to one run"
            );
            Ok(results)
        };
        read().with_context(|| format!("cannot read the results in {}", dir.display()))
    }

    /// Whether every index points at something.
    fn is_consistent(&self) -> bool {
        let (loads, pools) = (&self.run.design.loads, &self.run.design.pools);
        let fits = |trial: &Trial| {
            let classes = loads
                .get(trial.id.cell.load)
                .map(|load| load.class_names().count());
            classes == Some(trial.measurement.classes.len())
                && trial.id.cell.pool < pools.len()
                && trial.host < self.run.hosts.len()
        };
        !self.run.hosts.is_empty()
            && loads.iter().all(|load| !load.classes.is_empty())
            && self.trials.iter().all(fits)
            && self
                .tuning
                .iter()
                .all(|it| it.fits(loads.len(), pools.len()))
    }
}

pub(super) fn require_run(dir: &Path) -> anyhow::Result<()> {
    ensure!(
        dir.join(RUN).is_file(),
        "{} is not a results folder: it has no {RUN}",
        dir.display()
    );
    Ok(())
}

fn read_run(dir: &Path) -> anyhow::Result<Run> {
    #[derive(Deserialize)]
    struct Header {
        format_version: u32,
    }
    let text = fs::read(dir.join(RUN)).context(RUN)?;
    let Header { format_version } = serde_json::from_slice(&text).context(RUN)?;
    ensure!(
        format_version <= FORMAT,
        "they have format {format_version}, and this poolbench reads up to {FORMAT}; update it"
    );
    serde_json::from_slice(&text).context(RUN)
}

/// Leaves out a last line that a crash or a full disk cut off. One that lacks only its end is whole.
pub(super) fn whole_lines(text: &[u8]) -> &[u8] {
    let (ended, last) = text.split_at(memchr::memrchr(b'\n', text).map_or(0, |end| end + 1));
    match serde_json::from_slice::<Trial>(last) {
        Ok(_) => text,
        Err(_) => ended,
    }
}

fn read_trials(text: &[u8]) -> anyhow::Result<Vec<Trial>> {
    let trials = serde_json::Deserializer::from_slice(whole_lines(text)).into_iter();
    trials.collect::<Result<_, _>>().context(TRIALS)
}
