//! The opt-in observers of a pool.

#[cfg(feature = "recorder")]
use std::sync::Arc;

#[cfg(feature = "metrics")]
use super::metrics::Metrics;
#[cfg(feature = "recorder")]
use super::recorder::Buffer;
use super::timing::{Timing, Totals};
use super::{Event, Levels, clock};

/// What a builder was asked to observe.
#[derive(Default)]
pub(crate) struct Observed {
    pub(crate) timing: bool,
    pub(crate) metrics: bool,
    pub(crate) tracing: bool,
    #[cfg(feature = "recorder")]
    pub(crate) recorder: Option<Arc<Buffer>>,
}

impl Observed {
    /// Whether more than a time must travel with each task.
    #[inline]
    pub(super) fn follows_tasks(&self) -> bool {
        #[cfg(feature = "recorder")]
        if self.recorder.is_some() {
            return true;
        }
        self.tracing
    }

    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(super) fn start(self, pool: &str) -> Option<Box<Observers>> {
        if self.timing || self.metrics {
            // So that no task waits for the calibration.
            clock::now();
        }
        (self.timing || self.metrics || self.follows_tasks()).then(|| {
            Box::new(Observers {
                totals: self.timing.then(Totals::new),
                #[cfg(feature = "metrics")]
                metrics: self.metrics.then(|| Metrics::register(pool)),
                observed: self,
            })
        })
    }
}

#[repr(align(128))]
pub(super) struct Observers {
    pub(super) observed: Observed,
    totals: Option<Totals>,
    #[cfg(feature = "metrics")]
    pub(super) metrics: Option<Metrics>,
}

impl Observers {
    #[inline(always)]
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(super) fn record(&self, event: Event<'_>, pool: &dyn Levels) {
        if let (Event::Timed(times), Some(totals)) = (event, &self.totals) {
            totals.add(times);
        }
        #[cfg(feature = "metrics")]
        if let Some(metrics) = &self.metrics {
            metrics.record(event, pool);
        }
    }

    pub(super) fn timing(&self) -> Option<Timing> {
        self.totals.as_ref().map(Totals::sum)
    }

    /// Of the `metrics` recorder.
    pub(super) fn panics(&self) -> u64 {
        #[cfg(feature = "metrics")]
        if let Some(metrics) = &self.metrics {
            return metrics.panics();
        }
        0
    }
}
