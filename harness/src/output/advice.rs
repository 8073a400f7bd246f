//! What `tune` found, in sentences.

use std::time::Duration;

use itertools::Itertools;

use crate::number;
use crate::stats::{Assessment, Report};
use crate::store::{Headroom, Phase, Tuning};
use crate::trial::Measurement;

const SHOWN_TIES: usize = 6;

impl Report<'_> {
    /// The verdict, and the sentences that back it.
    pub(super) fn advice(&self, tuning: &Tuning) -> (String, Vec<String>) {
        let design = &self.run.design;
        let label = |pool: usize| design.pools[pool].label();
        let mut lines = Vec::new();
        let verdict = if let Some(choice) = tuning.choice {
            let claim = match tuning.complete {
                true => "It is the cheapest candidate that meets the objective",
                false => {
                    "The time budget ran out, so a cheaper one may exist. It meets the objective"
                }
            };
            lines.push(format!("{claim}: {}.", design.objective));
            lines.extend(self.findings(choice));
            lines.push(self.ties(&tuning.ties));
            lines.extend(tuning.headroom.iter().map(|found| self.headroom(*found)));
            format!("Use {}.", label(choice))
        } else {
            if let Some(nearest) = tuning.nearest {
                lines.push(format!("The nearest miss is {}.", label(nearest)));
                lines.extend(self.findings(nearest));
            }
            let claim = match tuning.complete {
                true => "No candidate meets the objective",
                false => "The time budget ran out before any candidate met the objective",
            };
            format!("{claim}: {}.", design.objective)
        };
        if !tuning.complete {
            lines.push(
                "tune --resume goes on with the search, for the same or a new --budget.".into(),
            );
        }
        let tried = self.trials.iter().map(|trial| trial.id.cell.pool).unique();
        lines.push(format!(
            "The search measured {} of {} in {}, and took {}.",
            tried.count(),
            number::count(design.pools.len(), "candidate"),
            number::count(self.trials.len(), "trial"),
            number::time(Duration::try_from_secs_f64(tuning.seconds).unwrap_or_default()),
        ));
        (verdict, lines)
    }

    fn ties(&self, ties: &[usize]) -> String {
        if ties.is_empty() {
            return "Nothing of the same cost ties with it.".into();
        }
        let label = |pool: &usize| self.run.design.pools[*pool].label();
        let more = (ties.len() > SHOWN_TIES).then(|| "and more".into());
        let shown = ties
            .iter()
            .take(SHOWN_TIES)
            .map(label)
            .chain(more)
            .join("; ");
        format!("These cost the same and met the objective in their trials too: {shown}.")
    }

    /// How one pool did under each planned load; on fresh seeds, if it got that far.
    fn findings(&self, pool: usize) -> Vec<String> {
        let rows = self
            .rows()
            .filter(|(group, row)| row.cell.pool == pool && self.is_planned(group));
        let findings = rows.map(|(group, row)| {
            let fresh = row
                .trials
                .iter()
                .any(|trial| trial.id.phase == Phase::Confirm);
            let trials = row
                .trials
                .iter()
                .filter(|trial| (trial.id.phase == Phase::Confirm) == fresh);
            let trials = trials.map(|trial| &trial.measurement).collect_vec();
            let assessment = Assessment::new(
                &self.run.design.objective,
                group.load,
                &Measurement::merge(&trials),
            );
            let missed = assessment
                .missed
                .iter()
                .map(|found| format!("{found}, which misses"));
            format!(
                "{}, in {}{}: {}.",
                group.load.label(),
                number::count(trials.len(), "trial"),
                if fresh { " on fresh seeds" } else { "" },
                missed.chain(assessment.met.iter().cloned()).join("; "),
            )
        });
        findings.collect()
    }

    fn headroom(&self, Headroom { holds, fails }: Headroom) -> String {
        let loads = &self.run.design.loads;
        let rate = |load: usize| number::plain(loads[load].rate().unwrap_or_default());
        let workload = &loads[holds].workload;
        match fails {
            Some(fails) => format!(
                "It stops meeting the objective between {} and {} tasks/s of {workload}.",
                rate(holds),
                rate(fails)
            ),
            None => format!(
                "It meets the objective up to {} tasks/s of {workload}, the most tried.",
                rate(holds)
            ),
        }
    }
}
