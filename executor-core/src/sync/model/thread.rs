//! Threads that park as the real ones do, and whose waits can time out.
//!
//! Loom's own `unpark` also wakes a thread that waits for a lock or a join, and its token is lost
//! when the thread next contends for a lock. So the token here is a flag under a mutex.

use std::cell::{Cell, OnceCell};
use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

pub use loom::thread::ThreadId;

use super::{AtomicBool, clock};
use crate::sync::Mutex;

/// A wait this long never times out, so that no timer makes up for a lost wake-up.
const FOR_EVER: Duration = Duration::from_secs(1);
/// Longer than any spin.
const YIELD: Duration = Duration::from_micros(50);
/// More yields than a thread of a model makes unless it is looping.
const FREE_YIELDS: u32 = 6;
/// In words. Loom's default is too small to report a panic from.
const STACK: usize = 1 << 15;

#[derive(Debug, Default)]
struct Parker {
    token: Mutex<bool>,
    unparked: loom::sync::Condvar,
}

#[derive(Clone, Debug)]
pub struct Thread {
    id: ThreadId,
    parker: Arc<Parker>,
}

impl Thread {
    pub fn id(&self) -> ThreadId {
        self.id
    }

    pub fn unpark(&self) {
        *self.parker.token.lock() = true;
        self.parker.unparked.notify_all();
    }
}

loom::thread_local!(static PARKER: OnceCell<Arc<Parker>> = OnceCell::new());

pub fn current() -> Thread {
    Thread {
        id: loom::thread::current().id(),
        parker: PARKER.with(|parker| Arc::clone(parker.get_or_init(Arc::default))),
    }
}

/// The calling thread's number within this run, from 1 up. Loom shows it only in text.
pub(crate) fn number() -> usize {
    let id = format!("{:?}", current().id);
    let index = id.trim_matches(|c: char| !c.is_ascii_digit());
    1 + index.parse::<usize>().expect("a thread's id is a number")
}

pub fn park() {
    let parker = current().parker;
    let mut token = parker.token.lock();
    while !std::mem::take(&mut *token) {
        token = parker.unparked.wait(token).unwrap();
    }
}

/// A short wait times out unless the token is there. Loom decides which comes first.
pub fn park_timeout(limit: Duration) {
    if limit >= FOR_EVER {
        park();
    } else if !std::mem::take(&mut *current().parker.token.lock()) {
        clock::advance(limit);
        // A thread that looks again on a timer must not keep the CPU from the one that it waits for.
        loom::thread_local!(static TIMEOUTS: Cell<u32> = Cell::new(0));
        if TIMEOUTS.with(|count| count.replace(count.get() + 1)) >= FREE_YIELDS {
            loom::thread::yield_now();
        }
    }
}

/// Uses up the time for spinning, so that a spin is one more look. The first few keep the CPU, so
/// that a thread can spin and then park without costing the run a preemption.
pub fn yield_now() {
    loom::thread_local!(static YIELDS: Cell<u32> = Cell::new(0));
    clock::advance(YIELD);
    if YIELDS.with(|yields| yields.replace(yields.get() + 1)) >= FREE_YIELDS {
        loom::thread::yield_now();
    }
}

/// Lets another thread run.
pub fn sleep(duration: Duration) {
    clock::advance(duration);
    loom::thread::yield_now();
}

/// With one CPU, every spin goes straight to [`yield_now`].
pub fn available_parallelism() -> io::Result<NonZero<usize>> {
    Ok(NonZero::<usize>::MIN)
}

pub struct JoinHandle<T> {
    inner: loom::thread::JoinHandle<T>,
    thread: Thread,
    finished: Arc<AtomicBool>,
}

impl<T> JoinHandle<T> {
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    pub fn is_finished(&self) -> bool {
        self.finished.load(SeqCst)
    }

    pub fn join(self) -> std::thread::Result<T> {
        self.inner.join()
    }
}

#[derive(Default)]
pub struct Builder(());

impl Builder {
    pub fn new() -> Self {
        Self(())
    }

    pub fn name(self, _name: String) -> Self {
        self
    }

    pub fn stack_size(self, _bytes: usize) -> Self {
        self
    }

    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        let (parker, finished) = (Arc::<Parker>::default(), Arc::<AtomicBool>::default());
        let (its_parker, its_finished) = (Arc::clone(&parker), Arc::clone(&finished));
        let builder = loom::thread::Builder::new().stack_size(STACK);
        let inner = builder.spawn(move || {
            PARKER.with(|parker| _ = parker.set(its_parker));
            let result = body();
            its_finished.store(true, SeqCst);
            result
        })?;
        let id = inner.thread().id();
        Ok(JoinHandle {
            inner,
            thread: Thread { id, parker },
            finished,
        })
    }
}
