//! `gate`. Where the verdict matters, the sides are programs that give a fixed reply.
#![cfg(unix)]

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{collections::BTreeMap, fs};

use serde_json::{Value, json};

use crate::support::{POOLBENCH, Sandbox, example};

const CANNED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/canned.sh");
const CLOSED: &str = "[[workload]]\narrivals = 'closed'\n";
const GATE: &str = "gate plan.toml --base old --candidate new --out out";
/// Real trials that end at once, and a check that the machine's speed cannot affect.
const BRIEF: &str = "--duration 2ms --warmup 0s --drain 1min --arrivals constant --rate 1000 \
                     --checks loss --allow-debug --strict --out out";

/// The reply of a release build that took `seconds` for a stored trial's tasks.
fn reply(seconds: f64) -> Value {
    let trials = include_str!("../data/format-1/sweep/trials.jsonl").lines();
    let mut trials = trials.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut closed = trials.find(|t| t["id"]["cell"]["load"] == 1).unwrap();
    closed["measurement"]["measured_s"] = seconds.into();
    let build = json!({ "version": "0", "compiler": "c", "profile": "release", "optimized": true });
    json!({ "build": build, "measurement": closed["measurement"] })
}

fn line(reply: &Value) -> String {
    format!("poolbench-trial-reply {reply}\n")
}

fn with_sides(plan: &str, candidate: &Value) -> Sandbox {
    let sandbox = Sandbox::with_plan(plan);
    for (name, reply) in [("old", &reply(1.0)), ("new", candidate)] {
        symlink(CANNED, sandbox.path(name)).unwrap();
        sandbox.write(&format!("{name}.reply"), line(reply));
    }
    sandbox
}

#[test]
fn a_slower_candidate_fails_in_every_output_and_its_trials_are_kept() {
    let sandbox = with_sides(CLOSED, &reply(1.25));
    let ended = sandbox.run(GATE).exits(1);
    ended
        .prints("-20.0% to -20.0%")
        .prints("Verdict: regression");
    let rows = sandbox.rows("out/checks.csv");
    let verdicts = rows.iter().map(|r| [r.text("measure"), r.text("verdict")]);
    let expected = [
        ["throughput_per_s", "regression"],
        ["latency_p50_us", "pass"],
        ["cpu_us_per_task", "pass"],
        ["loss_ratio", "pass"],
    ];
    assert_eq!(verdicts.collect::<Vec<_>>(), expected);
    let export = |format| sandbox.run(&format!("export out -f {format}")).exits(0);
    export("markdown").prints("### Verdict: regression");
    export("junit").prints("tests=\"4\" failures=\"1\"");
    export("bencher").prints("throughput");
    let seeds = |side| -> Vec<_> {
        let rows = sandbox.rows(&format!("out/{side}/trials.csv"));
        rows.iter().map(|row| row.number("seed")).collect()
    };
    assert_eq!(
        (seeds("base").len(), seeds("base")),
        (30, seeds("candidate"))
    );
    sandbox.run(GATE).exits(2).tells("never overwritten");
}

#[test]
fn the_plan_sets_margins_and_asks_for_the_tail_and_for_limits() {
    let rules = "[objective]\nmin_throughput = 1e6\n[gate]\nmargin = '30%'\ntail_margin = 0.5\n";
    let plan = format!("{CLOSED}{rules}");
    let ended = with_sides(&plan, &reply(1.25)).run(GATE).exits(0);
    let ended = ended.prints("Verdict: pass").prints("p99 latency");
    ended.tells("objective is not checked");
    let listed = with_sides(&format!("{plan}checks = 'loss'"), &reply(1.0));
    listed.run(GATE).exits(0).prints("p99 latency");
    let limited = with_sides(&format!("{plan}limits = true"), &reply(1.0));
    limited.run(GATE).exits(1).prints("missed in 20 of 20");
    let mistyped = with_sides("[gate]\nmargin = 10", &reply(1.0));
    mistyped.run(GATE).exits(2).tells("line 2: gate.margin");
}

#[test]
fn a_side_that_cannot_be_trusted_is_an_error_in_every_output() {
    let edited = |key: &str, value: Value| {
        let mut reply = reply(1.0);
        *reply.pointer_mut(key).unwrap() = value;
        with_sides(CLOSED, &reply)
    };
    let silent = with_sides(CLOSED, &reply(1.0));
    silent.write("new.reply", "");
    let faults = [
        (silent, "the candidate (new)"),
        (edited("/build/optimized", json!(false)), "debug build"),
        (
            edited("/measurement/all/counts/failed", json!(1)),
            "do not balance",
        ),
        (
            with_sides("[[workload]]\nrate = 5000", &reply(1.0)),
            "another workload",
        ),
    ];
    for (sandbox, reason) in faults {
        assert_eq!(sandbox.run(GATE).exits(2).tells(reason).stdout, "");
        assert!(sandbox.read("out/summary.md").contains(reason));
        assert!(sandbox.read("out/junit.xml").contains("errors=\"1\""));
        let tracked = sandbox.run("export out --format bencher");
        tracked.exits(2).tells("ended in an error");
    }
    let sandbox = Sandbox::new();
    sandbox.run("gate").exits(2).tells("--base");
    sandbox
        .run("gate --base gone")
        .exits(2)
        .tells("cannot run gone");
}

#[test]
fn two_configurations_each_run_their_own_pool() {
    let sandbox = Sandbox::with_plan("");
    sandbox.write(
        "a.toml",
        "queue = 'linked'\ncapacity = 'unbounded'\nthreads = 2",
    );
    sandbox.write("b.toml", "capacity = 8\nthreads = 1");
    let pools = "gate plan.toml --base-pool a.toml --candidate-pool b.toml";
    let ended = sandbox.run(&format!("{pools} {BRIEF}")).exits(0);
    ended.prints("linked(unbounded), abort, 2 threads → array(8), abort, 1 thread");
    let threads = ["base", "candidate"]
        .map(|side| sandbox.rows(&format!("out/{side}/summary.csv"))[0].number("peak_threads"));
    assert_eq!(threads, [2.0, 1.0]);
    sandbox.write("b.toml", "queue = 'heap'");
    sandbox.run(pools).exits(2).tells("b.toml").tells("`heap`");
}

#[test]
fn the_sides_may_have_parts_that_the_gate_lacks() {
    let plan = "[pool]\nqueue = 'stack'\n[[workload]]\nwork = 'sort'";
    for (base, code) in [(example("custom"), 0), (POOLBENCH.into(), 2)] {
        let sandbox = Sandbox::with_plan(plan);
        symlink(base, sandbox.path("old")).unwrap();
        symlink(example("custom"), sandbox.path("new")).unwrap();
        let gate = format!("gate plan.toml --base old --candidate new {BRIEF}");
        sandbox.run(&gate).exits(code);
    }
}

#[test]
fn a_calibration_fails_if_the_gate_misses_the_planted_slowdown() {
    let sandbox = Sandbox::with_plan("");
    let blind = BRIEF.replace("--strict --out out", "");
    let calibrate = format!("calibrate --phase noisy,planted --runs 1 -- plan.toml {blind}");
    let table = sandbox.run(&calibrate).exits(1).stdout;
    let targets = table.lines().filter_map(|line| line.split(' ').next_back());
    assert_eq!(targets.collect::<Vec<_>>(), ["target", "met", "missed"]);
}

fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|file| file.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(read).collect()
}

#[test]
fn a_revision_is_built_against_the_working_tree_without_touching_it() {
    let sandbox = Sandbox::with_plan(CLOSED);
    let run = |line: &str| {
        let script = format!("cd repo/bench && {line}");
        sandbox.start("sh", ["-c", &script, POOLBENCH]).wait()
    };
    let main = |file| format!("fn main() {{ print!(\"{{}}\", include_str!(\"{file}\")) }}");
    let manifest = "[package]\nname = 'bench'\nedition = '2024'\n[workspace]";
    sandbox.write("repo/bench/Cargo.toml", manifest);
    sandbox.write("repo/bench/src/main.rs", main("fast"));
    sandbox.write("repo/bench/src/fast", line(&reply(1.0)));
    let git = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgSign=false";
    run(&format!("git init .. && git add . && {git} commit -m base")).exits(0);
    sandbox.write("repo/bench/src/main.rs", main("untracked"));
    sandbox.write("repo/bench/src/untracked", line(&reply(2.0)));

    let before = files(&sandbox.path("repo"));
    let gate = "\"$0\" gate ../../plan.toml --bin bench --out ../../out --base-ref";
    run(&format!("{gate} nowhere"))
        .exits(2)
        .tells("no revision");
    run(&format!("{gate} HEAD")).exits(1).prints("-50.0%");
    assert!(before == files(&sandbox.path("repo")));
}
