//! Joins the shards of one sweep.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{bail, ensure};

use super::Results;

pub(crate) fn merge(dirs: &[PathBuf]) -> anyhow::Result<Results> {
    let mut merged: Option<Results> = None;
    let mut origins = HashMap::new();
    for dir in dirs {
        let mut part = Results::read(dir)?;
        for trial in part.trials.iter().filter(|trial| trial.is_sound()) {
            // The same cell on another kind of machine is a result of its own.
            let host = part.run.hosts[trial.host].to_string();
            if let Some(other) = origins.insert((trial.id, host), dir) {
                let (other, dir) = (other.display(), dir.display());
                bail!(
                    "{other} and {dir} hold the same trials, so they are not shards of one sweep"
                );
            }
        }
        let Some(all) = &mut merged else {
            merged = Some(part);
            continue;
        };
        let sweeps = all.run.command.is_sweep() && all.run.command == part.run.command;
        ensure!(
            sweeps && all.run.design == part.run.design,
            "{} and {} are not sweeps of the same plan, so they cannot be merged",
            dirs[0].display(),
            dir.display()
        );
        part.trials
            .iter_mut()
            .for_each(|trial| trial.host += all.run.hosts.len());
        all.run.hosts.append(&mut part.run.hosts);
        all.run.shard = None;
        all.trials.append(&mut part.trials);
    }
    merged.ok_or_else(|| anyhow::anyhow!("name at least one results folder"))
}
