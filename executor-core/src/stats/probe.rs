//! What travels with the closure of a task that is observed or has a name.

#[cfg(feature = "recorder")]
use std::sync::Arc;
use std::time::Duration;
#[cfg(feature = "recorder")]
use std::time::Instant;

use super::clock;
use super::observers::Observed;
#[cfg(feature = "recorder")]
use super::{
    recorder::{Buffer, Labels, Record, Run},
    usage::Usage,
};
use crate::panic::Panic;
use crate::sync::Deadline;
use crate::task::block::Block;
use crate::task::{Body, Outcome, Runner, TaskInfo, Times};

const A_CENTURY: Duration = Duration::from_hours(100 * 365 * 24);

/// What a submitter has said of a task.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "recorder"), expect(dead_code))]
pub(crate) struct Subject {
    pub(crate) name: Option<&'static str>,
    pub(crate) info: TaskInfo,
    pub(crate) start_within: Option<Duration>,
    /// The task counts as arriving then.
    pub(crate) due: Option<Deadline>,
}

/// Two words, so that a small closure still fits in its task beside it.
pub(crate) struct Probe {
    /// By the [`clock`], or 0 if nobody wants the task's times.
    arrived: u64,
    extras: Option<Block<Extras>>,
}

struct Extras {
    name: Option<&'static str>,
    #[cfg(feature = "recorder")]
    row: Option<Row>,
    #[cfg(feature = "tracing")]
    origin: Option<super::span::Origin>,
}

impl Probe {
    #[inline]
    pub(super) fn new(observed: Option<&Observed>, task: Subject) -> Self {
        let delay = |due: Deadline| due.remaining().unwrap_or(A_CENTURY).min(A_CENTURY);
        let delay = observed.and(task.due).map_or(Duration::ZERO, delay);
        let is_timed = observed.is_some_and(|it| it.timing || it.metrics);
        let has_extras = task.name.is_some() || observed.is_some_and(Observed::follows_tasks);
        Self {
            arrived: if is_timed {
                clock::now() + delay.as_nanos() as u64
            } else {
                0
            },
            extras: has_extras.then(|| Extras::new(observed, task, delay)),
        }
    }

    #[inline]
    pub(crate) fn around<T>(self, f: impl FnOnce() -> T) -> impl Body<T> {
        Probed(self, f)
    }
}

impl Extras {
    #[inline(never)]
    #[cfg_attr(not(feature = "recorder"), allow(unused_variables))]
    fn new(observed: Option<&Observed>, task: Subject, delay: Duration) -> Block<Self> {
        let extras = Self {
            name: task.name,
            #[cfg(feature = "recorder")]
            row: observed
                .and_then(|it| it.recorder.as_ref())
                .map(|buffer| Row {
                    labels: Some(buffer.expect(task.info, task.start_within)),
                    buffer: Arc::clone(buffer),
                    arrived: Instant::now() + delay,
                    started: None,
                }),
            #[cfg(feature = "tracing")]
            origin: (observed.is_some_and(|it| it.tracing)).then(super::span::Origin::current),
        };
        Block::new(|_| extras)
    }
}

struct Probed<F>(Probe, F);

impl<T, F: FnOnce() -> T> Body<T> for Probed<F> {
    /// The name and the span cover the hooks, and the times do not.
    #[inline]
    fn call(self, runner: &dyn Runner) -> Result<T, Panic> {
        let Self(
            Probe {
                arrived,
                mut extras,
            },
            f,
        ) = self;
        let name = extras.as_ref().and_then(|it| it.name);
        name.inspect(|_| runner.named(name));
        #[cfg(feature = "tracing")]
        let entered = (extras.as_mut()).and_then(|it| Some(it.origin.take()?.enter(runner)));
        runner.starting();

        #[cfg(feature = "recorder")]
        let mut row = extras.as_mut().and_then(|it| it.row.as_mut());
        #[cfg(feature = "recorder")]
        row.iter_mut().for_each(|row| row.start());
        let started = (arrived > 0).then(clock::now);
        let result = Panic::catch(f);
        if let Some(started) = started {
            let (wait, run) = (
                started.saturating_sub(arrived),
                clock::now().saturating_sub(started),
            );
            runner.timed(Times { wait, run });
        }
        #[cfg(feature = "recorder")]
        row.into_iter().for_each(|row| row.finish(result.is_ok()));

        runner.finished(Outcome::of(&result));
        #[cfg(feature = "tracing")]
        drop(entered);
        name.inspect(|_| runner.named(None));
        extras.take();
        result
    }
}

/// A task's row in a recording, which is written wherever the task runs or is dropped.
#[cfg(feature = "recorder")]
struct Row {
    buffer: Arc<Buffer>,
    arrived: Instant,
    /// Until the row is written.
    labels: Option<Labels>,
    started: Option<(Usage, Instant)>,
}

#[cfg(feature = "recorder")]
impl Row {
    fn start(&mut self) {
        self.started = Some((Usage::now(), Instant::now()));
    }

    fn finish(&mut self, returned: bool) {
        let Some(labels) = self.labels.take() else {
            return;
        };
        let run = self.started.map(|(before, started)| Run {
            elapsed: started.elapsed(),
            usage: Usage::now().since(before),
            returned,
        });
        let arrived = self.arrived;
        match run.is_none() && arrived > Instant::now() {
            true => self.buffer.withdraw(),
            false => self.buffer.push(Record {
                arrived,
                labels,
                run,
            }),
        }
    }
}

#[cfg(feature = "recorder")]
impl Drop for Row {
    fn drop(&mut self) {
        self.finish(false);
    }
}
