//! A new worker's way through the factory to its thread, which keeps its task safe from a factory
//! that fails.

use std::sync::Arc;
use std::{fmt, io};

use super::Shared;
use super::context::Context;
use super::worker::WorkerLoop;
use crate::panic::contain;
use crate::sync::Ordering::SeqCst;
use crate::sync::{Instant, Mutex};
use crate::{Panic, Task};

/// Linux cuts a thread's name at this many bytes.
const NAME_LIMIT: usize = 15;

/// A place in the pool's worker count that has no thread yet.
#[derive(Default)]
pub(super) struct Recruit {
    pub(super) first: Option<Task>,
    pub(super) failing_since: Option<Instant>,
}

/// Holds a recruit between the starter and the new thread, where either can take it.
struct Seat {
    recruit: Option<Recruit>,
    /// The starter has returned from the factory, or the worker was dropped. Whichever of the two
    /// comes second finds this set, and deals with a recruit that never got its thread.
    half_gone: bool,
}

/// A worker that needs a thread. A [`ThreadFactory`](crate::ThreadFactory) calls
/// [`run`](Self::run) on the thread that it starts.
pub struct Worker {
    pool: Arc<Shared>,
    index: usize,
    seat: Arc<Mutex<Seat>>,
}

impl Worker {
    /// The worker's number. A pool counts from 0 and never uses a number twice.
    pub fn index(&self) -> usize {
        self.index
    }

    /// A name for the thread: the pool's name and the index, such as `poolsmith-3`. The pool's name
    /// is shortened to keep the whole within the 15 bytes that profilers show on Linux.
    pub fn name(&self) -> String {
        let suffix = format!("-{}", self.index);
        let name = &self.pool.name;
        let end = name.floor_char_boundary(NAME_LIMIT.saturating_sub(suffix.len()));
        format!("{}{suffix}", &name[..end])
    }

    /// Runs tasks until the pool has no more use for this worker.
    pub fn run(self) {
        let Some(Recruit { mut first, .. }) = self.seat.lock().recruit.take() else {
            return;
        };
        let pool = &self.pool;
        pool.threads.present.stay_until_exit();
        Context::enter(Arc::clone(pool), self.index, |context| {
            pool.enrol(&context.member);
            let ready = || _ = pool.threads.starting.fetch_sub(1, SeqCst);
            loop {
                if !contain(|| WorkerLoop::new(context).run(first.take(), ready)) {
                    // Only a faulty queue gets a panic this far.
                    pool.control.remove_worker();
                }
                // The last worker stays for a task that came as it left: under a limit on threads,
                // no other can start while this one lives.
                if !pool.reserve_if_deserted() {
                    break;
                }
            }
            pool.discharge(&context.member);
        });
        if pool.workers() > 0 {
            pool.attend_to_queue();
        }
        pool.after_departure();
        pool.recall_waiters();
        if pool.control.load().is_running() {
            pool.threads.reap(pool.control.load().workers());
        }
    }

    pub(crate) fn run_between<H>(self, on_start: Option<&H>, on_stop: Option<&H>)
    where
        H: Fn(usize) + ?Sized,
    {
        let (pool, index) = (Arc::clone(&self.pool), self.index);
        pool.threads.present.stay_until_exit();
        pool.call_hook(|| on_start.into_iter().for_each(|hook| hook(index)));
        self.run();
        pool.call_hook(|| on_stop.into_iter().for_each(|hook| hook(index)));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let mut seat = self.seat.lock();
        if std::mem::replace(&mut seat.half_gone, true)
            && let Some(recruit) = seat.recruit.take()
        {
            drop(seat);
            self.pool.retry_elsewhere(recruit);
        }
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Worker").field(&self.name()).finish()
    }
}

impl Shared {
    /// Calls the factory for a recruit, and gives the recruit back if it got no thread.
    pub(super) fn launch(&self, recruit: Recruit) -> Result<(), (Recruit, io::Error)> {
        let seat = Arc::new(Mutex::new(Seat {
            recruit: Some(recruit),
            half_gone: false,
        }));
        let worker = Worker {
            pool: self.me.upgrade().expect("the caller holds the pool"),
            index: self.threads.expect(),
            seat: Arc::clone(&seat),
        };
        let spawned = Panic::catch(|| self.factory.spawn(worker)).unwrap_or_else(|panic| {
            let error = io::Error::other(format!("the thread factory panicked: {panic}"));
            self.ledger.count_stray_panic();
            panic.swallow();
            Err(error)
        });
        let (handle, error) = spawned.map_or_else(|e| (None, Some(e)), |it| (Some(it), None));
        self.threads.arrived(handle);

        let mut seat = seat.lock();
        let dropped = std::mem::replace(&mut seat.half_gone, true);
        let dropped = dropped.then(|| io::Error::other("the thread factory dropped its worker"));
        match error
            .or(dropped)
            .and_then(|error| Some((seat.recruit.take()?, error)))
        {
            Some(failure) => Err(failure),
            None => {
                self.ledger.note_threads(self.control.load().workers());
                Ok(())
            }
        }
    }
}
