//! Runs trials as the search asks for them, within the budget, and holds each against the objective.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use poolsmith::Parts;

use super::Demand;
use super::search::{Depth, Examiner, Standing};
use crate::bench::{self, Bench};
use crate::os;
use crate::plan::{Clock, Load, Pool, Variant};
use crate::stats::Assessment;
use crate::store::{Phase, TrialId};
use crate::trial::Measurement;

/// A trace with fewer rows has too few stretches to resample.
const RESAMPLED_ROWS: usize = 200;

/// The next trial would not end within the time budget.
#[derive(Debug, thiserror::Error)]
#[error("the time budget ran out")]
pub(super) struct OutOfTime;

/// Trials under one load, all of which a pool must pass.
pub(super) struct Exam {
    pub load: Load,
    /// The threads that the load keeps busy in the long run, as far as that is known.
    pub erlangs: f64,
    pub phase: Phase,
    pub trials: u32,
}

pub(super) struct Judge<'b, 'a> {
    pub bench: &'b mut Bench<'a>,
    pub planned: Vec<(Load, &'b Demand)>,
    pub clock: Clock,
    pub deadline: Instant,
    /// How many times the planned rates a pool must also carry.
    pub stress: f64,
    has_margin: bool,
    /// Whether any pool could pass a resampled trial, by its load and seed.
    passable: HashMap<(usize, u32), bool>,
    /// Whether a pool has passed under the planned loads, and then missed.
    pub has_failed_by_stress_alone: bool,
    /// The most by which trials have outlasted their estimate. Simulated ones have none.
    overrun: Duration,
}

impl<'b, 'a> Judge<'b, 'a> {
    pub(super) fn new(
        bench: &'b mut Bench<'a>,
        demands: &'b [Demand],
        clock: Clock,
        deadline: Instant,
    ) -> Self {
        bench.deadline = Some(deadline);
        Self {
            planned: bench.design.loads.iter().cloned().zip(demands).collect(),
            bench,
            clock,
            deadline,
            stress: 1.0,
            has_margin: false,
            passable: HashMap::new(),
            has_failed_by_stress_alone: false,
            overrun: Duration::ZERO,
        }
    }

    pub(super) fn set_margin(&mut self, margin: f64) {
        let headroom = self.bench.design.objective.terms.headroom;
        self.stress = (1.0 + headroom.unwrap_or(0.0)) * (1.0 + margin);
        self.has_margin = margin > 0.0;
    }

    /// The exam under planned load `index`, at `factor` times its rate.
    pub(super) fn exam(&self, index: usize, factor: f64, depth: Depth) -> Exam {
        let (load, demand) = &self.planned[index];
        // A simulated trace comes out the same on every seed.
        let is_fixed = self.clock == Clock::Virtual && load.replay().is_some();
        let (phase, trials) = match depth {
            Depth::Thorough if !is_fixed => (Phase::Confirm, self.bench.design.method.trials),
            _ => (Phase::Search, 1),
        };
        let factor = load.rate().map_or(1.0, |_| factor);
        Exam {
            load: load.faster(factor),
            erlangs: demand.erlangs() * factor,
            phase,
            trials,
        }
    }

    /// The exams beyond the planned rates.
    fn stressed(&self, depth: Depth) -> Vec<Exam> {
        let mut exams = Vec::new();
        for index in 0..self.planned.len() {
            let exam = self.exam(index, self.stress, depth);
            let is_long = exam
                .load
                .replay()
                .is_some_and(|replay| replay.rows >= RESAMPLED_ROWS);
            let resampled = (depth == Depth::Thorough
                && self.clock == Clock::Virtual
                && is_long
                && self.has_margin)
                .then(|| Exam {
                    load: exam.load.varied(Variant::Resampled),
                    phase: Phase::Confirm,
                    trials: self.bench.design.method.trials - 1,
                    ..exam
                });
            exams.extend([exam].into_iter().chain(resampled));
        }
        exams
    }

    /// Where the run has those loads.
    pub(super) fn stressed_places(&self) -> Vec<usize> {
        let place = |exam: Exam| {
            self.bench
                .design
                .loads
                .iter()
                .position(|load| *load == exam.load)
        };
        let places = self.stressed(Depth::Thorough).into_iter().filter_map(place);
        places
            .filter(|place| *place >= self.planned.len())
            .collect()
    }

    /// Gives the choice all of its trials under the planned loads, for the figures that are shown.
    pub(super) fn complete_figures(&mut self, choice: &Pool) -> anyhow::Result<()> {
        let exams = (0..self.planned.len()).map(|index| self.exam(index, 1.0, Depth::Thorough));
        match self.clock {
            Clock::Virtual => self.sit(choice, &exams.collect_vec()).map(drop),
            Clock::Real => Ok(()),
        }
    }

    /// Runs the exams' trials in order, until one is missed. Also returns that exam's place.
    pub(super) fn sit(&mut self, pool: &Pool, exams: &[Exam]) -> anyhow::Result<(Standing, usize)> {
        let mut trials = Vec::new();
        for (place, exam) in exams.iter().enumerate() {
            let (cell, phase, source) =
                (self.bench.place(&exam.load, pool)?, exam.phase, self.clock);
            trials.extend((0..exam.trials).map(|round| {
                (
                    TrialId {
                        cell,
                        phase,
                        round,
                        source,
                    },
                    place,
                )
            }));
        }
        let trials = trials.into_iter().unique_by(|(id, _)| *id);
        let (mut standing, at_once) = (
            Standing::default(),
            if self.clock == Clock::Real {
                1
            } else {
                os::cores()
            },
        );
        let mut trials = trials.collect_vec();
        while !trials.is_empty() {
            // Those that are stored take no core.
            let mut new = trials
                .iter()
                .positions(|(id, _)| self.bench.get(*id).is_none());
            let batch = trials
                .drain(..new.nth(at_once).unwrap_or(trials.len()))
                .collect_vec();
            self.run(&batch.iter().map(|(id, _)| *id).collect_vec())?;
            for (id, place) in batch {
                let found = self.judge(id, pool, &exams[place])?;
                if !found.is_met && self.is_passable(id, &exams[place].load) {
                    return Ok((found, place));
                }
                standing.peak_queued = standing.peak_queued.max(found.peak_queued);
            }
        }
        Ok((
            Standing {
                is_met: true,
                ..standing
            },
            exams.len(),
        ))
    }

    /// False of a resampling that has drawn too many long tasks, or none of a class that has a goal.
    fn is_passable(&mut self, id: TrialId, load: &Load) -> bool {
        let design = &self.bench.design;
        let seed = id.phase.seed(&design.method, id.round);
        let try_unhindered = || Demand::of(load, design, seed).unhindered.is_met();
        load.variant != Some(Variant::Resampled)
            || *self
                .passable
                .entry((id.cell.load, seed))
                .or_insert_with(try_unhindered)
    }

    fn run(&mut self, ids: &[TrialId]) -> anyhow::Result<()> {
        let design = &self.bench.design;
        let Some(new) = ids.iter().find(|id| self.bench.get(**id).is_none()) else {
            return Ok(());
        };
        let expected = match self.clock {
            Clock::Real => bench::expected_time(&design.loads[new.cell.load], &design.method),
            Clock::Virtual => Duration::ZERO,
        };
        let started = Instant::now();
        anyhow::ensure!(started + expected + self.overrun < self.deadline, OutOfTime);
        self.bench.run(ids)?;
        self.overrun = self.overrun.max(started.elapsed().saturating_sub(expected));
        Ok(())
    }

    fn judge(&self, id: TrialId, pool: &Pool, exam: &Exam) -> anyhow::Result<Standing> {
        let Some(trial) = self.bench.get(id) else {
            let cure = "a pool cannot be simulated; --measure searches with real trials";
            anyhow::ensure!(self.clock == Clock::Real, cure);
            return Ok(Standing {
                excess: f64::INFINITY,
                ..Standing::default()
            });
        };
        // To count either as a miss would make a larger pool look like the smallest.
        anyhow::ensure!(!trial.measurement.is_distorted(), bench::DISTORTED);
        anyhow::ensure!(trial.spoiled.is_none(), bench::SPOILED);
        let (found, counts) = (&trial.measurement, trial.measurement.all.counts);
        let assessment = Assessment::new(&self.bench.design.objective, &exam.load, found);
        let falls_behind = falls_behind(pool, exam, found);
        let turned_away = counts.rejected + counts.discarded + counts.ran_in_caller > 0;
        let peak_queued = found.peak_queued * slots_for_each_task(pool, &self.bench.harness.parts);
        Ok(Standing {
            is_met: assessment.is_met() && !falls_behind,
            excess: if falls_behind {
                assessment.excess.max(1.0)
            } else {
                assessment.excess
            },
            is_slow: assessment.is_slow || falls_behind || counts.timed_out > counts.rejected,
            is_lossy: assessment.is_lossy,
            was_full: peak_queued >= pool.slots() || self.clock == Clock::Real && turned_away,
            peak_queued,
        })
    }
}

/// A queue may let one tenant have only a part of its slots, as the fair queue does.
fn slots_for_each_task(pool: &Pool, parts: &Parts) -> usize {
    const SLOTS: usize = 64;
    let mut small = pool.config();
    small.capacity = small.capacity.map(|_| SLOTS.into());
    let queue = small.queue_from(parts).ok().filter(|it| it.shares_by_tag());
    let room = queue.map_or(0, |queue| queue.room());
    SLOTS.checked_div(room).unwrap_or(1).max(1)
}

/// Whether the pool was given more work than it has threads for, and only its trial was too short
/// for the queue to fill.
fn falls_behind(pool: &Pool, exam: &Exam, found: &Measurement) -> bool {
    let (load, counts) = (&exam.load, found.all.counts);
    let lasts = exam.erlangs > 0.0 || !load.has_known_service() && load.replay().is_none();
    let achieved = found
        .all
        .service_mean_us()
        .zip(load.rate().filter(|_| load.replay().is_none()));
    let erlangs = achieved
        .map_or(0.0, |(us, rate)| rate * us / 1e6)
        .max(exam.erlangs);
    let does_it_all = counts.lost() + counts.ran_in_caller == 0;
    lasts && does_it_all && !load.is_closed() && erlangs * (1.0 + 1e-9) >= pool.max_threads as f64
}

impl Examiner for Judge<'_, '_> {
    fn examine(&mut self, pool: &Pool, depth: Depth) -> anyhow::Result<Standing> {
        // The fastest loads are the likeliest to be missed.
        let planned = (0..self.planned.len()).map(|index| self.exam(index, 1.0, Depth::Brief));
        let mut exams = planned
            .sorted_by(|a, b| b.erlangs.total_cmp(&a.erlangs))
            .collect_vec();
        exams.extend(self.stressed(Depth::Brief));
        if depth == Depth::Thorough {
            exams.extend(self.stressed(depth));
        }
        let (standing, reached) = self.sit(pool, &exams)?;
        self.has_failed_by_stress_alone |= !standing.is_met && reached >= self.planned.len();
        Ok(standing)
    }
}
