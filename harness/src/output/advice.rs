//! What `tune` found, in sentences.

use std::time::Duration;

use itertools::Itertools;

use crate::number;
use crate::plan::{Cell, Clock, Load, Variant};
use crate::stats::{Assessment, Measure, Report, Row};
use crate::store::{Headroom, Phase, Trial, Tuning};
use crate::trial::Measurement;

const SHOWN_TIES: usize = 6;

impl Report<'_> {
    /// The verdict, and the sentences that back it.
    pub(super) fn advice(&self, tuning: &Tuning) -> (String, Vec<String>) {
        let (verdict, mut lines) = match tuning.choice {
            Some(choice) => self.for_choice(tuning, choice),
            None => self.without_choice(tuning),
        };
        if !tuning.complete {
            lines.push(
                "tune --resume goes on with the search, for the same or a new --budget.".into(),
            );
        }
        let searched = self
            .trials
            .iter()
            .filter(|trial| trial.id.source == tuning.source);
        if !self.trials.is_empty() {
            lines.push(format!(
                "The search {} {} in {}, and all of it took {}.",
                tuning.source.source(),
                number::count(
                    searched
                        .clone()
                        .map(|trial| trial.id.cell.pool)
                        .unique()
                        .count(),
                    "pool"
                ),
                number::count(searched.count(), "trial"),
                number::time(Duration::try_from_secs_f64(tuning.seconds).unwrap_or_default()),
            ));
        }
        (verdict, lines)
    }

    fn for_choice(&self, tuning: &Tuning, choice: usize) -> (String, Vec<String>) {
        let design = &self.run.design;
        let claim = match (tuning.complete, tuning.source) {
            (true, Clock::Real) => "No candidate with fewer threads met the objective",
            (true, Clock::Virtual) => {
                "In simulation, no candidate with fewer threads met the objective"
            }
            (false, _) => {
                "The time budget ran out, so fewer threads may do. In its trials it met the objective"
            }
        };
        let mut lines = vec![format!("{claim}: {}.", design.objective)];
        if tuning.margin > 0.0 && !tuning.stressed.is_empty() {
            let margin = number::percent(tuning.margin);
            let is_resampled =
                |load: &usize| design.loads[*load].variant == Some(Variant::Resampled);
            let too = if tuning.stressed.iter().any(is_resampled) {
                ", and resamplings of the trace"
            } else {
                ""
            };
            lines[0] +=
                &format!(" To allow for error, each had to carry a further {margin} of load{too}.");
        } else if tuning.source == Clock::Virtual && tuning.margin == 0.0 {
            lines[0] += " It has nothing to spare: no candidate met it with a margin for error.";
        }
        for load in 0..tuning.planned_loads {
            let cell = Cell { load, pool: choice };
            lines.extend(self.findings(cell, tuning.source));
            lines.extend(
                self.find(cell, tuning.source)
                    .map(|(group, row)| self.usage(group.load, row)),
            );
        }
        lines.extend(self.ties(&tuning.ties));
        lines.extend(tuning.headroom.iter().map(|found| self.headroom(*found)));
        lines.extend(self.cpu_shares(tuning));
        for &load in &tuning.stretches {
            lines.extend(self.confirmation(Cell { load, pool: choice }, tuning));
        }
        let pool = design.pools[choice].label();
        let verdict = match &tuning.unconfirmed {
            None => format!("Use {pool}."),
            Some(doubt) => format!("Use {pool}. This is unconfirmed: {doubt}."),
        };
        (verdict, lines)
    }

    fn without_choice(&self, tuning: &Tuning) -> (String, Vec<String>) {
        let (design, mut lines) = (&self.run.design, Vec::new());
        let objective = &design.objective;
        if let Some(obstacle) = tuning.obstacle.as_ref().filter(|_| self.trials.is_empty()) {
            lines.push(format!("The objective is: {objective}."));
            return (
                format!("No pool can meet the objective: {obstacle}."),
                lines,
            );
        }
        lines.extend(
            tuning
                .obstacle
                .iter()
                .map(|obstacle| format!("The likely cause: {obstacle}.")),
        );
        if let Some(pool) = tuning.nearest {
            lines.push(format!(
                "The nearest miss is {}.",
                design.pools[pool].label()
            ));
            let loads = (0..tuning.planned_loads).chain(tuning.stressed.iter().copied());
            lines
                .extend(loads.filter_map(|load| self.findings(Cell { load, pool }, tuning.source)));
            let rows = (0..tuning.planned_loads)
                .filter_map(|load| self.find(Cell { load, pool }, tuning.source));
            lines.extend(rows.map(|(group, row)| self.usage(group.load, row)));
        }
        let claim = match tuning.complete {
            true => "No candidate meets the objective",
            false => "The time budget ran out before any candidate met the objective",
        };
        (format!("{claim}: {objective}."), lines)
    }

    pub(super) fn cores(&self, load: &Load) -> String {
        number::count(
            load.cores.unwrap_or(self.run.hosts[0].machine.cores),
            "core",
        )
    }

    fn ties(&self, ties: &[usize]) -> Option<String> {
        let label = |pool: &usize| self.run.design.pools[*pool].label();
        let more = (ties.len() > SHOWN_TIES).then(|| "and more".into());
        let shown = ties
            .iter()
            .take(SHOWN_TIES)
            .map(label)
            .chain(more)
            .join("; ");
        (!ties.is_empty()).then(|| format!("These met it with as many threads: {shown}."))
    }

    /// How one pool did under one load. If it was not chosen, that is in its worst trial.
    fn findings(&self, cell: Cell, source: Clock) -> Option<String> {
        let (group, row) = self.find(cell, source)?;
        let assess =
            |found: &Measurement| Assessment::new(&self.run.design.objective, group.load, found);
        let each = row.trials.iter().map(|trial| assess(&trial.measurement));
        let worst = each.max_by(|a, b| a.usage.total_cmp(&b.usage))?;
        let is_chosen = self.tuning?.choice == Some(cell.pool);
        let (trials, tasks) = (
            number::count(row.trials.len(), "trial"),
            row.total.all.counts.offered,
        );
        let (basis, assessment) = match is_chosen || worst.is_met() || row.trials.len() == 1 {
            true => (
                format!("{} in {trials}", number::count(tasks as usize, "task")),
                assess(&row.total),
            ),
            false => (format!("the worst of {trials}"), worst),
        };
        Some(format!(
            "{}, {basis}: {}.",
            group.label(),
            assessment.findings()
        ))
    }

    /// How busy the pool is, and for a trace when it is hardest pressed.
    fn usage(&self, load: &Load, row: &Row<'_>) -> String {
        let (total, pool) = (&row.total, row.pool);
        let served_s =
            total.all.service_mean_us().unwrap_or(0.0) / 1e6 * total.all.delivered as f64;
        let share = |seconds: f64, of: usize| {
            number::percent(
                ((seconds / total.measured_s / of as f64).min(1.0) * 100.0).round() / 100.0,
            )
        };
        let cores = load.cores.unwrap_or(self.run.hosts[0].machine.cores);
        let mut text = format!(
            "On average its threads are {} busy",
            share(served_s, pool.max_threads)
        );
        if let Some(cpu_us) = total.cpu_us {
            text += &format!(
                ", and the {} {}",
                self.cores(load),
                share(cpu_us * total.speedup / 1e6, cores)
            );
        }
        if pool.capacity.is_some() && total.peak_queued > 0 {
            text += &format!(
                ". Its queue held up to {}",
                number::count(total.peak_queued, "task")
            );
        }
        if let Some((replay, worst)) = load
            .replay()
            .zip(total.worst_window())
            .filter(|_| load.rate().is_some())
        {
            let (from, to) = (replay.in_file(worst.from_s), replay.in_file(worst.to_s));
            let (missed, offered) = (worst.missed, number::count(worst.offered as usize, "task"));
            text += &format!(
                ". The trace's worst stretch is from {from} to {to}, with {missed} of {offered} late or lost"
            );
        }
        text + "."
    }

    fn headroom(&self, Headroom { holds, fails }: Headroom) -> String {
        let loads = &self.run.design.loads;
        let rate = |load: usize| number::plain(loads[load].rate().unwrap_or_default());
        let (workload, holds) = (&loads[holds].workload, rate(holds));
        match fails.map(rate) {
            Some(fails) => format!(
                "It stops meeting the objective between {holds} and {fails} tasks/s of {workload}."
            ),
            None => format!(
                "It meets the objective up to {holds} tasks/s of {workload}, the most tried."
            ),
        }
    }

    /// A sentence for each workload whose tasks were taken to wait.
    pub(super) fn cpu_shares(&self, tuning: &Tuning) -> Vec<String> {
        let loads = &self.run.design.loads;
        let share = |load: usize| match loads[load].variant {
            Some(Variant::Computing { cpu_share }) => number::percent(cpu_share),
            _ => number::percent(0.0),
        };
        let sentence = |load: &Load| {
            let (workload, cores) = (&load.workload, self.cores(load));
            let probed = tuning
                .cpu_shares
                .iter()
                .find(|it| loads[it.holds].workload == *workload);
            let limit = match probed {
                None => "may fail if they compute".into(),
                Some(Headroom { fails: None, .. }) => "holds even if they only compute".into(),
                Some(&Headroom {
                    holds,
                    fails: Some(fails),
                }) => {
                    format!(
                        "holds if they compute for up to {} of their time, and fails at {}",
                        share(holds),
                        share(fails)
                    )
                }
            };
            let whose = if load.classes.iter().all(|class| class.assumes_waiting.0) {
                "the"
            } else {
                "some"
            };
            format!(
                "Nothing says how much {whose} tasks of {workload} compute, so they were taken to wait. \
                 On {cores} the advice {limit}; --cpu-share settles it."
            )
        };
        let planned = loads
            .iter()
            .take(tuning.planned_loads)
            .unique_by(|load| &load.workload);
        planned
            .filter(|load| load.assumes_waiting())
            .map(sentence)
            .collect()
    }

    /// Each real trial of a stretch, below its prediction.
    fn confirmation(&self, cell: Cell, tuning: &Tuning) -> Vec<String> {
        let (design, load) = (&self.run.design, &self.run.design.loads[cell.load]);
        let speed = (load.speedup() > 1.0)
            .then(|| format!(", {} times as fast", number::plain(load.speedup())));
        let verb = if tuning.unconfirmed.is_none() {
            "Confirmed"
        } else {
            "Tried"
        };
        let heading = format!(
            "{verb} on the real pool, under {}{}:",
            load.label(),
            speed.unwrap_or_default()
        );
        let is_of = |trial: &&Trial| {
            (trial.id.cell, trial.id.phase) == (cell, Phase::Confirm) && trial.is_sound()
        };
        let line = |trial: &Trial| {
            let (found, source) = (&trial.measurement, trial.id.source);
            let findings = Assessment::new(&design.objective, load, found).findings();
            let mean = Measure::LatencyMean
                .of(found)
                .map(|us| format!("; mean {}", number::micros(us)));
            let word = if source == Clock::Real {
                "measured: "
            } else {
                "predicted:"
            };
            format!("  {word} {findings}{}.", mean.unwrap_or_default())
        };
        let trials = self
            .trials
            .iter()
            .filter(is_of)
            .sorted_by_key(|it| (it.id.round, it.id.source == Clock::Real));
        [heading].into_iter().chain(trials.map(line)).collect()
    }
}
