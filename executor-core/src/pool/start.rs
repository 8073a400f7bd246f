//! When a worker is started, and its place in the pool's count.

use std::io;

use super::control::Snapshot;
use super::recruit::Recruit;
use super::{RunState, Shared};
use crate::sync::Instant;
use crate::sync::Ordering::SeqCst;
use crate::wait::Spin;
use crate::{Growth, Task, ThreadPool};

/// A task for which no worker was started. There is a cause if the factory was tried.
pub(super) struct NotStarted {
    pub(super) task: Task,
    pub(super) cause: Option<io::Error>,
}

impl Shared {
    /// Starts a worker with `task`, if the pool is running and has fewer than `limit`.
    pub(super) fn start_with(
        &self,
        task: Task,
        limit: impl Fn(Snapshot) -> usize,
    ) -> Result<(), NotStarted> {
        let wanted = |now: Snapshot| now.is_running() && now.workers() < limit(now);
        if self.gate.is_closing() || !self.reserve(wanted) {
            return Err(NotStarted { task, cause: None });
        }
        let recruit = Recruit {
            first: Some(task),
            failing_since: None,
        };
        self.launch(recruit).map_err(|(recruit, cause)| {
            self.release();
            NotStarted {
                task: recruit.first.expect("the recruit never ran"),
                cause: Some(cause),
            }
        })
    }

    /// Starts a worker for the queued tasks, if the pool is below its floor.
    pub(super) fn start_for_queue(&self) -> bool {
        self.start_if(|now| self.serves_queue(now) && now.workers() < self.floor(now))
    }

    fn start_if(&self, wanted: impl Fn(Snapshot) -> bool) -> bool {
        self.reserve(wanted)
            && self
                .launch(Recruit::default())
                .map_err(|_| self.release())
                .is_ok()
    }

    pub(super) fn serves_queue(&self, control: Snapshot) -> bool {
        control.state() < RunState::Tidying && !self.forsakes_queue(control)
    }

    fn reserve(&self, wanted: impl Fn(Snapshot) -> bool) -> bool {
        let Some(control) = self.control.add_worker_if(wanted) else {
            return false;
        };
        self.threads.starting.fetch_add(1, SeqCst);
        if control.workers() == control.core() + 1 {
            // Sleepers set no timer while the pool was within its core size.
            self.idle.wake_all();
        }
        true
    }

    /// Reserves a place if tasks are queued and there is no worker.
    pub(super) fn reserve_if_deserted(&self) -> bool {
        !self.queue.is_empty() && self.reserve(|now| self.serves_queue(now) && now.workers() == 0)
    }

    /// Gives up a reserved place. Tasks may have been queued on the strength of it.
    pub(super) fn release(&self) {
        self.threads.starting.fetch_sub(1, SeqCst);
        if self.control.remove_worker().workers() == 0 {
            if self.reserve_if_deserted() {
                return self.retry_elsewhere(Recruit::default());
            }
            self.recall_waiters();
        }
        self.after_departure();
    }
}

impl ThreadPool {
    /// Starts the core threads that are missing, and returns how many it started.
    ///
    /// Where admission depends on a thread being idle, as with a hand-off or
    /// [`Growth::ThreadsFirst`], it also waits up to a second for them to be ready.
    pub fn prestart(&self) -> usize {
        let pool = &*self.shared;
        let missing = |now: Snapshot| now.is_running() && now.workers() < now.core();
        let core = pool.control.load().core();
        let started = (0..core).take_while(|_| pool.start_if(missing)).count();

        if pool.hands_off || pool.growth == Growth::ThreadsFirst {
            let (began, mut spin) = (Instant::now(), Spin::new());
            while pool.threads.starting.load(SeqCst) > 0 && began.elapsed().as_secs() == 0 {
                spin.pause_or_sleep(8);
            }
        }
        started
    }
}
