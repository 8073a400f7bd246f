//! From trials to ranked rows with intervals. A trial is one observation.

mod agreement;
mod assessment;
mod estimate;
mod measure;
mod rank;
mod theory;

use std::collections::BTreeMap;

pub(crate) use agreement::disagreement;
pub(crate) use assessment::Assessment;
pub(crate) use estimate::Estimate;
pub(crate) use measure::Measure;
pub(crate) use theory::Fit;

use crate::plan::{Cell, Clock, Load, Pool};
use crate::store::{Results, Run, Trial, Tuning};
use crate::trial::Measurement;

/// Everything that is said about a run, in any form.
#[derive(Debug)]
pub(crate) struct Report<'a> {
    pub run: &'a Run,
    pub trials: &'a [Trial],
    pub tuning: Option<&'a Tuning>,
    pub groups: Vec<Group<'a>>,
}

/// Rows that may be compared: one workload at one rate, on one clock and one kind of machine.
#[derive(Debug)]
pub(crate) struct Group<'a> {
    pub load: &'a Load,
    pub source: Clock,
    /// The index of the first of the run's hosts that is of this kind.
    pub host: usize,
    /// The latency by which rows are ranked. A closed loop has none, and is ranked by throughput.
    pub target_us: Option<f64>,
    /// Best first; never empty.
    pub rows: Vec<Row<'a>>,
}

/// One pool under one load.
#[derive(Debug)]
pub(crate) struct Row<'a> {
    pub cell: Cell,
    pub pool: &'a Pool,
    /// Never empty. Those that are not sound are left out, unless all are.
    pub trials: Vec<&'a Trial>,
    /// All of the trials together.
    pub total: Measurement,
    /// The share of offered tasks that were done within the group's target.
    pub on_time: Option<Estimate>,
    /// From 1. A row whose figures are withheld has none.
    pub rank: Option<usize>,
    /// Whether it differs from the best row by no more than the noise; true of the best itself.
    /// Single trials cannot tell.
    pub tied: Option<bool>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(results: &'a Results) -> Self {
        let run = &results.run;
        let kind = |host: usize| {
            run.hosts
                .iter()
                .position(|other| other.is_like(&run.hosts[host]))
        };
        let mut sorted = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for trial in &results.trials {
            let host = kind(trial.host).unwrap_or(trial.host);
            let group = sorted
                .entry((host, trial.id.cell.load, trial.id.source))
                .or_default();
            group.entry(trial.id.cell).or_default().push(trial);
        }
        let group = |((host, load, source), cells): (
            (usize, usize, Clock),
            BTreeMap<Cell, Vec<&'a Trial>>,
        )| {
            let load = &run.design.loads[load];
            let row =
                |(cell, trials): (Cell, _)| Row::new(cell, &run.design.pools[cell.pool], trials);
            let mut rows: Vec<Row<'a>> = cells.into_iter().map(row).collect();
            let target_us = rank::target_us(load, &run.design.objective, &rows);
            rank::rank(&mut rows, target_us);
            Group {
                load,
                source,
                host,
                target_us,
                rows,
            }
        };
        Self {
            run,
            trials: &results.trials,
            tuning: results.tuning.as_ref(),
            groups: sorted.into_iter().map(group).collect(),
        }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (&Group<'a>, &Row<'a>)> {
        self.groups
            .iter()
            .flat_map(|group| group.rows.iter().map(move |row| (group, row)))
    }

    /// False of a load that a tuning made from the plan's.
    pub(crate) fn is_planned(&self, group: &Group<'_>) -> bool {
        let load = group.rows[0].cell.load;
        self.tuning.is_none_or(|tuning| load < tuning.planned_loads)
    }

    /// The pool that a tuning chose or, failing that, its nearest miss.
    pub(crate) fn featured_pool(&self) -> Option<usize> {
        self.tuning
            .and_then(|tuning| tuning.choice.or(tuning.nearest))
    }

    /// The row of a cell, from the first kind of machine that has it.
    pub(crate) fn find(&self, cell: Cell, source: Clock) -> Option<(&Group<'a>, &Row<'a>)> {
        self.rows()
            .find(|(group, row)| (row.cell, group.source) == (cell, source))
    }

    /// Whether the run was measured on unlike machines or builds.
    pub(crate) fn has_unlike_hosts(&self) -> bool {
        self.groups
            .iter()
            .any(|group| group.host != self.groups[0].host)
    }
}

impl Group<'_> {
    /// The load's label, and whether it was simulated.
    pub(crate) fn label(&self) -> String {
        match self.source {
            Clock::Real => self.load.label(),
            Clock::Virtual => format!("{} (simulated)", self.load.label()),
        }
    }

    /// Whether any row has only spoiled trials, which leaves the best one unknown.
    pub(crate) fn is_spoiled(&self) -> bool {
        self.rows.iter().any(|row| row.spoilage().is_some())
    }

    /// Whether the figures of any row are withheld, which leaves the best one unknown.
    pub(crate) fn is_distorted(&self) -> bool {
        self.rows.iter().any(|row| row.total.is_distorted())
    }
}

impl<'a> Row<'a> {
    fn new(cell: Cell, pool: &'a Pool, mut trials: Vec<&'a Trial>) -> Self {
        if trials.iter().any(|trial| trial.is_sound()) {
            trials.retain(|trial| trial.is_sound());
        }
        let measurements: Vec<_> = trials.iter().map(|trial| &trial.measurement).collect();
        let total = Measurement::merge(&measurements);
        Self {
            cell,
            pool,
            trials,
            total,
            on_time: None,
            rank: None,
            tied: None,
        }
    }

    /// How the machine disturbed the row, if it did so in every trial.
    pub(crate) fn spoilage(&self) -> Option<&'a str> {
        self.trials
            .iter()
            .find_map(|trial| trial.spoiled.as_deref())
    }

    /// The rank, after a `=` if the row is within the noise of a better one.
    pub(crate) fn marked_rank(&self) -> Option<String> {
        let rank = self.rank?;
        let is_tied = rank > 1 && self.tied == Some(true);
        Some(format!("{}{rank}", if is_tied { "=" } else { "" }))
    }

    /// Words for what is wrong with the row's figures.
    pub(crate) fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        let saturated = self.total.saturated.then_some("saturated");
        let distorted = self.total.is_distorted().then_some("distorted");
        let spoiled = self.spoilage().map(|_| "spoiled");
        saturated.into_iter().chain(distorted).chain(spoiled)
    }

    /// A figure of all tasks, if it was measured.
    pub(crate) fn estimate(&self, measure: Measure) -> Option<Estimate> {
        self.class_estimate(measure, None)
    }

    pub(crate) fn class_estimate(
        &self,
        measure: Measure,
        class: Option<usize>,
    ) -> Option<Estimate> {
        let of = |measurement: &Measurement| measure.of_class(measurement, class);
        match measure {
            Measure::LossRatio => self.estimate_of(of, 1.0),
            _ if measure.is_extreme() => of(&self.total).map(Estimate::bare),
            _ => self.estimate_of(of, f64::INFINITY),
        }
    }

    fn estimate_of(&self, of: impl Fn(&Measurement) -> Option<f64>, most: f64) -> Option<Estimate> {
        let each: Vec<f64> = self
            .trials
            .iter()
            .filter_map(|trial| of(&trial.measurement))
            .collect();
        Some(Estimate::new(of(&self.total)?, &each, most))
    }
}
