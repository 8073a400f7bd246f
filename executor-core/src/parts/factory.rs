use std::error::Error;
use std::io;
use std::sync::{Arc, mpsc};

use super::{ThreadHooks, Worker};
use crate::sync::thread::{self, JoinHandle};

/// Starts the threads of a pool.
///
/// # Contract
///
/// Start a thread that calls [`Worker::run`] and ends soon after, and return its handle. The
/// factory is called under no lock, from whichever thread needs the worker. On Linux that thread
/// has, for the length of the call, the CPUs of the one that built the pool.
///
/// A factory may fail, panic or drop the worker without losing a task. The task that the worker was
/// meant for is queued if another worker lives, and otherwise goes back to its submitter with
/// [`Reason::NoThread`](crate::Reason::NoThread). The pool [counts](crate::Stats::failed_starts)
/// the failure and tries again while tasks wait. After two seconds without any worker, it gives up
/// the accepted tasks as [`JoinError::Abandoned`](crate::JoinError::Abandoned).
///
/// # Example
///
/// A closure is a factory. Whatever surrounds `run` lasts as long as the worker:
///
/// ```
/// use std::thread;
/// use poolsmith::{Worker, presets};
///
/// let factory = |worker: Worker| {
///     thread::Builder::new().name(worker.name()).spawn(move || {
///         println!("worker {} begins", worker.index());
///         worker.run();
///     })
/// };
/// let pool = presets::fixed(2).thread_factory(factory).build()?;
/// pool.submit(|| ())?.join()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait ThreadFactory: Send + Sync + 'static {
    /// Starts a thread that runs `worker`.
    fn spawn(&self, worker: Worker) -> io::Result<JoinHandle<()>>;

    /// The kind of factory, to match a configuration against a running pool.
    fn name(&self) -> &'static str {
        std::any::type_name::<Self>()
    }
}

impl<F> ThreadFactory for F
where
    F: Fn(Worker) -> io::Result<JoinHandle<()>> + Send + Sync + 'static,
{
    fn spawn(&self, worker: Worker) -> io::Result<JoinHandle<()>> {
        self(worker)
    }
}

impl ThreadFactory for Box<dyn ThreadFactory> {
    fn spawn(&self, worker: Worker) -> io::Result<JoinHandle<()>> {
        (**self).spawn(worker)
    }

    fn name(&self) -> &'static str {
        (**self).name()
    }
}

/// Starts [named](Worker::name) threads, with an optional stack size and hooks.
///
/// The hooks suit per-worker state, such as one connection for each thread:
///
/// ```
/// use std::cell::RefCell;
/// use poolsmith::{DefaultThreadFactory, presets};
///
/// thread_local!(static CONNECTION: RefCell<Option<String>> = const { RefCell::new(None) });
///
/// let factory = DefaultThreadFactory::new()
///     .stack_size(512 * 1024)
///     .on_start(|index| CONNECTION.set(Some(format!("connection {index}"))))
///     .on_stop(|_| CONNECTION.set(None));
/// let pool = presets::single().thread_factory(factory).build()?;
///
/// let used = pool.submit(|| CONNECTION.with_borrow(Clone::clone))?.join()?;
/// assert_eq!(used.as_deref(), Some("connection 0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct DefaultThreadFactory {
    stack_size: Option<usize>,
    hooks: ThreadHooks,
    start_can_fail: bool,
}

impl DefaultThreadFactory {
    /// A factory with the standard library's stack size and no hooks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets each thread's stack size, in bytes.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Runs `hook` on each thread before its first task, with the [worker's index](Worker::index).
    ///
    /// If it panics, the start has failed: the thread takes no task and is replaced.
    pub fn on_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.hooks.on_start = Some(Arc::new(move |index| {
            hook(index);
            Ok(())
        }));
        self.start_can_fail = false;
        self
    }

    /// [`on_start`](Self::on_start) with a hook that can fail, in the place of that one.
    ///
    /// The error reaches the caller of [`try_prestart`](crate::ThreadPool::try_prestart), and
    /// otherwise a submitter who finds the pool without a worker, as the source of
    /// [`Reason::NoThread`](crate::Reason::NoThread). Those two wait for the hook. Beside other
    /// workers nobody waits, and a failure is [counted](crate::Stats::failed_starts) and tried again.
    ///
    /// ```
    /// use std::error::Error;
    /// use poolsmith::{DefaultThreadFactory, Reason, presets};
    ///
    /// let factory = DefaultThreadFactory::new().try_on_start(|_| Err("the database is down"));
    /// let pool = presets::fixed(2).thread_factory(factory).build()?;
    /// assert_eq!(pool.try_prestart().unwrap_err().to_string(), "the database is down");
    ///
    /// let rejected = pool.execute(|| ()).unwrap_err();
    /// assert_eq!(rejected.reason(), Reason::NoThread);
    /// assert_eq!(rejected.source().unwrap().to_string(), "the database is down");
    /// # Ok::<(), Box<dyn Error>>(())
    /// ```
    pub fn try_on_start<E: Into<Box<dyn Error + Send + Sync>>>(
        mut self,
        hook: impl Fn(usize) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        // An `io::Error` stays as it is, and so keeps its kind.
        let to_io = |error: E| {
            error
                .into()
                .downcast()
                .map_or_else(io::Error::other, |it| *it)
        };
        self.hooks.on_start = Some(Arc::new(move |index| hook(index).map_err(to_io)));
        self.start_can_fail = true;
        self
    }

    /// Runs `hook` on each thread after its last task, with the [worker's index](Worker::index).
    pub fn on_stop(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.hooks.on_stop = Some(Arc::new(hook));
        self
    }
}

impl ThreadFactory for DefaultThreadFactory {
    fn spawn(&self, worker: Worker) -> io::Result<JoinHandle<()>> {
        let mut builder = thread::Builder::new().name(worker.name());
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        let hooks = self.hooks.clone();
        let (starter, failure) = (self.start_can_fail && worker.life.is_awaited())
            .then(mpsc::channel)
            .unzip();
        let thread = builder.spawn(move || worker.life.run(&hooks, starter))?;
        let Some(error) = failure.and_then(|it| it.recv().ok()) else {
            return Ok(thread);
        };
        _ = thread.join();
        Err(error)
    }

    fn name(&self) -> &'static str {
        "default"
    }
}

crate::debug::summarise!(DefaultThreadFactory, |it| { stack_size: it.stack_size });
