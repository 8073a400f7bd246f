//! `compare`, on edited copies of a stored sweep.

use serde_json::{Value, json};

use crate::stored::{copy, edit, two_sweeps};
use crate::support::Sandbox;

const COMPARE: &str = "compare a b --checks throughput,loss";

/// Two sweeps whose trials all agree, with `b` taking `factor` times as long.
fn steady(factor: f64) -> Sandbox {
    let sandbox = two_sweeps();
    for (dir, seconds) in [("a", 1.0), ("b", factor)] {
        edit(&sandbox, &format!("{dir}/trials.jsonl"), |trial| {
            trial["measurement"]["all"]["delivered"] = 1000.into();
            trial["measurement"]["measured_s"] = seconds.into();
        });
    }
    sandbox
}

#[test]
fn the_margin_comes_from_the_flags_or_else_from_the_stored_plan() {
    steady(1.14).run(COMPARE).exits(0).prints("Verdict: pass");
    let slower = steady(1.25);
    let ended = slower.run(&format!("{COMPARE} --out out")).exits(1);
    ended.prints("Verdict: regression").prints("-20.0%");
    let row = &slower.rows("out/checks.csv")[0];
    let figures = ["base", "candidate", "change"].map(|column| row.number(column));
    assert_eq!(figures, [1000.0, 800.0, -0.2]);
    assert_eq!([row.text("workload"), row.text("rate")], ["api", "2000"]);
    let tracked = slower.run("export out --format bencher");
    tracked.exits(2).tells("only a verdict");
    slower.run(&format!("{COMPARE} --margin 30%")).exits(0);
    let ambiguous = slower.run(&format!("{COMPARE} --margin 30"));
    ambiguous.exits(2).tells("\"30%\"");
}

#[test]
fn inconclusive_is_never_shown_as_a_pass_and_fails_only_if_strict() {
    let noisy = two_sweeps();
    for format in ["table", "markdown"] {
        let ended = noisy
            .run(&format!("compare a b --format {format}"))
            .exits(0);
        assert!(
            !ended
                .prints("Verdict: inconclusive")
                .stdout
                .contains("pass")
        );
    }
    noisy
        .run("compare a b -f junit")
        .exits(0)
        .prints("<skipped");
    let strict = noisy.run("compare a b -f junit --strict");
    strict.exits(3).prints("<failure message=\"inconclusive");
}

#[test]
fn unlike_machines_and_builds_are_not_judged() {
    let differences = [
        ("/machine/cores", json!(64), "different machines"),
        ("/build/compiler", json!("rustc 2"), "different compilers"),
        ("/calibration/steps_per_ns", json!(99), "plain arithmetic"),
    ];
    for (key, value, reason) in differences {
        let sandbox = steady(2.0);
        edit(&sandbox, "b/run.json", |run| {
            *run["hosts"][0].pointer_mut(key).unwrap() = value.clone();
        });
        let ended = sandbox.run(&format!("{COMPARE} --strict")).exits(3);
        ended.prints("differ too much to judge").prints(reason);
    }
}

#[test]
fn runs_that_do_not_match_are_errors_on_either_side() {
    let faults: [(&str, &str, Value, &str); 6] = [
        (
            "run.json",
            "/resolved/pools/0/max_threads",
            json!(9),
            "a row is missing",
        ),
        (
            "run.json",
            "/resolved/method/trials",
            json!(3),
            "trials are missing",
        ),
        (
            "run.json",
            "/resolved/loads/1/producers",
            json!(2),
            "workload changed",
        ),
        (
            "run.json",
            "/resolved/method/duration",
            json!("1s"),
            "workload changed",
        ),
        (
            "run.json",
            "/hosts/0/build/optimized",
            json!(false),
            "debug build",
        ),
        (
            "trials.jsonl",
            "/measurement/all/counts/rejected",
            json!(1),
            "do not balance",
        ),
    ];
    for (file, key, value, reason) in faults {
        let sandbox = two_sweeps();
        edit(&sandbox, &format!("b/{file}"), |json| {
            *json.pointer_mut(key).unwrap() = value.clone();
        });
        sandbox.run("compare a b").exits(2).tells(reason);
        sandbox.run("compare b a").exits(2).tells(reason);
    }
    let sandbox = two_sweeps();
    copy(&sandbox, "tune", "tuned");
    sandbox
        .run("compare a tuned")
        .exits(2)
        .tells("compare sweeps");
}

#[test]
fn names_stay_text_in_every_format() {
    let sandbox = steady(2.0);
    for run in ["a/run.json", "b/run.json"] {
        edit(&sandbox, run, |run| {
            run["resolved"]["loads"][1]["workload"] = "=<b>|\"x\"&\u{1b}".into();
        });
    }
    sandbox.run(&format!("{COMPARE} --out out")).exits(1);
    let expected = [
        ("verdict.txt", r#"=<b>|"x"&\u{1b}"#),
        ("checks.csv", r#""'=<b>|""x""&\u{1b}""#),
        ("summary.md", r#"| =\<b\>\|"x"\&\\u{1b} |"#),
        ("junit.xml", r"=&lt;b&gt;|&quot;x&quot;&amp;\u{1b}"),
    ];
    for (file, name) in expected {
        let text = sandbox.read(&format!("out/{file}"));
        assert!(text.contains(name), "{text}");
    }
}
