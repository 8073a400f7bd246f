//! What a run found, in sentences. They may hold users' names unescaped.

use std::fmt;

use itertools::Itertools;

use crate::number;
use crate::stats::{Assessment, Group, Measure, Report, Row};
use crate::store::Purpose;

/// One paragraph of a run's conclusion.
#[derive(Debug)]
pub(crate) struct Conclusion {
    /// The start, which should stand out: a tuning's verdict, or the load that the rest is about.
    pub lead: String,
    pub rest: String,
}

impl Conclusion {
    fn plain(rest: String) -> Self {
        let lead = String::new();
        Self { lead, rest }
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.lead, self.rest)
    }
}

impl Report<'_> {
    pub(crate) fn title(&self, group: &Group<'_>) -> String {
        self.on_machine(&group.label(), group)
    }

    /// Adds the group's machine to `name`, if there are several kinds.
    pub(crate) fn on_machine(&self, name: &str, group: &Group<'_>) -> String {
        match self.has_unlike_hosts() {
            true => format!("{name} on machine {}", group.host + 1),
            false => name.into(),
        }
    }

    pub(crate) fn conclusions(&self) -> Vec<Conclusion> {
        if let Some(tuning) = self.tuning {
            let (lead, details) = self.advice(tuning);
            let rest = String::new();
            let details = details.into_iter().map(Conclusion::plain);
            return [Conclusion { lead, rest }]
                .into_iter()
                .chain(details)
                .collect();
        }
        let of_group = |group| {
            let (lead, rest) = (self.title(group), format!(": {}", finding(group)));
            let cheapest = self.cheapest(group).map(Conclusion::plain);
            [Conclusion { lead, rest }].into_iter().chain(cheapest)
        };
        self.groups.iter().flat_map(of_group).collect()
    }

    /// The answer that `tune` would look for, if the plan has an objective.
    fn cheapest(&self, group: &Group<'_>) -> Option<String> {
        let objective = Some(&self.run.design.objective).filter(|goals| !goals.is_empty())?;
        // A search that was cut short has not yet tried the pools that may be cheaper.
        if group.is_distorted() || group.is_spoiled() || self.run.command == Purpose::Tune {
            return None;
        }
        let meets = |row: &&Row<'_>| Assessment::new(objective, group.load, &row.total).is_met();
        let cheapest = group
            .rows
            .iter()
            .filter(meets)
            .min_set_by_key(|row| row.pool.cost());
        let Some((first, others)) = cheapest.split_first() else {
            return Some(format!("None meets the objective: {objective}."));
        };
        let ties = match others.len() {
            0 => String::new(),
            ties => format!(", with {} of the same cost", number::count(ties, "other")),
        };
        Some(format!(
            "The cheapest that meets the objective is {}{ties}.",
            first.pool.label()
        ))
    }
}

fn finding(group: &Group<'_>) -> String {
    let best = &group.rows[0];
    if group.is_distorted() {
        return "some figures are withheld, so there is no conclusion.".into();
    }
    if group.is_spoiled() {
        return "the machine spoiled some rows, so there is no conclusion.".into();
    }
    if best.rank.is_none() {
        return "there are no figures to rank.".into();
    }
    if best.total.saturated {
        return "no configuration keeps up with this load.".into();
    }
    let value = |measure: Measure| measure.of(&best.total);
    let score = match best.on_time.zip(group.target_us) {
        Some((share, us)) => Some(format!(
            "{} done within {}",
            number::percent(share.value),
            number::micros(us)
        )),
        None => value(Measure::Throughput).map(|rate| format!("{} tasks/s", number::plain(rate))),
    };
    let figures = [
        score,
        value(Measure::LossRatio).map(|loss| format!("{} lost", number::percent(loss))),
        value(Measure::LatencyP99).map(|us| format!("p99 {}", number::micros(us))),
    ];
    let (pool, figures) = (best.pool.label(), figures.into_iter().flatten().join(", "));
    if group.rows.len() == 1 {
        return format!("{pool} gives {figures}.");
    }
    let others = &group.rows[1..];
    let noise = match others.iter().filter(|row| row.tied == Some(true)).count() {
        0 if others.iter().all(|row| row.tied == Some(false)) => {
            " Its lead is beyond the noise.".into()
        }
        0 => String::new(),
        1 => " One other is within the noise of it.".into(),
        tied => format!(" {tied} others are within the noise of it."),
    };
    format!("best is {pool}, with {figures}.{noise}")
}
