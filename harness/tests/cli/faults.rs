//! Whatever goes wrong, no finished trial is lost and no process is left.
#![cfg(unix)]

use std::fs;

use nix::sys::signal::{Signal, kill};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::support::{POOLBENCH, QUICK, Running, Sandbox, wait_for};

fn processes() -> System {
    let mut system = System::new().unwrap();
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system
}

fn signal(process: u32, signal: Signal) -> nix::Result<()> {
    kill(nix::unistd::Pid::from_raw(process.cast_signed()), signal)
}

fn status(process: u32) -> Option<ProcessStatus> {
    let status = processes().process(Pid::from_u32(process))?.status();
    (status != ProcessStatus::Zombie).then_some(status)
}

fn trial_of(sweep: &Running) -> Option<u32> {
    let system = processes();
    let trial = system.processes().values().find(|process| {
        process.parent() == Some(Pid::from_u32(sweep.id()))
            && process.cmd().last().is_some_and(|word| word == "trial")
    });
    Some(trial?.pid().as_u32())
}

fn finished(sandbox: &Sandbox) -> usize {
    fs::read_to_string(sandbox.path("out/trials.csv"))
        .map_or(0, |text| text.lines().skip(1).count())
}

/// Starts a sweep of three trials, and freezes a later one than the first.
fn with_frozen_trial(flags: &str) -> (Sandbox, Running, u32) {
    let sandbox =
        Sandbox::with_plan("trials = 3\nduration = '600ms'\nwarmup = '0s'\ndrain = '100ms'");
    let sweep = sandbox.start(
        POOLBENCH,
        format!("sweep plan.toml -o out {flags}").split_whitespace(),
    );
    wait_for("a finished trial", || {
        (finished(&sandbox) > 0).then_some(())
    });
    let frozen = |trial: &u32| signal(*trial, Signal::SIGSTOP).is_ok();
    let trial = wait_for("another trial", || trial_of(&sweep).filter(frozen));
    (sandbox, sweep, trial)
}

fn assert_resumes(sandbox: &Sandbox, trials: usize) {
    let kept = sandbox.read("out/trials.jsonl");
    let kept = &kept[..=kept.rfind('\n').expect("a finished trial was kept")];
    sandbox.run("sweep --resume out").exits(0);
    assert!(sandbox.read("out/trials.jsonl").starts_with(kept));
    assert_eq!(sandbox.rows("out/trials.csv").len(), trials);
    assert_eq!(
        sandbox.rows("out/summary.csv")[0].number("trials"),
        trials as f64
    );
}

#[test]
fn ctrl_c_keeps_what_is_finished_and_ends_the_trial() {
    let (sandbox, sweep, trial) = with_frozen_trial("");
    sandbox
        .run("sweep --resume out")
        .exits(2)
        .tells("another poolbench");
    signal(sweep.id(), Signal::SIGINT).unwrap();
    sweep
        .wait()
        .exits(2)
        .tells("interrupted")
        .tells("--resume out");
    assert_eq!(status(trial), None);
    assert_eq!(
        sandbox.rows("out/summary.csv")[0].number("trials"),
        finished(&sandbox) as f64
    );
    sandbox
        .run("sweep plan.toml --seed 2 -o out --resume")
        .exits(2)
        .tells("cannot be continued");
    assert_resumes(&sandbox, 3);
}

#[test]
fn a_killed_trial_costs_only_itself() {
    let (sandbox, sweep, trial) = with_frozen_trial("");
    signal(trial, Signal::SIGKILL).unwrap();
    sweep
        .wait()
        .exits(2)
        .tells("SIGKILL")
        .tells("1 trial failed");
    assert_eq!(finished(&sandbox), 2);
    assert_resumes(&sandbox, 3);
}

#[test]
fn a_hung_trial_is_killed() {
    let (sandbox, sweep, trial) = with_frozen_trial("--grace 4s");
    sweep.wait().exits(2).tells("hung");
    assert_eq!((status(trial), finished(&sandbox)), (None, 2));
}

#[test]
fn a_trial_does_not_outlive_a_killed_harness() {
    let sandbox = Sandbox::with_plan("duration = '1h'\n[[workload]]\nrate = 1");
    let sweep = sandbox.start(POOLBENCH, ["sweep", "plan.toml"]);
    let trial = wait_for("a trial", || trial_of(&sweep));
    signal(sweep.id(), Signal::SIGKILL).unwrap();
    sweep.wait();
    wait_for("the trial to end", || status(trial).is_none().then_some(()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_rebuild_does_not_change_the_program_that_is_measured() {
    let build = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = build.path().join("poolbench");
    fs::hard_link(POOLBENCH, &program).unwrap();
    let sandbox = Sandbox::with_plan(QUICK);
    let sweep = sandbox.start(&program, "sweep plan.toml --trials 20 -o out".split(' '));
    wait_for("a finished trial", || {
        (finished(&sandbox) > 0).then_some(())
    });
    fs::remove_file(&program).unwrap();
    fs::write(&program, "another program").unwrap();
    sweep.wait().exits(0);
    assert_eq!(finished(&sandbox), 20);
}

#[test]
fn a_full_disk_stops_the_run_and_loses_nothing() {
    let sandbox = Sandbox::with_plan(QUICK);
    // A limit on the size of files fails a write halfway, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 10; exec \"$0\" sweep plan.toml --keep-spoiled --trials 24 --duration 20ms -o out";
    (sandbox
        .start("sh", ["-c", script, POOLBENCH])
        .wait()
        .exits(2))
    .tells("cannot write out/trials.jsonl")
    .tells("--resume out");
    assert_resumes(&sandbox, 24);
}
