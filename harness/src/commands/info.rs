//! `poolbench init`, `list` and `completions`.

use std::path::{Path, PathBuf};
use std::{env, fs::File, io::Write};

use anyhow::Context;
use clap::{Args, CommandFactory, ValueEnum};
use itertools::Itertools;

use crate::Harness;
use crate::output::{self, tell};
use crate::plan::{ArrivalKind, ServiceKind};
use crate::text::printable;

const TEMPLATE: &str = include_str!("../../plans/template.toml");

#[derive(Args, Debug)]
pub(super) struct InitArgs {
    /// The file to write, which must not exist; `-` prints the plan
    #[arg(default_value = "plan.toml")]
    file: PathBuf,
}

#[derive(Args, Debug)]
#[command(after_help = "Example:\n  source <(poolbench completions bash)")]
pub(super) struct CompletionsArgs {
    /// The shell that is to read the script
    shell: clap_complete::Shell,
}

pub(super) fn init(InitArgs { file }: &InitArgs) -> anyhow::Result<()> {
    if file == Path::new("-") {
        return Ok(output::print(TEMPLATE)?);
    }
    let written = File::create_new(file).and_then(|mut file| file.write_all(TEMPLATE.as_bytes()));
    let file = file.display();
    written.with_context(|| format!("cannot create {file}"))?;
    tell(&format!(
        "Wrote {file}. Edit it, then run `poolbench sweep {file}` or `poolbench tune {file}`."
    ));
    Ok(())
}

pub(super) fn list(harness: &Harness) -> anyhow::Result<()> {
    fn kinds<T: ValueEnum>() -> String {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        values.map(|value| value.get_name().to_owned()).join(", ")
    }
    let keys = [
        ("queue", harness.parts.queue_names().join(", ")),
        ("policy", harness.parts.policy_names().join(", ")),
        ("factory", harness.parts.factory_names().join(", ")),
        ("growth", "queue-first, threads-first".into()),
        ("work", harness.work_names().join(", ")),
        ("arrivals", kinds::<ArrivalKind>()),
        ("service", kinds::<ServiceKind>()),
    ];
    let mut lines = keys
        .iter()
        .map(|(key, names)| format!("{key:9} {}", printable(names)));
    Ok(output::print(&lines.join("\n"))?)
}

pub(super) fn completions(CompletionsArgs { shell }: &CompletionsArgs) -> anyhow::Result<()> {
    // A user's own harness completes under its own name.
    let program = env::current_exe()?;
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut super::Command::command(), name, &mut script);
    Ok(output::print(&String::from_utf8(script)?)?)
}
