//! The order of the search: bisection over thread counts, then queue sizes from the smallest up,
//! and successive halving among candidates of equal cost.

use std::collections::BTreeMap;

use crate::store::Phase;

/// Threads, queue slots, core threads.
type Cost = (usize, usize, usize);
type Candidate = (Cost, usize);

/// Halving leaves this many candidates for the last round and the check on fresh seeds.
const FINALISTS: usize = 2;

/// How a pool did in its first `trials` trials; see [`Assessment`](crate::stats::Assessment).
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Standing {
    pub trials: u32,
    pub usage: f64,
    pub excess: f64,
    /// The cores were busy, so fewer threads might do better.
    pub contended: bool,
}

impl Standing {
    pub(super) fn is_met(&self) -> bool {
        self.usage <= 1.0
    }

    /// Whether it has used up the allowance of all its trials, so that flawless ones from here on
    /// could not save it.
    pub(super) fn is_hopeless(&self, all_trials: u32) -> bool {
        self.usage * f64::from(self.trials) > f64::from(all_trials)
    }
}

pub(super) trait Examiner {
    /// Trials that were run before are not run again.
    fn examine(&mut self, pool: usize, phase: Phase, trials: u32) -> anyhow::Result<Standing>;

    /// Adds trials one by one, and stops early only if the pool is hopeless.
    fn examine_in_full(&mut self, pool: usize, phase: Phase, all: u32) -> anyhow::Result<Standing> {
        let mut standing = self.examine(pool, phase, 1)?;
        while standing.trials < all && !standing.is_hopeless(all) {
            standing = self.examine(pool, phase, standing.trials + 1)?;
        }
        Ok(standing)
    }
}

pub(super) struct Search {
    /// Cheapest first.
    candidates: Vec<Candidate>,
    trials: u32,
    /// The latest of each pool that was tried.
    standings: BTreeMap<usize, Standing>,
    /// The cheapest pool so far that passed on fresh seeds too.
    pub choice: Option<usize>,
}

impl Search {
    pub(super) fn new(mut candidates: Vec<Candidate>, trials: u32) -> Self {
        candidates.sort_unstable();
        Self {
            candidates,
            trials,
            standings: BTreeMap::new(),
            choice: None,
        }
    }

    pub(super) fn run(&mut self, examiner: &mut impl Examiner) -> anyhow::Result<()> {
        let candidates = self.candidates.clone();
        let sizes: Vec<_> = candidates.chunk_by(|a, b| a.0.0 == b.0.0).collect();
        self.bisect(&sizes, examiner).map(drop)
    }

    /// Each of `sizes` holds the candidates with one number of threads. Returns whether any passed.
    fn bisect(
        &mut self,
        sizes: &[&[Candidate]],
        examiner: &mut impl Examiner,
    ) -> anyhow::Result<bool> {
        let Some(middle) = sizes.len().checked_sub(1).map(|last| last / 2) else {
            return Ok(false);
        };
        let (fewer, more) = (&sizes[..middle], &sizes[middle + 1..]);
        for equals in sizes[middle].chunk_by(|a, b| a.0 == b.0) {
            if self.halve(equals.iter().map(|(_, pool)| *pool).collect(), examiner)? {
                self.bisect(fewer, examiner)?;
                return Ok(true);
            }
        }
        // With cores to spare, what these threads cannot do fewer cannot do either.
        let contended = sizes[middle]
            .iter()
            .any(|(_, pool)| self.standings[pool].contended);
        Ok(contended && self.bisect(fewer, examiner)? || self.bisect(more, examiner)?)
    }

    /// Looks for a pool that passes among `waiting`, which all cost the same.
    fn halve(
        &mut self,
        mut waiting: Vec<usize>,
        examiner: &mut impl Examiner,
    ) -> anyhow::Result<bool> {
        // Those that halving set aside get their turn if the finalists fail.
        while !waiting.is_empty() {
            let mut field = std::mem::take(&mut waiting);
            let mut trials = 1;
            loop {
                for &pool in &field {
                    if self
                        .standings
                        .get(&pool)
                        .is_none_or(|found| found.trials < trials)
                    {
                        self.standings
                            .insert(pool, examiner.examine(pool, Phase::Search, trials)?);
                    }
                }
                field.retain(|pool| !self.standings[pool].is_hopeless(self.trials));
                field.sort_by(|a, b| self.standings[a].usage.total_cmp(&self.standings[b].usage));
                if trials == self.trials {
                    break;
                }
                waiting
                    .extend(field.drain(field.len().div_ceil(2).max(FINALISTS).min(field.len())..));
                trials = (trials * 2).min(self.trials);
            }
            for pool in field {
                let fresh = examiner.examine_in_full(pool, Phase::Confirm, self.trials)?;
                self.standings.insert(pool, fresh);
                if fresh.is_met() {
                    self.choice = Some(pool);
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub(super) fn ties(&self) -> Vec<usize> {
        let chosen = self
            .candidates
            .iter()
            .find(|(_, pool)| Some(*pool) == self.choice);
        let ties = self.candidates.iter().filter(|(cost, pool)| {
            chosen.is_some_and(|chosen| chosen.0 == *cost && chosen.1 != *pool)
                && self.standings.get(pool).is_some_and(Standing::is_met)
        });
        ties.map(|(_, pool)| *pool).collect()
    }

    pub(super) fn nearest_miss(&self) -> Option<usize> {
        let tried = self
            .standings
            .iter()
            .filter(|(_, found)| self.choice.is_none() && found.excess.is_finite());
        tried
            .min_by(|a, b| a.1.excess.total_cmp(&b.1.excess))
            .map(|(pool, _)| *pool)
    }
}

#[cfg(test)]
mod tests;
