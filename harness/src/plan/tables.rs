//! Turns TOML's tables into a [`Plan`], refusing keys that it does not have.

use clap::Args;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::{Table, Value};

use super::fault::{Fault, Step, require};
use super::value::is_empty_list;
use super::{Clients, Objective, Plan, Timing, Workload};
use crate::trace::TraceOptions;

pub(super) fn read_plan(mut table: Table) -> Result<Plan, Fault> {
    let timing = read_table::<Timing>(
        table.clone().into(),
        &["pool", "workload", "objective", "gate"],
    )?;
    let mut take = |key| table.remove(key).unwrap_or(Table::new().into());
    let pool = read_table(take("pool"), &[]).map_err(|fault| fault.under("pool"))?;
    let workloads = match take("workload") {
        Value::Array(tables) => tables,
        table => vec![table],
    };
    let workloads = (workloads.into_iter().enumerate())
        .map(|(index, table)| read_workload(table).map_err(|f| f.under_nth("workload", index)))
        .collect::<Result<_, _>>()?;
    let mut objective = take("objective");
    let classes = objective
        .as_table_mut()
        .and_then(|keys| keys.remove("class"));
    let objective = read_objective(objective, classes).map_err(|fault| fault.under("objective"))?;
    let gate = read_table(take("gate"), &[]).map_err(|fault| fault.under("gate"))?;
    Ok(Plan {
        timing,
        pool,
        workloads,
        objective,
        gate,
    })
}

fn read_workload(table: Value) -> Result<Workload, Fault> {
    // Among flattened keys serde cannot say which is at fault, so these are first read alone.
    if table.is_table() {
        deserialize::<TraceOptions>(table.clone())?;
        deserialize::<Clients>(table.clone())?;
    }
    read_table(table, &["name", "class"])
}

fn read_objective(overall: Value, classes: Option<Value>) -> Result<Objective, Fault> {
    let classes: Table = classes
        .map_or(Ok(Table::new()), Value::try_into)
        .map_err(|_| {
            Fault::new(
                "class",
                "write a table for each class, as in [objective.class.urgent]",
            )
        })?;
    let read_class = |(name, goals): (String, Value)| {
        let goals = read_table(goals, &[]).map_err(|fault| fault.under(&name).under("class"))?;
        Ok((name, goals))
    };
    Ok(Objective {
        overall: read_table(overall.clone(), &["headroom", "window", "class"])?,
        terms: deserialize(overall)?,
        class: classes
            .into_iter()
            .map(read_class)
            .collect::<Result<_, _>>()?,
    })
}

/// Reads a table whose keys are the flags of `T` and those in `more`.
fn read_table<T: Args + DeserializeOwned>(value: Value, more: &[&str]) -> Result<T, Fault> {
    let command = T::augment_args(clap::Command::new(""));
    let flags = command.get_arguments().map(|flag| flag.get_id().as_str());
    let known: Vec<&str> = flags.chain(more.iter().copied()).collect();
    let Value::Table(table) = value else {
        let message = format!("expected a table, found {}", value.type_str());
        return Err(Fault::of_table(message));
    };
    for (key, value) in &table {
        let unknown = format_args!("unknown key; the keys here are {}", known.join(", "));
        require(known.contains(&key.as_str()), key, unknown)?;
        require(!is_empty_list(value), key, "the list is empty")?;
    }
    deserialize(Value::Table(table))
}

fn deserialize<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(|error| Fault {
        path: (error.path().iter())
            .filter_map(|segment| match segment {
                Segment::Map { key } => Some(Step::Key(key.clone())),
                Segment::Seq { index } => Some(Step::Index(*index)),
                _ => None,
            })
            .collect(),
        message: error.inner().message().into(),
    })
}
