//! Results folders of the first release open in every later one.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::Sandbox;

/// Copies the stored `sweep` or `tune` to the folder `to`.
pub(crate) fn copy(sandbox: &Sandbox, kind: &str, to: &str) {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format-1");
    for file in fs::read_dir(stored.join(kind)).unwrap().map(Result::unwrap) {
        let name = format!("{to}/{}", file.file_name().display());
        sandbox.write(&name, fs::read(file.path()).unwrap());
    }
}

/// A sandbox with the stored sweep in the folders `a` and `b`.
pub(crate) fn two_sweeps() -> Sandbox {
    let sandbox = Sandbox::new();
    copy(&sandbox, "sweep", "a");
    copy(&sandbox, "sweep", "b");
    sandbox
}

/// Changes each JSON value in a file.
pub(crate) fn edit(sandbox: &Sandbox, file: &str, change: impl Fn(&mut Value)) {
    let text = sandbox.read(file);
    let values = serde_json::Deserializer::from_str(&text).into_iter();
    let lines = values.map(|value| {
        let mut value: Value = value.unwrap();
        change(&mut value);
        format!("{value}\n")
    });
    sandbox.write(file, lines.collect::<String>());
}

#[test]
fn format_1_gives_the_figures_that_it_gave_when_it_was_written() {
    let columns = "workload rate queue capacity policy core_threads max_threads trials offered \
                   completed loss_ratio throughput_per_s latency_p50_us latency_p99_us \
                   wait_mean_us cpu_us_per_task peak_threads";
    let sandbox = Sandbox::new();
    for kind in ["sweep", "tune"] {
        let figures = || {
            let rows = sandbox.rows(&format!("{kind}/summary.csv"));
            let mut rows: Vec<Vec<String>> = (rows.iter())
                .map(|row| columns.split(' ').map(|c| row.text(c).into()).collect())
                .collect();
            rows.sort();
            rows
        };
        copy(&sandbox, kind, kind);
        let then = figures();
        fs::remove_file(sandbox.path(&format!("{kind}/summary.csv"))).unwrap();
        sandbox.run(&format!("report {kind}")).exits(0);
        assert_eq!(figures(), then);
    }
    assert!(sandbox.read("tune/pool.toml").contains("max_threads = 2"));
}

#[test]
fn a_later_format_is_refused_by_name() {
    let sandbox = two_sweeps();
    edit(&sandbox, "b/run.json", |run| {
        run["format_version"] = 99.into()
    });
    for command in ["compare a b", "export b --format bencher"] {
        sandbox.run(command).exits(2).tells("format 99");
    }
}

#[test]
fn a_run_of_format_1_is_continued_as_it_was_begun() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "calls.csv",
        "arrival_ms,service_ms,cpu_ms,tag\n0,1,1,a\n0,1,0,b\n1,1,1,a\n1,1,0,b",
    );
    let plain = "--tick 0s --cpu-column none --tag-column none";
    for (command, flags) in [("sweep", ""), ("tune", "--measure --latency-p99 1min")] {
        let line = format!(
            "{command} --trace calls.csv --threads 2 --trials 1 --drain 1min {plain} {flags} -o {command}"
        );
        sandbox.run(&line).exits(0);
        // As format 1 has it.
        edit(&sandbox, &format!("{command}/run.json"), |run| {
            run["format_version"] = 1.into();
            run["plan"]["measure"].take();
            for key in ["tick", "cpu_column", "tag_column"] {
                run["plan"]["workload"][0][key].take();
            }
        });
        for _ in 0..2 {
            sandbox
                .run(&format!("{command} --resume {command}"))
                .exits(0);
        }
    }
}
