use statrs::statistics::Statistics;

use super::*;
use crate::Harness;
use crate::plan::{Experiment, Source};

fn schedule(workload: &str, seed: u32) -> Schedule {
    let text = format!("duration = '1s'\nwarmup = '0s'\n[[workload]]\n{workload}");
    let plan = Source::built_in(&text).plan().unwrap();
    let design = Experiment::new(plan, &Harness::default()).unwrap().design;
    Schedule::new(&design.loads[0], &design.method, seed)
}

/// The mean, and the standard deviation over the mean.
fn shape(values: impl Iterator<Item = u64>) -> (f64, f64) {
    let values: Vec<f64> = values.map(|value| value as f64).collect();
    ((&values).mean(), (&values).std_dev() / (&values).mean())
}

#[track_caller]
fn assert_near((mean, cv): (f64, f64), expected: (f64, f64)) {
    let near = (mean / expected.0 - 1.0).abs() < 0.03 && (cv - expected.1).abs() < 0.06;
    assert!(near, "{:?} is not {expected:?}", (mean, cv));
}

#[test]
fn the_seed_alone_decides_the_schedule() {
    assert_eq!(schedule("", 1), schedule("", 1));
    assert_ne!(schedule("", 1), schedule("", 2));
}

#[test]
fn arrivals_have_their_rate_and_shape() {
    for (kind, cv) in [
        ("'constant'", 0.0),
        ("'poisson'", 1.0),
        ("'bursts'\nburst = 10", 3.0),
    ] {
        let tasks = schedule(&format!("rate = 50000\narrivals = {kind}"), 1).tasks;
        let gaps = tasks.windows(2).map(|pair| pair[1].due_ns - pair[0].due_ns);
        assert_near(shape(gaps), (20_000.0, cv));
    }
}

#[test]
fn a_trial_of_even_arrivals_offers_exactly_its_rate() {
    for (keys, tasks, end_ms) in [
        ("arrivals = 'bursts'\nrate = 10", 50, 5000),
        ("arrivals = 'bursts'\nrate = 120", 150, 1250),
        ("arrivals = 'bursts'\nrate = 2450", 2450, 1000),
        ("arrivals = 'constant'\nrate = 2.5", 3, 1200),
        ("arrivals = 'constant'\nrate = 49", 49, 1000),
    ] {
        let schedule = schedule(keys, 1);
        let expected = (tasks, Duration::from_millis(end_ms));
        assert_eq!((schedule.tasks.len(), schedule.end), expected, "{keys}");
    }
}

#[test]
fn service_times_have_their_mean_and_shape() {
    let kinds = [
        ("'constant'", 0.0),
        ("'exponential'", 1.0),
        ("'lognormal'\ncv = 0.5", 0.5),
        ("'bimodal'\nslow_share = 0.2\nslow_factor = 6", 1.0),
    ];
    for (kind, cv) in kinds {
        let tasks = schedule(&format!("rate = 50000\nmean = '2ms'\nservice = {kind}"), 1).tasks;
        assert_near(shape(tasks.iter().map(|task| task.service_ns)), (2e6, cv));
    }
}

#[test]
fn classes_get_their_share_priority_and_service() {
    let classes = "{name='a', share=1, priority=7, mean='3ms'}, {name='b', share=3}";
    let tasks = schedule(&format!("rate = 50000\nclass = [{classes}]"), 1).tasks;
    let first: Vec<_> = tasks.iter().filter(|task| task.class == 0).collect();
    assert!((first.len() as f64 / tasks.len() as f64 - 0.25).abs() < 0.01);
    assert!(
        tasks
            .iter()
            .all(|task| task.priority == [7, 0][usize::from(task.class)])
    );
    assert_near(shape(first.iter().map(|task| task.service_ns)), (3e6, 1.0));
}

#[test]
fn a_replay_offers_unrun_rows_and_scales_only_what_it_should() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rows = "0,40000,0,completed\n1000000,,3,unrun\n2000000,40000,0,completed\n";
    std::fs::write(
        &file,
        format!("arrival_us,service_us,priority,outcome\n{rows}"),
    )
    .unwrap();
    let replay = |keys: &str| {
        let tasks = schedule(&format!("trace = '{}'\n{keys}", file.path().display()), 1).tasks;
        let ms = |task: &PlannedTask| {
            (
                task.due_ns / 1_000_000,
                task.service_ns / 1_000_000,
                task.priority,
            )
        };
        tasks.iter().map(ms).collect::<Vec<_>>()
    };
    assert_eq!(
        replay("speedup = 10"),
        [(0, 4, 0), (100, 4, 3), (200, 4, 0)]
    );
    assert_eq!(
        replay("speedup = 10\nrate = 3"),
        [(0, 4, 0), (50, 4, 3), (100, 4, 0)]
    );
    assert_eq!(
        replay(""),
        [(0, 20, 0), (500, 20, 3), (1000, 20, 0)],
        "fits the duration"
    );
    assert_eq!(
        replay("rate = 0.75"),
        [(0, 10, 0), (500, 10, 3), (1000, 10, 0)],
        "fits the duration at the rate that is replayed"
    );
    assert_eq!(
        replay("rate = [0.75, 8000]")[0],
        (0, 20, 0),
        "keeps the highest rate to 20,000 a second"
    );
}

/// Work that grows with the square of the rows would not end.
#[test]
fn a_long_trace_is_scheduled_whole() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rows: Vec<_> = (0..100_000).map(|row| format!("{row},1")).collect();
    std::fs::write(&file, format!("arrival_ms,service_ms\n{}", rows.join("\n"))).unwrap();
    let tasks = schedule(&format!("trace = '{}'", file.path().display()), 1).tasks;
    assert_eq!(tasks.last().map(|task| task.due_ns), Some(99_999_000_000));
}

#[test]
fn a_resampling_keeps_bursts_whole_and_apart_and_a_days_shape() {
    // Bursts of ten, first a second apart and then a tenth of one, whose tasks say where they are from.
    let due_ms = |burst: u64| burst.min(200) * 1000 + burst.saturating_sub(200) * 100;
    let rows = (0..4000).map(|row| format!("{},{}\n", due_ms(row / 10), row / 10 + 1));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        format!("arrival_ms,service_ms\n{}", String::from_iter(rows)),
    )
    .unwrap();
    let plan = format!(
        "[[workload]]\ntrace = '{}'\nspeedup = 1\ntick = '0s'",
        file.path().display()
    );
    let design = Experiment::new(Source::built_in(&plan).plan().unwrap(), &Harness::default())
        .unwrap()
        .design;
    let load = design.loads[0].varied(crate::plan::Variant::Resampled);
    let [one, other] = [1, 2].map(|seed| Schedule::new(&load, &design.method, seed));
    assert_ne!(one, other);
    let bursts = Vec::from_iter(one.tasks.chunk_by(|a, b| a.due_ns == b.due_ns));
    for (place, burst) in (0..).zip(&bursts) {
        assert!(burst.len() == 10 && (burst[0].service_ns / 1_000_000).abs_diff(place) < 60);
    }
    assert!(
        bursts
            .windows(2)
            .all(|pair| pair[1][0].due_ns - pair[0][0].due_ns >= 100_000_000)
    );
    assert!(one.tasks.last().unwrap().due_ns <= nanos(one.end));
}
