//! What a sweep measures and writes.

use std::{collections::HashSet, fs};

use crate::support::{QUICK, Sandbox};

/// One burst of 20 tasks, far more than the pool holds.
const BURST: &str = "[[workload]]\narrivals = 'bursts'\nburst = 20\nrate = 100\nservice = 'constant'\nmean = '5ms'\n";

#[test]
fn the_built_in_plan_covers_every_queue_with_every_policy() {
    let sandbox = Sandbox::new();
    sandbox
        .run("sweep --trials 1 --duration 20ms --warmup 0s")
        .exits(0)
        .prints("best is");
    assert_eq!(sandbox.read("poolbench-results/.gitignore"), "*\n");
    let mut entries = fs::read_dir(sandbox.path("poolbench-results"))
        .unwrap()
        .map(|e| e.unwrap().path());
    let summary = entries
        .find(|path| path.is_dir())
        .unwrap()
        .join("summary.csv");
    let rows = sandbox.rows(summary.to_str().unwrap());
    let pairs: HashSet<_> = rows
        .iter()
        .map(|row| (row.text("queue"), row.text("policy")))
        .collect();
    assert_eq!((rows.len(), pairs.len()), (45, 45));
    rows.iter().for_each(|row| row.assert_balanced());
}

#[test]
fn each_policy_gives_its_own_fate_and_none_wins_by_dropping() {
    let pool = "[pool]\ncapacity = 1\nthreads = 1\npolicy = ['abort', 'discard', 'discard-oldest', 'caller-runs', 'block']\n";
    let closed =
        "[[workload]]\narrivals = 'closed'\nin_flight = 20\nservice = 'constant'\nmean = '5ms'\n";
    let sandbox = Sandbox::with_plan(&format!(
        "{QUICK}{pool}{BURST}{closed}[objective]\nlatency_p99 = '1min'"
    ));
    sandbox
        .run("sweep plan.toml --out out --duration 150ms")
        .exits(0)
        .prints("lost");
    let rows = sandbox.rows("out/summary.csv");
    assert_eq!(rows.len(), 10);
    for row in &rows {
        row.assert_balanced();
        let fates = ["rejected", "discarded", "ran_in_caller"].map(|fate| row.number(fate) > 0.0);
        let expected = match row.text("policy") {
            "abort" => [true, false, false],
            "caller-runs" => [false, false, true],
            "block" => [false, false, false],
            _ => [false, true, false],
        };
        assert_eq!(fates, expected, "{row:?}");
        assert_eq!(row.number("unfinished"), 0.0);
        assert!(row.number("service_mean_us") >= 5000.0);
        if row.text("workload") == "bursts" {
            assert_eq!(row.number("offered"), 40.0);
            assert_eq!(
                row.number("rank") <= 2.0,
                row.number("loss_ratio") == 0.0,
                "{row:?}"
            );
        }
    }
}

#[test]
fn a_blocked_submitter_does_not_hide_the_wait() {
    let sandbox = Sandbox::with_plan(&format!("{QUICK}{BURST}"));
    sandbox
        .run("sweep plan.toml -o out --queue synchronous --policy block --threads 1")
        .exits(0);
    // The last of the 20 tasks was due with the first, whenever it could be submitted.
    assert!(sandbox.rows("out/summary.csv")[0].number("latency_max_us") >= 100_000.0);
}

#[test]
fn overload_is_called_saturated_and_what_is_left_unfinished() {
    let sandbox =
        Sandbox::with_plan("[pool]\nqueue = 'linked'\ncapacity = 'unbounded'\nthreads = 1");
    let line =
        "sweep plan.toml -o out --trials 1 --duration 200ms --drain 1ms --rate 5000 --mean 50ms";
    sandbox.run(line).exits(0).prints("saturated");
    let row = &sandbox.rows("out/summary.csv")[0];
    row.assert_balanced();
    assert!(row.number("unfinished") > 500.0 && row.number("loss_ratio") > 0.5);
}

#[test]
fn a_round_gives_every_pool_the_same_tasks_and_the_summary_adds_them_up() {
    let sandbox = Sandbox::with_plan(&format!(
        "{QUICK}[[workload]]\nrate = 5000\nproducers = 3\nwork = 'cpu'\nmean = '5us'"
    ));
    sandbox.run("sweep plan.toml -o out --threads 1,2").exits(0);
    let trials = sandbox.rows("out/trials.csv");
    let offered = |trial: usize| (trials[trial].text("seed"), trials[trial].number("offered"));
    assert_eq!((offered(0), offered(2)), (offered(1), offered(3)));
    assert_ne!(offered(0).0, offered(2).0);
    for row in sandbox.rows("out/summary.csv") {
        assert_eq!(row.number("completed"), offered(0).1 + offered(2).1);
        let percentiles =
            ["p50", "p90", "p99", "p999", "max"].map(|p| row.number(&format!("latency_{p}_us")));
        assert!(percentiles.is_sorted() && percentiles[0] > 0.0);
        assert!(row.number("latency_p50_us_ci_low") <= percentiles[0]);
        assert!(row.number("latency_p50_us_ci_high") >= percentiles[0]);
    }
}

#[test]
fn classes_are_reported_apart_and_priorities_reach_the_queue() {
    let classes = "class = [{ name = 'low' }, { name = 'high', priority = 9 }]\n";
    let sandbox = Sandbox::with_plan(&format!("{QUICK}{BURST}{classes}"));
    sandbox
        .run("sweep plan.toml -o out --queue priority --threads 1 --mean 10ms")
        .exits(0)
        .prints("p99 high");
    let [low, high] = &sandbox.rows("out/classes.csv")[..] else {
        panic!("two classes")
    };
    assert_eq!(low.number("offered") + high.number("offered"), 40.0);
    assert!(high.number("wait_mean_us") < low.number("wait_mean_us"));
}

#[test]
fn names_stay_text() {
    let sandbox = Sandbox::with_plan(&format!(
        "{QUICK}[[workload]]\nname = \"=1+1\\u001b[2J\"\nclass = [{{ name = '@x' }}]"
    ));
    let ended = sandbox.run("sweep plan.toml -o out").exits(0);
    assert!(!ended.stdout.contains('\x1b') && !ended.stderr.contains('\x1b'));
    let row = &sandbox.rows("out/classes.csv")[0];
    assert_eq!(
        (row.text("workload"), row.text("class")),
        (r"'=1+1\u{1b}[2J", "'@x")
    );
}

#[test]
fn verify_fails_on_results_that_defy_theory() {
    let sandbox = Sandbox::with_plan(&format!(
        "{QUICK}[pool]\nqueue = 'synchronous'\nthreads = 1"
    ));
    sandbox
        .run("sweep plan.toml -o out --rate 5000 --mean 5ms")
        .exits(0);
    // One thread loses most of this load; 500 would lose next to none.
    sandbox.write(
        "out/run.json",
        sandbox
            .read("out/run.json")
            .replace("_threads\": 1,", "_threads\": 500,"),
    );
    sandbox.run("verify out").exits(1).prints("DISAGREES");
}

#[test]
fn init_list_and_help_get_a_newcomer_going() {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0);
    sandbox
        .run("sweep plan.toml --dry-run")
        .exits(0)
        .prints("12 cells of 3 trials");
    sandbox
        .run("tune plan.toml --dry-run")
        .exits(0)
        .prints("from linked(16), abort, 4 threads to linked(256), abort, 8 threads");
    sandbox.run("init").exits(2).tells("plan.toml");
    sandbox
        .run("list")
        .exits(0)
        .prints("discard-oldest")
        .prints("synchronous")
        .prints("sleep");
    sandbox
        .run("--version")
        .exits(0)
        .prints(env!("CARGO_PKG_VERSION"));
    sandbox.run("sweep --help").exits(0).prints("Examples:");
    sandbox
        .run("completions bash")
        .exits(0)
        .prints("--latency-p99");
    assert!(!sandbox.path("poolbench-results").exists());
}
