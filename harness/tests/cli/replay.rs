//! Sweeps of a trace.

use std::fmt::Write;

use crate::support::Sandbox;

/// Ten tasks of 5 s, one a second.
fn with_trace(name: &str) -> Sandbox {
    let mut trace = String::from("arrival_ms,service_ms,class\n");
    for task in 0..10 {
        writeln!(
            trace,
            "{},5000,{}",
            task * 1000,
            ["read", "write"][task % 2]
        )
        .unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write(name, trace);
    sandbox
}

#[test]
fn a_sped_up_replay_reports_in_the_traces_own_time() {
    let sandbox = with_trace("plans/calls.csv");
    sandbox.write(
        "plans/plan.toml",
        "trials = 1\ndrain = '60s'\n[[workload]]\ntrace = 'calls.csv'\nspeedup = 20",
    );
    sandbox
        .run("sweep plans/plan.toml -o out --threads 3")
        .exits(0)
        .prints("20 times as fast");
    let row = &sandbox.rows("out/summary.csv")[0];
    assert_eq!(
        (row.text("workload"), row.number("completed")),
        ("calls", 10.0)
    );
    // The last task arrives at 9 s, and is the fourth of its thread.
    assert!(row.number("service_mean_us") >= 5e6 && row.number("latency_max_us") >= 11e6);
    assert_eq!(sandbox.rows("out/classes.csv")[1].text("class"), "write");
}

#[test]
fn inspect_says_what_a_trace_holds() {
    let sandbox = with_trace("calls.csv");
    (sandbox.run("inspect calls.csv").exits(0))
        .prints("start: arrival_ms (milliseconds)")
        .prints("mean 5.00 s")
        .prints("write: 5");
    let json = sandbox
        .run("inspect calls.csv --json --to 3s")
        .exits(0)
        .stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let figures = [
        "rows",
        "span_s",
        "peak_per_s",
        "service_mean_us",
        "offered_load",
    ];
    assert_eq!(
        figures.map(|key| json[key].as_f64().unwrap()),
        [3.0, 2.0, 1.0, 5e6, 7.5]
    );
    assert_eq!(json["classes"]["read"], 2);
}

#[test]
fn a_speed_up_beyond_the_timer_is_refused() {
    let sandbox = with_trace("calls.csv");
    sandbox
        .run("sweep --trace calls.csv --speedup 1e6")
        .exits(2)
        .tells("--speedup:")
        .tells("use 10000 or less");
}

#[test]
fn figures_that_the_timer_distorted_are_withheld() {
    let sandbox = with_trace("calls.csv");
    sandbox
        .run("sweep --trace calls.csv --speedup 20 --threads 8 --trials 1 -o out")
        .exits(0);
    let mut trial: serde_json::Value =
        serde_json::from_str(&sandbox.read("out/trials.jsonl")).unwrap();
    trial["measurement"]["timer_error_us"] = 60e6.into();
    sandbox.write("out/trials.jsonl", format!("{trial}\n"));
    sandbox.run("report out").prints("withheld");
    let row = &sandbox.rows("out/summary.csv")[0];
    let cells =
        ["distorted", "rank", "latency_p99_us", "loss_ratio"].map(|column| row.text(column));
    assert_eq!(cells, ["true", "", "", ""]);
}

#[test]
fn a_trace_without_durations_needs_them_from_the_plan() {
    let sandbox = Sandbox::new();
    sandbox.write("hits.csv", "arrival_ms\n0\n10\n20\n");
    sandbox
        .run("sweep --trace hits.csv")
        .exits(2)
        .tells("--mean");
    sandbox.run("sweep --trace hits.csv --mean 2ms --service constant --threads 1 --trials 1 --drain 60s -o out").exits(0);
    assert!(sandbox.rows("out/summary.csv")[0].number("service_mean_us") >= 2000.0);
}

#[test]
fn priorities_come_from_the_trace_or_the_plan_but_not_both() {
    let sandbox = Sandbox::with_plan(
        "[[workload]]\ntrace = 'calls.csv'\n[[workload.class]]\nname = 'a'\npriority = 9",
    );
    sandbox.write(
        "calls.csv",
        "t_s,service_s,class,priority\n0,1,a,1\n1,1,b,2\n",
    );
    let line = "sweep plan.toml --dry-run";
    sandbox
        .run(line)
        .exits(2)
        .tells("line 5")
        .tells("priority_column");
    sandbox
        .run(&format!("{line} --priority-column none"))
        .exits(0);
}
