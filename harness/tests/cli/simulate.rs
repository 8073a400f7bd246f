//! `simulate`, and what a real trial shares with it.

use crate::support::{QUICK, Sandbox, example};

#[test]
fn a_simulation_writes_a_sweeps_folder_and_never_passes_for_one() {
    let sandbox = Sandbox::with_plan(&format!("{QUICK}[pool]\nthreads = '1..2'"));
    let simulated = sandbox.run("simulate plan.toml -o model").exits(0);
    let simulated = simulated.prints("(simulated)").prints("to wake a worker");
    sandbox.run("sweep plan.toml -o real").exits(0);
    for file in ["summary.csv", "trials.csv"] {
        let [model, real] = ["model", "real"].map(|dir| sandbox.rows(&format!("{dir}/{file}")));
        let offered = |rows: &[crate::support::Row]| {
            rows.iter().map(|row| row.number("offered")).sum::<f64>()
        };
        assert_eq!((model.len(), offered(&model)), (real.len(), offered(&real)));
        assert!(model.iter().all(|row| row.text("source") == "simulated"));
        assert!(real.iter().all(|row| row.text("source") == "measured"));
    }
    assert!(
        sandbox
            .read("model/report.html")
            .contains("Configurations, simulated")
    );
    for format in [
        "bencher",
        "bencher-v0",
        "github-action-benchmark",
        "markdown",
    ] {
        sandbox
            .run(&format!("export model --format {format}"))
            .exits(0)
            .prints("simulated");
    }
    sandbox
        .run("report model")
        .exits(0)
        .prints(&simulated.stdout);
    sandbox
        .run("compare real model --allow-debug")
        .exits(2)
        .tells("one run is simulated");
    sandbox
        .run("report real model")
        .exits(2)
        .tells("cannot be merged");
    sandbox
        .run("sweep --resume model")
        .exits(2)
        .tells("another command");
}

#[test]
fn a_simulation_is_continued_with_the_overheads_that_it_began_with() {
    let sandbox = Sandbox::with_plan(QUICK);
    sandbox.run("simulate plan.toml -o out").exits(0);
    let whole = sandbox.read("out/trials.jsonl");
    sandbox.write("out/trials.jsonl", &whole[..=whole.find('\n').unwrap()]);
    sandbox.run("simulate --resume out").exits(0);
    assert_eq!(sandbox.read("out/trials.jsonl"), whole);
}

#[test]
fn the_tasks_of_one_cell_are_listed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "calls.csv",
        "arrival_ms,service_ms,class\n0,10,=a\n1,10,b\n2,10,b",
    );
    let line = "simulate --trace calls.csv --capacity 1 --overheads off --tasks";
    sandbox.run(line).exits(2).tells("the plan has 5 cells");
    sandbox.run(&format!("{line} --threads 1 -o out")).exits(0);
    assert_eq!(
        sandbox.read("out/tasks.csv"),
        "task,class,arrival_us,service_us,fate,start_us,end_us\n\
         2,b,2000.000,10000.000,rejected,,2000.000\n\
         0,'=a,0.000,10000.000,completed,0.000,10000.000\n\
         1,b,1000.000,10000.000,completed,10000.000,20000.000\n"
    );
}

#[test]
fn a_real_trial_has_the_back_end_the_deadlines_and_the_cpu_share() {
    let sandbox = Sandbox::new();
    let sweep = |name: &str, rows: &str, flags: &str| {
        sandbox.write(
            "calls.csv",
            format!("arrival_ms,service_ms,start_within_ms\n{rows}"),
        );
        sandbox
            .run(&format!(
                "sweep --trace calls.csv --trials 1 --drain 1min -o {name} {flags}"
            ))
            .exits(0);
        sandbox.rows(&format!("{name}/summary.csv")).remove(0)
    };
    let one_by_one = sweep(
        "a",
        &"0,40,\n".repeat(4),
        "--threads 4 --backend 1 --cpu-share 50%",
    );
    assert!(
        one_by_one.number("latency_max_us") >= 80e3 && one_by_one.number("cpu_us_per_task") > 5e3
    );
    let own = sweep("b", "0,50,\n0,1,10\n0,1,", "--threads 1");
    let pools = sweep(
        "c",
        "0,50,600000\n0,1,600000\n0,1,",
        "--threads 1 --start-within 10ms",
    );
    assert_eq!(
        [own.number("discarded"), pools.number("discarded")],
        [1.0, 1.0]
    );
}

#[test]
fn what_one_clock_cannot_do_it_refuses_by_name() {
    let sandbox = Sandbox::with_plan("");
    for (flags, error) in [
        ("--timeout 1s", "--timeout: real trials have no clients"),
        ("--retries 1", "--retries: real trials have no clients"),
        ("--cores 4096", "--cores: a real trial cannot have 4096"),
    ] {
        sandbox
            .run(&format!("sweep plan.toml {flags}"))
            .exits(2)
            .tells(error);
    }
    let custom = |line: &str| sandbox.start(example("custom"), line.split(' ')).wait();
    custom("simulate plan.toml --work sort")
        .exits(2)
        .tells("--work: a registered body cannot be simulated");
    custom("sweep plan.toml --work sort --cpu-share 0.5")
        .exits(2)
        .tells("--cpu-share: a registered body");
    assert!(!sandbox.path("poolbench-results").exists());
}

#[test]
fn bad_values_are_refused_with_their_range() {
    for (keys, error) in [
        ("cores = 0", "line 1: cores: must be between 1 and 4096"),
        ("overheads = 'none'", "expected `measured` or `off`"),
        (
            "[pool]\nthreads = '16..8'",
            "line 2: pool.threads: write a whole number, or a rising range",
        ),
        (
            "[pool]\nthreads = '1..99999'",
            "must be between 1 and 32768",
        ),
        ("[pool]\nstart_within = 5", "a time needs quotes and a unit"),
        (
            "[[workload]]\ncpu_share = 30",
            "line 2: workload.cpu_share: must be between 0 and 1",
        ),
        ("[[workload]]\ncpu_share = '-1%'", "must be between 0 and 1"),
        (
            "[[workload]]\nclass = [{ name = 'a', cpu_share = '101%' }]",
            "must be between 0 and 1",
        ),
        ("[[workload]]\nbackend = 0", "must be between 1 and 4000000"),
        (
            "[[workload]]\ntimeout = '0s'",
            "line 2: workload.timeout: must be between 1ns and 7days",
        ),
        ("[[workload]]\nretries = 21", "must be between 0 and 20"),
        (
            "[[workload]]\nbackoff = 1",
            "line 2: workload.backoff: a time needs quotes",
        ),
        (
            "[[workload]]\nretries = 20\nbackoff = '1h'",
            "7 days at most",
        ),
        (
            "[objective]\nheadroom = 20",
            "line 2: objective.headroom: that could mean",
        ),
        (
            "[objective]\nheadroom = '10001%'",
            "must be between 0% and 10000%",
        ),
        (
            "[objective]\nwindow = '0s'",
            "line 2: objective.window: must be between 1.",
        ),
        (
            "[[workload]]\narrivals = 'closed'\n[objective]\nwindow = '1s'",
            "not a closed loop",
        ),
    ] {
        let sandbox = Sandbox::with_plan(keys);
        sandbox.run("simulate plan.toml").exits(2).tells(error);
        assert!(!sandbox.path("poolbench-results").exists());
    }
}

#[test]
fn the_same_flags_give_the_same_workload_in_every_command() {
    let sandbox = Sandbox::new();
    let load = |command: &str| {
        let line = format!(
            "{command} --rate 500 --mean 3ms --threads 4 --queue array --policy abort --trials 1"
        );
        let dir = command.split(' ').next().unwrap();
        sandbox
            .run(&format!(
                "{line} --duration 20ms --latency-p50 1s --overheads off -o {dir}"
            ))
            .exits(0);
        let run: serde_json::Value =
            serde_json::from_str(&sandbox.read(&format!("{dir}/run.json"))).unwrap();
        ["workload", "arrivals", "classes"].map(|key| run["resolved"]["loads"][0][key].clone())
    };
    let tuned = load("tune --no-confirm");
    assert_eq!([load("sweep"), load("simulate")], [tuned.clone(), tuned]);
}

#[test]
fn a_real_trial_is_long_enough_for_its_tasks() {
    let sandbox = Sandbox::with_plan("trials = 1");
    let closed = "sweep plan.toml --arrivals closed --service constant --mean 550ms --threads 4 --in-flight 8";
    sandbox
        .run(&format!("{closed} --dry-run"))
        .exits(0)
        .prints("about 13.8 s");
    sandbox
        .run("sweep plan.toml --rate 2 --dry-run")
        .exits(0)
        .prints("about 60.0 s");
    // Even a duration that is too short holds whole rounds of tasks.
    sandbox
        .run(&format!("{closed} --duration 1s --drain 0s -o out"))
        .exits(0);
    assert!(sandbox.rows("out/summary.csv")[0].number("throughput_per_s") < 7.3);
}

#[test]
fn discard_oldest_is_skipped_on_a_queue_that_cannot_evict() {
    let sandbox = Sandbox::with_plan(&format!(
        "{QUICK}[pool]\nqueue = ['stack', 'array']\npolicy = 'discard-oldest'"
    ));
    let ended = sandbox
        .start(example("custom"), "simulate plan.toml -o out".split(' '))
        .wait();
    ended
        .exits(0)
        .tells("Skipping stack(1024), discard-oldest")
        .tells("has no `evict`");
    assert_eq!(sandbox.rows("out/summary.csv").len(), 1);
}

#[test]
fn the_fair_queue_shares_simulated_run_time_where_the_others_share_losses() {
    // The long tasks alone would take the two threads five times over.
    let classes = "class = [{ name = 'long', tag = 1, mean = '10ms' }, { name = 'short', tag = 2, mean = '500us' }]";
    let pool = "[pool]\nqueue = ['fair', 'crossbeam', 'flume', 'concurrent-queue']\ncapacity = 256\nthreads = 2";
    let load = format!("[[workload]]\nrate = 2000\nservice = 'constant'\n{classes}");
    let sandbox = Sandbox::with_plan(&format!(
        "overheads = 'off'\nduration = '10s'\ntrials = 1\n{pool}\n{load}"
    ));
    sandbox.run("simulate plan.toml -o out").exits(0);
    let rows = sandbox.rows("out/classes.csv");
    let short = Vec::from_iter(rows.iter().filter(|row| row.text("class") == "short"));
    assert_eq!(short.len(), 4);
    for row in short {
        assert_eq!(row.number("loss_ratio") == 0.0, row.text("queue") == "fair");
    }
}
