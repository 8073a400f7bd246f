//! Turns samples into comparisons with verdicts, and writes them out.

pub(crate) mod chart;
pub(crate) mod tables;

use crate::case::{Against, Check, Target};
use crate::pools::{BARE_CORES, OURS};
use crate::rounds::{Measured, Series};
use crate::statistics::Spread;

/// Linux's shortest default time slice, in microseconds.
const SCHEDULER_SLICE: f64 = 700.0;

/// A row's title and its measured cases.
pub(crate) struct Section {
    pub(crate) title: &'static str,
    pub(crate) cases: Vec<Measured>,
}

impl Section {
    fn comparisons(&self) -> Vec<Comparison> {
        let mut comparisons = Vec::new();
        for measured in &self.cases {
            let checks = measured.case.checks.iter();
            comparisons.extend(checks.map(|&check| Comparison::new(measured, check)));
        }
        // A check against one pool says nothing if that pool was left out.
        comparisons
            .retain(|line| line.peer.is_some() || !matches!(line.check.against, Against::Only(_)));
        comparisons
    }
}

/// Ours against the best peer, for one check of one case.
struct Comparison {
    label: String,
    check: Check,
    ours: Spread,
    peer: Option<(&'static str, Spread)>,
    /// Of the peer's figure over ours within each round, which met the machine in the same mood.
    ratio: Option<Spread>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Met,
    /// The median misses the target, but some round or run met it.
    MissedWithinSpread,
    Missed,
}

impl Comparison {
    fn new(measured: &Measured, check: Check) -> Self {
        let series = || {
            measured
                .series
                .iter()
                .filter(|series| series.metric == check.metric)
        };
        let ours = series()
            .find(|series| series.pool == OURS)
            .expect("ours always runs");
        let ratios = |peer: &Series| {
            let pairs = peer.values.iter().zip(&ours.values);
            measured.spread(&Vec::from_iter(pairs.map(|(peer, ours)| peer / ours)))
        };
        let is_timed = measured.case.load.is_timed();
        let rank = |peer: &Series| {
            if is_timed {
                ratios(peer).median
            } else {
                peer.values[0]
            }
        };
        let best = series()
            .filter(|series| is_rival(series.pool, check.against))
            .min_by(|a, b| rank(a).total_cmp(&rank(b)));
        let ratio = best.filter(|_| is_timed).map(ratios);
        Self {
            label: measured.case.label(),
            check,
            ours: measured.spread(&ours.values),
            peer: best.map(|best| (best.pool, measured.spread(&best.values))),
            ratio,
        }
    }

    /// None without a target, or without the peer that the target is set against.
    fn verdict(&self) -> Option<Verdict> {
        let reaches = |least| {
            self.ratio
                .map(|ratio| (ratio.median >= least, ratio.max >= least))
        };
        let (by_medians, in_some_round) = match self.check.target {
            Target::Ratio(least) => reaches(least)?,
            Target::AtMost(limit) => (self.ours.median <= limit, self.ours.min <= limit),
            Target::NoStall if self.ours.median < SCHEDULER_SLICE => (true, true),
            Target::NoStall => reaches(1.0)?,
            Target::Unset => return None,
        };
        Some(match (by_medians, in_some_round) {
            (true, _) => Verdict::Met,
            (false, true) => Verdict::MissedWithinSpread,
            (false, false) => Verdict::Missed,
        })
    }
}

fn is_rival(pool: &str, against: Against) -> bool {
    let is_peer = pool != OURS && pool != BARE_CORES;
    match against {
        Against::Peers => is_peer,
        Against::PeersExcept(other) => is_peer && pool != other,
        Against::Only(other) => pool == other,
    }
}

/// About three significant digits.
fn short(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}
