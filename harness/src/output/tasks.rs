//! `tasks.csv`: each task of one simulated trial, in the order in which they end.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::Record;
use crate::plan::Load;
use crate::schedule::PlannedTask;
use crate::trial::{Fate, Times};

pub(crate) struct TaskSheet<'a> {
    path: PathBuf,
    load: &'a Load,
    /// Until a write fails.
    file: csv::Result<csv::Writer<File>>,
    has_header: bool,
}

impl<'a> TaskSheet<'a> {
    pub(crate) fn new(dir: &Path, load: &'a Load) -> Self {
        let path = dir.join("tasks.csv");
        Self {
            file: csv::Writer::from_path(&path),
            path,
            load,
            has_header: false,
        }
    }

    pub(crate) fn append(&mut self, index: u64, task: &PlannedTask, fate: Fate, times: Times) {
        let micros = |ns: u64| format!("{}.{:03}", ns / 1000, ns % 1000);
        let mut record = Record::default();
        record.set("task", index);
        record.text("class", &self.load.classes[usize::from(task.class)].name);
        record.set("arrival_us", micros(times.due));
        record.set("service_us", micros(task.service_ns));
        record.set("fate", fate.name());
        record.put(
            "start_us",
            fate.is_completed().then(|| micros(times.started)),
        );
        record.set("end_us", micros(times.finished));
        let header = !std::mem::replace(&mut self.has_header, true);
        if let Ok(file) = &mut self.file
            && let Err(error) = record.write(file, header)
        {
            self.file = Err(error);
        }
    }

    pub(crate) fn finish(self) -> anyhow::Result<()> {
        let written = self.file.and_then(|mut file| Ok(file.flush()?));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
