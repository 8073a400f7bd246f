//! What a comparison found.

use std::fmt;

use crate::number;
use crate::plan::{Load, Metric};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    /// Shown to be within the margin.
    Pass,
    /// Shown to be neither within it nor beyond it.
    Inconclusive,
    /// Shown to be beyond it.
    Regression,
}

/// The result of one check.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub load: Load,
    pub pool: String,
    pub class: Option<String>,
    pub verdict: Verdict,
    /// Those of the candidate that the verdict rests on.
    pub trials: usize,
    pub evidence: Evidence,
}

#[derive(Clone, Debug)]
pub(super) enum Evidence {
    Change(Change),
    /// What was found for the goals of the objective that were missed or, if none was, for all.
    Limits(String),
}

/// Changes are shares of the base's value or, for loss, of all tasks.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub metric: Metric,
    /// Over the trials of the base, and of the candidate.
    pub medians: [Option<f64>; 2],
    pub estimate: Option<f64>,
    pub interval: Option<(f64, f64)>,
    /// The change beyond which it is a regression.
    pub limit: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    /// Never empty.
    pub(super) findings: Vec<Finding>,
    /// Sentences on what was compared, and on how far to trust it.
    pub notes: Vec<String>,
}

impl Comparison {
    pub(crate) fn verdict(&self) -> Verdict {
        let verdicts = self.findings.iter().map(|finding| finding.verdict);
        verdicts.max().unwrap_or(Verdict::Inconclusive)
    }

    fn count(&self, verdict: Verdict) -> usize {
        let alike = |finding: &&Finding| finding.verdict == verdict;
        self.findings.iter().filter(alike).count()
    }

    pub(super) fn headline(&self) -> String {
        let verdict = self.verdict();
        let found = match verdict {
            Verdict::Pass => "within the limit",
            Verdict::Inconclusive => "not decided",
            Verdict::Regression => "beyond the limit",
        };
        let all = number::count(self.findings.len(), "check");
        let count = self.count(verdict);
        format!("Verdict: {verdict}, with {count} of {all} {found}.")
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pass => "pass",
            Self::Inconclusive => "inconclusive",
            Self::Regression => "regression",
        })
    }
}
