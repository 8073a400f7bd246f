//! Runs trials as the search asks for them, within the budget, and holds them against the objective.

use std::time::{Duration, Instant};

use super::search::{Examiner, Standing};
use crate::bench::{self, Bench};
use crate::os;
use crate::plan::{Cell, Pool};
use crate::stats::Assessment;
use crate::store::{Phase, TrialId};
use crate::trial::Measurement;

/// With more of the cores in use than this, extra threads may do harm.
const CONTENDED: f64 = 0.7;
/// Misses with room to spare after which larger queues are left out. One could be a stall of the
/// machine.
const ROOMY_MISSES: usize = 2;

/// The next trial would not end within the time budget.
#[derive(Debug, thiserror::Error)]
#[error("the time budget ran out")]
pub(super) struct OutOfTime;

pub(super) struct Judge<'b, 'a> {
    pub bench: &'b mut Bench<'a>,
    /// The loads under which a pool must meet the objective, hardest first.
    pub loads: Vec<usize>,
    deadline: Instant,
    /// The most by which a trial has outlasted its estimate, usually in draining a backlog.
    overrun: Duration,
    /// Pools that missed the objective although their queue never filled.
    roomy_misses: Vec<&'a Pool>,
}

impl<'b, 'a> Judge<'b, 'a> {
    pub(super) fn new(bench: &'b mut Bench<'a>, loads: Vec<usize>, deadline: Instant) -> Self {
        Self {
            bench,
            loads,
            deadline,
            overrun: Duration::ZERO,
            roomy_misses: Vec::new(),
        }
    }

    /// The first `trials` trials of a cell together; `None` if one of them failed.
    fn measure(
        &mut self,
        cell: Cell,
        phase: Phase,
        trials: u32,
    ) -> anyhow::Result<Option<Measurement>> {
        let ids = (0..trials).map(|round| TrialId { cell, phase, round });
        let expected = bench::expected_time(self.bench.design, cell);
        for id in ids.clone() {
            if self.bench.get(id).is_none() {
                let started = Instant::now();
                anyhow::ensure!(started + expected + self.overrun < self.deadline, OutOfTime);
                self.bench.run(id)?;
                self.overrun = self.overrun.max(started.elapsed().saturating_sub(expected));
            }
        }
        let trials: Option<Vec<_>> = ids.map(|id| self.bench.get(id)).collect();
        Ok(trials.map(|trials| Measurement::merge(&trials)))
    }

    /// Whether this pool only adds slots to pools that missed without using the ones they had.
    fn is_pointless(&self, pool: &Pool) -> bool {
        let is_smaller_twin = |other: &&&Pool| {
            other.slots() < pool.slots()
                && Pool {
                    capacity: other.capacity,
                    ..pool.clone()
                } == ***other
        };
        self.roomy_misses.iter().filter(is_smaller_twin).count() >= ROOMY_MISSES
    }
}

impl Examiner for Judge<'_, '_> {
    fn examine(&mut self, index: usize, phase: Phase, trials: u32) -> anyhow::Result<Standing> {
        let design = self.bench.design;
        let pool = &design.pools[index];
        let unmeasured = Standing {
            trials,
            usage: f64::INFINITY,
            excess: f64::INFINITY,
            contended: false,
        };
        if phase == Phase::Search && self.is_pointless(pool) {
            return Ok(unmeasured);
        }
        let mut standing = Standing {
            trials,
            ..Standing::default()
        };
        for load in self.loads.clone() {
            let Some(found) = self.measure(Cell { load, pool: index }, phase, trials)? else {
                // A failed trial says nothing of smaller pools.
                return Ok(Standing {
                    contended: true,
                    ..unmeasured
                });
            };
            // To count it as a miss would make a dearer pool look like the cheapest.
            anyhow::ensure!(!found.is_distorted(), bench::DISTORTED);
            let assessment = Assessment::new(&design.objective, &design.loads[load], &found);
            standing.usage = standing.usage.max(assessment.usage);
            standing.excess = standing.excess.max(assessment.excess);
            standing.contended |= kept_cores_busy(&found);
            if standing.is_hopeless(design.method.trials) {
                self.roomy_misses
                    .extend(had_room(pool, &found).then_some(pool));
                break;
            }
        }
        Ok(standing)
    }
}

fn kept_cores_busy(found: &Measurement) -> bool {
    let real_us = found.measured_s / found.speedup * 1e6;
    found
        .cpu_us
        .is_none_or(|cpu_us| cpu_us / real_us > CONTENDED * os::cores() as f64)
}

/// Whether the counts prove that the queue never filled. Blocking and growing leave no count.
fn had_room(pool: &Pool, found: &Measurement) -> bool {
    let counts = found.all.counts;
    ["abort", "caller-runs", "discard", "discard-oldest"].contains(&pool.policy.as_str())
        && pool.core_threads == pool.max_threads
        && counts.rejected + counts.discarded + counts.ran_in_caller == 0
}
