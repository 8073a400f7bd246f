//! The order of the search. In each family, thread counts are tried in growing steps and then
//! bisected: first briefly, and then from the count that passes, thoroughly. Each count gets a roomy
//! queue, and another only if its trials point to one.

use std::collections::BTreeMap;

use super::Family;
use crate::plan::Pool;

/// A queue should have this many times the slots that its trials used.
const SPARE_ROOM: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Depth {
    /// One trial under each load.
    Brief,
    /// All of the trials, on fresh seeds too.
    Thorough,
}

/// How a pool did, in the trial that it missed or else in all.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Standing {
    pub is_met: bool,
    /// See [`Assessment`](crate::stats::Assessment), for this and the next two.
    pub excess: f64,
    pub is_slow: bool,
    pub is_lossy: bool,
    /// Whether a task found no room.
    pub was_full: bool,
    /// The capacity that its longest queue needed.
    pub peak_queued: usize,
}

pub(super) trait Examiner {
    /// Trials that were run before are not run again.
    fn examine(&mut self, pool: &Pool, depth: Depth) -> anyhow::Result<Standing>;
}

#[derive(Default)]
pub(super) struct Search {
    /// The pool with the fewest threads so far that passed thoroughly.
    pub choice: Option<Pool>,
    /// Those of other families that did so with as many.
    pub ties: Vec<Pool>,
    /// Those that have missed no trial so far.
    passing: Vec<Pool>,
    /// The pool that missed by the least.
    pub nearest: Option<(f64, Pool)>,
}

impl Search {
    pub(super) fn run(
        &mut self,
        families: &[Family],
        examiner: &mut impl Examiner,
    ) -> anyhow::Result<()> {
        for family in families {
            let most = self.choice.as_ref().map_or(usize::MAX, |it| it.max_threads);
            let counts = &family.threads[..family.threads.partition_point(|count| *count <= most)];
            let Some(brief) = self.fewest(family, counts, Depth::Brief, examiner)? else {
                continue;
            };
            let counts = &counts[counts.partition_point(|count| *count < brief.max_threads)..];
            let Some(pool) = self.fewest(family, counts, Depth::Thorough, examiner)? else {
                continue;
            };
            let size = |pool: &Pool| (pool.max_threads, pool.core_threads);
            match self
                .choice
                .as_ref()
                .map(|choice| size(&pool).cmp(&size(choice)))
            {
                None | Some(std::cmp::Ordering::Less) => {
                    (self.choice, self.ties) = (Some(pool), Vec::new())
                }
                Some(std::cmp::Ordering::Equal) => self.ties.push(pool),
                Some(std::cmp::Ordering::Greater) => {}
            }
        }
        Ok(())
    }

    /// The smallest pool that has missed no trial so far, for a search that was cut short.
    pub(super) fn promising(&self) -> Option<&Pool> {
        self.passing.iter().min_by_key(|pool| pool.max_threads)
    }

    /// The pool that passes with the fewest of `counts`.
    fn fewest(
        &mut self,
        family: &Family,
        counts: &[usize],
        depth: Depth,
        examiner: &mut impl Examiner,
    ) -> anyhow::Result<Option<Pool>> {
        let mut tried = BTreeMap::new();
        // What a pool needs beyond its busy threads grows with their root.
        let stride = match depth {
            Depth::Brief => counts
                .first()
                .map_or(0, |count| (*count).min(256).isqrt() / 2),
            Depth::Thorough => 0,
        };
        while let Some(index) = next(&tried, counts.len(), stride.max(1)) {
            tried.insert(index, self.fit(family, counts[index], depth, examiner)?);
        }
        Ok(tried.into_values().find_map(Result::ok))
    }

    /// Looks for a capacity with which `threads` pass. Otherwise it gives the least excess.
    fn fit(
        &mut self,
        family: &Family,
        threads: usize,
        depth: Depth,
        examiner: &mut impl Examiner,
    ) -> anyhow::Result<Result<Pool, f64>> {
        let (mut open, mut index) = (0..family.capacities.len(), family.roomy(threads));
        let mut excess = f64::INFINITY;
        loop {
            let pool = family.pool(threads, index);
            let found = self.examine(&pool, depth, examiner)?;
            if found.is_met {
                let wider = family.holding((SPARE_ROOM * found.peak_queued).next_power_of_two());
                let widens = depth == Depth::Thorough && wider > index && !family.is_room_limited;
                let wider = Some(family.pool(threads, wider)).filter(|_| widens);
                return Ok(Ok(match wider {
                    Some(wider) if self.examine(&wider, depth, examiner)?.is_met => wider,
                    _ => pool,
                }));
            }
            excess = excess.min(found.excess);
            if found.was_full && !found.is_slow {
                open.start = index + 1;
            } else if found.is_slow
                && family.may_gain_by_filling
                && !(found.was_full && found.is_lossy)
            {
                open.end = index.min(family.holding(found.peak_queued));
            } else {
                open.end = 0;
            }
            if open.is_empty() {
                return Ok(Err(excess));
            }
            // Upward in steps, since the largest queues take long to allocate.
            index = open.start
                + ((open.len() - 1) / 2).min(if open.start > index { 5 } else { usize::MAX });
        }
    }

    fn examine(
        &mut self,
        pool: &Pool,
        depth: Depth,
        examiner: &mut impl Examiner,
    ) -> anyhow::Result<Standing> {
        let found = examiner.examine(pool, depth)?;
        self.passing.retain(|it| it != pool);
        if found.is_met {
            self.passing.push(pool.clone());
        } else {
            if self.nearest.as_ref().map_or(f64::INFINITY, |it| it.0) > found.excess {
                self.nearest = Some((found.excess, pool.clone()));
            }
        }
        Ok(found)
    }
}

/// The next of `len` thread counts to try.
fn next<T>(tried: &BTreeMap<usize, Result<T, f64>>, len: usize, stride: usize) -> Option<usize> {
    let below = |index: usize| {
        tried
            .range(..index)
            .next_back()
            .map(|(below, _)| *below..index)
    };
    let above = |index: usize| {
        tried
            .range(index + 1..)
            .next()
            .map(|(above, _)| index..*above)
    };
    let middle = |gap: std::ops::Range<usize>| (gap.len() > 1).then(|| gap.start + gap.len() / 2);
    if let Some((&passed, _)) = tried.iter().find(|(_, outcome)| outcome.is_ok()) {
        return middle(below(passed)?);
    }
    let Some((&last, _)) = tried.last_key_value() else {
        return (len > 0).then_some(0);
    };
    if last + 1 < len {
        return Some((last + stride + last / 2).min(len - 1));
    }
    // Threads that compete for cores can do worse than fewer, so a step may have passed over the best.
    let misses = tried
        .iter()
        .filter_map(|(index, outcome)| Some((*index, *outcome.as_ref().err()?)));
    let (best, _) = misses.min_by(|a, b| a.1.total_cmp(&b.1))?;
    middle(
        below(best)
            .into_iter()
            .chain(above(best))
            .max_by_key(ExactSizeIterator::len)?,
    )
}

#[cfg(test)]
mod tests;
