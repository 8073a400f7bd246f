//! A trial that the machine has spoiled ranks nothing.

use serde_json::Value;

use crate::stored::edit;
use crate::support::{QUICK, Sandbox, example};

#[cfg(unix)]
#[test]
fn a_trial_that_was_stopped_is_run_again_and_then_left_unranked() {
    let workload = "[[workload]]\nwork = 'freezes'\narrivals = 'constant'\nrate = 100";
    let sandbox = Sandbox::with_plan(&format!(
        "trials = 1\nduration = '1s'\nwarmup = '0s'\n{workload}"
    ));
    let sweep = |line: &str| {
        sandbox
            .start_as_typed(example("unruly"), line.split(' '))
            .wait()
    };
    let ended = sweep("sweep plan.toml -o out")
        .exits(2)
        .prints("there is no conclusion")
        .prints("the producer woke up to");
    assert_eq!(ended.stderr.matches("so the trial is run again").count(), 2);
    let cells =
        |row: &crate::support::Row| ["spoiled", "rank"].map(|column| row.text(column).to_owned());
    assert_eq!(cells(&sandbox.rows("out/summary.csv")[0]), ["true", ""]);
    sweep("sweep --resume out --keep-spoiled").exits(0);
    assert_eq!(cells(&sandbox.rows("out/summary.csv")[0]), ["false", "1"]);
}

#[test]
fn a_spoiled_or_distorted_trial_is_left_out_of_its_row() {
    let spoil: fn(&mut Value) = |trial| trial["spoiled"] = "other processes took it all".into();
    let distort: fn(&mut Value) = |trial| {
        let found = &mut trial["measurement"];
        (found["speedup"], found["timer_error_us"]) = (2.into(), 1e9.into());
    };
    for change in [spoil, distort] {
        let sandbox = Sandbox::with_plan(QUICK);
        sandbox.run("sweep plan.toml -o out").exits(0);
        let sound = sandbox.rows("out/trials.csv").remove(0);
        edit(&sandbox, "out/trials.jsonl", |trial| {
            if trial["id"]["round"] == 1 {
                change(trial);
            }
        });
        sandbox
            .run("report out")
            .exits(0)
            .prints("The machine spoiled 1 trial");
        let row = &sandbox.rows("out/summary.csv")[0];
        assert_eq!(
            (row.number("trials"), row.text("latency_p99_us")),
            (1.0, sound.text("latency_p99_us"))
        );
        sandbox.run("sweep --resume out").exits(0);
        assert_eq!(sandbox.rows("out/summary.csv")[0].number("trials"), 2.0);
    }
}
