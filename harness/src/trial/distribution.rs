//! Many durations, kept to within 1%.

use base64::{Engine, prelude::BASE64_STANDARD};
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer};
use serde::{Deserialize, Serialize};

/// Of nanoseconds.
type Histogram = hdrhistogram::Histogram<u64>;

/// A histogram with its exact mean and maximum. It stays compressed, since a run holds thousands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Distribution {
    count: u64,
    sum_ns: f64,
    max_ns: u64,
    hdr: Compressed,
}

/// HdrHistogram's compressed V2 encoding in base64, which its other implementations read too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct Compressed(String);

impl Compressed {
    fn decode(&self) -> Option<Histogram> {
        let bytes = BASE64_STANDARD.decode(&self.0).ok()?;
        Deserializer::new().deserialize(&mut bytes.as_slice()).ok()
    }
}

impl TryFrom<String> for Compressed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Some(Self(text))
            .filter(|text| text.decode().is_some())
            .ok_or("a histogram is damaged")
    }
}

/// A [`Distribution`] in the making.
#[derive(Clone)]
pub(crate) struct Collector {
    histogram: Histogram,
    sum_ns: f64,
    max_ns: u64,
}

impl Default for Collector {
    fn default() -> Self {
        Self {
            histogram: Histogram::new(2).expect("two significant digits are valid"),
            sum_ns: 0.0,
            max_ns: 0,
        }
    }
}

impl Collector {
    /// Adds a sample that stands for `weight` tasks.
    #[inline(always)]
    pub(crate) fn add(&mut self, ns: u64, weight: u64) {
        // Only a value of centuries is beyond a histogram that resizes.
        let ns = ns.min(1 << 62);
        self.histogram
            .record_n(ns, weight)
            .expect("the histogram resizes");
        self.sum_ns += ns as i64 as f64 * weight as f64;
        self.max_ns = self.max_ns.max(ns);
    }

    pub(crate) fn finish(self) -> Distribution {
        let mut bytes = Vec::new();
        let written = V2DeflateSerializer::new().serialize(&self.histogram, &mut bytes);
        written.expect("writing to memory succeeds");
        Distribution {
            count: self.histogram.len(),
            sum_ns: self.sum_ns,
            max_ns: self.max_ns,
            hdr: Compressed(BASE64_STANDARD.encode(bytes)),
        }
    }
}

impl Distribution {
    pub(crate) fn merge<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Collector::default();
        for part in parts {
            all.histogram
                .add(part.histogram())
                .expect("the histogram resizes");
            all.sum_ns += part.sum_ns;
            all.max_ns = all.max_ns.max(part.max_ns);
        }
        all.finish()
    }

    fn histogram(&self) -> Histogram {
        self.hdr.decode().expect("it was checked when it was read")
    }

    pub(crate) fn mean_us(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum_ns / self.count as f64 / 1e3)
    }

    /// The time within which the share `quantile` of the durations lie; 1 gives the maximum.
    pub(crate) fn quantile_us(&self, quantile: f64) -> Option<f64> {
        let ns = || {
            self.histogram()
                .value_at_quantile(quantile)
                .min(self.max_ns)
        };
        (self.count > 0).then(|| ns() as f64 / 1e3)
    }

    /// The share of the durations that are no longer than `us`.
    pub(crate) fn share_within(&self, us: f64) -> f64 {
        let within = self.histogram().count_between(0, (us * 1e3) as u64);
        within as f64 / self.count.max(1) as f64
    }
}

#[cfg(test)]
impl Distribution {
    /// Each of `micros`, `weight` times.
    pub(crate) fn of(micros: impl Iterator<Item = u64>, weight: u64) -> Self {
        let mut collector = Collector::default();
        micros.for_each(|us| collector.add(us * 1000, weight));
        collector.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_percentiles_weigh_every_task_alike() {
        let merged = Distribution::merge(&[
            Distribution::of(1..=1000, 9),
            Distribution::of(1001..=2000, 1),
        ]);
        for (quantile, expected) in [(0.45, 500.0), (0.95, 1500.0), (1.0, 2000.0)] {
            let found = merged.quantile_us(quantile).unwrap();
            assert!((found / expected - 1.0).abs() < 0.01, "{quantile}: {found}");
        }
        assert_eq!(merged.mean_us(), Some(600.5));
        assert!((merged.share_within(1000.0) - 0.9).abs() < 0.002);
        assert_eq!(merged.share_within(1e9), 1.0);
    }

    #[test]
    fn nothing_measured_gives_no_figure() {
        let empty = Distribution::merge(&[Distribution::of(0..0, 1)]);
        assert_eq!((empty.mean_us(), empty.quantile_us(0.5)), (None, None));
    }
}
