//! No plan, however mangled, panics its reader, and one that is accepted can be scheduled.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::trial::{Calibration, Spec};
use crate::{Harness, schedule};

const TEMPLATE: &str = include_str!("../../plans/template.toml");

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "0", "1", "2", "-1", "0.5", "1e-320", "1e308", "nan", "inf", "9223372036854775807", "32768", "true",
    "''", "'0s'", "'1ns'", "'1ms'", "'7days'", "'584942417355y'", "'unbounded'", "'closed'", "'bursts'",
    "'trace'", "'constant'", "'lognormal'", "'bimodal'", "'cpu'", "'block'", "'synchronous'",
    "'threads-first'", "'2..4'", "'50%'", "[]", "[[]]", "[1, 2]", "[1, 'a']", "{}", "{ a = 1 }", "[{ name = 'a' }]",
    "[{ name = 'a', mean = '7days', share = 1e9 }]", "1979-05-27",
];

#[rustfmt::skip]
const TABLES: &[(&str, &[&str])] = &[
    ("", &["trials", "duration", "warmup", "drain", "grace", "seed", "budget", "cores", "pool", "workload"]),
    ("[pool]", &["queue", "capacity", "policy", "block_timeout", "threads", "core_threads",
                 "max_threads", "keep_alive", "allow_core_timeout", "growth", "factory", "name", "start_within"]),
    ("[[workload]]", &["name", "arrivals", "rate", "burst", "in_flight", "producers", "work", "service",
                       "mean", "cv", "slow_share", "slow_factor", "trace", "speedup", "class", "unit",
                       "cpu_share", "backend", "timeout", "retries", "backoff"]),
    ("[objective]", &["latency_p50", "latency_p99", "max_loss", "min_throughput", "class", "headroom", "window"]),
];

/// Returns whether the plan was accepted.
fn read(text: &str, calibration: Calibration) -> bool {
    let source = Source::named("plan.toml", text);
    let mode = [Mode::Measure, Mode::Simulate, Mode::Tune][text.len() % 3];
    let resolve =
        |plan| Experiment::resolve(plan, &Harness::default(), mode).map_err(|f| source.explain(f));
    match source.plan().and_then(resolve) {
        Ok(Experiment { design, .. }) => {
            let load = &design.loads[0];
            let tasks = load.rate().unwrap_or(0.0) * load.trial_time(&design.method).as_secs_f64();
            if tasks < 1e4 {
                Spec::new(design.order(Cell { load: 0, pool: 0 }, 1), calibration);
            }
            true
        }
        Err(error) => {
            assert!(
                error.to_string().starts_with("plan.toml"),
                "{error} for:\n{text}"
            );
            false
        }
    }
}

#[test]
fn extreme_values_never_panic() {
    let (mut random, calibration) = (schedule::random(1, 0), Calibration::measure());
    let mut accepted = 0;
    for _ in 0..800 {
        let mut tables: Vec<String> = TABLES
            .iter()
            .map(|(header, _)| format!("{header}\n"))
            .collect();
        if random.random_bool(0.5) {
            tables[2] += "arrivals = 'closed'\n";
        }
        for _ in 0..random.random_range(1..3) {
            let table = random.random_range(0..TABLES.len());
            let (key, value) = (
                TABLES[table].1.choose(&mut random),
                VALUES.choose(&mut random),
            );
            tables[table] += &format!("{} = {}\n", key.unwrap(), value.unwrap());
        }
        accepted += usize::from(read(&tables.concat(), calibration));
    }
    assert!(
        accepted > 25,
        "only {accepted} plans got as far as a schedule"
    );
}

#[test]
fn mangled_text_never_panics() {
    let (mut random, calibration) = (schedule::random(2, 0), Calibration::measure());
    let debris: Vec<char> = "[]{}=,.\"'#\n\r\t\0 -+09eµ\u{feff}".chars().collect();
    assert!(read(TEMPLATE, calibration));
    for _ in 0..400 {
        let mut text: Vec<char> = TEMPLATE.chars().collect();
        for _ in 0..random.random_range(1..6) {
            let start = random.random_range(0..text.len() - 8);
            let end = start + random.random_range(0..8);
            text.splice(start..end, debris.choose(&mut random).copied());
        }
        read(&text.into_iter().collect::<String>(), calibration);
    }
}
