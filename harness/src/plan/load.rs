//! A workload at one rate, with every default filled in.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Method, Replay};
use crate::number;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Load {
    pub workload: String,
    pub arrivals: Arrivals,
    pub producers: usize,
    /// Never empty. A workload that names no classes has one, without a name.
    pub classes: Vec<Class>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Arrivals {
    /// A task is offered whenever fewer than `in_flight` are outstanding.
    Closed {
        in_flight: usize,
    },
    Constant {
        rate: f64,
    },
    Poisson {
        rate: f64,
    },
    /// `burst` tasks at once, evenly spaced.
    Bursts {
        rate: f64,
        burst: usize,
    },
    Trace(Replay),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Class {
    pub name: String,
    /// Of all tasks; the shares of a load add up to one.
    pub share: f64,
    pub priority: i32,
    pub work: Work,
    pub service: Service,
    #[serde(with = "humantime_serde")]
    pub mean: Duration,
}

/// What a task does for its service time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Work {
    Cpu,
    Sleep,
    Registered(String),
}

/// How service times are spread around their mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Service {
    Constant,
    Exponential,
    /// `cv` is the standard deviation over the mean.
    Lognormal {
        cv: f64,
    },
    /// `slow_share` of the tasks take `slow_factor` times as long as the others.
    Bimodal {
        slow_share: f64,
        slow_factor: f64,
    },
    /// As the trace says.
    Recorded,
}

impl Load {
    /// Tasks offered each second, in the workload's own time. A closed loop has no rate.
    pub(crate) fn rate(&self) -> Option<f64> {
        match &self.arrivals {
            Arrivals::Closed { .. } => None,
            Arrivals::Constant { rate } | Arrivals::Poisson { rate } => Some(*rate),
            Arrivals::Bursts { rate, .. } => Some(*rate),
            Arrivals::Trace(replay) => replay.rate(),
        }
    }

    /// The same tasks, arriving `factor` times as fast.
    pub(crate) fn faster(&self, factor: f64) -> Self {
        let mut load = self.clone();
        match &mut load.arrivals {
            Arrivals::Closed { .. } => {}
            Arrivals::Constant { rate } | Arrivals::Poisson { rate } => *rate *= factor,
            Arrivals::Bursts { rate, .. } => *rate *= factor,
            Arrivals::Trace(replay) => replay.crowding *= factor,
        }
        load
    }

    /// Seconds of the workload's own time that pass in one second of a trial.
    pub(crate) fn speedup(&self) -> f64 {
        match &self.arrivals {
            Arrivals::Trace(replay) => replay.speedup,
            _ => 1.0,
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.arrivals, Arrivals::Closed { .. })
    }

    /// Whether tasks take the time that the plan gives them, which a registered body need not.
    pub(crate) fn has_known_service(&self) -> bool {
        !self.classes.iter().any(Class::is_registered)
    }

    pub(crate) fn mean_service(&self) -> Duration {
        mean_service(&self.classes)
    }

    /// The names of the classes; none if the workload is not divided.
    pub(crate) fn class_names(&self) -> impl Iterator<Item = &str> {
        let divided = self.classes.len() > 1 || !self.classes[0].name.is_empty();
        self.classes
            .iter()
            .filter(move |_| divided)
            .map(|class| class.name.as_str())
    }

    /// Time for which one trial offers tasks.
    pub(crate) fn trial_time(&self, method: &Method) -> Duration {
        let period = match &self.arrivals {
            Arrivals::Trace(replay) => return replay.length(),
            Arrivals::Closed { .. } | Arrivals::Poisson { .. } => {
                return method.warmup + method.duration;
            }
            Arrivals::Constant { rate } => rate.recip(),
            Arrivals::Bursts { rate, burst } => *burst as f64 / rate,
        };
        // A part of a period would hold a whole burst, and so offer more than the rate.
        let periods = method.duration.as_secs_f64() / period * (1.0 - 1e-12);
        method.warmup + Duration::from_secs_f64(periods.ceil() * period)
    }

    /// Such as `api at 2000/s`.
    pub(crate) fn label(&self) -> String {
        match self.rate() {
            Some(rate) => format!("{} at {}/s", self.workload, number::plain(rate)),
            None => self.workload.clone(),
        }
    }
}

impl Class {
    /// Whether its tasks run a body of the user's.
    pub(super) fn is_registered(&self) -> bool {
        matches!(self.work, Work::Registered(_))
    }
}

/// Over all tasks of a mix.
pub(super) fn mean_service(classes: &[Class]) -> Duration {
    let parts = classes.iter().map(|class| class.mean.mul_f64(class.share));
    parts.sum()
}

impl Arrivals {
    /// The value of the plan's `arrivals` key.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Closed { .. } => "closed",
            Self::Constant { .. } => "constant",
            Self::Poisson { .. } => "poisson",
            Self::Bursts { .. } => "bursts",
            Self::Trace(_) => "trace",
        }
    }
}
