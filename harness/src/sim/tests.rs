//! Small cases that are worked out on paper, and long ones that theory solves.

use std::sync::Mutex;
use std::time::Duration;

use poolsmith::{Admission, Capacity, Rejected, SaturatedPool, Task, WorkQueue};

use super::*;
use crate::Harness;
use crate::plan::{Cell, Experiment, Mode, Source};

const MS: u64 = 1_000_000;

/// Each request's fate, and when it ended in milliseconds.
type Ends = Vec<(Fate, u64)>;

fn try_simulate(
    parts: &Parts,
    overheads: Overheads,
    plan: &str,
) -> Result<(Ends, Measurement), TrialError> {
    let plan = Source::built_in(plan).plan().unwrap();
    let design = Experiment::resolve(plan, &Harness::new(parts.clone()), Mode::Simulate)
        .unwrap()
        .design;
    let simulator = Simulator {
        parts,
        overheads,
        calibration: Calibration::measure(),
        interrupted: &AtomicBool::new(false),
    };
    let mut ends = Vec::new();
    let mut note = |index, _: &_, fate, times: Times| {
        ends.push((index, (fate, (times.finished + MS / 2) / MS)))
    };
    let found =
        simulator.run_before(design.order(Cell { load: 0, pool: 0 }, 1), Some(&mut note))?;
    ends.sort_by_key(|(index, _)| *index);
    Ok((ends.into_iter().map(|(_, end)| end).collect(), found))
}

/// A plan that replays `rows` of arrival, service and further `columns`, with times in milliseconds.
fn replay(
    pool: &str,
    workload: &str,
    columns: &str,
    rows: &str,
) -> (String, tempfile::NamedTempFile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!(
        "arrival_ms,service_ms{columns}\n{}",
        rows.replace(' ', "\n")
    );
    std::fs::write(&file, text).unwrap();
    let trace = file.path().display();
    let plan = format!(
        "cores = 2\npool = {{ {pool} }}\n[[workload]]\ntrace = '{trace}'\ntick = '0s'\n{workload}"
    );
    (plan, file)
}

fn ends_with(parts: &Parts, pool: &str, workload: &str, columns: &str, rows: &str) -> Ends {
    let (plan, _file) = replay(pool, workload, columns, rows);
    try_simulate(parts, Overheads::default(), &plan).unwrap().0
}

fn ends(pool: &str, workload: &str, rows: &str) -> Ends {
    ends_with(&Parts::default(), pool, workload, "", rows)
}

fn simulate(plan: &str) -> Measurement {
    try_simulate(&Parts::default(), Overheads::default(), plan)
        .unwrap()
        .1
}

fn done(at: u64) -> (Fate, u64) {
    (Fate::Completed, at)
}

#[test]
fn each_policy_deals_with_the_task_that_finds_no_room() {
    use Fate::*;
    for (policy, second, third, fourth) in [
        ("'abort'", done(20), (Rejected, 2), (Rejected, 3)),
        ("'discard'", done(20), (Discarded, 2), (Discarded, 3)),
        ("'discard-oldest'", (Discarded, 2), (Discarded, 3), done(20)),
        ("'caller-runs'", done(20), (RanInCaller, 12), done(30)),
        ("'block'", done(20), done(30), done(40)),
        (
            "'block', block_timeout = '5ms'",
            done(20),
            (Rejected, 7),
            done(30),
        ),
    ] {
        let found = ends(
            &format!("threads = 1, capacity = 1, policy = {policy}"),
            "",
            "0,10 1,10 2,10 3,10",
        );
        assert_eq!(found, [done(10), second, third, fourth], "{policy}");
    }
}

#[test]
fn a_held_producer_holds_up_its_own_tasks_only() {
    let pool = "threads = 1, queue = 'synchronous', policy = 'caller-runs'";
    let found = ends(pool, "producers = 2", "0,100 1,50 2,10 3,10");
    let in_caller = |at| (Fate::RanInCaller, at);
    assert_eq!(
        found,
        [done(100), in_caller(51), in_caller(12), in_caller(61)]
    );
}

#[test]
fn waiters_get_room_in_the_order_of_the_queue() {
    let pool = "threads = 1, capacity = 1, queue = 'priority', policy = 'block'";
    let rows = "0,10,0 1,10,0 2,10,0 3,10,9";
    let found = ends_with(&Parts::default(), pool, "producers = 4", ",priority", rows);
    assert_eq!(found, [10, 20, 40, 30].map(done));
}

#[test]
fn a_pool_grows_as_its_growth_says_and_shrinks_after_its_keep_alive() {
    let pool = "core_threads = 1, max_threads = 2, capacity = 1, keep_alive = '50ms'";
    // The second thread is still there at 40, and gone at 200.
    let rows = "0,10 1,10 2,10 40,10 41,10 200,10 201,10";
    assert_eq!(
        ends(pool, "", rows),
        [10, 20, 12, 50, 51, 210, 220].map(done)
    );
    let eager = format!("{pool}, growth = 'threads-first'");
    assert_eq!(
        ends(&eager, "", rows),
        [10, 11, 20, 50, 51, 210, 211].map(done)
    );
    let cold = "threads = 1, allow_core_timeout = true, keep_alive = '0s', queue = 'synchronous'";
    assert_eq!(ends(cold, "", "0,10 20,10"), [10, 30].map(done));
}

#[test]
fn tasks_that_compute_share_the_cores_equally() {
    // Three share two cores until the shortest has had its 10 ms.
    assert_eq!(
        ends("threads = 3", "work = 'cpu'", "0,10 0,20 0,40"),
        [15, 25, 45].map(done)
    );
    assert_eq!(
        ends("threads = 4", "cpu_share = '25%'", "0,40 0,40 0,40 0,40"),
        [50; 4].map(done)
    );
    let rows = "0,40,40 0,40,40 0,40,40 0,40,0";
    let found = ends_with(&Parts::default(), "threads = 4", "", ",cpu_ms", rows);
    assert_eq!(found, [60, 60, 60, 40].map(done));
}

#[test]
fn a_task_keeps_its_thread_while_it_waits_for_a_connection() {
    let found = ends(
        "threads = 2",
        "backend = 1\ncpu_share = '50%'",
        "0,20 1,20 2,20",
    );
    assert_eq!(found, [20, 30, 40].map(done));
}

#[test]
fn an_expired_task_gives_up_its_slot_also_to_a_waiter() {
    let pool = "threads = 1, capacity = 1, start_within = '5ms'";
    assert_eq!(
        ends(pool, "", "0,10 1,10 7,10"),
        [done(10), (Fate::Discarded, 7), done(20)]
    );
    let (pool, rows) = (
        format!("{pool}, policy = 'block'"),
        "0,10, 1,10, 2,10,100 3,10,1",
    );
    let found = ends_with(&Parts::default(), &pool, "", ",start_within_ms", rows);
    assert_eq!(
        found,
        [
            done(10),
            (Fate::Discarded, 6),
            done(20),
            (Fate::Rejected, 7)
        ]
    );
}

#[test]
fn a_client_gives_up_and_retries_while_the_pool_runs_its_old_attempt() {
    let clients = "timeout = '25ms'\nretries = 1\nbackoff = '10ms'";
    // The second's first attempt runs from 20 to 30, and its next is sent at 36.
    let (plan, _file) = replay("threads = 1", clients, "", "0,20 1,10 100,30");
    let (ends, found) = try_simulate(&Parts::default(), Overheads::default(), &plan).unwrap();
    assert_eq!(ends, [done(20), done(46), (Fate::TimedOut, 160)]);
    let counts = found.all.counts;
    assert_eq!(
        [
            counts.offered,
            counts.completed,
            counts.unfinished,
            counts.timed_out,
            counts.retried
        ],
        [3, 2, 1, 1, 2]
    );
    assert_eq!(found.all.latency.quantile_us(1.0), Some(45_000.0));
}

#[test]
fn a_refused_request_is_sent_again_after_pauses_that_double() {
    let found = ends(
        "threads = 1, queue = 'synchronous'",
        "retries = 3\nbackoff = '4ms'",
        "0,20 1,10",
    );
    assert_eq!(found, [20, 1 + 4 + 8 + 16 + 10].map(done));
}

#[test]
fn overheads_delay_a_parked_worker_and_the_end_of_a_wait() {
    let overheads = Overheads {
        wake_ns: 2 * MS,
        oversleep_ns: MS,
        start_ns: 5 * MS,
        ..Overheads::default()
    };
    let pool = "core_threads = 1, max_threads = 2, capacity = 1";
    let (plan, _file) = replay(pool, "", "", "0,10 1,10 3,10");
    // The first task holds the only slot while its worker wakes.
    let (found, _) = try_simulate(&Parts::default(), overheads, &plan).unwrap();
    assert_eq!(found, [13, 17, 24].map(done));
}

#[test]
fn a_task_that_finds_the_cores_busy_leaves_some_of_their_time_unused() {
    let overheads = Overheads {
        crowding_ns: 6 * MS,
        ..Overheads::default()
    };
    let (plan, _file) = replay("threads = 3", "work = 'cpu'", "", "0,180 0,180 0,180");
    let (found, _) = try_simulate(&Parts::default(), overheads, &plan).unwrap();
    assert_eq!(found, [270, 270, 276].map(done));
}

#[test]
fn sleeps_alone_can_use_up_the_cores() {
    let overheads = Overheads {
        switch_ns: 20_000,
        ..Overheads::default()
    };
    let is_saturated = |rate: u32| {
        let plan = format!(
            "cores = 1\nduration = '1s'\npool = {{ threads = 999, queue = 'linked', capacity = 'unbounded' }}\nworkload = {{ rate = {rate} }}"
        );
        try_simulate(&Parts::default(), overheads, &plan)
            .unwrap()
            .1
            .saturated
    };
    assert_eq!([15_000, 60_000].map(is_saturated), [false, true]);
}

/// Serves the earliest deadline first, and then the lowest tag.
#[derive(Default)]
struct Soonest(Mutex<Vec<Task>>);

impl WorkQueue for Soonest {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let mut tasks = self.0.lock().unwrap();
        tasks.push(task);
        tasks.sort_by_key(|task| std::cmp::Reverse((task.deadline(), task.tag())));
        Ok(())
    }
    fn poll(&self) -> Option<Task> {
        self.0.lock().unwrap().pop()
    }
    fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }
    fn capacity(&self) -> Capacity {
        Capacity::Bounded(1024)
    }
}

#[test]
fn a_third_party_queue_sees_deadlines_and_tags() {
    let parts = Parts::default().queue("soonest", |_| Ok(Soonest::default()));
    let rows = "0,10,,0 1,10,90,0 2,10,80,2 2,10,80,1";
    let found = ends_with(
        &parts,
        "threads = 1, queue = 'soonest'",
        "",
        ",start_within_ms,tag",
        rows,
    );
    assert_eq!(found, [10, 40, 30, 20].map(done));
}

type Policy = fn(Task, &SaturatedPool<'_>) -> Result<Admission, Rejected>;

fn under(policy: Policy, rows: &str) -> Result<Ends, String> {
    let parts = Parts::default().policy("own", move || policy);
    let (plan, _file) = replay(
        "threads = 1, queue = 'synchronous', policy = 'own'",
        "producers = 3",
        "",
        rows,
    );
    let simulated = try_simulate(&parts, Overheads::default(), &plan);
    simulated
        .map(|(ends, _)| ends)
        .map_err(|error| error.to_string())
}

#[test]
fn third_party_policies_go_on_after_their_waits_in_any_order() {
    let wait_then_run: Policy = |task, pool| {
        assert_eq!(pool.stats().active, 1);
        let waited = pool.wait_for_room(task, Duration::from_millis(10));
        waited.or_else(|rejected| Ok(pool.run_in_caller(rejected.into_task())))
    };
    let found = under(wait_then_run, "0,14 1,50 5,5");
    assert_eq!(found, Ok(vec![done(14), (Fate::RanInCaller, 61), done(19)]));
    let by_itself: Policy = |task, _| {
        task.run();
        Ok(Admission::RanInCaller)
    };
    assert_eq!(
        under(by_itself, "0,14 1,50"),
        Ok(vec![done(14), (Fate::RanInCaller, 51)])
    );
}

#[test]
fn a_policy_that_needs_the_real_world_is_refused_with_the_reason() {
    let forwards: Policy = |_, _| Ok(Admission::Accepted);
    let spins: Policy = |mut task, pool| {
        loop {
            match pool.retry(task) {
                Err(rejected) => task = rejected.into_task(),
                admitted => return admitted,
            }
        }
    };
    let panics: Policy = |_, _| panic!("no");
    for (policy, reason) in [
        (forwards, "outside the pool"),
        (spins, "real clock"),
        (panics, "panicked"),
    ] {
        assert!(
            under(policy, "0,10 1,10").unwrap_err().contains(reason),
            "{reason}"
        );
    }
}

#[test]
fn a_closed_loop_keeps_its_tasks_in_flight_and_never_stops_the_clock() {
    let plan = |pool: &str| {
        let workload = "arrivals = 'closed', in_flight = 8, service = 'constant', mean = '550ms'";
        simulate(&format!(
            "duration = '1s'\npool = {{ threads = 4, {pool} }}\nworkload = {{ {workload} }}"
        ))
    };
    for found in [plan("capacity = 8"), plan("capacity = 1")] {
        let throughput = found.all.delivered as f64 / found.measured_s;
        assert!((throughput - 4.0 / 0.55).abs() < 1e-6, "{throughput}");
    }
    assert_eq!(plan("capacity = 8").all.latency.mean_us(), Some(1.1e6));
}

#[track_caller]
fn assert_within_a_percent(found: Option<f64>, exact: f64) {
    assert!(
        (found.unwrap() / exact - 1.0).abs() < 0.01,
        "{found:?} is not {exact}"
    );
}

#[test]
fn it_agrees_with_erlang_b_and_the_bounded_queue() {
    let run = |pool: &str, rate: u32| {
        let workload = format!("rate = {rate}, mean = '1ms'");
        simulate(&format!(
            "duration = '400s'\npool = {{ {pool} }}\nworkload = {{ {workload} }}"
        ))
        .all
    };
    assert_within_a_percent(
        run("threads = 4, queue = 'synchronous'", 2000).loss_ratio(),
        2.0 / 21.0,
    );
    let bounded = run("threads = 2, capacity = 4", 1800);
    assert_within_a_percent(bounded.loss_ratio(), 0.112_664);
    assert_within_a_percent(bounded.wait.mean_us(), 788.211);
}

#[test]
fn it_agrees_with_cobham() {
    let found = simulate(
        "duration = '3000s'\npool = { threads = 1, queue = 'priority' }\n[[workload]]\nrate = 500\n\
         service = 'constant'\nclass = [{ name = 'a', priority = 1 }, { name = 'b' }]",
    );
    // The work left of a running task is 250 µs on average, and each class keeps a quarter busy.
    assert_within_a_percent(found.classes[0].wait.mean_us(), 250.0 / 0.75);
    assert_within_a_percent(found.classes[1].wait.mean_us(), 250.0 / 0.75 / 0.5);
}
