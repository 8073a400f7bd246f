//! `poolbench calibrate`: runs the gate many times where the right answer is known.

use std::ffi::OsString;
use std::hint::black_box;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::bail;
use clap::{Args, ValueEnum, value_parser};
use itertools::Itertools;
use rand::RngExt;
use statrs::statistics::{Data, Median};
use tempfile::TempDir;

use super::Exit;
use crate::gate::Verdict;
use crate::output::{self, tell};
use crate::{number, os, schedule};

const EXAMPLES: &str = "\
Examples:
  poolbench calibrate                               all three phases of the default gate
  poolbench calibrate --phase noisy --runs 10
  poolbench calibrate -- plan.toml --margin 5%      a gate of your own

Exits with 1 if over 1 in 100 unchanged gates is a regression, or under 9 in 10 planted ones.";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(super) struct CalibrateArgs {
    /// The phases to run
    #[arg(long, value_delimiter = ',', default_value = "unchanged,noisy,planted")]
    phase: Vec<Phase>,
    /// Gates in each phase [default: 100, and 10 with the planted slowdown]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// A plan and flags for the gate
    #[arg(last = true, value_name = "GATE_ARGS")]
    gate: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Phase {
    /// This binary against itself
    Unchanged,
    /// The same, beside a process that takes the cores and the cache in bursts
    Noisy,
    /// This binary against itself with tasks that take 25% longer
    Planted,
}

impl Phase {
    fn title(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Noisy => "unchanged, beside noise",
            Self::Planted => "25% slower",
        }
    }

    fn is_met(self, regressions: usize, gates: usize) -> bool {
        match self {
            Self::Unchanged | Self::Noisy => regressions * 100 <= gates,
            Self::Planted => regressions * 10 >= gates * 9,
        }
    }
}

pub(super) fn run(args: &CalibrateArgs) -> anyhow::Result<Exit> {
    let (mut rows, mut exit) = (Vec::new(), Exit::Fine);
    for &phase in &args.phase {
        let (verdicts, seconds): (Vec<_>, Vec<_>) = args.run_phase(phase)?.into_iter().unzip();
        let count = |verdict| verdicts.iter().filter(|o| **o == verdict).count();
        let is_met = phase.is_met(count(Verdict::Regression), verdicts.len());
        if !is_met {
            exit = Exit::Missed;
        }
        let time = |seconds| number::time(Duration::from_secs_f64(seconds));
        rows.push(vec![
            phase.title().into(),
            verdicts.len().to_string(),
            count(Verdict::Pass).to_string(),
            count(Verdict::Inconclusive).to_string(),
            count(Verdict::Regression).to_string(),
            time(Data::new(seconds.clone()).median()),
            time(seconds.into_iter().fold(0.0, f64::max)),
            if is_met { "met" } else { "missed" }.into(),
        ]);
    }
    let header = [
        "candidate",
        "gates",
        "pass",
        "inconclusive",
        "regression",
        "median time",
        "longest",
        "target",
    ];
    output::print(&output::columns(&header, &[0, 7], rows))?;
    Ok(exit)
}

impl CalibrateArgs {
    /// Returns each gate's verdict and seconds.
    fn run_phase(&self, phase: Phase) -> anyhow::Result<Vec<(Verdict, f64)>> {
        let runs = (self.runs).unwrap_or(if phase == Phase::Planted { 10 } else { 100 });
        let mut noise = Command::new(env::current_exe()?);
        noise.arg("noise").stdin(Stdio::piped());
        let noise = (phase == Phase::Noisy).then(|| noise.spawn()).transpose()?;
        let gates = (1..=runs).map(|run| {
            let started = Instant::now();
            let verdict = self.gate(phase, run)?;
            let (title, time) = (phase.title(), started.elapsed());
            let shown = number::time(time);
            tell(&format!("{title}, {run} of {runs}: {verdict} in {shown}"));
            Ok((verdict, time.as_secs_f64()))
        });
        let gates = gates.try_collect();
        // Waiting closes its input, which ends it.
        noise.map(|mut noise| noise.wait()).transpose()?;
        gates
    }

    /// Runs the very command that a CI job would, and goes by its exit code.
    fn gate(&self, phase: Phase, seed: u32) -> anyhow::Result<Verdict> {
        let (own, out) = (env::current_exe()?, TempDir::with_prefix("poolbench-")?);
        let mut gate = Command::new(&own);
        gate.args(["gate", "--strict", &format!("--seed={seed}")])
            .args((phase == Phase::Planted).then_some("--plant=25%"))
            .args([
                "--base".as_ref(),
                own.as_path(),
                "--out".as_ref(),
                out.path(),
            ])
            .args(&self.gate);
        let ended = gate.output()?;
        Ok(match ended.status.code() {
            Some(0) => Verdict::Pass,
            Some(1) => Verdict::Regression,
            Some(3) => Verdict::Inconclusive,
            _ => bail!(
                "a gate failed:\n{}",
                String::from_utf8_lossy(&ended.stderr).trim_end()
            ),
        })
    }
}

/// Plays a neighbour until the input closes: for each core, a thread that runs through memory and
/// rests in turn, for anything from a part of one short trial to many.
pub(super) fn make_noise() -> anyhow::Result<()> {
    for core in 0..os::cores() {
        thread::Builder::new().spawn(move || {
            let mut random = schedule::random(process::id(), core as u64);
            let mut spell = || Duration::from_millis(1 << random.random_range(0..9));
            let mut memory = vec![0_u8; 16 << 20];
            loop {
                let until = Instant::now() + spell();
                while Instant::now() < until {
                    black_box(&mut memory).rotate_left(64);
                }
                thread::sleep(spell());
            }
        })?;
    }
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
