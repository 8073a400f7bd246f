//! Choosing a configuration, from a plan and from a recorded program.

use poolsmith::{Capacity, Config};
use serde_json::Value;

use crate::stored::{copy, edit};
use crate::support::{QUICK, Sandbox, example};

/// Six long tasks arrive at once, so a pool loses none only if its threads and slots make six.
fn with_burst(plan: &str) -> Sandbox {
    let sandbox = Sandbox::with_plan(&format!("{QUICK}{plan}\n[[workload]]\ntrace = 'burst.csv'"));
    sandbox.write(
        "burst.csv",
        format!("arrival_ms,service_ms\n{}", "0,150\n".repeat(6)),
    );
    sandbox
}

#[test]
fn the_fewest_threads_that_lose_nothing_are_chosen_and_get_room_to_spare() {
    let sandbox = with_burst(
        "[pool]\nqueue = ['array', 'linked']\nthreads = [1, 3, 4]\ncapacity = [1, 8, 64]",
    );
    let tuned = sandbox
        .run("tune plan.toml --latency-p99 1min --trials 1 --no-confirm -o out")
        .exits(0);
    let tuned = tuned
        .prints("as many threads: linked(64)")
        .prints("unconfirmed: --no-confirm")
        .prints(".threads(1)");
    let config = Config::load(sandbox.path("out/pool.toml")).unwrap();
    assert_eq!(
        (config.core_threads, config.max_threads),
        (Some(1), Some(1))
    );
    assert_eq!(config.capacity, Some(Capacity::Bounded(64)));
    config.build().unwrap();
    sandbox.run("report out").exits(0).prints(&tuned.stdout);

    let trials = sandbox.read("out/trials.jsonl");
    edit(&sandbox, "out/tuning.json", |tuning| {
        tuning["seconds"] = 360_000.into();
    });
    sandbox
        .run("tune --resume out --no-confirm")
        .exits(0)
        .prints("took 100 h")
        .prints(".threads(1)");
    assert_eq!(
        sandbox.read("out/trials.jsonl"),
        trials,
        "nothing is run twice"
    );
    sandbox
        .run("tune plan.toml --latency-p99 1min --trials 1 --threads 2 --resume out")
        .exits(2)
        .tells("cannot be continued");
}

/// The real trial's figures are replaced, since this machine may be too busy to agree.
#[test]
fn advice_is_confirmed_only_if_the_real_pool_does_as_predicted() {
    let sandbox = with_burst("[pool]\nthreads = 6\ncapacity = 8");
    let tuned = sandbox
        .run("tune plan.toml --latency-p99 1min -o out")
        .exits(0);
    tuned
        .prints("  predicted: 100% done")
        .prints("  measured:  100% done");
    let trials = sandbox.read("out/trials.jsonl");
    let is_real = |trial: &Value| trial["id"]["source"] == "measured";
    let trials = Vec::from_iter(trials.lines().map(|line| line.parse::<Value>().unwrap()));
    let real = trials.iter().find(|trial| is_real(trial)).unwrap();
    let predicted = trials
        .iter()
        .find(|it| it["id"]["cell"] == real["id"]["cell"] && !is_real(it))
        .unwrap();
    let resume_with = |slowdown: f64| {
        let measured = [0, 1].map(|round| {
            let mut trial = predicted.clone();
            (trial["id"]["source"], trial["id"]["round"]) = ("measured".into(), round.into());
            let sum = &mut trial["measurement"]["all"]["latency"]["sum_ns"];
            *sum = (sum.as_f64().unwrap() * slowdown).into();
            trial
        });
        let lines = trials
            .iter()
            .filter(|trial| !is_real(trial))
            .chain(&measured);
        sandbox.write(
            "out/trials.jsonl",
            lines.map(|trial| format!("{trial}\n")).collect::<String>(),
        );
        sandbox.run("tune --resume out --strict")
    };
    resume_with(1.1)
        .exits(0)
        .prints("Confirmed on the real pool");
    assert!(!sandbox.read("out/pool.toml").contains("Not confirmed"));
    let doubted = resume_with(1.3)
        .exits(3)
        .prints("unconfirmed: the real pool's mean latency was not as predicted");
    assert!(
        !doubted.stdout.contains("Confirmed")
            && sandbox.read("out/pool.toml").contains("Not confirmed")
    );
}

#[test]
fn registered_work_is_tuned_by_measurement() {
    let sandbox = Sandbox::with_plan(&format!(
        "{QUICK}[[workload]]\nwork = 'prints'\narrivals = 'constant'\nrate = 100"
    ));
    let line = "tune plan.toml --latency-p90 1min --threads 8 -o out";
    let ended = sandbox.start(example("unruly"), line.split(' ')).wait();
    ended
        .exits(0)
        .prints("abort, 8 threads.\n")
        .prints("The search measured");
    let trials = sandbox.rows("out/trials.csv");
    assert!(trials.iter().all(|row| row.text("source") == "measured"));
    assert!(trials.iter().any(|row| row.text("phase") == "confirm"));
}

#[test]
fn dropping_the_slow_tasks_does_not_meet_a_latency_goal() {
    let sandbox = with_burst("[pool]\nthreads = 1\ncapacity = [1, 3]\npolicy = 'discard'");
    (sandbox
        .run("tune plan.toml --latency-p90 1min --max-loss 90% -o out")
        .exits(1))
    .prints("No candidate meets")
    .prints("nearest miss is array(3), discard");
    assert!(!sandbox.path("out/pool.toml").exists());
}

#[test]
fn goals_of_a_class_and_of_throughput_count() {
    let workload = "[[workload]]\nclass = [{ name = 'quick' }, { name = 'slow', mean = '20ms' }]\nservice = 'constant'\nrate = 500";
    let plan = |goal| format!("{QUICK}[pool]\nthreads = 4\ncapacity = 9\n{workload}\n{goal}");
    let sandbox = Sandbox::with_plan(&plan(
        "[objective]\nmax_loss = 0.5\nclass.slow.latency_p50 = '21ms'",
    ));
    sandbox
        .run("tune plan.toml")
        .exits(1)
        .prints("in class slow, which misses");
    sandbox.write(
        "plan.toml",
        plan("[objective]\nmax_loss = 0.5\nmin_throughput = 490"),
    );
    sandbox
        .run("tune plan.toml")
        .exits(1)
        .prints("tasks/s, which misses");
}

#[test]
fn a_loss_limit_for_one_class_does_not_give_up_the_others() {
    let sandbox = with_burst(
        "[pool]\nthreads = 1\ncapacity = [1, 8]\n[objective.class.first]\nmax_loss = '1%'",
    );
    sandbox.write(
        "burst.csv",
        format!(
            "arrival_ms,service_ms,class\n0,150,first\n{}",
            "1,20,rest\n".repeat(6)
        ),
    );
    sandbox
        .run("tune plan.toml --trials 1 --no-confirm")
        .exits(0)
        .prints("Use array(8)")
        .prints("no other task lost");
    sandbox
        .run("sweep plan.toml --trials 1")
        .exits(0)
        .prints("cheapest that meets the objective is array(8)");
}

#[test]
fn candidates_follow_from_the_load() {
    let sandbox =
        Sandbox::with_plan("workload = { class = [{ name = 'a' }, { name = 'b', priority = 1 }] }");
    let listed = sandbox.run("tune plan.toml --rate 2000 --mean 5ms --latency-p90 50ms --dry-run");
    (listed
        .exits(0)
        .prints("from array(1), abort, 9 threads to array(1048576)"))
    .prints("from priority(1)");
}

#[test]
fn a_pool_that_has_passed_when_the_budget_ends_is_unconfirmed_and_no_miss() {
    // Two trials fit, and the thousand that are asked for do not. The loop is closed, so that no
    // stall of the machine can look like a backlog.
    let sandbox = Sandbox::with_plan(&format!("{QUICK}[[workload]]\narrivals = 'closed'"));
    let line = "tune plan.toml --measure --latency-p50 1min --threads 64 --trials 1000 --budget 10s -o out";
    let ended = sandbox
        .run(line)
        .exits(0)
        .prints("64 threads. This is unconfirmed: the time budget ran out");
    assert!(!ended.prints("--resume goes on").stdout.contains("miss"));
    assert!(
        sandbox.rows("out/trials.csv").len() <= 250,
        "each takes 40 ms"
    );
    let shorter = sandbox.run("tune --resume out --budget 1ms");
    shorter.exits(2).tells("the budget is 1.00 ms");
}

#[test]
fn an_interrupted_search_names_no_cheapest_pool() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "tune", "out");
    std::fs::remove_file(sandbox.path("out/tuning.json")).unwrap();
    let ended = sandbox.run("report out").exits(0);
    assert!(!ended.prints("did not finish").stdout.contains("cheapest"));
}

/// The walk-through of docs/tuning.md, with an objective that any machine meets.
#[test]
fn a_recorded_program_loads_the_pool_that_was_tuned_for_it() {
    let sandbox = Sandbox::new();
    let service = |line: &str| {
        sandbox
            .start(example("service"), line.split(' '))
            .wait()
            .exits(0)
    };
    service("record trace.csv --kind waiting --duration 1s").prints("recorded");
    sandbox.run("inspect trace.csv").prints("cpu: cpu_us");
    let line = "tune --trace trace.csv --latency-p99 1min --out tuned --threads 64,128 --duration 300ms --cores 64";
    sandbox
        .run(line)
        .exits(0)
        .prints("Use array(")
        .prints("tasks/s of trace");
    service("load tuned/pool.toml --kind waiting --duration 1s")
        .prints("0 were lost, on 64 threads");
}
