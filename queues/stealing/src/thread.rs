//! What the calling thread is to a queue.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[cfg(loom)]
use loom::thread_local;

/// Tells queues apart, and submitting threads. It is never 0.
pub(crate) fn next_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// A worker of the pool that has a queue.
#[derive(Clone, Copy)]
pub(crate) struct Worker {
    /// The number of that queue.
    pub(crate) queue: usize,
    /// Of its own deque.
    pub(crate) index: usize,
    /// The one that it served last.
    pub(crate) lane: usize,
    pub(crate) polls: usize,
}

const NOBODY: Worker = Worker {
    queue: 0,
    index: 0,
    lane: 0,
    polls: 0,
};

#[cfg(not(loom))]
thread_local! {
    static WORKER: Cell<Worker> = const { Cell::new(NOBODY) };
    static NUMBER: usize = next_number();
}

// A model must go the same way in each run, so there all submitters share a lane.
#[cfg(loom)]
thread_local! {
    static WORKER: Cell<Worker> = Cell::new(NOBODY);
    static NUMBER: usize = 0;
}

impl Worker {
    #[inline]
    pub(crate) fn of(queue: usize) -> Option<Self> {
        Some(WORKER.with(Cell::get)).filter(|worker| worker.queue == queue)
    }

    #[inline]
    pub(crate) fn set(self) {
        WORKER.with(|worker| worker.set(self));
    }
}

/// The calling thread's. Threads that began submitting in a row get different lanes.
#[inline]
pub(crate) fn number() -> usize {
    NUMBER.with(|number| *number)
}
