//! A workload's classes, and what their tasks do.

use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::experiment::Context;
use super::fault::{Fault, require, within};
use super::{Class, Clock, Incidental, Service, ServiceKind, Time, Work, Workload, share};
use crate::BUILT_IN_WORK;
use crate::trace::MAX_CLASSES;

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

impl Workload {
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

    pub(super) fn classes(&self, context: &Context<'_>) -> Result<Vec<Class>, Fault> {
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
            assumes_waiting: Incidental(false),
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
