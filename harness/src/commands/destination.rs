//! What `sweep`, `simulate` and `tune` share: reading the plan, and opening a new or an interrupted folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Args;

use crate::plan::{Plan, PlanArgs, Source};
use crate::store::{Folder, Purpose, Results, Run};

#[derive(Args, Debug)]
pub(super) struct Destination {
    /// A new or empty folder for the results [default: a new one in poolbench-results]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Continue the interrupted run in DIR, or in the folder of --out
    #[arg(long, value_name = "DIR")]
    resume: Option<Option<PathBuf>>,
    /// List what would be measured and the time that it needs, and measure nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Destination {
    pub(super) fn resumed(&self) -> anyhow::Result<Option<&Path>> {
        let Some(dir) = &self.resume else {
            return Ok(None);
        };
        let one = dir.is_none() || self.out.is_none() || *dir == self.out;
        ensure!(
            one,
            "--resume and --out name different folders; a plan goes before --resume"
        );
        let dir = dir.as_deref().or(self.out.as_deref());
        dir.context("say which folder to continue: --resume DIR")
            .map(Some)
    }

    /// The plan on the command line or, if there is none, that of the run to be continued.
    pub(super) fn plan(&self, args: &PlanArgs, fallback: &str) -> anyhow::Result<(Plan, Source)> {
        let Some(dir) = self.resumed()? else {
            return args.read(fallback);
        };
        let run = Results::read(dir)?.run;
        let (mut plan, source) = match args.describes_a_run() {
            true => args.read(fallback)?,
            false => (run.plan.clone(), Source::built_in("")),
        };
        plan.timing.budget = args.timing.budget.or(plan.timing.budget);
        plan.timing.keep_spoiled = args.timing.keep_spoiled.or(plan.timing.keep_spoiled);
        run.migrate(&mut plan);
        Ok((plan, source))
    }

    pub(super) fn open(&self, run: Run) -> anyhow::Result<Folder> {
        let Some(dir) = self.resumed()? else {
            return Folder::create(self.out.as_deref(), run);
        };
        let mut folder = Folder::reopen(dir)?;
        let (stored, dir) = (&folder.results().run, dir.display());
        ensure!(
            is_continued_by(stored, &run) && (run.shard.is_none() || run.shard == stored.shard),
            "{dir} was started with another command, plan, trace or shard, so it cannot be continued"
        );
        let unlike = stored
            .hosts
            .iter()
            .find(|host| !host.is_like(&run.hosts[0]));
        if let Some(host) = unlike {
            bail!("{dir} was measured on another machine or build: {host}");
        }
        if stored.format_version < run.format_version {
            folder.amend(|stored| stored.plan = run.plan)?;
        }
        Ok(folder)
    }
}

/// Whether `run` asks for what `stored` was started with. A tuning adds loads and pools as it goes.
fn is_continued_by(stored: &Run, run: &Run) -> bool {
    let mut design = stored.design.clone();
    if run.command == Purpose::Tune {
        design.loads.truncate(run.design.loads.len());
        design.pools.clear();
    }
    let lists = |run: &Run| {
        toml::to_string(&run.plan.pool)
            .ok()
            .filter(|_| run.command == Purpose::Tune)
    };
    (stored.command, &design, lists(stored)) == (run.command, &run.design, lists(run))
}
