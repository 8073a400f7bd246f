//! What to keep in mind about a run, in sentences. They may hold users' names unescaped.

use std::collections::HashSet;

use itertools::Itertools;

use crate::number;
use crate::plan::{Clock, Length, Work};
use crate::stats::{Group, Report, Row};
use crate::store::Purpose;

/// Fewer tasks than this leave a 99th percentile to a handful of them.
const FEW_TASKS: u64 = 500;
/// Shorter tasks than this spend much of their time on the queue's locks, which no simulation shows.
const SHORTEST_SIMULATED_US: f64 = 20.0;

impl Report<'_> {
    pub(crate) fn caveats(&self) -> Vec<String> {
        let any = |holds: fn(&Row<'_>) -> bool| self.rows().any(|(_, row)| holds(row));
        // A tuning shows only its choice, so the troubles of the pools that lost do not matter.
        let sweep = self.tuning.is_none();
        let has_few_tasks = |group: &Group<'_>| {
            let few = |row: &Row<'_>| row.total.all.counts.offered < FEW_TASKS;
            self.is_planned(group) && group.rows.iter().all(few)
        };
        let caveats = [
            (
                !self.groups.is_empty() && self.run.hosts.iter().any(|host| !host.build.optimized),
                "These figures are from a debug build, which is far slower than a release build.",
            ),
            (
                sweep && self.run.command == Purpose::Tune,
                "The search did not finish, so nothing was chosen; --resume continues it.",
            ),
            (
                sweep && any(|row| row.total.saturated),
                "In a row marked saturated the backlog kept growing, so its latency only reflects \
                 the trial's length.",
            ),
            (
                sweep
                    && any(|row| row.total.all.counts.unfinished > row.total.all.counts.timed_out),
                "Tasks that were unfinished when the drain ended count as lost; --drain gives them longer.",
            ),
            (
                sweep && any(|row| row.total.is_distorted()),
                "Distorted: at this speed-up the timer's error is over a tenth of the mean task, \
                 so the figures are withheld. Lower --speedup.",
            ),
            (
                self.rows().any(|(group, row)| is_oversleeping(group, row)),
                "Late wake-ups add over a tenth to tasks this short; see service_mean_us and \
                 generator_lag_p99_us.",
            ),
            (
                sweep && any(|row| row.trials.len() == 1),
                "One trial cannot tell a difference from noise; raise --trials.",
            ),
            (
                self.groups.iter().any(|group| {
                    let us = group.load.mean_service().as_secs_f64() * 1e6;
                    group.source == Clock::Virtual && us < SHORTEST_SIMULATED_US
                }),
                "With tasks this short, threads contend for the queue, which only a sweep shows.",
            ),
            (
                self.tuning.is_some()
                    && self
                        .groups
                        .iter()
                        .any(|group| self.is_finer_than_shown(group)),
                "The objective allows fewer misses than this many tasks can show.",
            ),
            (
                self.groups.iter().any(has_few_tasks),
                "So few tasks were measured that high percentiles rest on a handful of them.",
            ),
        ];
        let caveats = caveats
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, text)| text.into());
        let planned = self.groups.iter().filter(|group| self.is_planned(group));
        (self.missing_trials().into_iter().chain(self.machines()))
            .chain(self.spoiled_trials())
            .chain(self.simulation())
            .chain(self.run.notes.iter().map(|note| sentence(note)))
            .chain(planned.filter_map(speedup).unique())
            .chain(caveats)
            .collect()
    }

    /// Whether a pool that just meets the objective would have next to no misses in the group's trials.
    fn is_finer_than_shown(&self, group: &Group<'_>) -> bool {
        let offered = group
            .rows
            .iter()
            .map(|row| row.total.all.counts.offered)
            .max();
        let allowed = Length::rarest_miss(group.load, &self.run.design.objective);
        self.is_planned(group)
            && offered.is_some_and(|it| it >= FEW_TASKS && it as f64 * allowed < 3.0)
    }

    fn simulation(&self) -> Option<String> {
        let group = self
            .groups
            .iter()
            .find(|group| group.source == Clock::Virtual)?;
        let (cores, overheads) = (
            self.cores(group.load),
            self.run.hosts[group.host].overheads?,
        );
        Some(format!(
            "Simulated figures are for {cores}, with {overheads}."
        ))
    }

    fn spoiled_trials(&self) -> Option<String> {
        let sound = self.trials.iter().filter(|trial| trial.is_sound());
        let sound: HashSet<_> = sound.map(|trial| trial.id).collect();
        let left_out = self
            .trials
            .iter()
            .filter(|trial| !sound.contains(&trial.id));
        let left_out = left_out.unique_by(|trial| trial.id).collect_vec();
        let cause = left_out
            .first()?
            .spoiled
            .as_deref()
            .unwrap_or("the timer ran late");
        let trials = number::count(left_out.len(), "trial");
        Some(format!(
            "The machine spoiled {trials} ({cause}). No such trial ranks a pool; --resume runs them again."
        ))
    }

    fn missing_trials(&self) -> Option<String> {
        let design = &self.run.design;
        let planned = design.loads.len() * design.pools.len() * design.method.trials as usize;
        let found = self.trials.iter().map(|trial| trial.id).unique().count();
        let cure = match self.run.shard {
            Some(_) => "This is one shard; poolbench report merges it with the others",
            None => "A shard is missing, or the sweep did not finish",
        };
        (self.run.command.is_sweep() && found < planned)
            .then(|| format!("These are {found} of the plan's {planned} trials. {cure}."))
    }

    fn machines(&self) -> Vec<String> {
        if !self.has_unlike_hosts() {
            return Vec::new();
        }
        let kinds = self.groups.iter().map(|group| group.host).unique();
        let kinds = kinds.map(|host| format!("Machine {}: {}.", host + 1, self.run.hosts[host]));
        let apart = "Results from unlike machines or builds are not ranked against each other.";
        [apart.to_owned()].into_iter().chain(kinds).collect()
    }
}

/// A trace's notes are fragments.
fn sentence(note: &str) -> String {
    match note.ends_with('.') {
        true => note.into(),
        false => format!("In the trace: {note}."),
    }
}

fn is_oversleeping(group: &Group<'_>, row: &Row<'_>) -> bool {
    let sleeps = group
        .load
        .classes
        .iter()
        .any(|class| class.work == Work::Sleep);
    sleeps && row.total.is_stretched() && !row.total.is_distorted()
}

fn speedup(group: &Group<'_>) -> Option<String> {
    let resolution = group
        .rows
        .iter()
        .map(|row| row.total.resolution_us())
        .fold(0.0, f64::max);
    (group.load.speedup() > 1.0).then(|| {
        format!(
            "{} was replayed {} times as fast. Times and rates are the trace's own; \
             times below about {} are finer than the replay can resolve, and are left out.",
            group.load.label(),
            number::plain(group.load.speedup()),
            number::micros(resolution),
        )
    })
}
