//! Tells whether the machine, rather than the pool, decided a real trial's figures.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Measurement;
use crate::{number, os};

/// Other processes may take this share of the CPUs.
const FOREIGN_SHARE: f64 = 0.05;
/// The system counts idle time in ticks, so less than this says nothing.
const FOREIGN_RESOLUTION_S: f64 = 0.04;
/// The trial's threads may wait for a core for this share of their tasks' time.
const CORE_WAIT_SHARE: f64 = 0.1;
/// A producer that wakes this late was stopped, unless its own pool had the cores.
const STALL_US: f64 = 20_000.0;

/// Where the time of a trial's CPUs went, in real seconds from its start to the end of its drain.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Interference {
    /// Of all of those CPUs together.
    available_s: f64,
    idle_s: f64,
    own_s: f64,
    /// For which the trial's threads were ready to run while others had the cores.
    core_wait_s: f64,
}

/// The machine's totals as a trial starts.
pub(super) struct Baseline {
    at: Instant,
    idle: Duration,
    own: Duration,
}

impl Baseline {
    pub(super) fn now() -> Option<Self> {
        Some(Self {
            idle: os::idle_time()?.1,
            own: os::cpu_time_of_other_threads()?,
            at: Instant::now(),
        })
    }

    pub(super) fn interference(&self) -> Option<Interference> {
        let (cpus, idle) = os::idle_time()?;
        Some(Interference {
            available_s: self.at.elapsed().as_secs_f64() * cpus as f64,
            idle_s: idle.saturating_sub(self.idle).as_secs_f64(),
            own_s: os::cpu_time_of_other_threads()?
                .saturating_sub(self.own)
                .as_secs_f64(),
            core_wait_s: os::core_wait()?.as_secs_f64(),
        })
    }
}

impl Measurement {
    /// Why this real trial says more of the machine than of its pool, if it does.
    pub(crate) fn spoilage(&self) -> Option<String> {
        let real_us = |us: Option<f64>| us.unwrap_or(0.0) / self.speedup;
        let lag_us = real_us(self.generator_lag_p99_us);
        let has_spare_cores = self
            .interference
            .is_none_or(|it| it.own_s < it.available_s / 2.0);
        if has_spare_cores
            && lag_us > STALL_US.max(real_us(self.all.latency.quantile_us(0.99)) / 4.0)
        {
            return Some(format!(
                "the producer woke up to {} late",
                number::micros(lag_us)
            ));
        }
        let Interference {
            available_s,
            idle_s,
            own_s,
            core_wait_s,
        } = self.interference?;
        let foreign_s = available_s - idle_s - own_s;
        let served_s = real_us(self.all.service_mean_us()) / 1e6 * self.all.counts.completed as f64;
        let is_crowded = idle_s < available_s / 2.0
            && foreign_s > FOREIGN_RESOLUTION_S + FOREIGN_SHARE * available_s
            && core_wait_s > CORE_WAIT_SHARE * served_s;
        let share = number::percent((foreign_s / available_s * 100.0).round() / 100.0);
        is_crowded.then(|| format!("other processes took {share} of the cores"))
    }
}
