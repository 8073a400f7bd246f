//! `run.json`: what was measured, and on what.

use std::{fmt, process::Command, str::FromStr};

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::Phase;
use crate::plan::{Cell, Design, Experiment, Plan};
use crate::sim::Overheads;
use crate::trial::{Build, Calibration};
use crate::{number, os};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    pub format_version: u32,
    pub command: Purpose,
    /// In RFC 3339's form.
    pub started: String,
    /// Several, if shards were merged.
    pub hosts: Vec<Host>,
    pub shard: Option<Shard>,
    /// One for each round.
    pub seeds: Vec<u32>,
    /// As it was written, with the flags laid over it.
    pub plan: Plan,
    #[serde(rename = "resolved")]
    pub design: Design,
    /// What the user heard of the plan and its traces.
    #[serde(default)]
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Purpose {
    Sweep,
    Simulate,
    Tune,
    Verify,
    Gate,
}

/// A harness binary on a machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Host {
    pub machine: Machine,
    pub build: Build,
    /// Of the checkout that the harness was run in.
    pub commit: Option<String>,
    pub calibration: Calibration,
    /// What its simulated trials add to tasks.
    pub overheads: Option<Overheads>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Machine {
    pub cpu: String,
    /// Those that the harness may use.
    pub cores: usize,
    /// A container's limit, in cores.
    pub quota: Option<f64>,
    pub os: String,
    pub arch: String,
}

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shard {
    index: usize,
    count: usize,
}

impl Purpose {
    /// Whether every cell gets every trial.
    pub(crate) fn is_sweep(self) -> bool {
        matches!(self, Self::Sweep | Self::Simulate)
    }
}

impl Run {
    pub(crate) fn new(command: Purpose, experiment: &Experiment, shard: Option<Shard>) -> Self {
        let method = &experiment.design.method;
        Self {
            format_version: super::FORMAT,
            command,
            started: format!("{:.0}", jiff::Timestamp::now()),
            hosts: vec![Host::current()],
            shard,
            seeds: (0..method.trials)
                .map(|round| Phase::Search.seed(method, round))
                .collect(),
            plan: experiment.plan.clone(),
            design: experiment.design.clone(),
            notes: experiment.notes.clone(),
        }
    }

    /// Makes `plan` mean what it meant when this run was started.
    pub(crate) fn migrate(&self, plan: &mut Plan) {
        if self.format_version > 1 {
            return;
        }
        plan.timing.measure = (self.command == Purpose::Tune).then_some(true);
        for workload in plan.workloads.iter_mut().filter(|it| it.trace.is_some()) {
            workload.keep_to_plain_columns();
            workload.reading.tick = Some(std::time::Duration::ZERO);
        }
    }

    /// The cells that fall to this run. All trials of a cell are in one shard.
    pub(crate) fn cells(&self) -> Vec<Cell> {
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 1, count: 1 });
        self.design.cells().skip(index - 1).step_by(count).collect()
    }
}

impl Host {
    pub(crate) fn current() -> Self {
        let cpus = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
        let system = System::new_with_specifics(cpus).ok();
        let cpu = system.as_ref().and_then(|system| system.cpus().first());
        let machine = Machine {
            cpu: cpu.map_or("unknown CPU", |cpu| cpu.brand().trim()).into(),
            cores: os::cores(),
            quota: os::cpu_quota(),
            os: std::env::consts::OS.into(),
            arch: std::env::consts::ARCH.into(),
        };
        Self {
            machine,
            build: Build::current(),
            commit: commit(),
            calibration: Calibration::measure(),
            overheads: None,
        }
    }

    /// Whether results from the two may be ranked against each other.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.machine == other.machine && self.build == other.build
    }
}

fn commit() -> Option<String> {
    let describe = [
        "describe",
        "--always",
        "--dirty",
        "--abbrev=12",
        "--exclude=*",
    ];
    let output = Command::new("git").args(describe).output().ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Machine {
            cpu,
            cores,
            quota,
            os,
            ..
        } = &self.machine;
        let Build {
            version,
            compiler,
            profile,
            ..
        } = &self.build;
        write!(f, "{cpu}, {}", number::count(*cores, "core"))?;
        if let Some(quota) = quota {
            write!(f, " (quota {})", number::plain(*quota))?;
        }
        write!(
            f,
            ", {os}; poolbench {version}, {profile} build, {compiler}"
        )
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            let shard = Self {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            };
            (1..=shard.count).contains(&shard.index).then_some(shard)
        };
        parse().ok_or("write I/N with I from 1 to N, such as 2/4")
    }
}
