//! Choosing a configuration, from a plan and from a recorded program.

use poolsmith::{Capacity, Config};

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
fn the_cheapest_pool_that_loses_nothing_is_chosen() {
    let sandbox = with_burst(
        "[pool]\nqueue = ['array', 'linked']\nthreads = [1, 3, 4]\ncapacity = [1, 8, 64]",
    );
    let tuned = sandbox
        .run("tune plan.toml --latency-p99 1min --trials 1 -o out")
        .exits(0);
    let tuned = tuned
        .prints("on fresh seeds")
        .prints("cost the same")
        .prints(".threads(1)");
    let config = Config::load(sandbox.path("out/pool.toml")).unwrap();
    assert_eq!(
        (config.core_threads, config.max_threads),
        (Some(1), Some(1))
    );
    assert_eq!(config.capacity, Some(Capacity::Bounded(8)));
    config.build().unwrap();
    sandbox.run("report out").exits(0).prints(&tuned.stdout);

    let trials = sandbox.read("out/trials.jsonl");
    edit(&sandbox, "out/tuning.json", |tuning| {
        tuning["seconds"] = 360_000.into();
    });
    sandbox
        .run("tune --resume out")
        .exits(0)
        .prints("took 100 h")
        .prints(".threads(1)");
    assert_eq!(
        sandbox.read("out/trials.jsonl"),
        trials,
        "nothing is measured twice"
    );
}

#[test]
fn dropping_the_slow_tasks_does_not_meet_a_latency_goal() {
    // The worker may or may not free one slot during the burst, so the sizes differ by two.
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
    let plan = |goal| format!("{QUICK}[pool]\nthreads = 8\ncapacity = 999\n{workload}\n{goal}");
    let sandbox = Sandbox::with_plan(&plan("[objective.class.slow]\nlatency_p50 = '19ms'"));
    sandbox
        .run("tune plan.toml")
        .exits(1)
        .prints("in class slow, which misses");
    sandbox.write("plan.toml", plan("[objective]\nmin_throughput = 1e6"));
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
        .run("tune plan.toml --trials 1")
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
    let line = "tune --rate 2000 --mean 5ms --latency-p99 50ms --dry-run";
    let listed = Sandbox::new()
        .run(line)
        .exits(0)
        .prints("array(1), abort, 10 threads")
        .prints("array(2048), abort, 20 threads");
    assert!(
        !listed.stdout.contains(" 9 threads"),
        "nine cannot carry ten erlangs"
    );
}

#[test]
fn larger_queues_are_left_out_once_room_is_not_the_trouble() {
    let sandbox = with_burst("[pool]\nthreads = 6\ncapacity = [64, 32, 16, 8]");
    sandbox
        .run("tune plan.toml --latency-p99 1ms")
        .exits(1)
        .prints("measured 2 of 4 candidates");
}

#[test]
fn a_search_keeps_to_its_budget() {
    let sandbox = Sandbox::with_plan(QUICK);
    let capacities = (1..=500)
        .map(|slots| slots.to_string())
        .collect::<Vec<_>>()
        .join(",");
    let line = format!(
        "tune plan.toml --latency-p99 1ns --policy block --threads 2 --capacity {capacities} --budget 1s -o out"
    );
    sandbox.run(&line).exits(1).prints("time budget ran out");
    assert!(
        sandbox.rows("out/trials.csv").len() <= 25,
        "each takes 40 ms"
    );
    let resumed = sandbox.run("tune --resume out");
    resumed.exits(1).prints("--resume goes on");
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
    sandbox
        .start(example("service"), ["record", "trace.csv"])
        .wait()
        .exits(0)
        .prints("recorded");
    let line = "tune --trace trace.csv --latency-p99 1min --out tuned --threads 8,16 --capacity 4,1024 \
                --trials 1 --to 600ms --drain 1min";
    sandbox
        .run(line)
        .exits(0)
        .prints("Use array(")
        .prints("tasks/s of trace");
    sandbox
        .start(example("service"), ["load", "tuned/pool.toml"])
        .wait()
        .exits(0)
        .prints("on 8 threads");
}
