//! `export` writes the shapes and the units that the other tools document.

use serde_json::{Value, json};

use crate::stored::{edit, two_sweeps};
use crate::support::Sandbox;

const ROW: &str = "api at 2000/s / priority(8), block(5ms), 1-2 threads, keep-alive 30s";
/// That row's `latency_p50_us`.
const MEDIAN_US: f64 = 1163.263;

fn export(sandbox: &Sandbox, format: &str) -> Value {
    let ended = sandbox.run(&format!("export a --format {format}")).exits(0);
    assert!(!ended.stdout.contains("null"), "{}", ended.stdout);
    serde_json::from_str(&ended.stdout).unwrap()
}

#[test]
fn the_github_action_gets_a_file_for_each_direction() {
    let sandbox = two_sweeps();
    let smaller = export(&sandbox, "github-action-benchmark");
    let bigger = export(&sandbox, "github-action-benchmark-bigger");
    assert_eq!(smaller[0]["name"], format!("{ROW} / latency_p50_us"));
    assert_eq!(smaller[0]["value"], MEDIAN_US);
    for (file, count, is_throughput) in [(smaller, 24, false), (bigger, 6, true)] {
        assert_eq!(file.as_array().unwrap().len(), count);
        for entry in file.as_array().unwrap() {
            let texts = ["name", "unit", "range", "extra"];
            assert!(texts.iter().all(|key| entry[key].is_string()));
            assert!(entry["value"].is_number());
            assert_eq!(entry["unit"] == "tasks/s", is_throughput);
        }
    }
}

#[test]
fn bencher_gets_nanoseconds_in_both_versions() {
    let sandbox = two_sweeps();
    let (v0, v1) = (export(&sandbox, "bencher-v0"), export(&sandbox, "bencher"));
    let bounds = ["lower_value", "value", "upper_value"];
    let latency = bounds.map(|key| v0[ROW]["latency"][key].as_f64().unwrap());
    assert!(latency.is_sorted() && latency[1] == MEDIAN_US * 1e3);
    let parameters = json!({
        "queue": "priority", "capacity": 8, "policy": "block",
        "core_threads": 1, "max_threads": 2, "rate": 2000.0,
    });
    let variant = json!({ "parameters": parameters, "measures": v0[ROW] });
    let name = r#"api, block_timeout = "5ms", keep_alive = "30s""#;
    assert_eq!(v1[name][0], variant);
}

#[test]
fn a_figure_that_was_not_measured_is_left_out() {
    let sandbox = two_sweeps();
    edit(&sandbox, "a/trials.jsonl", |trial| {
        trial["measurement"]["all"]["delivered"] = 0.into();
    });
    let row = &export(&sandbox, "bencher-v0")[ROW];
    assert!(row.get("cpu-per-task").is_none() && row["throughput"]["value"] == 0.0);
}

#[test]
fn a_sweep_is_a_job_summary_and_a_test_report_against_its_objective() {
    let sandbox = two_sweeps();
    let summary = sandbox.run("export a --format markdown").exits(0);
    summary.prints("### api at 2000/s").prints("| 1.16 ms |");
    edit(&sandbox, "b/trials.jsonl", |trial| {
        trial["measurement"]["saturated"] = true.into();
    });
    let marked = sandbox.run("export b --format markdown").exits(0);
    marked.prints("| saturated |");
    let junit = || sandbox.run("export a --format junit");
    junit().exits(0).prints("tests=\"6\" failures=\"0\"");
    edit(&sandbox, "a/run.json", |run| {
        run["resolved"]["objective"] = json!({ "min_throughput": 1000 });
    });
    junit().exits(0).prints("failures=\"2\"");
    edit(&sandbox, "a/run.json", |run| {
        run["resolved"]["objective"] = json!({})
    });
    junit().exits(2).tells("no objective");
}
