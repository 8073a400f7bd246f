//! One question about one cell, and its answer from the trials.

use anyhow::ensure;
use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::shift::{Shift, chance_of_majority};
use super::{BASE, CANDIDATE, Change, Evidence, Finding, INTERVAL_TAIL, Trials, Verdict};
use crate::plan::{Load, Metric, Objective, Rules};
use crate::stats::Assessment;
use crate::trial::Measurement;

/// Stands in for infinite badness, which cannot be averaged. No measured figure comes near it.
const STALLED: f64 = 25.0;

#[derive(Clone, Copy, Debug)]
pub(super) enum Check {
    /// Is the candidate within the margin of the base, for all tasks or for one class?
    Change(Metric, Option<usize>),
    /// Does the candidate meet the objective?
    Limits,
}

/// A cell, and the terms on which it is judged.
pub(super) struct Subject<'a> {
    pub load: &'a Load,
    pub pool: String,
    pub rules: &'a Rules,
    pub objective: &'a Objective,
    /// Whether trials at the same place on the two sides were run together.
    pub paired: bool,
}

impl Subject<'_> {
    pub(super) fn checks(&self) -> anyhow::Result<Vec<Check>> {
        ensure!(
            !self.rules.limits || !self.objective.is_empty(),
            "`limits` needs an objective, and the plan has none"
        );
        let classes = self.load.class_names().count();
        let of_all = (self.rules.metrics()).map(|metric| Check::Change(metric, None));
        let of_classes = (0..classes).filter(|_| classes > 1).flat_map(|class| {
            let metrics = self.rules.metrics().filter(|metric| metric.is_by_class());
            metrics.map(move |metric| Check::Change(metric, Some(class)))
        });
        let limits = self.rules.limits.then_some(Check::Limits);
        Ok(of_all.chain(of_classes).chain(limits).collect())
    }

    /// `risk` is the chance of a false regression that this answer may take.
    pub(super) fn judge(&self, check: Check, trials: Trials<'_>, risk: f64) -> Finding {
        let (class, (verdict, evidence)) = match check {
            Check::Change(metric, class) => (class, self.change(metric, class, trials, risk)),
            Check::Limits => (None, self.limits(trials[CANDIDATE], risk)),
        };
        Finding {
            load: self.load.clone(),
            pool: self.pool.clone(),
            class: class.map(|class| self.load.classes[class].name.clone()),
            verdict,
            trials: trials[CANDIDATE].len(),
            evidence,
        }
    }

    fn change(
        &self,
        metric: Metric,
        class: Option<usize>,
        trials: Trials<'_>,
        risk: f64,
    ) -> (Verdict, Evidence) {
        let values = trials.map(|side| side.iter().map(|t| metric.of(t, class)).collect_vec());
        let medians = values.each_ref().map(|side| {
            let median = Data::new(side.iter().flatten().copied().collect_vec()).median();
            median.is_finite().then_some(median)
        });
        let allowance = metric.allowance(self.rules, medians[BASE].unwrap_or(0.0));
        let shift = self.shift(values.map(|side| {
            let badness = side.into_iter().map(|value| Some(metric.badness(value?)));
            badness.collect()
        }));
        let bounds = |risk| shift.as_ref()?.bounds(risk);
        let interval = bounds(INTERVAL_TAIL);
        let verdict = if interval.is_some_and(|(_, high)| high <= allowance) {
            Verdict::Pass
        } else if bounds(risk).is_some_and(|(low, _)| low > allowance) {
            Verdict::Regression
        } else {
            Verdict::Inconclusive
        };
        let change = Change {
            metric,
            medians,
            estimate: shift.as_ref().map(|shift| metric.change(shift.estimate())),
            interval: interval.map(|(low, high)| {
                // Two or three trials can leave an interval too wide for a number to hold.
                let [a, b] = [low, high].map(|harm| metric.change(harm.clamp(-STALLED, STALLED)));
                (a.min(b), a.max(b))
            }),
            limit: metric.change(allowance),
        };
        (verdict, Evidence::Change(change))
    }

    /// There is none if neither side has a figure, or if both always stalled.
    fn shift(&self, badness: [Vec<Option<f64>>; 2]) -> Option<Shift> {
        let bounded = |badness: f64| badness.clamp(-STALLED, STALLED);
        let mut all = badness.iter().flatten().flatten();
        all.find(|badness| badness.is_finite())?;
        if self.paired {
            let pairs = badness[BASE].iter().zip(&badness[CANDIDATE]);
            let harms = pairs.filter_map(|(base, candidate)| Some((*candidate)? - (*base)?));
            let harms = harms.filter(|harm| !harm.is_nan()).map(bounded);
            return Shift::paired(&harms.collect_vec());
        }
        let [base, candidate] =
            badness.map(|side| side.into_iter().flatten().map(bounded).collect_vec());
        Shift::unpaired(&base, &candidate)
    }

    /// One stall of the machine can make all trials together miss a limit, so most must miss it.
    fn limits(&self, trials: &[Measurement], risk: f64) -> (Verdict, Evidence) {
        let assess = |trial: &Measurement| Assessment::new(self.objective, self.load, trial);
        let whole = assess(&Measurement::merge(&trials.iter().collect_vec()));
        if whole.is_met() {
            return (Verdict::Pass, Evidence::Limits(whole.met.join(", ")));
        }
        let misses = trials.iter().filter(|t| !assess(t).is_met());
        let (misses, all) = (misses.count(), trials.len());
        // A sweep's few trials are too few for the sign test, so there all of them must miss.
        let sure = match self.paired {
            true => chance_of_majority(misses, all) <= risk,
            false => misses == all && all > 1,
        };
        let verdict = match sure {
            true => Verdict::Regression,
            false => Verdict::Inconclusive,
        };
        let found = whole.missed.join(", ");
        let found = format!("{found}; missed in {misses} of {all} trials");
        (verdict, Evidence::Limits(found))
    }
}

impl Finding {
    /// A class may be too rare to have figures, but the whole may not.
    pub(super) fn require_figures(&self) -> anyhow::Result<()> {
        if let Evidence::Change(change) = &self.evidence {
            ensure!(
                change.estimate.is_some() || self.class.is_some(),
                "{} has no figures for {}: no task was completed, the speed-up is too \
                 high for the timer, or this system does not measure it",
                self.cell(),
                change.metric.title()
            );
        }
        Ok(())
    }
}
