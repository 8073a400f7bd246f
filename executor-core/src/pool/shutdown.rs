//! Shutting down, and waiting for a pool to be idle or gone.

use std::time::Duration;

use super::{Fate, RunState, Shared};
use crate::handle::Ticket;
use crate::wait::Deadline;
use crate::{JoinError, Task, ThreadPool};

/// What [`ThreadPool::shutdown_within`] left behind.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub struct ShutdownReport {
    /// Whether every thread is gone.
    pub terminated: bool,
    /// The tasks that had not started when the time to drain ran out.
    pub unrun: Vec<Task>,
    /// How many tasks were running then, and were interrupted.
    pub interrupted: usize,
    /// How many tasks were still running at the end.
    pub still_running: usize,
}

impl ThreadPool {
    /// Refuses new tasks, lets the queued and running ones finish, and returns at once.
    pub fn shutdown(&self) {
        self.shared.close(RunState::Shutdown);
        self.shared.terminate_if_done();
    }

    /// Refuses new tasks, [interrupts](crate::interrupted) the running ones and hands back the
    /// queued ones, in the order in which they would have run.
    ///
    /// Tasks that were cancelled are left out. So are those of a [scope](Self::scope), which are
    /// dropped so that the scope can end.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::single().build()?;
    /// pool.execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    /// let queued = pool.submit(|| 42)?;
    ///
    /// let unrun = pool.shutdown_now();
    /// assert_eq!(unrun.len(), 1);
    /// unrun.into_iter().for_each(poolsmith::Task::run);
    /// assert_eq!(queued.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown_now(&self) -> Vec<Task> {
        let pool = &*self.shared;
        pool.close(RunState::Stop);
        pool.unpark_workers();

        let mut tasks = Vec::new();
        while !pool.hands_off && !pool.queue.is_empty() {
            tasks.extend(std::iter::from_fn(|| pool.queue.poll()));
        }
        for task in &tasks {
            pool.count_departure(task, Fate::Drained);
        }
        let useless =
            |task: &mut Task| task.is_spent() || task.ticket().is_some_and(Ticket::borrows);
        for task in tasks.extract_if(.., useless) {
            pool.dismiss(task, JoinError::Dropped);
        }
        pool.after_departure();
        tasks
    }

    /// Shuts down, gives the tasks the time `drain` to finish, then interrupts them and waits for
    /// the time `grace`.
    ///
    /// Dropping the pool afterwards waits for tasks that are still running. Use
    /// [`detach`](Self::detach) to leave them behind.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::single().build()?;
    /// pool.execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    /// pool.execute(|| println!("never starts"))?;
    ///
    /// let report = pool.shutdown_within(Duration::from_millis(10), Duration::from_secs(60));
    /// assert!(report.terminated);
    /// assert_eq!(report.unrun.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shutdown_within(&self, drain: Duration, grace: Duration) -> ShutdownReport {
        self.shutdown();
        let drained = self.await_termination(drain);
        let interrupted = self.stats().active;
        let unrun = if drained {
            Vec::new()
        } else {
            self.shutdown_now()
        };
        ShutdownReport {
            terminated: drained || self.await_termination(grace),
            unrun,
            interrupted,
            still_running: self.stats().active,
        }
    }

    /// Waits at most `limit` until the pool is terminated and its threads are gone, and says
    /// whether they are. On one of those threads it returns false at once.
    #[must_use]
    pub fn await_termination(&self, limit: Duration) -> bool {
        let pool = &*self.shared;
        let waits_for_itself = pool.is_own_worker() || pool.threads.includes_current();
        !waits_for_itself && pool.threads.join_all(Deadline::after(limit))
    }

    /// Waits at most `limit` until no task is queued or running, and says whether that is so. The
    /// pool stays open. On one of its workers this returns false at once.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// for _ in 0..100 {
    ///     pool.execute(|| ())?;
    /// }
    /// assert!(pool.wait_idle(Duration::MAX));
    /// assert_eq!(pool.stats().completed, 100);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn wait_idle(&self, limit: Duration) -> bool {
        let pool = &*self.shared;
        // The queue is read first: a worker that is started for it is counted before it polls.
        let idle = |asleep| pool.queue.is_empty() && asleep == pool.control.load().workers();
        !pool.is_own_worker() && pool.idle.wait_until(Deadline::after(limit), idle)
    }

    /// Shuts down and lets the tasks finish in the background, where dropping would wait for them.
    pub fn detach(mut self) {
        self.waits_on_drop = false;
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.shutdown();
        if self.waits_on_drop {
            _ = self.await_termination(Duration::MAX);
        }
    }
}

impl Shared {
    /// The gate closes first, so whoever sees the new state also sees every accepted task.
    fn close(&self, state: RunState) {
        self.gate.close();
        self.control.advance(state);
        self.idle.wake_all();
        self.recall_waiters();
    }

    /// After a worker has left the count, or tasks have left the queue without one.
    pub(super) fn after_departure(&self) {
        self.idle.worker_left();
        self.review_stalls();
        self.publish_gauges();
        self.terminate_if_done();
    }

    fn terminate_if_done(&self) {
        if self.control.load().is_running() || !self.queue.is_empty() {
            return;
        }
        if self.control.begin_tidying() {
            let _visit = self.threads.present.visit();
            let hook = self.on_termination.lock().take();
            self.call_hook(|| hook.into_iter().for_each(|hook| hook()));
            self.control.advance(RunState::Terminated);
            self.threads.set_terminated();
        }
    }
}
