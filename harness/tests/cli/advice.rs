//! What `tune` advises, and what it refuses, on loads whose answer is known.

use std::fmt::Write;

use poolsmith::Config;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Exp1;

use crate::support::{Ended, Sandbox};

/// So that the answer is the same on any machine, however slow.
const EXACT: &str = "--overheads off --cores 2 --no-confirm --budget 1h -o out";

fn tune(sandbox: &Sandbox, flags: &str) -> Ended {
    _ = std::fs::remove_dir_all(sandbox.path("out"));
    sandbox.run(&format!("tune {flags} {EXACT}"))
}

fn config(sandbox: &Sandbox) -> Config {
    Config::load(sandbox.path("out/pool.toml")).unwrap()
}

fn threads(sandbox: &Sandbox, flags: &str) -> usize {
    tune(sandbox, flags).exits(0);
    config(sandbox).max_threads.unwrap()
}

/// Writes `trace.csv` with Poisson arrivals at `rate(seconds)`, and rows as `row(milliseconds)` says.
fn with_trace(
    header: &str,
    seconds: f64,
    rate: fn(f64) -> f64,
    row: impl Fn(f64) -> String,
) -> Sandbox {
    let (mut random, mut now, mut text) =
        (ChaCha8Rng::seed_from_u64(1), 0.0, format!("{header}\n"));
    while now < seconds {
        writeln!(text, "{}", row(now * 1e3)).unwrap();
        now += random.sample::<f64, _>(Exp1) / rate(now);
    }
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", text);
    sandbox
}

#[test]
fn what_arithmetic_rules_out_is_refused_without_a_trial() {
    let sandbox = with_trace(
        "arrival_ms,service_ms,cpu_ms",
        20.0,
        |_| 200.0,
        |ms| format!("{ms:.3},5,5"),
    );
    sandbox.write("slow.csv", "arrival_s,service_s\n0,0.1\n1,2.4\n2,0.1");
    for (flags, reason) in [
        (
            "--trace trace.csv --rate 600 --latency-p99 60ms",
            "needs 3 cores, and the target has 2",
        ),
        (
            "--trace trace.csv --headroom 150% --latency-p99 60ms",
            "cores with its headroom",
        ),
        (
            "--rate 1000 --mean 8ms --work cpu --latency-p90 100ms",
            "needs 8 cores",
        ),
        (
            "--rate 400 --mean 5ms --work cpu --latency-p90 1s",
            "needs more than 2 cores",
        ),
        (
            "--rate 1000 --mean 8ms --cpu-share 10% --backend 5 --latency-p90 1s",
            "needs 7.2 connections",
        ),
        (
            "--trace slow.csv --latency-p99 1s",
            "too long by themselves",
        ),
        (
            "--trace slow.csv --latency-p50 1s --timeout 2s",
            "too long by themselves",
        ),
        (
            "--rate 100 --min-throughput 200",
            "offers fewer than 200 tasks/s",
        ),
    ] {
        tune(&sandbox, flags)
            .exits(1)
            .prints("No pool can meet the objective")
            .prints(reason);
        assert_eq!(sandbox.read("out/trials.jsonl"), "");
        assert!(
            sandbox.read("out/report.html").contains(reason)
                && !sandbox.path("out/pool.toml").exists()
        );
    }
    assert_eq!(
        threads(&sandbox, "--trace trace.csv --rate 300 --latency-p99 60ms"),
        2
    );
}

/// Twenty threads would be wholly busy. By M/M/c, 21 finish 99.96% of the tasks in time, and only
/// 99.5% at 2% more load.
#[test]
fn the_advice_holds_in_the_long_run_and_has_room_to_spare() {
    let sandbox = Sandbox::new();
    assert!((21..=22).contains(&threads(
        &sandbox,
        "--rate 100 --mean 200ms --work sleep --latency-p99 2s --trials 1"
    )));
    assert!(config(&sandbox).capacity.unwrap().limit() >= 256);
}

/// Eighteen threads would be wholly busy.
#[test]
fn uneven_tasks_get_more_threads_than_they_keep_busy() {
    let flags =
        "--rate 600 --mean 30ms --service lognormal --work sleep --latency-p99 400ms --trials 1";
    assert!((20..=21).contains(&threads(
        &Sandbox::new(),
        &format!("{flags} --threads 18..22")
    )));
}

#[test]
fn a_short_trace_does_not_pass_on_a_queue_that_has_yet_to_fill() {
    let sandbox = with_trace(
        "arrival_ms,service_ms",
        2.0,
        |_| 200.0,
        |ms| format!("{ms:.3},28"),
    );
    assert_eq!(threads(&sandbox, "--trace trace.csv --latency-p99 1min"), 6);
    assert_eq!(
        threads(
            &sandbox,
            "--trace trace.csv --latency-p99 1min --headroom 100%"
        ),
        12
    );
}

#[test]
fn times_that_were_cut_to_seconds_give_the_advice_of_the_whole_ones() {
    let flags = "--trace trace.csv --latency-p99 50ms";
    let whole = with_trace(
        "arrival_ms,service_ms",
        30.0,
        |_| 200.0,
        |ms| format!("{ms:.3},10"),
    );
    let cut = with_trace(
        "arrival_s,service_ms",
        30.0,
        |_| 200.0,
        |ms| format!("{},10", (ms / 1e3).floor()),
    );
    assert_eq!([threads(&whole, flags), threads(&cut, flags)], [3, 3]);
    for file in ["out/report.html", "out/run.json"] {
        assert!(cut.read(file).contains("cut to steps of 1.00 s"));
    }
    assert!(threads(&cut, &format!("{flags} --tick 0s")) > 30);
}

/// Ten minutes at 20 a second, with five seconds at 60 from the fifth minute.
fn with_a_peak() -> Sandbox {
    let rate = |now: f64| {
        if (300.0..305.0).contains(&now) {
            60.0
        } else {
            20.0
        }
    };
    with_trace("arrival_ms,service_ms", 600.0, rate, |ms| {
        format!("{ms:.3},100")
    })
}

#[test]
fn a_window_makes_the_peak_count_and_the_worst_stretch_is_named() {
    let sandbox = with_a_peak();
    let tuned = tune(&sandbox, "--trace trace.csv --latency-p90 500ms").exits(0);
    tuned
        .prints("abort, 3 threads")
        .prints("worst stretch is from 5m");
    let in_windows = threads(
        &sandbox,
        "--trace trace.csv --latency-p90 500ms --window 10s",
    );
    assert!((6..=7).contains(&in_windows), "{in_windows}");
}

#[test]
fn a_peak_that_the_cores_cannot_carry_is_named_as_the_cause() {
    let rate = |now: f64| {
        if (60.0..90.0).contains(&now) {
            60.0
        } else {
            5.0
        }
    };
    let sandbox = with_trace("arrival_ms,service_ms", 300.0, rate, |ms| {
        format!("{ms:.3},100")
    });
    let tuned = tune(&sandbox, "--trace trace.csv --work cpu --latency-p90 500ms").exits(1);
    tuned
        .prints("The likely cause")
        .prints("cores, and the target has 2");
}

#[test]
fn advice_on_a_trace_without_cpu_times_says_for_which_shares_it_holds() {
    let sandbox = with_trace(
        "arrival_ms,service_ms",
        20.0,
        |_| 200.0,
        |ms| format!("{ms:.3},25"),
    );
    let flags = "--trace trace.csv --latency-p99 200ms";
    tune(&sandbox, flags)
        .prints("On 2 cores the advice holds if they compute for up to 20% of their time");
    assert!(
        !tune(&sandbox, &format!("{flags} --cpu-share 0"))
            .exits(0)
            .stdout
            .contains("Nothing says")
    );
}

#[test]
fn clients_that_give_up_get_a_deadline_and_a_queue_that_they_can_outwait() {
    let sandbox = Sandbox::new();
    let load = "--rate 400 --mean 10ms --service constant --work sleep --trials 1";
    let threads = threads(
        &sandbox,
        &format!(
            "{load} --timeout 200ms --retries 3 --backoff 50ms --latency-p90 1s --max-loss 10%"
        ),
    );
    let (config, slots) = (config(&sandbox), config(&sandbox).capacity.unwrap().limit());
    assert_eq!(
        config.start_within,
        Some(std::time::Duration::from_millis(200))
    );
    assert!(
        slots * 10 / threads + 10 < 200,
        "{slots} slots for {threads} threads"
    );
}

#[test]
fn a_budget_counts_the_longest_task() {
    let row = |ms: f64| format!("{ms:.3},{}", if ms == 0.0 { 3_600_000 } else { 2 });
    let sandbox = with_trace("arrival_ms,service_ms", 1.0, |_| 500.0, row);
    let line =
        "tune --trace trace.csv --latency-p99 1s --max-loss 1% --overheads off --budget 10min";
    (sandbox.run(&format!("{line} --strict")).exits(3))
        .prints("unconfirmed: a real trial takes 60.0 min");
    sandbox
        .run(&format!("{line} --measure"))
        .exits(2)
        .tells("--budget: too short");
    let planned = sandbox.run("sweep --trace trace.csv --threads 2 --trials 1 --dry-run");
    planned.exits(0).prints("about 60.0 min");
}

#[test]
fn a_machine_that_cannot_stand_for_the_target_confirms_nothing() {
    let line = "tune --rate 2000 --mean 100ms --work cpu --service constant --latency-p50 1s --cores 4096 \
                --threads 256 --trials 1 --overheads off --budget 1h -o out";
    let sandbox = Sandbox::new();
    sandbox.run(line).exits(0).prints("cannot stand for 4096");
    assert!(sandbox.read("out/pool.toml").contains("# Not confirmed"));
    assert!(
        sandbox
            .rows("out/trials.csv")
            .iter()
            .all(|row| row.text("source") == "simulated")
    );
}

#[test]
fn a_pool_that_grows_when_its_queue_is_full_gets_a_short_one() {
    let sandbox = with_trace(
        "arrival_ms,service_ms",
        5.0,
        |_| 1000.0,
        |ms| format!("{ms:.3},10"),
    );
    tune(
        &sandbox,
        "--trace trace.csv --core-threads 2 --max-threads 32 --latency-p99 30ms",
    )
    .exits(0);
    assert!(config(&sandbox).capacity.unwrap().limit() <= 32);
}

#[test]
fn a_batch_may_be_worked_off_after_it_has_arrived() {
    let sandbox = with_trace(
        "arrival_ms,service_ms",
        1.0,
        |_| 100.0,
        |ms| format!("{ms:.3},1000"),
    );
    assert_eq!(
        threads(&sandbox, "--trace trace.csv --work cpu --latency-p99 80s"),
        2
    );
}

#[test]
fn a_resampling_that_no_pool_could_pass_does_not_count() {
    // A few long tasks together, which are also a class of their own.
    let row = |ms: f64| match (5000.0..5050.0).contains(&ms) {
        true => format!("{ms:.3},300,rare"),
        false => format!("{ms:.3},10,usual"),
    };
    let sandbox = with_trace("arrival_ms,service_ms,class", 10.0, |_| 100.0, row);
    sandbox.write("plan.toml", "[objective.class.rare]\nlatency_p50 = '1s'");
    tune(
        &sandbox,
        "plan.toml --trace trace.csv --latency-p99 200ms --trials 20",
    )
    .exits(0)
    .prints("a further 2% of load");
}

#[test]
fn classes_that_may_lose_a_little_are_refused_by_arithmetic_too() {
    let sandbox = Sandbox::with_plan("workload = { class = [{ name = 'a' }, { name = 'b' }] }");
    let flags = "plan.toml --rate 1000 --mean 8ms --work cpu --max-loss 10%";
    tune(&sandbox, flags).exits(1).prints("needs 7.2 cores");
}

#[test]
fn a_closed_loop_gets_the_depth_that_its_throughput_needs() {
    let sandbox = Sandbox::new();
    let flags = "--arrivals closed --service constant --work sleep --mean 10ms --min-throughput 9950 --trials 1";
    assert_eq!(threads(&sandbox, flags), 100);
    tune(&sandbox, &format!("{flags} --in-flight 64"))
        .exits(1)
        .prints("needs 99.5 tasks in flight");
}

#[test]
fn the_real_trial_is_of_the_burst_and_a_handful_of_tasks_confirm_nothing() {
    let sandbox = Sandbox::new();
    let rows = (0..24 * 40).map(|row| format!("{},5\n", row / 40 * 3_600_000 + 1000 + row % 40));
    sandbox.write(
        "trace.csv",
        format!("arrival_ms,service_ms\n0,5\n{}", String::from_iter(rows)),
    );
    let line = "tune --work sleep --latency-p90 1s --overheads off --trials 1 --duration 100ms --budget 1h";
    sandbox
        .run(&format!("{line} --trace trace.csv -o out"))
        .exits(0);
    let trials = sandbox.rows("out/trials.csv");
    let real = trials.iter().find(|row| row.text("source") == "measured");
    assert_eq!(real.unwrap().number("offered"), 40.0);
    let rare = sandbox.run(&format!("{line} --rate 0.05 --mean 5ms"));
    rare.exits(0)
        .prints("unconfirmed: a real trial would have only");
}

#[test]
fn a_queue_that_gives_one_tenant_half_of_its_slots_gets_at_least_twice_as_many() {
    let sandbox = Sandbox::new();
    let [plain, fair] = ["crossbeam", "fair"].map(|queue| {
        tune(
            &sandbox,
            &format!("--queue {queue} --rate 500 --mean 5ms --latency-p90 30ms --duration 20s"),
        )
        .exits(0);
        config(&sandbox).capacity.unwrap().limit()
    });
    assert!(fair >= 2 * plain, "{fair} against {plain}");
}
