//! The reader's settings, which serve both as flags and as plan keys.

use std::time::Duration;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

/// How to read a trace. A file with well-known column names needs none of it.
#[derive(Args, Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[command(next_help_heading = "Reading a trace", about = None, long_about = None)]
#[serde(default)]
pub(crate) struct TraceOptions {
    /// The column that says when each task arrived
    #[arg(long, value_name = "NAME")]
    pub start_column: Option<String>,
    /// The column that says when each task ended, or `none`
    #[arg(long, value_name = "NAME")]
    pub end_column: Option<String>,
    /// The column that says how long each task ran, or `none`
    #[arg(long, value_name = "NAME")]
    pub duration_column: Option<String>,
    /// The column that sorts tasks into classes, or `none`
    #[arg(long, value_name = "NAME")]
    pub class_column: Option<String>,
    /// The column of priorities (higher runs first), or `none`
    #[arg(long, value_name = "NAME")]
    pub priority_column: Option<String>,
    /// The column that says for how long each task computed, or `none`
    #[arg(long, value_name = "NAME")]
    pub cpu_column: Option<String>,
    /// The column of tags, such as tenants, or `none`
    #[arg(long, value_name = "NAME")]
    pub tag_column: Option<String>,
    /// The column that says how soon each task had to start, or `none`
    #[arg(long, value_name = "NAME")]
    pub deadline_column: Option<String>,
    /// The step of the file's clock, over which arrivals are spread; 0s keeps them as written [default: from the times]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    pub tick: Option<Duration>,
    /// The unit of times and durations whose unit the file does not give
    #[arg(long)]
    pub unit: Option<Unit>,
    /// The unit of the start and end columns, whatever their names say
    #[arg(long, value_name = "UNIT")]
    pub time_unit: Option<Unit>,
    /// The unit of the duration column, whatever its name says
    #[arg(long, value_name = "UNIT")]
    pub duration_unit: Option<Unit>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The mark before a number's fraction
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// Keep JMeter's transaction rows, which add up other rows
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub keep_totals: Option<bool>,
    /// Leave out what arrives before this, counted from the first arrival (as in 90s or 10m)
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    pub from: Option<Duration>,
    /// Leave out what arrives from this on, counted from the first arrival
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    pub to: Option<Duration>,
}

/// Names a setting in a message, for users of flags and of plans alike.
pub(super) fn setting(key: &str) -> String {
    format!("--{} (`{key}` in a plan)", key.replace('_', "-"))
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Unit {
    Ns,
    Us,
    Ms,
    S,
    Min,
    H,
    D,
}

impl Unit {
    /// The unit that a word in a column's name or a cell stands for.
    pub(super) fn from_word(word: &str) -> Option<Self> {
        Some(match word {
            "ns" | "nsec" | "nano" | "nanos" | "nanoseconds" => Self::Ns,
            "us" | "µs" | "μs" | "usec" | "usecs" | "micros" | "microseconds" => Self::Us,
            "ms" | "msec" | "msecs" | "millis" | "milliseconds" => Self::Ms,
            "s" | "sec" | "secs" | "seconds" => Self::S,
            // Not "min": `duration_min` is as likely a minimum.
            "mins" | "minutes" => Self::Min,
            "hours" => Self::H,
            _ => return None,
        })
    }

    pub(super) const fn nanos(self) -> i64 {
        match self {
            Self::Ns => 1,
            Self::Us => 1_000,
            Self::Ms => 1_000_000,
            Self::S => 1_000_000_000,
            Self::Min => 60 * Self::S.nanos(),
            Self::H => 60 * Self::Min.nanos(),
            Self::D => 24 * Self::H.nanos(),
        }
    }

    pub(super) fn plural(self) -> &'static str {
        match self {
            Self::Ns => "nanoseconds",
            Self::Us => "microseconds",
            Self::Ms => "milliseconds",
            Self::S => "seconds",
            Self::Min => "minutes",
            Self::H => "hours",
            Self::D => "days",
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Decimal {
    Point,
    Comma,
}
