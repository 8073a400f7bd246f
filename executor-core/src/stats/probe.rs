//! Opt-in observers, and the probe that they send with each task.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::timing::{Times, Timing};
#[cfg(feature = "metrics")]
use super::{Event, Level, metrics::Metrics};
#[cfg(feature = "recorder")]
use super::{
    recorder::{Buffer, Labels, Record, Run},
    usage::Usage,
};
use crate::panic::Panic;
use crate::sync::Deadline;
use crate::task::{Body, Runner, TaskInfo};

const A_CENTURY: Duration = Duration::from_hours(100 * 365 * 24);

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
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(super) fn start(self, pool: &str) -> Option<Arc<Observers>> {
        let any = self.timing || self.metrics || self.tracing;
        #[cfg(feature = "recorder")]
        let any = any || self.recorder.is_some();
        any.then(|| {
            Arc::new(Observers {
                times: self.timing.then(Times::new),
                #[cfg(feature = "metrics")]
                metrics: self.metrics.then(|| Metrics::register(pool)),
                panics: AtomicU64::new(0),
                observed: self,
            })
        })
    }
}

/// Aligned so that reading it does not touch the reference count, which every task writes.
#[repr(align(128))]
pub(super) struct Observers {
    #[cfg_attr(not(any(feature = "recorder", feature = "tracing")), expect(dead_code))]
    observed: Observed,
    times: Option<Times>,
    #[cfg(feature = "metrics")]
    metrics: Option<Metrics>,
    /// Of the `metrics` recorder. Counted here, since a task may end when its pool is gone.
    panics: AtomicU64,
}

impl Observers {
    pub(super) fn timing(&self) -> Option<Timing> {
        self.times.as_ref().map(Times::sum)
    }

    pub(super) fn panics(&self) -> u64 {
        self.panics.load(Relaxed)
    }
}

#[cfg(feature = "metrics")]
impl Observers {
    #[inline(never)]
    pub(super) fn publish(&self, event: Event<'_>, levels: &dyn Fn(Level) -> usize) {
        self.with_metrics(|metrics| metrics.publish(event, levels));
    }

    /// A recorder is user code, so its panics are contained like those of a hook.
    fn with_metrics(&self, f: impl FnOnce(&Metrics)) {
        if !crate::panic::contain(|| self.metrics.as_ref().map_or((), f)) {
            self.panics.fetch_add(1, Relaxed);
        }
    }
}

/// Travels with a task's closure, so that it sees the task wherever that runs or is dropped.
///
/// Keep it within 96 bytes. With a small closure it then fits the blocks that glibc frees without a
/// lock, and a larger one doubles the cost of an observed task.
pub(crate) struct Probe {
    observers: Arc<Observers>,
    arrived: Instant,
    /// Until the task has its row.
    #[cfg(feature = "recorder")]
    labels: Option<Labels>,
    #[cfg(feature = "tracing")]
    origin: Option<super::span::Origin>,
}

impl Probe {
    #[cold]
    #[cfg_attr(not(feature = "recorder"), expect(unused_variables))]
    pub(super) fn new(
        observers: &Arc<Observers>,
        info: TaskInfo,
        start_within: Option<Duration>,
        due: Option<Deadline>,
    ) -> Self {
        let delay = due.map_or(Duration::ZERO, |due| due.remaining().unwrap_or(A_CENTURY));
        Self {
            observers: Arc::clone(observers),
            arrived: Instant::now() + delay.min(A_CENTURY),
            #[cfg(feature = "recorder")]
            labels: (observers.observed.recorder.as_ref()).map(|it| it.expect(info, start_within)),
            #[cfg(feature = "tracing")]
            origin: (observers.observed.tracing).then(super::span::Origin::current),
        }
    }

    pub(crate) fn around<T>(self, f: impl FnOnce() -> T) -> impl Body<T> {
        Probed(self, f)
    }

    #[cfg(feature = "recorder")]
    fn record(&mut self, run: impl FnOnce() -> Option<Run>) {
        if let Some((buffer, labels)) =
            (self.observers.observed.recorder.as_ref()).zip(self.labels.take())
        {
            let (arrived, run) = (self.arrived, run());
            if run.is_none() && arrived > Instant::now() {
                return buffer.withdraw();
            }
            buffer.push(Record {
                arrived,
                labels,
                run,
            });
        }
    }
}

#[cfg(feature = "recorder")]
impl Drop for Probe {
    fn drop(&mut self) {
        self.record(|| None);
    }
}

struct Probed<F>(Probe, F);

impl<T, F: FnOnce() -> T> Body<T> for Probed<F> {
    /// The span covers the hooks, and the times do not.
    #[cfg_attr(not(feature = "tracing"), expect(unused_mut))]
    fn call(mut self, runner: &dyn Runner) -> Result<T, Panic> {
        #[cfg(feature = "tracing")]
        let _entered = self.0.origin.take().map(|origin| origin.enter(runner));
        let timed = move || {
            let Self(probe, f) = self;
            let mut running = Started::new(probe);
            let value = f();
            running.returned();
            value
        };
        timed.call(runner)
    }
}

/// The probe of a task that has started. It reports as it is dropped, so after a panic too.
struct Started {
    probe: Probe,
    started: Instant,
    #[cfg(feature = "recorder")]
    before: Usage,
    returned: bool,
}

impl Started {
    fn new(probe: Probe) -> Self {
        Self {
            #[cfg(feature = "recorder")]
            before: (probe.labels).map_or_else(Usage::default, |_| Usage::now()),
            probe,
            started: Instant::now(),
            returned: false,
        }
    }

    fn returned(&mut self) {
        self.returned = true;
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let observers = &*self.probe.observers;
        let (wait, elapsed) = (self.started - self.probe.arrived, self.started.elapsed());
        observers.times.iter().for_each(|it| it.add(wait, elapsed));
        #[cfg(feature = "metrics")]
        observers.with_metrics(|metrics| metrics.time(wait, elapsed));
        #[cfg(feature = "recorder")]
        self.probe.record(|| {
            Some(Run {
                elapsed,
                usage: Usage::now().since(self.before),
                returned: self.returned,
            })
        });
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    #[test]
    fn a_probe_is_small() {
        assert!(size_of::<super::Probe>() <= 96);
    }
}
