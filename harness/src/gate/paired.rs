//! The gate's method: screen every cell with a few pairs, then confirm the suspects on new ones.
//!
//! The screening's pairs picked the suspects, so they have no part in convicting them.

use std::ops::Range;

use itertools::Itertools;
use rand::{RngExt, seq::SliceRandom};

use super::{BASE, CANDIDATE, Check, Comparison, FALSE_ALARM, Finding, Subject, Verdict};
use crate::plan::{Cell, Clock, Design, Rules};
use crate::schedule;
use crate::store::{Phase, TrialId};
use crate::trial::Measurement;

pub(crate) const SCREENING_PAIRS: u32 = 10;
/// The counts of new pairs at which a suspect is judged, until it is decided.
const LOOKS: [u32; 3] = [20, 40, 80];

/// Runs the trials of the two sides.
pub(crate) trait Pairs {
    /// Called before each stage, with the number of pairs that each of `cells` is about to get.
    fn announce(&mut self, phase: Phase, cells: &[Cell], pairs: u32);
    /// Returns the base's measurement, then the candidate's.
    fn run(&mut self, id: TrialId, base_first: bool) -> anyhow::Result<[Measurement; 2]>;
}

/// A cell that is being judged.
struct Contest<'a> {
    cell: Cell,
    subject: Subject<'a>,
    /// Those of the present phase.
    trials: [Vec<Measurement>; 2],
    checks: Vec<(Check, Option<Finding>)>,
}

fn is_open(finding: Option<&Finding>) -> bool {
    finding.is_none_or(|finding| finding.verdict == Verdict::Inconclusive)
}

impl Contest<'_> {
    fn open_checks(&self) -> usize {
        let open = (self.checks.iter()).filter(|(_, finding)| is_open(finding.as_ref()));
        open.count()
    }

    fn judge(&mut self, risk: f64) {
        let trials = self.trials.each_ref().map(Vec::as_slice);
        for (check, finding) in &mut self.checks {
            if is_open(finding.as_ref()) {
                *finding = Some(self.subject.judge(*check, trials, risk));
            }
        }
    }
}

/// The two designs differ in their pools at most.
pub(crate) fn compare(
    [base, design]: [&Design; 2],
    rules: &Rules,
    pairs: &mut impl Pairs,
) -> anyhow::Result<Comparison> {
    let contest = |cell: Cell| {
        let pools = [base, design].map(|side| side.pools[cell.pool].label());
        let subject = Subject {
            load: &design.loads[cell.load],
            pool: pools.iter().dedup().join(" → "),
            rules,
            objective: &design.objective,
            paired: true,
        };
        anyhow::Ok(Contest {
            cell,
            checks: subject.checks()?.into_iter().map(|c| (c, None)).collect(),
            trials: Default::default(),
            subject,
        })
    };
    let mut contests: Vec<Contest<'_>> = design.cells().map(contest).try_collect()?;

    // With no risk to take, the screening can acquit but not convict.
    measure(
        &mut contests,
        design,
        Phase::Search,
        0..SCREENING_PAIRS,
        pairs,
    )?;
    for contest in &mut contests {
        contest.judge(0.0);
        contest.trials = Default::default();
    }
    let suspects: usize = contests.iter().map(Contest::open_checks).sum();
    let risk = FALSE_ALARM / (suspects * LOOKS.len()) as f64;
    for (done, look) in [0].into_iter().chain(LOOKS).tuple_windows() {
        measure(&mut contests, design, Phase::Confirm, done..look, pairs)?;
        contests.iter_mut().for_each(|contest| contest.judge(risk));
    }

    let checks = contests.into_iter().flat_map(|contest| contest.checks);
    let findings = checks.filter_map(|(_, finding)| finding).collect_vec();
    findings.iter().try_for_each(Finding::require_figures)?;
    Ok(Comparison {
        findings,
        notes: Vec::new(),
    })
}

/// Gives each undecided cell a pair in each round, which spreads a cell's pairs over time.
fn measure(
    contests: &mut [Contest<'_>],
    design: &Design,
    phase: Phase,
    rounds: Range<u32>,
    pairs: &mut impl Pairs,
) -> anyhow::Result<()> {
    let open = contests
        .iter_mut()
        .filter(|contest| contest.open_checks() > 0);
    let mut open = open.collect_vec();
    if open.is_empty() {
        return Ok(());
    }
    let cells = open.iter().map(|contest| contest.cell).collect_vec();
    pairs.announce(phase, &cells, rounds.end - rounds.start);
    for round in rounds {
        let mut random = schedule::random(phase.seed(&design.method, round), 2);
        open.shuffle(&mut random);
        for contest in &mut open {
            let cell = contest.cell;
            let [base, candidate] = pairs.run(
                TrialId {
                    cell,
                    phase,
                    round,
                    source: Clock::Real,
                },
                random.random(),
            )?;
            contest.trials[BASE].push(base);
            contest.trials[CANDIDATE].push(candidate);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
