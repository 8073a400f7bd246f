//! Assembling a pool.

use std::time::Duration;

use super::{Shared, ThreadPool};
use crate::parts::{DefaultThreadFactory, RejectionPolicy, ThreadFactory, WorkQueue};
use crate::rules::{BuildError, Growth, Sizes};
use crate::stats::Observed;
use crate::task::{Outcome, TaskInfo};

type BeforeTask = Box<dyn Fn(TaskInfo) + Send + Sync>;
type AfterTask = Box<dyn Fn(TaskInfo, Outcome<'_>) + Send + Sync>;

/// The user's code that starts workers and runs on them.
pub(super) struct Hooks {
    pub(super) factory: Box<dyn ThreadFactory>,
    pub(super) before_task: Option<BeforeTask>,
    pub(super) after_task: Option<AfterTask>,
}

/// The settings of a pool that is not built yet, from [`ThreadPool::builder`].
///
/// By default a pool has one thread for each CPU that the process may use, which respects
/// affinity masks and container quotas. If only one of the two sizes is set, the other follows it.
#[must_use]
pub struct Builder {
    pub(super) queue: Box<dyn WorkQueue>,
    pub(super) policy: Box<dyn RejectionPolicy>,
    pub(super) hooks: Hooks,
    pub(super) name: String,
    core_threads: Option<usize>,
    max_threads: Option<usize>,
    pub(super) keep_alive: Duration,
    pub(super) allow_core_timeout: bool,
    pub(super) growth: Growth,
    pub(super) start_within: Duration,
    pub(super) max_timers: usize,
    pub(super) strict_order: bool,
    pub(super) on_termination: Option<Box<dyn FnOnce() + Send>>,
    pub(super) observed: Observed,
}

impl Builder {
    pub(super) fn new(queue: Box<dyn WorkQueue>, policy: Box<dyn RejectionPolicy>) -> Self {
        Self {
            queue,
            policy,
            hooks: Hooks {
                factory: Box::new(DefaultThreadFactory::new()),
                before_task: None,
                after_task: None,
            },
            name: "poolsmith".to_owned(),
            core_threads: None,
            max_threads: None,
            keep_alive: Duration::from_secs(60),
            allow_core_timeout: false,
            growth: Growth::default(),
            start_within: Duration::MAX,
            max_timers: 1_000_000,
            strict_order: false,
            on_termination: None,
            observed: Observed::default(),
        }
    }

    /// Sets both the core and the maximum size.
    pub fn threads(self, threads: usize) -> Self {
        self.core_threads(threads).max_threads(threads)
    }

    /// Sets how many threads stay when there is no work. They start as tasks arrive.
    pub fn core_threads(mut self, threads: usize) -> Self {
        self.core_threads = Some(threads);
        self
    }

    /// Sets the most threads that the pool may have.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.max_threads = Some(threads);
        self
    }

    /// Sets how long a thread above the core size stays without work. The default is 60 seconds.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.keep_alive = keep_alive;
        self
    }

    /// Lets core threads time out too, so that an idle pool has no threads.
    pub fn allow_core_timeout(mut self, allow: bool) -> Self {
        self.allow_core_timeout = allow;
        self
    }

    /// Sets what the pool tries first when its threads are busy.
    pub fn growth(mut self, growth: Growth) -> Self {
        self.growth = growth;
        self
    }

    /// Gives this [deadline](crate::TaskBuilder::start_within) to every task that sets none, which
    /// keeps a long queue from filling with work that nobody waits for. A task that must run however
    /// late sets `Duration::MAX`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::single().start_within(Duration::from_millis(1)).build()?;
    /// pool.task().start_within(Duration::MAX).execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    ///
    /// assert!(matches!(pool.submit(|| ())?.join(), Err(poolsmith::JoinError::Expired)));
    /// # pool.shutdown_now();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start_within(mut self, limit: Duration) -> Self {
        self.start_within = limit;
        self
    }

    /// Sets how many [delayed](crate::TaskBuilder::after) and periodic tasks may be pending, with the
    /// accepted ones that wait for room. The default is a million. More are refused as
    /// [`Reason::TooManyTimers`](crate::Reason::TooManyTimers).
    pub fn max_timers(mut self, tasks: usize) -> Self {
        self.max_timers = tasks;
        self
    }

    /// Has a pool of one thread keep its queue's order when tasks wait for tasks.
    ///
    /// A task that waits for a later one then first runs, within itself, the tasks in between. So it
    /// must hold no lock that those need. Recursive splitting queues a whole level of its tree at once.
    pub fn strict_order(mut self) -> Self {
        self.strict_order = true;
        self
    }

    /// Names the pool, its threads and its metrics. The default is `poolsmith`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Replaces the rejection policy, such as that of a preset.
    pub fn policy(mut self, policy: impl RejectionPolicy) -> Self {
        self.policy = Box::new(policy);
        self
    }

    /// Replaces the [`DefaultThreadFactory`].
    pub fn thread_factory(mut self, factory: impl ThreadFactory) -> Self {
        self.hooks.factory = Box::new(factory);
        self
    }

    /// Runs `hook` on the worker before each task that it runs.
    ///
    /// A panic in any of these hooks is [counted](crate::Stats::stray_panics) and changes nothing else.
    pub fn before_task(mut self, hook: impl Fn(TaskInfo) + Send + Sync + 'static) -> Self {
        self.hooks.before_task = Some(Box::new(hook));
        self
    }

    /// Runs `hook` on the worker after each task that it ran, before the result becomes visible.
    ///
    /// ```
    /// # use poolsmith::{Outcome, presets};
    /// let pool = presets::fixed(2)
    ///     .after_task(|task, outcome| {
    ///         if let Outcome::Panicked(panic) = outcome {
    ///             eprintln!("a task of tenant {} failed: {panic}", task.tag);
    ///         }
    ///     })
    ///     .build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn after_task(
        mut self,
        hook: impl Fn(TaskInfo, Outcome<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after_task = Some(Box::new(hook));
        self
    }

    /// Runs `hook` once, in [`RunState::Tidying`](crate::RunState::Tidying), after the last task.
    pub fn on_termination(mut self, hook: impl FnOnce() + Send + 'static) -> Self {
        self.on_termination = Some(Box::new(hook));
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
    pub fn timing(mut self) -> Self {
        self.observed.timing = true;
        self
    }

    /// Runs each task, and the hooks around it, with the `tracing` subscriber and inside the span
    /// that were current when it was submitted.
    ///
    /// ```
    /// let pool = poolsmith::presets::single().tracing().build()?;
    /// let _request = tracing::info_span!("request", id = 7).entered();
    /// pool.execute(|| tracing::info!("this event belongs to the request"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "tracing")]
    pub fn tracing(mut self) -> Self {
        self.observed.tracing = true;
        self
    }

    /// Reports to the `metrics` recorder that is installed when the pool is built.
    ///
    /// Every series has the label `pool`, which is the pool's [name](Self::name). Pools with one
    /// name add up. A series that an exporter has dropped as idle comes back when it is next written.
    ///
    /// Each event is reported at once, unless a thread has more than about 5,000 tasks a second. They
    /// then go out in batches, at most 10 ms late and partly from the pool's timer thread. The figures
    /// are exact once [`wait_idle`](crate::ThreadPool::wait_idle) returns or the pool has terminated.
    ///
    /// | Series | Kind |
    /// |---|---|
    /// | `poolsmith_attempts_total` | counter |
    /// | `poolsmith_tasks_total`, by `fate` as in [`Stats`](crate::Stats), with `ran_in_caller` apart from `completed` | counter |
    /// | `poolsmith_failed_starts_total`, `poolsmith_stray_panics_total`, `poolsmith_missed_ticks_total` | counters |
    /// | `poolsmith_threads`, `poolsmith_active`, `poolsmith_queued`, `poolsmith_scheduled` | gauges |
    /// | `poolsmith_core_threads`, `poolsmith_max_threads`, `poolsmith_capacity`, which is infinite for no bound | gauges |
    /// | `poolsmith_wait_seconds`, `poolsmith_run_seconds` | histograms |
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(4).name("images").metrics().build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "metrics")]
    pub fn metrics(mut self) -> Self {
        self.observed.metrics = true;
        self
    }

    /// Records the pool's tasks to `recorder`.
    #[cfg(feature = "recorder")]
    pub fn record(mut self, recorder: &crate::stats::Recorder) -> Self {
        self.observed.recorder = Some(recorder.buffer.clone());
        self
    }

    /// Builds the pool. It has no threads until the first task, or [`ThreadPool::prestart`].
    pub fn build(self) -> Result<ThreadPool, BuildError> {
        let sizes = self.sizes()?;
        Ok(ThreadPool {
            shared: Shared::new(self, sizes),
            detached: false.into(),
        })
    }

    /// Finds what [`build`](Self::build) would refuse.
    pub fn check(&self) -> Result<(), BuildError> {
        self.sizes().map(drop)
    }

    fn sizes(&self) -> Result<Sizes, BuildError> {
        if self.name.contains('\0') {
            return Err(BuildError::BadName);
        }
        let cpus = || std::thread::available_parallelism().map_or(1, usize::from);
        let core = self.core_threads.or(self.max_threads).unwrap_or_else(cpus);
        let max = self.max_threads.unwrap_or(core.max(1));
        Sizes::checked(core, max, self.queue.capacity(), self.growth)
    }
}

crate::debug::summarise!(Builder, |it| {
    name: it.name, queue: it.queue.name(), core_threads: it.core_threads,
    max_threads: it.max_threads
});
