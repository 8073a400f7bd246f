//! Opt-in observers. A pool without any pays one predictable branch for each task.

#[cfg(feature = "metrics")]
mod metrics;
#[cfg(feature = "recorder")]
mod recorder;
mod timing;

use std::sync::Arc;
use std::time::Instant;

#[cfg(feature = "recorder")]
pub use recorder::{Recorder, Recording};
pub use timing::Timing;

#[cfg(not(feature = "metrics"))]
use crate::pool::{Fate, Shared};
use crate::{Builder, TaskInfo};

/// What a builder was asked to observe.
#[derive(Default)]
pub(crate) struct Observed {
    timing: bool,
    #[cfg(feature = "metrics")]
    metrics: bool,
    #[cfg(feature = "tracing")]
    tracing: bool,
    #[cfg(feature = "recorder")]
    recorder: Option<Arc<recorder::Buffer>>,
    any: bool,
}

impl Observed {
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(crate) fn start(self, pool: &str) -> Option<Arc<Observers>> {
        self.any.then(|| {
            Arc::new(Observers {
                times: self.timing.then(timing::Times::new),
                #[cfg(feature = "metrics")]
                metrics: self.metrics.then(|| metrics::Metrics::register(pool)),
                #[cfg(feature = "tracing")]
                tracing: self.tracing,
                #[cfg(feature = "recorder")]
                recorder: self.recorder,
            })
        })
    }
}

impl Builder {
    fn observing(mut self, switch_on: impl FnOnce(&mut Observed)) -> Self {
        self.observed.any = true;
        switch_on(&mut self.observed);
        self
    }

    /// Measures how long tasks wait and run, for [`Stats::timing`](crate::Stats::timing).
    ///
    /// ```
    /// let pool = poolsmith::presets::single().timing().build()?;
    /// pool.submit(|| ())?.join()?;
    ///
    /// let timing = pool.stats().timing.unwrap();
    /// assert_eq!(timing.tasks, 1);
    /// println!("waited {:?}, ran {:?}", timing.wait_mean(), timing.run_mean());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn timing(self) -> Self {
        self.observing(|observed| observed.timing = true)
    }

    /// Runs each task inside the `tracing` span that was current when it was submitted.
    ///
    /// ```
    /// let pool = poolsmith::presets::single().tracing().build()?;
    /// let _request = tracing::info_span!("request", id = 7).entered();
    /// pool.execute(|| tracing::info!("this event belongs to the request"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "tracing")]
    pub fn tracing(self) -> Self {
        self.observing(|observed| observed.tracing = true)
    }
}

/// Aligned so that reading it does not touch the reference count, which every task writes.
#[repr(align(128))]
pub(crate) struct Observers {
    times: Option<timing::Times>,
    #[cfg(feature = "metrics")]
    metrics: Option<metrics::Metrics>,
    #[cfg(feature = "tracing")]
    tracing: bool,
    #[cfg(feature = "recorder")]
    recorder: Option<Arc<recorder::Buffer>>,
}

impl Observers {
    pub(crate) fn timing(&self) -> Option<Timing> {
        self.times.as_ref().map(timing::Times::sum)
    }
}

/// Travels inside a task's closure, so that it sees the task wherever that runs or is dropped.
pub(crate) struct Probe {
    observers: Arc<Observers>,
    arrived: Instant,
    started: Option<Instant>,
    #[cfg_attr(not(feature = "recorder"), expect(dead_code))]
    info: TaskInfo,
    returned: bool,
    #[cfg(feature = "tracing")]
    span: Option<tracing::Span>,
}

impl Probe {
    #[cold]
    pub(crate) fn new(observers: &Arc<Observers>, info: TaskInfo) -> Self {
        #[cfg(feature = "recorder")]
        observers.recorder.iter().for_each(|buffer| buffer.expect());
        Self {
            observers: Arc::clone(observers),
            arrived: Instant::now(),
            started: None,
            info,
            returned: false,
            #[cfg(feature = "tracing")]
            span: observers.tracing.then(tracing::Span::current),
        }
    }

    pub(crate) fn around<T>(self, f: impl FnOnce() -> T) -> impl FnOnce() -> T {
        move || {
            let mut probe = self;
            #[cfg(feature = "tracing")]
            let _entered = probe.span.take().map(tracing::Span::entered);
            probe.started = Some(Instant::now());
            let value = f();
            probe.returned = true;
            value
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let observers = &*self.observers;
        let times = self
            .started
            .map(|started| (started - self.arrived, started.elapsed()));
        if let Some((wait, run)) = times {
            observers
                .times
                .iter()
                .for_each(|times| times.add(wait, run));
            #[cfg(feature = "metrics")]
            observers
                .metrics
                .iter()
                .for_each(|metrics| metrics.time(wait, run));
        }
        #[cfg(feature = "recorder")]
        if let Some(buffer) = &observers.recorder {
            buffer.push(recorder::Record {
                arrived: self.arrived,
                service: times.map(|(_, run)| run),
                priority: self.info.priority,
                returned: self.returned,
            });
        }
    }
}

/// Without the `metrics` feature there is nothing to publish to.
#[cfg(not(feature = "metrics"))]
impl Shared {
    pub(crate) fn histogram_panics(&self) -> u64 {
        0
    }
    pub(crate) fn has_metrics(&self) -> bool {
        false
    }
    #[inline]
    pub(crate) fn publish_attempt(&self) {}
    pub(crate) fn publish_fate(&self, _: Fate) {}
    pub(crate) fn publish_activity(&self, _: bool) {}
    pub(crate) fn publish_gauges(&self) {}
}
