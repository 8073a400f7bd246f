//! A workload at one rate, with every default filled in.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Clients, Incidental, Length, Method, Replay};
use crate::number;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Load {
    pub workload: String,
    pub arrivals: Arrivals,
    pub producers: usize,
    /// Never empty. A workload that names no classes has one, without a name.
    pub classes: Vec<Class>,
    /// The target's cores, if they are not those of the machine that runs the harness.
    pub cores: Option<usize>,
    /// How many tasks can wait at once.
    pub backend: Option<usize>,
    #[serde(default)]
    pub clients: Clients,
    /// Set if trials are not as long as the method says.
    #[serde(default)]
    pub length: Incidental<Option<Length>>,
    pub variant: Option<Variant>,
}

/// How `tune` has changed one of the plan's loads, other than in its rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Variant {
    /// Each stretch of a trace is drawn from among its neighbours.
    Resampled,
    /// The tasks that are taken to wait compute for this part of their time.
    Computing { cpu_share: f64 },
    /// A part that is short enough to run, in the load's own time.
    Stretch {
        #[serde(with = "humantime_serde")]
        from: Duration,
        length: Length,
        speedup: f64,
    },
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
    #[serde(default)]
    pub tag: u32,
    pub work: Work,
    /// Set if nothing says how much of a task computes.
    #[serde(default)]
    pub assumes_waiting: Incidental<bool>,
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
    /// Computes for this part of it, and then waits.
    Mixed(f64),
    /// As each row of the trace says, or else like `Mixed` with their mean.
    Recorded(f64),
    Registered(String),
}

impl Work {
    pub(crate) fn computing(share: f64) -> Self {
        match share {
            0.0 => Self::Sleep,
            1.0 => Self::Cpu,
            _ => Self::Mixed(share),
        }
    }

    /// That of a registered body is not known, and counts as none.
    pub(crate) fn cpu_share(&self) -> f64 {
        match *self {
            Self::Cpu => 1.0,
            Self::Sleep | Self::Registered(_) => 0.0,
            Self::Mixed(share) | Self::Recorded(share) => share,
        }
    }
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
        match (self.variant, &self.arrivals) {
            (Some(Variant::Stretch { speedup, .. }), _) => speedup,
            (_, Arrivals::Trace(replay)) => replay.speedup,
            _ => 1.0,
        }
    }

    pub(crate) fn replay(&self) -> Option<&Replay> {
        match &self.arrivals {
            Arrivals::Trace(replay) => Some(replay),
            _ => None,
        }
    }

    pub(crate) fn varied(&self, variant: Variant) -> Self {
        let mut load = self.clone();
        load.variant = Some(variant);
        if let Variant::Computing { cpu_share } = variant {
            let unstated = load
                .classes
                .iter_mut()
                .filter(|class| class.assumes_waiting.0);
            unstated.for_each(|class| class.work = Work::computing(cpu_share));
        }
        load
    }

    pub(crate) fn assumes_waiting(&self) -> bool {
        self.classes.iter().any(|class| class.assumes_waiting.0)
    }

    /// The part of all service time that computes.
    pub(crate) fn cpu_share(&self) -> f64 {
        let cpu = |class: &Class| class.mean.as_secs_f64() * class.share * class.work.cpu_share();
        let share = self.classes.iter().map(cpu).sum::<f64>() / self.mean_service().as_secs_f64();
        if share.is_finite() {
            share.min(1.0)
        } else {
            0.0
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

    /// The part of a trial whose arrivals are measured, in the load's own time. None come after it.
    pub(crate) fn measured(&self, method: &Method) -> Range<Duration> {
        let Length { warmup, duration } = match (self.variant, self.replay()) {
            (Some(Variant::Stretch { length, .. }), _) => length,
            (_, Some(replay)) => return Duration::ZERO..replay.length(),
            _ => self.length.0.unwrap_or(Length {
                warmup: method.warmup,
                duration: method.duration,
            }),
        };
        let period = match &self.arrivals {
            Arrivals::Trace(_) | Arrivals::Poisson { .. } => 0.0,
            Arrivals::Closed { .. } if !self.has_known_service() => 0.0,
            Arrivals::Closed { .. } => self.mean_service().as_secs_f64(),
            Arrivals::Constant { rate } => rate.recip(),
            Arrivals::Bursts { rate, burst } => *burst as f64 / rate,
        };
        if period == 0.0 {
            return warmup..warmup + duration;
        }
        // A part of a period would hold a whole burst, or a closed loop's whole round of tasks.
        let periods = duration.as_secs_f64() / period * (1.0 - 1e-12);
        warmup..warmup + Duration::from_secs_f64(periods.ceil() * period)
    }

    /// Real time for which one trial offers tasks.
    pub(crate) fn trial_time(&self, method: &Method) -> Duration {
        let seconds = self.measured(method).end.as_secs_f64() / self.speedup();
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }

    /// Such as `api at 2000/s`.
    pub(crate) fn label(&self) -> String {
        let rate = self
            .rate()
            .map(|rate| format!(" at {}/s", number::plain(rate)));
        let variant = match self.variant {
            None => String::new(),
            Some(Variant::Resampled) => ", resampled".into(),
            Some(Variant::Computing { cpu_share }) => {
                format!(", computing {}", number::percent(cpu_share))
            }
            Some(Variant::Stretch { from, length, .. }) => {
                let start = self
                    .replay()
                    .map(|it| format!(" from {}", it.in_file(from.as_secs_f64())));
                format!(
                    ", {}{}",
                    number::time(length.duration),
                    start.unwrap_or_default()
                )
            }
        };
        format!("{}{}{variant}", self.workload, rate.unwrap_or_default())
    }
}

impl Variant {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Resampled => "resampled",
            Self::Computing { .. } => "computing",
            Self::Stretch { .. } => "stretch",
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
