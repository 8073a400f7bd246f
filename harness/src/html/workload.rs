//! Gathers the loads of one workload, and picks the configurations that its charts follow.

use itertools::Itertools;

use super::{MAX_LOADS, mark::Mark};
use crate::plan::{Clock, Pool};
use crate::stats::{Group, Report, Row};

/// One workload on one kind of machine, at each of its rates.
pub(super) struct Workload<'a> {
    pub report: &'a Report<'a>,
    /// From the lightest load to the heaviest; never empty.
    pub groups: Vec<&'a Group<'a>>,
    /// A leader keeps its mark in every chart of the workload.
    pub leaders: Vec<Leader<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Leader<'a> {
    pub index: usize,
    pub pool: &'a Pool,
    pub mark: Mark,
}

impl<'a> Leader<'a> {
    pub(super) fn row(self, group: &'a Group<'a>) -> Option<&'a Row<'a>> {
        group.rows.iter().find(|row| row.cell.pool == self.index)
    }
}

impl<'a> Workload<'a> {
    /// Also returns how many loads are left out.
    pub(super) fn all(report: &'a Report<'a>) -> (Vec<Self>, usize) {
        let key = |group: &Group<'a>| (group.host, &group.load.workload, group.source);
        // What a tuning has varied other than in its rate is in the conclusion.
        let plain = || {
            report
                .groups
                .iter()
                .filter(|group| group.load.variant.is_none())
        };
        let shown = || plain().take(MAX_LOADS);
        let workloads = shown().map(key).unique().map(|wanted| {
            let groups = shown().filter(|group| key(group) == wanted);
            let rate = |group: &Group<'_>| group.load.rate().unwrap_or_default();
            Self::new(
                report,
                groups
                    .sorted_by(|a, b| rate(a).total_cmp(&rate(b)))
                    .collect(),
            )
        });
        (workloads.collect(), plain().count() - shown().count())
    }

    fn new(report: &'a Report<'a>, groups: Vec<&'a Group<'a>>) -> Self {
        let mut workload = Self {
            report,
            groups,
            leaders: Vec::new(),
        };
        let indices = workload.front_runners().into_iter().unique();
        let leader = |(index, mark)| Leader {
            index,
            pool: &report.run.design.pools[index],
            mark,
        };
        workload.leaders = indices.zip(Mark::leaders()).map(leader).collect();
        workload
    }

    pub(super) fn title(&self) -> String {
        let group = self.groups[0];
        let simulated = if group.source == Clock::Virtual {
            " (simulated)"
        } else {
            ""
        };
        self.report.on_machine(&group.load.workload, group) + simulated
    }

    pub(super) fn planned(&self) -> impl DoubleEndedIterator<Item = &'a Group<'a>> {
        let groups = self.groups.iter().copied();
        groups.filter(|group| self.report.is_planned(group))
    }

    /// The load that tells configurations apart best: the heaviest that one of them can carry.
    pub(super) fn focus(&self) -> &'a Group<'a> {
        let carried =
            |group: &&Group<'_>| group.rows[0].rank.is_some() && !group.rows[0].total.saturated;
        self.planned().rfind(carried).unwrap_or(self.groups[0])
    }

    pub(super) fn mark(&self, row: &Row<'_>) -> Option<Mark> {
        let leader = self
            .leaders
            .iter()
            .find(|leader| leader.index == row.cell.pool);
        leader.map(|leader| leader.mark)
    }

    /// Indices of pools, from the one that most deserves a line in the charts.
    fn front_runners(&self) -> Vec<usize> {
        let pool = |row: &Row<'_>| row.cell.pool;
        let ranked = self.focus().rows.iter();
        if self.report.tuning.is_some() {
            // The search spent its trials on the close calls.
            let finalists = ranked.sorted_by_key(|row| std::cmp::Reverse(row.trials.len()));
            let featured = self.report.featured_pool().into_iter();
            return featured.chain(finalists.map(pool)).collect();
        }
        let best_of_each = self.planned().rev().map(|group| &group.rows[0]);
        let best = ranked.clone().take(1).chain(best_of_each).chain(ranked);
        best.map(pool).collect()
    }
}
