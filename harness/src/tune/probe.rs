//! Finds how far the choice holds beyond the loads that it was chosen for.

use itertools::Itertools;

use super::judge::{Exam, Judge};
use super::search::Depth;
use crate::limits;
use crate::plan::{Cell, Clock, Pool, Variant};
use crate::store::{Headroom, Tuning};

/// Multiples of a workload's highest rate under which the choice is tried.
const RATES: [f64; 10] = [1.05, 1.1, 1.2, 1.35, 1.5, 1.75, 2.0, 3.0, 5.0, 8.0];
/// Parts of a task that might compute, where the workload does not say.
const CPU_SHARES: [f64; 9] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0];

/// The planned loads with the highest rate of each workload.
pub(super) fn fastest(judge: &Judge<'_, '_>) -> Vec<usize> {
    let rate = |index: &usize| judge.planned[*index].0.rate().unwrap_or(0.0);
    let workloads = (0..judge.planned.len()).chunk_by(|index| &judge.planned[*index].0.workload);
    let fastest = (workloads.into_iter())
        .filter_map(|(_, loads)| loads.max_by(|a, b| rate(a).total_cmp(&rate(b))));
    fastest.collect()
}

pub(super) fn run(
    judge: &mut Judge<'_, '_>,
    choice: &Pool,
    tuning: &mut Tuning,
) -> anyhow::Result<()> {
    // Without the first, the advice may be wrong; without the second, it only says less.
    for index in fastest(judge) {
        if judge.planned[index].0.assumes_waiting() && judge.clock == Clock::Virtual {
            let computing = CPU_SHARES.map(|cpu_share| {
                let exam = judge.exam(index, judge.stress, Depth::Thorough);
                Exam {
                    load: exam.load.varied(Variant::Computing { cpu_share }),
                    ..exam
                }
            });
            tuning
                .cpu_shares
                .push(climb(judge, choice, index, &computing)?);
        }
    }
    for index in fastest(judge) {
        let fits = |exam: &Exam| {
            let seconds = exam
                .load
                .measured(&judge.bench.design.method)
                .end
                .as_secs_f64();
            (exam.load.rate()).is_some_and(|rate| rate * seconds <= limits::TASKS_PER_TRIAL as f64)
        };
        let above = RATES.into_iter().filter(|factor| *factor > judge.stress);
        let faster = above
            .map(|factor| judge.exam(index, factor, Depth::Thorough))
            .filter(fits)
            .collect_vec();
        if judge.planned[index].0.rate().is_some() {
            let passed = judge.exam(index, judge.stress, Depth::Brief).load;
            let Cell { load, .. } = judge.bench.place(&passed, choice)?;
            tuning.headroom.push(climb(judge, choice, load, &faster)?);
        }
    }
    Ok(())
}

/// Bisects `rungs`, which lie above the load `holds`, for the first under which `pool` misses.
fn climb(
    judge: &mut Judge<'_, '_>,
    pool: &Pool,
    holds: usize,
    mut rungs: &[Exam],
) -> anyhow::Result<Headroom> {
    let mut found = Headroom { holds, fails: None };
    while !rungs.is_empty() {
        // The smallest pool rarely has much room to spare, so look low first.
        let rung = rungs.len() / 3;
        let is_met = judge.sit(pool, &rungs[rung..=rung])?.0.is_met;
        let load = judge.bench.place(&rungs[rung].load, pool)?.load;
        match is_met {
            true => (found.holds, rungs) = (load, &rungs[rung + 1..]),
            false => (found.fails, rungs) = (Some(load), &rungs[..rung]),
        }
    }
    Ok(found)
}
