//! What to keep in mind about a run, in sentences. They may hold users' names unescaped.

use itertools::Itertools;

use crate::number;
use crate::plan::Work;
use crate::stats::{Group, Report, Row};
use crate::store::Purpose;

/// Fewer tasks than this leave a 99th percentile to a handful of them.
const FEW_TASKS: u64 = 500;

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
                self.run.hosts.iter().any(|host| !host.build.optimized),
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
                sweep && any(|row| row.total.all.counts.unfinished > 0),
                "Tasks that were unfinished when the drain ended count as lost; --drain gives them longer.",
            ),
            (
                any(|row| row.total.is_distorted()),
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
            .chain(planned.filter_map(speedup).unique())
            .chain(caveats)
            .collect()
    }

    fn missing_trials(&self) -> Option<String> {
        let design = &self.run.design;
        let planned = design.loads.len() * design.pools.len() * design.method.trials as usize;
        let found = self.trials.iter().map(|trial| trial.id).unique().count();
        let cure = match self.run.shard {
            Some(_) => "This is one shard; poolbench report merges it with the others",
            None => "A shard is missing, or the sweep did not finish",
        };
        (self.run.command == Purpose::Sweep && found < planned)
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
