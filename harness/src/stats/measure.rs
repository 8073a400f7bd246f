//! The figures that are reported, by the names of their columns.

use crate::number;
use crate::trial::Measurement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Measure {
    LossRatio,
    Throughput,
    LatencyMean,
    LatencyP50,
    LatencyP90,
    LatencyP99,
    LatencyP999,
    LatencyMax,
    WaitMean,
    WaitP99,
    ServiceMean,
    GeneratorLagP99,
    SubmitP99,
    CpuPerTask,
    PeakThreads,
    PeakRss,
}

impl Measure {
    /// Those that a class has a value of its own for.
    pub(crate) const OF_TASKS: [Self; 11] = [
        Self::LossRatio,
        Self::Throughput,
        Self::LatencyMean,
        Self::LatencyP50,
        Self::LatencyP90,
        Self::LatencyP99,
        Self::LatencyP999,
        Self::LatencyMax,
        Self::WaitMean,
        Self::WaitP99,
        Self::ServiceMean,
    ];
    pub(crate) const OF_PROCESS: [Self; 5] = [
        Self::GeneratorLagP99,
        Self::SubmitP99,
        Self::CpuPerTask,
        Self::PeakThreads,
        Self::PeakRss,
    ];

    pub(crate) fn column(self) -> &'static str {
        match self {
            Self::LossRatio => "loss_ratio",
            Self::Throughput => "throughput_per_s",
            Self::LatencyMean => "latency_mean_us",
            Self::LatencyP50 => "latency_p50_us",
            Self::LatencyP90 => "latency_p90_us",
            Self::LatencyP99 => "latency_p99_us",
            Self::LatencyP999 => "latency_p999_us",
            Self::LatencyMax => "latency_max_us",
            Self::WaitMean => "wait_mean_us",
            Self::WaitP99 => "wait_p99_us",
            Self::ServiceMean => "service_mean_us",
            Self::GeneratorLagP99 => "generator_lag_p99_us",
            Self::SubmitP99 => "submit_p99_us",
            Self::CpuPerTask => "cpu_us_per_task",
            Self::PeakThreads => "peak_threads",
            Self::PeakRss => "peak_rss_kib",
        }
    }

    /// A value for people to read, with its unit if that is a share or a time.
    pub(crate) fn show(self, value: f64) -> String {
        match self {
            Self::LossRatio => number::percent(value),
            Self::Throughput | Self::PeakThreads | Self::PeakRss => number::plain(value),
            _ => number::micros(value),
        }
    }

    /// Whether several trials together give the worst of their values, which has no interval.
    pub(crate) fn is_extreme(self) -> bool {
        use Measure::*;
        matches!(
            self,
            LatencyMax | GeneratorLagP99 | SubmitP99 | PeakThreads | PeakRss
        )
    }

    /// The figure for all tasks. `None` if it was not measured, or if the timer distorted it.
    pub(crate) fn of(self, measurement: &Measurement) -> Option<f64> {
        self.of_class(measurement, None)
    }

    pub(crate) fn of_class(self, measurement: &Measurement, class: Option<usize>) -> Option<f64> {
        if measurement.is_distorted() {
            return None;
        }
        let tally = measurement.tally(class);
        let resolved = |time: Option<f64>| time.filter(|us| *us >= measurement.resolution_us());
        let value = match self {
            Self::LossRatio => tally.loss_ratio(),
            Self::Throughput => Some(tally.delivered as f64 / measurement.measured_s),
            Self::LatencyMean => resolved(tally.latency.mean_us()),
            Self::LatencyP50 => resolved(tally.latency.quantile_us(0.5)),
            Self::LatencyP90 => resolved(tally.latency.quantile_us(0.9)),
            Self::LatencyP99 => resolved(tally.latency.quantile_us(0.99)),
            Self::LatencyP999 => resolved(tally.latency.quantile_us(0.999)),
            Self::LatencyMax => resolved(tally.latency.quantile_us(1.0)),
            Self::WaitMean => resolved(tally.wait.mean_us()),
            Self::WaitP99 => resolved(tally.wait.quantile_us(0.99)),
            Self::ServiceMean => resolved(tally.service_mean_us()),
            Self::GeneratorLagP99 => measurement.generator_lag_p99_us,
            Self::SubmitP99 => measurement.submit_p99_us,
            Self::CpuPerTask => Some(measurement.cpu_us? / measurement.all.delivered as f64),
            Self::PeakThreads => Some(measurement.peak_threads as f64),
            Self::PeakRss => Some(measurement.peak_rss_kib? as f64),
        };
        value.filter(|value| value.is_finite())
    }
}
