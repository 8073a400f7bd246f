//! Shards, merging, and rebuilding reports.

use std::fs;

use crate::stored::two_sweeps;
use crate::support::{QUICK, Sandbox};

fn with_shards() -> Sandbox {
    let sandbox = Sandbox::with_plan(&format!("{QUICK}[pool]\nthreads = [1, 2, 3]"));
    sandbox
        .run("sweep plan.toml --shard 1/2 -o one")
        .exits(0)
        .prints("4 of the plan's 6 trials");
    sandbox.run("sweep plan.toml --shard 2/2 -o two").exits(0);
    sandbox
}

fn ranks(sandbox: &Sandbox, summary: &str) -> Vec<f64> {
    sandbox
        .rows(summary)
        .iter()
        .map(|row| row.number("rank"))
        .collect()
}

#[test]
fn shards_merge_into_the_whole_sweep() {
    let sandbox = with_shards();
    let merged = sandbox.run("report one two -o whole").exits(0);
    assert!(!merged.stdout.contains("of the plan's"));
    assert_eq!(ranks(&sandbox, "whole/summary.csv"), [1.0, 2.0, 3.0]);
    assert_eq!(sandbox.rows("whole/trials.csv").len(), 6);
    sandbox
        .run("report one whole")
        .exits(2)
        .tells("the same trials");
    sandbox
        .run("sweep plan.toml --shard 2/2 --seed 9 -o other")
        .exits(0);
    sandbox
        .run("report one other")
        .exits(2)
        .tells("not sweeps of the same plan");
}

#[test]
fn unlike_machines_are_ranked_apart() {
    let sandbox = with_shards();
    sandbox.write(
        "two/run.json",
        sandbox
            .read("two/run.json")
            .replace("\"cpu\": \"", "\"cpu\": \"Other "),
    );
    sandbox
        .run("report one two -o whole")
        .exits(0)
        .prints("Machine 2: Other");
    assert_eq!(ranks(&sandbox, "whole/summary.csv"), [1.0, 2.0, 1.0]);
    sandbox
        .run("sweep --resume two")
        .exits(2)
        .tells("another machine");
}

#[test]
fn report_rebuilds_exactly_what_the_sweep_wrote() {
    let sandbox = Sandbox::with_plan(&format!("{QUICK}[pool]\nthreads = [1, 2]"));
    let swept = sandbox.run("sweep plan.toml -o out").exits(0);
    let files = ["out/summary.csv", "out/trials.csv"];
    let before = files.map(|file| sandbox.read(file));
    files
        .iter()
        .for_each(|file| fs::remove_file(sandbox.path(file)).unwrap());
    sandbox.run("report out").exits(0).prints(&swept.stdout);
    assert_eq!(files.map(|file| sandbox.read(file)), before);

    let run = sandbox.read("out/run.json");
    sandbox.write(
        "out/run.json",
        run.replace("\"format_version\": 2", "\"format_version\": 99"),
    );
    sandbox.run("report out").exits(2).tells("format 99");
    sandbox.write("out/run.json", run);
    sandbox.write(
        "out/trials.jsonl",
        sandbox
            .read("out/trials.jsonl")
            .replace("\"pool\":1", "\"pool\":7"),
    );
    sandbox.run("report out").exits(2).tells("do not belong");
}

#[test]
fn a_last_trial_that_lacks_only_its_line_end_is_kept() {
    let sandbox = two_sweeps();
    let trials = sandbox.read("a/trials.jsonl");
    sandbox.write("a/trials.jsonl", trials.trim_end());
    sandbox.run("report a").exits(0);
    assert_eq!(sandbox.read("a/trials.jsonl"), trials);
    assert_eq!(sandbox.rows("a/trials.csv").len(), trials.lines().count());
}
