//! The method, on made-up machines whose truth is known.

use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution as _, LogNormal};
use serde_json::json;

use super::*;
use crate::Harness;
use crate::gate::{Change, Evidence};
use crate::plan::{Experiment, Source};
use crate::trial::{Counts, Distribution};

const THROUGHPUT: &str = "[gate]\nchecks = 'throughput'";
const LOSS: &str = "[gate]\nchecks = 'loss'";

/// Gives each trial the seconds that it takes for 1000 tasks, and the number of them that it loses.
struct Machine<F> {
    trial: F,
    blank: Measurement,
    orders: Vec<bool>,
}

impl<F: FnMut(TrialId, usize) -> (f64, u64)> Pairs for Machine<F> {
    fn announce(&mut self, _: Phase, _: &[Cell], _: u32) {}

    fn run(&mut self, id: TrialId, base_first: bool) -> anyhow::Result<[Measurement; 2]> {
        self.orders.push(base_first);
        Ok([0, 1].map(|side| {
            let (seconds, lost) = (self.trial)(id, side);
            let mut trial = self.blank.clone();
            let (all, done) = (&mut trial.all, 1000 - lost);
            (all.counts.offered, all.counts.completed, all.delivered) = (1000, done, done);
            trial.measured_s = seconds;
            trial
        }))
    }
}

/// Also returns whether the base went first, for each pair.
fn try_gate(
    plan: &str,
    trial: impl FnMut(TrialId, usize) -> (f64, u64),
) -> anyhow::Result<(Comparison, Vec<bool>)> {
    let plan = Source::built_in(plan).plan().unwrap();
    let Experiment { plan, design, .. } = Experiment::new(plan, &Harness::default()).unwrap();
    let (none, counts) = (Distribution::merge([]), Counts::default());
    let blank = json!({
        "all": { "counts": counts, "delivered": 0, "latency": none, "wait": none },
        "classes": [], "measured_s": 1, "timer_error_us": 0, "speedup": 1,
        "peak_threads": 1, "saturated": false, "timeline": [],
    });
    let mut machine = Machine {
        trial,
        blank: serde_json::from_value(blank).unwrap(),
        orders: Vec::new(),
    };
    let comparison = compare([&design; 2], &plan.gate, &mut machine)?;
    Ok((comparison, machine.orders))
}

fn gate(plan: &str, trial: impl FnMut(TrialId, usize) -> (f64, u64)) -> (Verdict, usize) {
    let (comparison, orders) = try_gate(plan, trial).unwrap();
    (comparison.verdict(), orders.len())
}

/// Counts the regressions in `gates`, on a machine whose speed jumps threefold between pairs.
fn regressions(gates: u32, slowdown: f64, noise: f64) -> usize {
    let noise = LogNormal::new(0.0, noise).unwrap();
    let verdict = |mut random: ChaCha8Rng| {
        gate(THROUGHPUT, |id, side| {
            let mood = [1.0, 3.0][id.round as usize / 7 % 2];
            (mood * [1.0, slowdown][side] * noise.sample(&mut random), 0)
        })
    };
    let verdicts = (0..gates).map(|seed| verdict(schedule::random(seed, 0)).0);
    verdicts.filter(|o| *o == Verdict::Regression).count()
}

#[test]
fn a_change_right_at_the_margin_is_rarely_called_a_regression() {
    // This is the worst case. A rate of 1% gives more than 6 in 200 once in 230 tries.
    assert!(regressions(200, 1.1, 0.2) <= 6);
}

#[test]
fn a_slowdown_is_caught_through_noise_and_drift() {
    assert_eq!(regressions(20, 1.25, 0.1), 20);
}

#[test]
fn only_suspects_get_more_pairs_and_either_side_may_go_first() {
    let plan = format!("[pool]\nthreads = [1, 2]\n{THROUGHPUT}");
    let slow = |id: TrialId, side| (1.0 + 0.25 * (id.cell.pool * side) as f64, 0);
    let (comparison, orders) = try_gate(&plan, slow).unwrap();
    let found = comparison.findings.iter().map(|f| (f.verdict, f.trials));
    let expected = [(Verdict::Pass, 10), (Verdict::Regression, 20)];
    assert_eq!((found.collect_vec(), orders.len()), (expected.into(), 40));
    assert!((10..=30).contains(&orders.iter().filter(|first| **first).count()));
    let Evidence::Change(Change { estimate, .. }) = comparison.findings[1].evidence else {
        panic!("throughput is a change");
    };
    assert!(
        (estimate.unwrap() + 0.2).abs() < 1e-9,
        "a fifth fewer tasks"
    );
}

#[test]
fn the_screening_alone_cannot_convict() {
    let unlucky = |id: TrialId, side| match (id.phase, side) {
        (Phase::Search, 1) => (9.0, 0),
        _ => (1.0, 0),
    };
    assert_eq!(gate(THROUGHPUT, unlucky), (Verdict::Pass, 30));
}

#[test]
fn noise_that_hides_the_answer_is_no_pass() {
    let plan = format!("{THROUGHPUT}\nmargin = '5%'");
    let wild = |id: TrialId, side: usize| {
        let harm = (f64::from(id.round % 5) - 2.0) * side as f64;
        (harm.exp(), 0)
    };
    assert_eq!(gate(&plan, wild), (Verdict::Inconclusive, 90));
}

#[test]
fn a_speed_up_passes_and_a_margin_of_its_own_overrides_the_common_one() {
    let by = |factor| move |_, side: usize| ([1.0, factor][side], 0);
    assert_eq!(gate(THROUGHPUT, by(0.2)).0, Verdict::Pass);
    let plan = format!("{THROUGHPUT}\nmargin = 0.01\nthroughput_margin = '30%'");
    assert_eq!(gate(&plan, by(1.29)).0, Verdict::Pass);
    assert_eq!(gate(&plan, by(1.31)).0, Verdict::Regression);
}

#[test]
fn loss_is_judged_from_zero_and_in_proportion_when_it_is_high() {
    let losing = |lost: [u64; 2]| gate(LOSS, |_, side| (1.0, lost[side])).0;
    assert_eq!([[0, 0], [200, 210]].map(losing), [Verdict::Pass; 2]);
    assert_eq!([[0, 2], [200, 230]].map(losing), [Verdict::Regression; 2]);
}

#[test]
fn a_candidate_that_completes_nothing_is_a_regression_and_two_such_sides_an_error() {
    let stalled = gate(THROUGHPUT, |_, side| (1.0, [0, 1000][side]));
    assert_eq!(stalled.0, Verdict::Regression);
    let error = try_gate(THROUGHPUT, |_, _| (1.0, 1000)).unwrap_err();
    assert!(error.to_string().contains("no figures for throughput"));
}

#[test]
fn a_limit_fails_only_if_most_trials_miss_it() {
    let plan = format!("[objective]\nmax_loss = 0\n{THROUGHPUT}\nlimits = true");
    let missing = |every: u32| gate(&plan, |id, _| (1.0, ((id.round + 1) % every == 0).into())).0;
    let expected = [Verdict::Regression, Verdict::Inconclusive, Verdict::Pass];
    assert_eq!([1, 10, 1000].map(missing), expected);
}
