//! A `[[workload]]` table, and the loads that it stands for.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::class::ClassKeys;
use super::experiment::Context;
use super::fault::{Fault, positive, require, within};
use super::load::mean_service;
use super::value::list;
use super::{Arrivals, Class, Clients, Clock, Incidental, Load, Service, Time, Work};
use super::{length, replay, share};
use crate::limits;
use crate::trace::TraceOptions;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Workload")]
pub(crate) struct Workload {
    #[arg(skip)]
    pub name: Option<String>,
    /// How tasks arrive [default: poisson]
    #[arg(long, value_name = "KIND")]
    pub arrivals: Option<ArrivalKind>,
    /// Tasks per second [default: 1000, or the trace's own]
    #[arg(long, value_delimiter = ',', value_name = "PER_S,..")]
    #[serde(deserialize_with = "list")]
    pub rate: Vec<f64>,
    /// Tasks in each burst [default: 50]
    #[arg(long, value_name = "N")]
    pub burst: Option<usize>,
    /// Tasks that a closed loop keeps outstanding [default: enough to keep every pool busy]
    #[arg(long, value_name = "N")]
    pub in_flight: Option<usize>,
    /// Threads that submit [default: 1]
    #[arg(long, value_name = "N")]
    pub producers: Option<usize>,
    /// `sleep`, `cpu` or a registered name [default: sleep]
    #[arg(long, value_name = "NAME")]
    pub work: Option<String>,
    /// The part of a task that computes, such as 30%; the rest waits [default: from the work, or the trace]
    #[arg(long, value_name = "SHARE", value_parser = share::parse_part)]
    #[serde(deserialize_with = "share::read_part")]
    pub cpu_share: Option<f64>,
    /// How many tasks can wait at once, as with a database's connections [default: no limit]
    #[arg(long, value_name = "N")]
    pub backend: Option<usize>,
    /// How service times are spread [default: exponential]
    #[arg(long, value_name = "KIND")]
    pub service: Option<ServiceKind>,
    /// Mean service time [default: 1ms]
    #[arg(long, value_name = "TIME")]
    pub mean: Option<Time>,
    /// Lognormal: standard deviation over mean [default: 2]
    #[arg(long, value_name = "RATIO")]
    pub cv: Option<f64>,
    /// Bimodal: the share of slow tasks [default: 0.05]
    #[arg(long, value_name = "SHARE")]
    pub slow_share: Option<f64>,
    /// Bimodal: how many times longer they take [default: 20]
    #[arg(long, value_name = "RATIO")]
    pub slow_factor: Option<f64>,
    /// Replay the tasks in this file
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Replay this many times as fast; figures stay in the trace's own time [default: as fast as is safe]
    #[arg(long, value_name = "FACTOR")]
    pub speedup: Option<f64>,
    #[arg(skip)]
    pub class: Vec<ClassKeys>,
    #[command(flatten)]
    #[serde(flatten)]
    pub clients: Clients,
    #[command(flatten)]
    #[serde(flatten)]
    pub reading: TraceOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ArrivalKind {
    /// A new task whenever one ends; measures the highest throughput
    Closed,
    /// Evenly spaced
    Constant,
    /// At random, as from many independent clients
    Poisson,
    /// Many at once, at even intervals
    Bursts,
    /// As recorded in a file
    Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ServiceKind {
    /// Every task takes the mean
    Constant,
    /// Many short tasks and some long ones
    Exponential,
    /// A heavy tail, set by `cv`
    Lognormal,
    /// Two lengths, set by `slow_share` and `slow_factor`
    Bimodal,
}

impl Workload {
    /// One load for each rate.
    pub(super) fn loads(&self, context: &mut Context<'_>) -> Result<Vec<Load>, Fault> {
        let implied = if self.trace.is_some() {
            ArrivalKind::Trace
        } else {
            ArrivalKind::Poisson
        };
        let kind = self.arrivals.unwrap_or(implied);
        self.check(kind, context.clock)?;
        let mut classes = self.classes(context)?;
        let rates = || {
            self.rate
                .iter()
                .copied()
                .chain(self.rate.is_empty().then_some(1000.0))
        };
        let burst = self.burst.unwrap_or(50);
        let arrivals = match kind {
            ArrivalKind::Closed => vec![self.closed_loop(&classes, context)],
            ArrivalKind::Constant => rates().map(|rate| Arrivals::Constant { rate }).collect(),
            ArrivalKind::Poisson => rates().map(|rate| Arrivals::Poisson { rate }).collect(),
            ArrivalKind::Bursts => rates()
                .map(|rate| Arrivals::Bursts { rate, burst })
                .collect(),
            ArrivalKind::Trace => replay::resolve(self, &mut classes, context)?,
        };
        self.note_unused_keys(kind, &classes, &mut context.notes);
        for class in &mut classes {
            class.assumes_waiting.0 = class.work == Work::Sleep && !self.states_work(&class.name);
        }
        let file = self.trace.as_deref().and_then(|path| path.file_stem());
        let load = |arrivals: Arrivals| Load {
            workload: match (&self.name, file) {
                (Some(name), _) => name.clone(),
                (None, Some(file)) => file.to_string_lossy().into(),
                (None, None) => arrivals.name().into(),
            },
            arrivals,
            producers: self.producers.unwrap_or(1),
            classes: classes.clone(),
            cores: context.timing.cores,
            backend: self.backend,
            clients: self.clients,
            length: Incidental(None),
            variant: None,
        };
        let mut loads = arrivals.into_iter().map(load).collect_vec();
        for load in &mut loads {
            load.length.0 = length::by_default(load, context);
            length::check_size(load, context.method)?;
        }
        Ok(loads)
    }

    /// Leaves out the columns of its trace that the first release did not read, unless they are named.
    pub(crate) fn keep_to_plain_columns(&mut self) {
        let reading = &mut self.reading;
        let columns = [
            &mut reading.cpu_column,
            &mut reading.tag_column,
            &mut reading.deadline_column,
        ];
        for column in columns.into_iter().filter(|_| self.trace.is_some()) {
            column.get_or_insert("none".into());
        }
    }

    fn check(&self, kind: ArrivalKind, clock: Clock) -> Result<(), Fault> {
        within("backend", self.backend.unwrap_or(1), 1..=limits::BACKLOG)?;
        self.clients.check()?;
        if let Some(key) = self.clients.key().filter(|_| clock == Clock::Real) {
            let message = "real trials have no clients that give up; `simulate` has, and `tune` unless the work is registered";
            return Err(Fault::new(key, message));
        }
        self.rate
            .iter()
            .try_for_each(|&rate| positive("rate", rate))?;
        let distinct = self.rate.iter().map(|rate| rate.to_bits()).all_unique();
        require(distinct, "rate", "a rate is listed twice")?;
        within(
            "producers",
            self.producers.unwrap_or(1),
            1..=limits::PRODUCERS,
        )?;
        within("burst", self.burst.unwrap_or(1), 1..=limits::BACKLOG)?;
        if let Some(in_flight) = self.in_flight {
            within(
                "in_flight",
                in_flight,
                self.producers.unwrap_or(1)..=limits::BACKLOG,
            )?;
        }
        let agree = kind == ArrivalKind::Trace || self.trace.is_none();
        require(agree, "trace", "needs arrivals = \"trace\"")
    }

    /// Says which keys change nothing, lest the user take the results for what they asked.
    fn note_unused_keys(&self, kind: ArrivalKind, classes: &[Class], notes: &mut Vec<String>) {
        let any = |test: fn(&Service) -> bool| classes.iter().map(|class| &class.service).any(test);
        let lognormal = any(|service| matches!(service, Service::Lognormal { .. }));
        let bimodal = any(|service| matches!(service, Service::Bimodal { .. }));
        let (closed, replays) = (kind == ArrivalKind::Closed, kind == ArrivalKind::Trace);
        let bursts = kind == ArrivalKind::Bursts;
        #[rustfmt::skip]
        let keys = [
            ("`rate`", !self.rate.is_empty() && closed, "open arrivals"),
            ("`burst`", self.burst.is_some() && !bursts, "arrivals = \"bursts\""),
            ("`in_flight`", self.in_flight.is_some() && !closed, "arrivals = \"closed\""),
            ("`cv`", self.cv.is_some() && !lognormal, "service = \"lognormal\""),
            ("`slow_share`", self.slow_share.is_some() && !bimodal, "service = \"bimodal\""),
            ("`slow_factor`", self.slow_factor.is_some() && !bimodal, "service = \"bimodal\""),
            ("`backoff`", self.clients.backoff.is_some() && self.clients.pause(0).is_none(), "`retries`"),
            ("`speedup`", self.speedup.is_some() && !replays, "a trace"),
            ("A reading key such as `from`", self.reading != TraceOptions::default() && !replays, "a trace"),
        ];
        let unused = keys.into_iter().filter(|(_, unused, _)| *unused);
        notes.extend(unused.map(|(key, _, needs)| format!("{key} has no effect without {needs}.")));
    }

    fn closed_loop(&self, classes: &[Class], context: &Context<'_>) -> Arrivals {
        let mean = mean_service(classes).as_secs_f64();
        // Short tasks need a deep window to hide the producer's wake-ups; long ones would only queue.
        let depth = (0.05 / mean).clamp(64.0, 1024.0) as usize;
        let busy = 2 * context.largest_pool.max(self.producers.unwrap_or(1));
        let wanted = context
            .objective
            .overall
            .min_throughput
            .filter(|_| context.derives_sizes);
        let needed = ((2.0 * wanted.unwrap_or(0.0) * mean) as usize).min(limits::BACKLOG);
        Arrivals::Closed {
            in_flight: self.in_flight.unwrap_or(depth.max(busy).max(needed)),
        }
    }
}
