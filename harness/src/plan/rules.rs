//! The `[gate]` table: what a comparison checks, and how much worse a figure may get.

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::Share;
use super::value::list;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Checks")]
pub(crate) struct Rules {
    /// What to check [default: throughput,latency,cpu,loss]
    #[arg(long, value_delimiter = ',', value_name = "NAME,..")]
    #[serde(deserialize_with = "list")]
    pub checks: Vec<Metric>,
    /// The slowdown that is allowed [default: 10%]
    #[arg(long, value_name = "SHARE")]
    pub margin: Option<Share>,
    /// The margin of throughput alone
    #[arg(long, value_name = "SHARE")]
    pub throughput_margin: Option<Share>,
    /// The margin of median latency alone
    #[arg(long, value_name = "SHARE")]
    pub latency_margin: Option<Share>,
    /// The margin of tail latency alone; giving it asks for that check
    #[arg(long, value_name = "SHARE")]
    pub tail_margin: Option<Share>,
    /// The margin of CPU time alone
    #[arg(long, value_name = "SHARE")]
    pub cpu_margin: Option<Share>,
    /// The share of all tasks that may be lost in addition [default: 0.1%, or the margin times the base's loss if that is more]
    #[arg(long, value_name = "SHARE")]
    pub loss_margin: Option<Share>,
    /// Also hold the candidate to the plan's objective
    #[arg(long)]
    pub limits: bool,
}

/// A figure that the two sides are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Metric {
    /// Tasks completed each second
    Throughput,
    /// Median latency
    Latency,
    /// The 99th percentile of latency
    Tail,
    /// CPU time for each task
    Cpu,
    /// The share of tasks that were not completed
    Loss,
}

impl Rules {
    /// These rules, with what they leave open taken from `other`.
    pub(crate) fn or(&self, other: &Self) -> Self {
        let listing = if self.checks.is_empty() { other } else { self };
        Self {
            checks: listing.checks.clone(),
            margin: self.margin.or(other.margin),
            throughput_margin: self.throughput_margin.or(other.throughput_margin),
            latency_margin: self.latency_margin.or(other.latency_margin),
            tail_margin: self.tail_margin.or(other.tail_margin),
            cpu_margin: self.cpu_margin.or(other.cpu_margin),
            loss_margin: self.loss_margin.or(other.loss_margin),
            limits: self.limits || other.limits,
        }
    }

    pub(crate) fn metrics(&self) -> impl Iterator<Item = Metric> {
        let wanted = |metric: &Metric| match metric {
            _ if self.checks.contains(metric) => true,
            Metric::Tail => self.tail_margin.is_some(),
            _ => self.checks.is_empty(),
        };
        Metric::value_variants().iter().copied().filter(wanted)
    }

    /// The margin that was given for this metric alone.
    pub(crate) fn own_margin(&self, metric: Metric) -> Option<f64> {
        let margin = match metric {
            Metric::Throughput => self.throughput_margin,
            Metric::Latency => self.latency_margin,
            Metric::Tail => self.tail_margin,
            Metric::Cpu => self.cpu_margin,
            Metric::Loss => self.loss_margin,
        };
        margin.map(Share::get)
    }

    pub(crate) fn common_margin(&self) -> f64 {
        self.margin.map_or(0.1, Share::get)
    }
}
