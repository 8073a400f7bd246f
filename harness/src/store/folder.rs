//! Writes the record of a run so that no finished trial, and no earlier run, is ever lost.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;

use super::results::{require_run, whole_lines};
use super::{FORMAT, RUN, Results, Run, TRIALS, TUNING, Trial, Tuning};

/// Holds the folders of runs that were given none.
const DEFAULT_PARENT: &str = "poolbench-results";

/// A results folder that is open for more trials. One process at a time can hold it.
#[derive(Debug)]
pub(crate) struct Folder {
    dir: PathBuf,
    log: File,
    results: Results,
}

/// Makes the empty folder `dir` or, without one, a new folder that git ignores.
pub(crate) fn create_dir(dir: Option<&Path>) -> anyhow::Result<PathBuf> {
    let Some(dir) = dir else {
        return create_default_dir().with_context(|| format!("cannot write to {DEFAULT_PARENT}"));
    };
    let entries = fs::create_dir_all(dir).and_then(|()| fs::read_dir(dir));
    ensure!(
        entries
            .with_context(|| format!("cannot write to {}", dir.display()))?
            .next()
            .is_none(),
        "{} is not empty, and results are never overwritten; name a new folder \
         (`sweep`, `simulate` and `tune` continue an interrupted run with --resume)",
        dir.display()
    );
    Ok(dir.into())
}

fn create_default_dir() -> io::Result<PathBuf> {
    let parent = Path::new(DEFAULT_PARENT);
    fs::create_dir_all(parent)?;
    if !parent.join(".gitignore").exists() {
        fs::write(parent.join(".gitignore"), "*\n")?;
    }
    let time = jiff::Timestamp::now()
        .strftime("%Y-%m-%d-%H%M%S")
        .to_string();
    let mut dir = parent.join(&time);
    for attempt in 2.. {
        match fs::create_dir(&dir) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                dir = parent.join(format!("{time}-{attempt}"));
            }
            created => return created.map(|()| dir),
        }
    }
    unreachable!("some name is free")
}

/// Writes a whole file or, on failure, leaves the old one.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    let draft = path.with_added_extension("part");
    let written = fs::write(&draft, contents).and_then(|()| fs::rename(&draft, path));
    if written.is_err() {
        // The first error is the one to report.
        let _ = fs::remove_file(&draft);
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn write_json(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    let mut value = serde_json::to_value(value)?;
    drop_unset(&mut value);
    replace(path, format!("{value:#}\n").as_bytes())
}

/// Most keys of a plan are not set, and would bury those that are.
fn drop_unset(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::Array(values) => values.iter_mut().for_each(drop_unset),
        serde_json::Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_unset);
        }
        _ => {}
    }
}

impl Folder {
    pub(crate) fn create(dir: Option<&Path>, run: Run) -> anyhow::Result<Self> {
        let dir = create_dir(dir)?;
        let log = open_log(&dir, true)?;
        write_json(&dir.join(RUN), &run)?;
        Ok(Self {
            dir,
            log,
            results: Results {
                run,
                trials: Vec::new(),
                tuning: None,
            },
        })
    }

    pub(crate) fn reopen(dir: &Path) -> anyhow::Result<Self> {
        require_run(dir)?;
        let mut log = open_log(dir, false)?;
        let results = Results::read(dir)?;
        let text = fs::read(dir.join(TRIALS))?;
        let kept = whole_lines(&text);
        log.set_len(kept.len() as u64)?;
        if kept.last().is_some_and(|last| *last != b'\n') {
            writeln!(log)?;
        }
        Ok(Self {
            dir: dir.into(),
            log,
            results,
        })
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn results(&self) -> &Results {
        &self.results
    }

    /// Changes `run.json`, which must stay true of the trials so far.
    pub(crate) fn amend(&mut self, change: impl FnOnce(&mut Run)) -> anyhow::Result<()> {
        change(&mut self.results.run);
        self.results.run.format_version = FORMAT;
        write_json(&self.dir.join(RUN), &self.results.run)
    }

    pub(crate) fn append(&mut self, trial: Trial) -> anyhow::Result<()> {
        let line = serde_json::to_string(&trial)? + "\n";
        let written = self.log.write_all(line.as_bytes());
        written.with_context(|| format!("cannot write {}", self.dir.join(TRIALS).display()))?;
        self.results.trials.push(trial);
        Ok(())
    }

    pub(crate) fn conclude(&mut self, tuning: Tuning) -> anyhow::Result<()> {
        write_json(&self.dir.join(TUNING), self.results.tuning.insert(tuning))
    }
}

fn open_log(dir: &Path, new: bool) -> anyhow::Result<File> {
    let path = dir.join(TRIALS);
    let log = File::options().append(true).create_new(new).open(&path);
    let log = log.with_context(|| format!("cannot write {}", path.display()))?;
    // Some network file systems have no locks, which is no reason to refuse them.
    let in_use = matches!(log.try_lock(), Err(fs::TryLockError::WouldBlock));
    ensure!(!in_use, "another poolbench is writing to {}", dir.display());
    Ok(log)
}
