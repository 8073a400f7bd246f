//! Results made up by formula, so that no test waits for a measurement.

use itertools::iproduct;

use crate::Harness;
use crate::plan::{Clock, Experiment, Load, Pool};
use crate::store::{Phase, Purpose, Results, Run, Trial, TrialId};
use crate::trial::{Counts, Distribution, Measurement, Sample, Tally};

/// Would break out of text, an attribute, a style sheet or a script, and reverse the line.
pub(super) const HOSTILE: &str = "\"'></title></style></script><b class=injected>&amp;\u{202e}";

/// Every queue with every policy at each of `threads`, under each of `rates`.
pub(super) fn results(threads: &[usize], rates: &[u32]) -> Results {
    let plan = serde_json::json!({
        "trials": 2,
        "pool": {
            "queue": ["array", "linked", "synchronous", "priority"],
            "policy": ["abort", "caller-runs", "discard", "discard-oldest", "block"],
            "capacity": 16,
            "threads": threads,
        },
        "workload": [{ "name": "api", "arrivals": "poisson", "rate": rates, "mean": "2ms" }],
    });
    let plan = serde_json::from_value(plan).unwrap();
    let run = Run::new(
        Purpose::Sweep,
        &Experiment::new(plan, &Harness::default()).unwrap(),
        None,
    );
    let cells = Vec::from_iter(run.design.cells());
    let trials = iproduct!(cells, 0..2).map(|(cell, round)| Trial {
        id: TrialId {
            cell,
            phase: Phase::Search,
            round,
            source: Clock::Real,
        },
        spoiled: None,
        seed: round,
        host: 0,
        measurement: measure(
            &run.design.loads[cell.load],
            &run.design.pools[cell.pool],
            round,
        ),
    });
    Results {
        trials: trials.collect(),
        run,
        tuning: None,
    }
}

/// Gives everything that a user can name a name that is markup, and too long for any line.
pub(super) fn with_hostile_names(mut results: Results) -> Results {
    let name = HOSTILE.to_owned() + &"W".repeat(150);
    for load in &mut results.run.design.loads {
        load.workload.clone_from(&name);
        load.classes[0].name.clone_from(&name);
    }
    for pool in &mut results.run.design.pools {
        pool.queue += &name;
        pool.policy += &name;
    }
    for Trial { measurement, .. } in &mut results.trials {
        measurement.classes = vec![measurement.all.clone()];
    }
    results.run.hosts[0].machine.cpu.clone_from(&name);
    results.run.hosts[0].commit = Some(name);
    results
}

fn measure(load: &Load, pool: &Pool, round: u32) -> Measurement {
    let offered = load.rate().unwrap() as u64;
    let completed = offered.min(500 * pool.max_threads as u64) - u64::from(round);
    let wait = offered / pool.max_threads as u64 + 10 * pool.policy.len() as u64 + u64::from(round);
    let waits = || (0..20).map(|step| step * wait);
    Measurement {
        all: Tally {
            counts: Counts {
                offered,
                completed,
                rejected: offered - completed,
                ..Counts::default()
            },
            delivered: completed,
            latency: Distribution::of(waits().map(|wait| wait + 2000), 1),
            wait: Distribution::of(waits(), 1),
        },
        classes: Vec::new(),
        misses: Vec::new(),
        oversleep_us: None,
        peak_queued: 6,
        interference: None,
        measured_s: 1.0,
        cpu_us: None,
        generator_lag_p99_us: None,
        submit_p99_us: None,
        timer_error_us: 50.0,
        speedup: 1.0,
        peak_threads: pool.max_threads,
        peak_rss_kib: None,
        saturated: false,
        timeline: (0..30)
            .map(|i| Sample(i as u64 * 40_000, i % 7, pool.max_threads))
            .collect(),
    }
}
