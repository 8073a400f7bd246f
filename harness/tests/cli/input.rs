//! Bad input is refused before anything is measured.

use crate::support::{QUICK, Sandbox};

#[test]
fn a_fault_in_a_plan_is_named_with_its_line() {
    let cases = [
        ("seed = 1\ntrails = 3", 2, "trials, duration"),
        ("[pool]\n\nqueue = ['array', 'ring']", 3, "linked"),
        ("[pool]\npolicy = 'drop'", 2, "discard-oldest"),
        ("[pool]\nthread = 2", 2, "core_threads"),
        ("[pool]\nthreads = []", 2, "empty"),
        ("[pool]\nthreads = [4, 0]", 2, "between 1 and 32768"),
        ("[pool]\ncapacity = [0, 4]", 2, "synchronous"),
        ("[pool]\ncore_threads = 8\nmax_threads = 2", 2, "max"),
        (
            "[[workload]]\nname = 'a'\n[[workload]]\nrate = [5, 0]",
            4,
            "above zero",
        ),
        ("[[workload]]\nrate = nan", 2, "finite"),
        ("[[workload]]\nrate = 1e12", 2, "at most"),
        (
            "[[workload]]\narrivals = 'bursts'\nrate = 1\nburst = 999999",
            4,
            "7 days",
        ),
        ("[[workload]]\narrivals = 'random'", 2, "poisson"),
        ("[[workload]]\nwork = 'io'", 2, "cpu, sleep"),
        ("[[workload]]\nmean = 2", 2, "unit"),
        ("[[workload]]\nunits = 's'", 2, "unknown key"),
        ("[[workload]]\nunit = 'x'", 2, "workload.unit"),
        ("[[workload]]\nfrom = 10", 2, "workload.from"),
        (
            "[pool]\ncapacity = 999999999",
            2,
            "pool.capacity: this queue",
        ),
        ("[[workload]]\ntrace = 'absent.csv'", 2, "absent.csv"),
        (
            "[[workload]]\n[[workload.class]]\nname = 'a'\nshare = -1",
            4,
            "between",
        ),
        (
            "[[workload]]\n[[workload.class]]\nname = 'a'\nprio = 1",
            4,
            "priority",
        ),
        ("[objective]\nmax_loss = 5", 2, "could mean \"5%\""),
        ("[objective]\nmax_loss = '100%'", 2, "below 100%"),
        (
            "[[workload]]\nclass = [{name='a'}]\n[objective.class.b]\nmax_loss = 0",
            3,
            "choices are a",
        ),
        ("trials = 1\nduration = ", 2, ""),
    ];
    for (plan, line, hint) in cases {
        let sandbox = Sandbox::with_plan(plan);
        let ended = sandbox.run("sweep plan.toml --out out").exits(2);
        assert_eq!(
            ended
                .tells(&format!("plan.toml, line {line}:"))
                .tells(hint)
                .stdout,
            ""
        );
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_fault_in_a_flag_names_the_flag() {
    let sandbox = Sandbox::with_plan("[pool]\nqueue = 'array'");
    sandbox
        .run("sweep plan.toml --queue ring")
        .exits(2)
        .tells("--queue: unknown name `ring`");
    sandbox.run("sweep --rate 0").exits(2).tells("--rate:");
    sandbox
        .run("sweep --shard 3/2")
        .exits(2)
        .tells("I from 1 to N");
    sandbox
        .run("tune plan.toml")
        .exits(2)
        .tells("needs an objective");
    sandbox
        .run("tune --latency-p99 5ms")
        .exits(2)
        .tells("needs a workload");
    sandbox
        .run("tune plan.toml --latency-p99 5ms --mean 1us --measure --budget 1s")
        .exits(2)
        .tells("--budget: too short");
}

#[test]
fn plans_past_the_limits_are_refused() {
    let sizes = format!("{:?}", (1..=1000).collect::<Vec<_>>());
    let sandbox = Sandbox::with_plan(&format!("[pool]\nthreads = {sizes}\ncapacity = {sizes}"));
    sandbox
        .run("sweep plan.toml")
        .exits(2)
        .tells("more than 100000");
    sandbox.write("plan.toml", "# filler\n".repeat(200_000));
    sandbox
        .run("sweep plan.toml")
        .exits(2)
        .tells("1048576 bytes");
}

#[test]
fn invalid_and_equal_combinations_are_skipped_with_their_reason() {
    let sandbox = Sandbox::with_plan(
        "[pool]\nqueue = ['array', 'synchronous']\ncapacity = [8, 'unbounded']\nthreads = 2",
    );
    (sandbox
        .run("sweep plan.toml --dry-run")
        .exits(0)
        .prints("2 cells"))
    .tells("Skipping array(unbounded)")
    .tells("the same as synchronous, abort, 2 threads");
}

#[test]
fn a_key_without_effect_is_pointed_out() {
    for (keys, note) in [
        ("cv = 3", "`cv` has no effect"),
        ("slow_factor = 3", "`slow_factor` has no effect"),
        ("burst = 3", "`burst` has no effect"),
        ("to = '1s'", "no effect without a trace"),
    ] {
        let sandbox = Sandbox::with_plan(&format!("[[workload]]\n{keys}"));
        sandbox
            .run("sweep plan.toml --dry-run")
            .exits(0)
            .tells(note);
    }
    let plan = "[[workload]]\ncv = 3\nclass = [{ name = 'a', service = 'lognormal' }]";
    let ended = Sandbox::with_plan(plan).run("sweep plan.toml --dry-run");
    assert_eq!(ended.exits(0).stderr, "");
}

#[test]
fn a_plan_saved_by_windows_reads_the_same() {
    let plan = "\u{feff}[pool]\r\nthreads = [3, 5]\r\n";
    let sandbox = Sandbox::with_plan(plan);
    sandbox.write(
        "wide.toml",
        plan.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    let narrow = sandbox
        .run("sweep plan.toml --dry-run")
        .exits(0)
        .prints("5 threads");
    sandbox
        .run("sweep wide.toml --dry-run")
        .exits(0)
        .prints(&narrow.stdout);
}

#[test]
fn earlier_results_are_never_overwritten() {
    let sandbox = Sandbox::with_plan(QUICK);
    sandbox.write("out/summary.csv", "precious");
    sandbox
        .run("sweep plan.toml --out out")
        .exits(2)
        .tells("never overwritten");
    sandbox
        .run("sweep plan.toml --out out --resume")
        .exits(2)
        .tells("not a results folder");
    assert_eq!(sandbox.read("out/summary.csv"), "precious");
    sandbox
        .run("sweep plan.toml --out plan.toml/below")
        .exits(2)
        .tells("cannot write to");
}

#[test]
fn a_file_in_the_place_of_another_kind_is_named_as_such() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", "arrival_us,service_us\n0,1\n");
    let as_plan = sandbox.run("tune trace.csv --latency-p99 1s");
    as_plan.exits(2).tells("a trace goes after --trace");
    let as_results = sandbox.run("compare trace.csv trace.csv");
    as_results
        .exits(2)
        .tells("trace.csv is not a results folder");
    sandbox
        .run("sweep --dry-run")
        .exits(0)
        .tells("the built-in example");
}
