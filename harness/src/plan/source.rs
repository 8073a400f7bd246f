//! Reads a plan, and traces a fault back to its line or flag.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytes;
use toml::{Table, de::DeValue};

use super::Plan;
use super::fault::{Fault, Step};
use super::flags::Flags;
use super::tables::read_plan;
use crate::{limits, text::printable};

/// Where a plan came from.
#[derive(Debug)]
pub(crate) struct Source {
    file: Option<PathBuf>,
    text: String,
    pub(super) flags: Flags,
}

impl Source {
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        ensure!(
            !path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("csv")),
            "{}: a plan is a TOML file; a trace goes after --trace",
            path.display()
        );
        let mut text = String::new();
        File::open(path)
            .map(|file| DecodeReaderBytes::new(file).take(limits::PLAN_BYTES + 1))
            .and_then(|mut file| file.read_to_string(&mut text))
            .with_context(|| format!("cannot read the plan {}", path.display()))?;
        ensure!(
            text.len() as u64 <= limits::PLAN_BYTES,
            "{}: a plan may hold {} bytes at most; a trace goes after --trace",
            path.display(),
            limits::PLAN_BYTES
        );
        Ok(Self::named(path, &text))
    }

    pub(super) fn named(file: impl Into<PathBuf>, text: &str) -> Self {
        Self {
            file: Some(file.into()),
            ..Self::built_in(text)
        }
    }

    pub(crate) fn built_in(text: &str) -> Self {
        Self {
            file: None,
            text: text.into(),
            flags: Flags::default(),
        }
    }

    pub(crate) fn plan(&self) -> anyhow::Result<Plan> {
        let mut table: Table = self.text.parse().map_err(|error: toml::de::Error| {
            self.at_offset(error.span().map(|span| span.start), error.message())
        })?;
        self.flags.lay_over(&mut table);
        let mut plan = read_plan(table).map_err(|fault| self.explain(fault))?;
        let folder = self.file.as_deref().and_then(Path::parent);
        if let Some(folder) = folder.filter(|_| !self.flags.sets(Some("workload"), "trace")) {
            for trace in plan
                .workloads
                .iter_mut()
                .flat_map(|workload| &mut workload.trace)
            {
                *trace = folder.join(&trace);
            }
        }
        Ok(plan)
    }

    /// Turns a fault into an error that names the flag, or the file and line, that caused it.
    pub(crate) fn explain(&self, fault: Fault) -> anyhow::Error {
        let keys: Vec<&str> = (fault.path.iter())
            .filter_map(|step| match step {
                Step::Key(key) => Some(key.as_str()),
                Step::Index(_) => None,
            })
            .collect();
        let flag = match keys[..] {
            [key] => self.flags.sets(None, key).then_some(key),
            [table, key] => self.flags.sets(Some(table), key).then_some(key),
            _ => None,
        };
        if let Some(flag) = flag {
            return anyhow!(
                "--{}: {}",
                flag.replace('_', "-"),
                printable(&fault.message)
            );
        }
        let message = format!("{}: {}", keys.join("."), fault.message);
        self.at_offset(self.locate(&fault.path), &message)
    }

    /// The offset of the value at `path`, or else of the nearest table around it.
    fn locate(&self, path: &[Step]) -> Option<usize> {
        let document = toml::de::DeTable::parse(&self.text).ok()?;
        let root = DeValue::Table(document.into_inner());
        let (mut value, mut offset) = (&root, None);
        for step in path {
            let inner = match step {
                Step::Key(key) => value.get(key.as_str()),
                Step::Index(_) if !value.is_array() => continue,
                Step::Index(index) => value.get(*index),
            };
            let Some(inner) = inner else { break };
            (value, offset) = (inner.get_ref(), Some(inner.span().start));
        }
        offset
    }

    fn at_offset(&self, offset: Option<usize>, message: &str) -> anyhow::Error {
        let message = printable(message);
        let Some(file) = self.file.as_deref().map(Path::display) else {
            return anyhow!("{message}");
        };
        let Some(before) = offset.and_then(|offset| self.text.get(..offset)) else {
            return anyhow!("{file}: {message}");
        };
        let index = before.matches('\n').count();
        let line = self.text.lines().nth(index).unwrap_or_default();
        let line: String = line.trim().chars().take(160).collect();
        anyhow!(
            "{file}, line {}: {message}\n    {}",
            index + 1,
            printable(&line)
        )
    }
}
