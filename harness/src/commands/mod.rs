//! The command line.

mod calibrate;
mod compare;
mod delivery;
mod destination;
mod export;
mod gate;
mod info;
mod inspect;
mod notices;
mod report;
mod sweep;
mod tune;
mod verify;

use std::process::ExitCode;

use clap::Parser;

use crate::{Harness, output, trial};

const EXAMPLES: &str = "\
Examples:
  poolbench sweep                                       every queue with every policy
  poolbench init && poolbench sweep plan.toml           your own plan
  poolbench tune --trace trace.csv --latency-p99 50ms   the smallest pool for a recording
  poolbench simulate --trace day.csv --threads 8..16    a day's load in seconds
  poolbench gate --base-ref origin/main                 is the working tree slower?

Exit codes: 0 fine; 1 a regression, tune finds no pool, or verify or calibrate misses its target;
2 bad input or a failed run; 3 inconclusive or not confirmed, with --strict.";

/// Measures which thread pool configuration suits a workload
#[derive(Debug, Parser)]
#[command(name = "poolbench", version, after_help = EXAMPLES)]
enum Command {
    /// Measure every configuration in a plan, and rank them
    Sweep(sweep::SweepArgs),
    /// Do the same in virtual time, for any length of load and any number of cores
    #[command(after_help = sweep::SIMULATE_EXAMPLES)]
    Simulate(sweep::SimulateArgs),
    /// Find the configuration with the fewest threads that meets an objective, and write pool.toml
    Tune(tune::TuneArgs),
    /// Say how a trace is read
    Inspect(inspect::InspectArgs),
    /// Rebuild the reports from stored trials, or merge shards
    Report(report::ReportArgs),
    /// Run a base and a candidate in turn, and fail if the candidate is slower
    Gate(Box<gate::GateArgs>),
    /// Judge one results folder against another
    Compare(compare::CompareArgs),
    /// Print stored results in another tool's format
    Export(export::ExportArgs),
    /// Measure how often the gate is wrong on this machine
    Calibrate(calibrate::CalibrateArgs),
    /// Check measured loss and wait against queueing theory
    Verify(verify::VerifyArgs),
    /// Write a commented plan to start from
    Init(info::InitArgs),
    /// List the queues, policies and kinds of work that a plan may name
    List,
    /// Print a completion script for a shell
    Completions(info::CompletionsArgs),
    /// Run one trial for another harness process
    #[command(hide = true)]
    Trial,
    /// Disturb a calibration
    #[command(hide = true)]
    Noise,
}

/// How a command ended, if not in an error, which is exit code 2.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Exit {
    Fine = 0,
    /// A regression, a missed objective or target, or a disagreement with theory.
    Missed = 1,
    /// A strict comparison could not decide, or a strict tuning is not confirmed.
    Inconclusive = 3,
}

pub(crate) fn run(harness: &Harness) -> ExitCode {
    let fine = |()| Exit::Fine;
    let exit = match Command::parse() {
        Command::Sweep(args) => sweep::run(&args, harness),
        Command::Simulate(args) => sweep::simulate(&args, harness),
        Command::Tune(args) => tune::run(&args, harness),
        Command::Inspect(args) => inspect::run(&args).map(fine),
        Command::Report(args) => report::run(&args).map(fine),
        Command::Gate(args) => gate::run(&args, harness),
        Command::Compare(args) => compare::run(&args),
        Command::Export(args) => export::run(&args).map(fine),
        Command::Calibrate(args) => calibrate::run(&args),
        Command::Verify(args) => verify::run(&args, harness),
        Command::Init(args) => info::init(&args).map(fine),
        Command::List => info::list(harness).map(fine),
        Command::Completions(args) => info::completions(&args).map(fine),
        Command::Trial => trial::serve(harness).map(fine),
        Command::Noise => calibrate::make_noise().map(fine),
    };
    ExitCode::from(exit.map_or_else(
        |error| {
            output::tell(&format!("error: {error:#}"));
            2
        },
        |exit| exit as u8,
    ))
}
