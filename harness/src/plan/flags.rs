//! The flags that stand in for a plan's keys.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use serde::Serialize;
use toml::{Table, Value};

use super::value::is_empty_list;
use super::{Goals, Grid, Plan, Source, Terms, Timing, Workload};

/// Keys of the plan that a flag replaces besides its own.
const DISPLACED: [(&str, &[&str]); 3] = [
    ("threads", &SIZES),
    ("trace", &["arrivals", "rate"]),
    ("work", &["cpu_share"]),
];
const SIZES: [&str; 2] = ["core_threads", "max_threads"];

/// A plan file and the flags that stand in for its keys.
#[derive(Args, Debug)]
pub(crate) struct PlanArgs {
    /// A plan file; `poolbench init` writes one
    #[arg(value_name = "PLAN")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub pool: Grid,
    #[command(flatten)]
    pub workload: Workload,
    #[command(flatten)]
    pub objective: Goals,
    #[command(flatten)]
    pub terms: Terms,
    #[command(flatten)]
    pub timing: Timing,
}

/// The keys that flags set, by the table that they belong to.
#[derive(Debug, Default)]
pub(super) struct Flags(Vec<(Option<&'static str>, Table)>);

impl PlanArgs {
    /// Reads the plan file or, without one, the text `fallback`, and applies the flags.
    pub(crate) fn read(&self, fallback: &str) -> anyhow::Result<(Plan, Source)> {
        let mut source = match &self.file {
            Some(path) => Source::open(path)?,
            None => Source::built_in(fallback),
        };
        source.flags = self.flags()?;
        Ok((source.plan()?, source))
    }

    /// Whether a file or a flag says what to measure. Two keys only say how hard to try.
    pub(crate) fn describes_a_run(&self) -> bool {
        let any = |flags: Flags| {
            flags
                .0
                .iter()
                .flat_map(|(_, keys)| keys.keys())
                .any(|key| key != "budget" && key != "keep_spoiled")
        };
        self.file.is_some() || self.flags().map_or(true, any)
    }

    /// Whether a flag says anything about the tasks.
    pub(crate) fn describes_a_workload(&self) -> bool {
        let is_workload =
            |(table, keys): &(_, Table)| *table == Some("workload") && !keys.is_empty();
        self.flags()
            .is_ok_and(|flags| flags.0.iter().any(is_workload))
    }

    fn flags(&self) -> anyhow::Result<Flags> {
        fn given(flags: &impl Serialize) -> anyhow::Result<Table> {
            let mut table = Table::try_from(flags).context("a plan cannot hold a flag's value")?;
            table.retain(|_, value| !is_empty_list(value));
            Ok(table)
        }
        Ok(Flags(vec![
            (None, given(&self.timing)?),
            (Some("pool"), given(&self.pool)?),
            (Some("workload"), given(&self.workload)?),
            (Some("objective"), given(&self.objective)?),
            (Some("objective"), given(&self.terms)?),
        ]))
    }
}

impl Flags {
    pub(super) fn sets(&self, table: Option<&str>, key: &str) -> bool {
        let mut tables = self.0.iter();
        tables.any(|(name, flags)| *name == table && flags.contains_key(key))
    }

    pub(super) fn lay_over(&self, plan: &mut Table) {
        for (name, flags) in &self.0 {
            let Some(name) = name else {
                plan.extend(flags.clone());
                continue;
            };
            let tables = match plan.entry(*name).or_insert(Table::new().into()) {
                Value::Array(tables) => tables.as_mut_slice(),
                table => std::slice::from_mut(table),
            };
            for table in tables.iter_mut().filter_map(Value::as_table_mut) {
                make_room(table, flags);
                table.extend(flags.clone());
            }
        }
    }
}

/// Rewrites the keys of `table` that would contradict `flags`.
fn make_room(table: &mut Table, flags: &Table) {
    for (flag, keys) in DISPLACED {
        if flags.contains_key(flag) {
            table.retain(|key, _| !keys.contains(&key));
        }
    }
    // A flag for one of the two sizes leaves the other as `threads` had it.
    if SIZES.iter().any(|size| flags.contains_key(*size))
        && let Some(threads) = table.remove("threads")
    {
        table.extend(SIZES.map(|size| (size.to_owned(), threads.clone())));
    }
}
