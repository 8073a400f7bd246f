//! What a thread factory is given to run.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::{fmt, io};

/// Linux cuts a thread's name at this many bytes.
const NAME_LIMIT: usize = 15;

type ThreadHook<R = ()> = Arc<dyn Fn(usize) -> R + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct ThreadHooks {
    pub(crate) on_start: Option<ThreadHook<io::Result<()>>>,
    pub(crate) on_stop: Option<ThreadHook>,
}

/// A worker's life, from its start hook to its stop hook. Dropping it unrun is a failed start.
pub(crate) trait Life: Send + Sync {
    fn pool_name(&self) -> &str;

    /// Whether the one who starts it would be told of a failure.
    fn is_awaited(&self) -> bool;

    /// A `starter` gets the error of the start hook, and must return it from the factory. Otherwise
    /// it is dropped when that hook has ended.
    fn run(self: Box<Self>, hooks: &ThreadHooks, starter: Option<Sender<io::Error>>);
}

/// A worker that needs a thread. A [`ThreadFactory`](crate::ThreadFactory) calls
/// [`run`](Self::run) on the thread that it starts.
pub struct Worker {
    pub(crate) index: usize,
    pub(crate) life: Box<dyn Life>,
}

impl Worker {
    /// The worker's number. A pool counts from 0 and never uses a number twice.
    pub fn index(&self) -> usize {
        self.index
    }

    /// A name for the thread: the pool's name and the index, such as `poolsmith-3`. The pool's name
    /// is shortened to keep the whole within the 15 bytes that profilers show on Linux.
    pub fn name(&self) -> String {
        let (name, suffix) = (self.life.pool_name(), format!("-{}", self.index));
        let end = name.floor_char_boundary(NAME_LIMIT.saturating_sub(suffix.len()));
        format!("{}{suffix}", &name[..end])
    }

    /// Runs tasks until the pool has no more use for this worker.
    pub fn run(self) {
        self.life.run(&ThreadHooks::default(), None);
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Worker").field(&self.name()).finish()
    }
}
