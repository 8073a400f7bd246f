//! A `[[workload]]` table, and the loads that it stands for.

use std::{path::PathBuf, time::Duration};

use clap::{Args, ValueEnum};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::experiment::Context;
use super::fault::{Fault, positive, require, within};
use super::load::mean_service;
use super::value::list;
use super::{
    Arrivals, Class, Clients, Clock, Incidental, Length, Load, Method, Mode, Service, Time, Work,
};
use super::{replay, share};
use crate::trace::{MAX_CLASSES, TraceOptions};
use crate::{BUILT_IN_WORK, limits};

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

/// A `[[workload.class]]` table. What it leaves out comes from its workload.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClassKeys {
    pub name: String,
    pub share: Option<f64>,
    pub priority: Option<i32>,
    pub tag: Option<u32>,
    pub work: Option<String>,
    #[serde(default, deserialize_with = "share::read_part")]
    pub cpu_share: Option<f64>,
    pub service: Option<ServiceKind>,
    pub mean: Option<Time>,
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
        let assumes_waiting =
            (classes.iter()).all(|it| it.work == Work::Sleep && !self.states_work(&it.name));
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
            assumes_waiting: Incidental(assumes_waiting),
            variant: None,
        };
        let mut loads = arrivals.into_iter().map(load).collect_vec();
        for load in &mut loads {
            load.length.0 = length(load, context);
            check_size(load, context.method)?;
        }
        Ok(loads)
    }

    /// Whether any of its tasks run a body of the user's.
    pub(super) fn names_a_body(&self) -> bool {
        let mut names = self
            .class
            .iter()
            .flat_map(|class| &class.work)
            .chain(&self.work);
        names.any(|name| !BUILT_IN_WORK.contains(&name.as_str()))
    }

    /// Whether the plan says how much the tasks of the class `name` compute.
    pub(super) fn states_work(&self, name: &str) -> bool {
        let own = |class: &ClassKeys| {
            class.name == name && (class.work.is_some() || class.cpu_share.is_some())
        };
        self.work.is_some() || self.cpu_share.is_some() || self.class.iter().any(own)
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
        Arrivals::Closed {
            in_flight: self.in_flight.unwrap_or(depth.max(busy)),
        }
    }

    fn classes(&self, context: &Context<'_>) -> Result<Vec<Class>, Fault> {
        let whole = self.class(&ClassKeys::default(), context)?;
        if self.class.is_empty() {
            return Ok(vec![whole]);
        }
        within("class", self.class.len(), 1..=MAX_CLASSES)?;
        let distinct = self.class.iter().map(|class| &class.name).all_unique();
        require(distinct, "class", "two classes have the same name")?;
        let weighted = self
            .class
            .iter()
            .map(|class| class.share.is_some())
            .all_equal();
        require(weighted, "class", "give every class a share, or none")?;
        let mut classes: Vec<Class> = (self.class.iter().enumerate())
            .map(|(index, keys)| {
                self.class(keys, context)
                    .map_err(|f| f.under_nth("class", index))
            })
            .try_collect()?;
        let total: f64 = classes.iter().map(|class| class.share).sum();
        classes.iter_mut().for_each(|class| class.share /= total);
        Ok(classes)
    }

    pub(super) fn class(&self, keys: &ClassKeys, context: &Context<'_>) -> Result<Class, Fault> {
        let share = keys.share.unwrap_or(1.0);
        within("share", share, 1e-9..=1e9)?;
        // A class that names its own work leaves the workload's share behind.
        let cpu_share = keys
            .cpu_share
            .or(self.cpu_share.filter(|_| keys.work.is_none()));
        let work = match keys.work.as_deref().or(self.work.as_deref()) {
            None | Some("sleep") => Work::computing(cpu_share.unwrap_or(0.0)),
            Some("cpu") => Work::computing(cpu_share.unwrap_or(1.0)),
            Some(name) if context.works.contains(&name) => {
                let real = "a registered body cannot be simulated; `sweep` and `tune` measure it";
                require(context.clock == Clock::Real, "work", real)?;
                let own = "a registered body does its own computing and waiting";
                require(cpu_share.is_none(), "cpu_share", own)?;
                require(self.backend.is_none(), "backend", own)?;
                Work::Registered(name.into())
            }
            Some(name) => return Err(Fault::unknown("work", name, &context.works)),
        };
        let cv = self.cv.unwrap_or(2.0);
        let slow_share = self.slow_share.unwrap_or(0.05);
        let slow_factor = self.slow_factor.unwrap_or(20.0);
        within("cv", cv, 0.0..=100.0)?;
        within("slow_share", slow_share, 0.0..=1.0)?;
        within("slow_factor", slow_factor, 1.0..=1e6)?;
        Ok(Class {
            name: keys.name.clone(),
            share,
            priority: keys.priority.unwrap_or(0),
            tag: keys.tag.unwrap_or(0),
            work,
            service: match keys
                .service
                .or(self.service)
                .unwrap_or(ServiceKind::Exponential)
            {
                ServiceKind::Constant => Service::Constant,
                ServiceKind::Exponential => Service::Exponential,
                ServiceKind::Lognormal => Service::Lognormal { cv },
                ServiceKind::Bimodal => Service::Bimodal {
                    slow_share,
                    slow_factor,
                },
            },
            mean: keys
                .mean
                .or(self.mean)
                .map_or(Duration::from_millis(1), Time::get),
        })
    }
}

/// The length of the load's trials, unless the plan or a trace gives it.
fn length(load: &Load, context: &Context<'_>) -> Option<Length> {
    let Context { method, timing, .. } = *context;
    let outlasts_plan = context.mode == Mode::Tune && context.clock == Clock::Virtual;
    if load.replay().is_some() || timing.duration.is_some() && !outlasts_plan {
        return None;
    }
    let mut length = match context.clock {
        Clock::Real => Length::real(load, load.mean_service(), 0.0, method),
        Clock::Virtual => {
            let threads = if context.derives_sizes {
                usize::MAX
            } else {
                context.largest_pool
            };
            let needed = Length::simulated(load, context.objective, threads);
            let duration = timing.duration.map_or(Duration::ZERO, Time::get);
            Length {
                duration: needed.duration.max(duration),
                ..needed
            }
        }
    };
    if let Some(stated) = timing.warmup.filter(|_| !outlasts_plan) {
        length.warmup = stated.get();
    }
    Some(length)
}

/// Refuses a rate at which a trial would be empty, or too large.
fn check_size(load: &Load, method: &Method) -> Result<(), Fault> {
    let (rate, burst) = match load.arrivals {
        Arrivals::Closed { .. } | Arrivals::Trace(_) => return Ok(()),
        Arrivals::Constant { rate } | Arrivals::Poisson { rate } => (rate, 1),
        Arrivals::Bursts { rate, burst } => (rate, burst),
    };
    let duration = load
        .length
        .0
        .map_or(method.duration, |length| length.duration);
    let empty = "no task would arrive in a trial; raise the rate or the duration";
    require(rate * duration.as_secs_f64() >= 1.0, "rate", empty)?;
    let too_rare = "bursts would come over 7 days apart; lower this or raise the rate";
    require(
        burst as f64 / rate <= limits::TIME.as_secs_f64(),
        "burst",
        too_rare,
    )?;
    let limit = limits::TASKS_PER_TRIAL;
    let too_many =
        format_args!("a trial may offer {limit} tasks at most; lower the rate or the duration");
    let tasks = || rate * load.trial_time(method).as_secs_f64();
    // The first test keeps an absurd rate from the arithmetic of the second.
    let fits = rate * duration.as_secs_f64() <= limit as f64 && tasks() <= limit as f64;
    require(fits, "rate", too_many)
}
