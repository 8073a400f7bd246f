//! Shutting down, and waiting for a pool to be idle or gone.

use std::future::poll_fn;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use super::{Shared, ThreadPool, worker_of};
use crate::rules::RunState;
use crate::stats::{Event, Running};
use crate::sync::{Backoff, Deadline};
use crate::task::cell::Ticket;
use crate::task::key::caller_holds_a_key;
use crate::task::{Fate, Task};
use crate::waiters::Moved;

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
    /// Those tasks, as [`ThreadPool::running`] lists them.
    pub running: Vec<Running>,
}

impl ThreadPool {
    /// Refuses new tasks, lets the queued and running ones finish, and returns at once. Tasks that are
    /// not [due](crate::TaskBuilder::after) yet are cancelled.
    ///
    /// A task that then makes a call that waits for its own results, such as [`map`](Self::map) or
    /// [`scope`](Self::scope), runs that call's tasks itself.
    pub fn shutdown(&self) {
        let pool = &*self.shared;
        let undue = pool.close(RunState::Shutdown, Fate::Cancelled);
        pool.refresh();
        undue
            .into_iter()
            .for_each(|task| pool.dismiss(task, Fate::Cancelled));
    }

    /// Refuses new tasks, [interrupts](crate::interrupted) the running ones and hands back the
    /// queued ones, in the order in which they would have run. Those that wait for room, for their key
    /// or for their time follow.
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
        let undue = pool.close(RunState::Stop, Fate::Drained);
        pool.roster.unpark_all();
        // After this no task moves into the queue.
        let held = pool.held.take_all();

        let (mut tasks, mut backoff) = (Vec::new(), Backoff::new());
        while let Some(orphan) = pool.retries.take_orphan() {
            tasks.extend(orphan.first);
            pool.control.release();
        }
        while !pool.backlog.hands_off() && !pool.queue().is_empty() {
            tasks.extend(std::iter::from_fn(|| pool.queue().poll()));
            backoff.pause();
        }
        tasks.extend(held);
        for task in &tasks {
            pool.count_unrun(task, Fate::Drained);
        }
        tasks.extend(undue);
        let useless =
            |task: &mut Task| task.is_tombstone() || task.ticket().is_some_and(Ticket::borrows);
        for task in tasks.extract_if(.., useless) {
            pool.dismiss(task, Fate::Drained);
        }
        pool.refresh();
        tasks
    }

    /// Shuts down, gives the tasks the time `drain` to finish, then interrupts them and waits for
    /// the time `grace`.
    ///
    /// Dropping the pool afterwards waits for tasks that are still running. Use
    /// [`detach`](Self::detach) to leave them behind.
    ///
    /// A task of the pool may call this. It then waits for the other tasks, which another worker runs
    /// in its place, and the report does not count it. The pool cannot terminate before it has ended.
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
        let report = self.stop_unless(self.wait_for_others(drain));
        self.conclude(report.terminated || self.wait_for_others(grace), report)
    }

    /// [`shutdown_within`](Self::shutdown_within) for async code, under any runtime. On one of the
    /// pool's own workers it blocks.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::single().build()?;
    /// pool.execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    /// # pollster::block_on(async {
    /// let report = pool.shutdown_within_async(Duration::from_millis(10), Duration::MAX).await;
    /// assert!(report.terminated);
    /// # });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn shutdown_within_async(&self, drain: Duration, grace: Duration) -> ShutdownReport {
        if worker_of(self.shared.id).is_some() {
            return self.shutdown_within(drain, grace);
        }
        self.shutdown();
        let report = self.stop_unless(self.await_termination_async(drain).await);
        let terminated = report.terminated || self.await_termination_async(grace).await;
        self.conclude(terminated, report)
    }

    fn stop_unless(&self, drained: bool) -> ShutdownReport {
        ShutdownReport {
            terminated: drained,
            interrupted: self.others_running().len(),
            unrun: if drained { vec![] } else { self.shutdown_now() },
            still_running: 0,
            running: Vec::new(),
        }
    }

    fn conclude(&self, ended: bool, report: ShutdownReport) -> ShutdownReport {
        let running = self.others_running();
        ShutdownReport {
            terminated: ended && !self.shared.is_own_thread(),
            still_running: running.len(),
            running,
            ..report
        }
    }

    fn others_running(&self) -> Vec<Running> {
        let (own, mut running) = (worker_of(self.shared.id).map(|it| it.index), self.running());
        running.retain(|task| Some(task.worker) != own);
        running
    }

    /// Waits for termination, or on one of the pool's workers for all tasks but its own.
    fn wait_for_others(&self, limit: Duration) -> bool {
        let pool = &*self.shared;
        if worker_of(pool.id).is_none_or(|worker| worker.has_left.get()) {
            return self.await_termination(limit);
        }
        pool.control.stand_aside(|| {
            pool.grow_for_queue();
            pool.refresh();
            // Its own key's tasks cannot start before it has ended.
            let is_drained =
                || pool.is_drained() || caller_holds_a_key(pool.id) && pool.queue().is_empty();
            let ended = || is_drained() && pool.census().workers == 0;
            pool.changed.wait_until(Deadline::after(limit), ended)
        })
    }

    /// Waits at most `limit` until the pool is terminated and its threads are gone, and says
    /// whether they are. On one of those threads it returns false at once.
    #[must_use]
    pub fn await_termination(&self, limit: Duration) -> bool {
        let (pool, deadline) = (&*self.shared, Deadline::after(limit));
        // The timer goes last, since others may be timing their wait for the workers.
        !pool.is_own_thread() && pool.roster.join_all(deadline) && {
            pool.close_timer();
            pool.roster.join_all(deadline)
        }
    }

    /// [`await_termination`](Self::await_termination) for async code, under any runtime. Once it is
    /// true, the threads have run their hooks and destructors, so dropping the pool does not block.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// pool.execute(|| println!("last words"))?;
    /// pool.shutdown();
    /// # pollster::block_on(async {
    /// assert!(pool.await_termination_async(Duration::MAX).await);
    /// # });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub async fn await_termination_async(&self, limit: Duration) -> bool {
        let (pool, deadline) = (&*self.shared, Deadline::after(limit));
        let (listener, mut _alarm) = (pool.roster.ending.listener(), None);
        let poll = poll_fn(|context| {
            listener.register(context.waker().clone());
            if pool.roster.is_deserted() {
                pool.close_timer();
                return Poll::Ready(true);
            }
            if deadline.has_passed() {
                return Poll::Ready(false);
            }
            _alarm = pool.wake_at(deadline, context.waker());
            Poll::Pending
        });
        !pool.is_own_thread() && poll.await
    }

    /// Waits at most `limit` until no task is queued or running, and says whether that is so. The
    /// pool stays open, and tasks that are not due do not count. On one of its workers this returns false at once.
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
        let looks_idle = || {
            !pool.schedule.next().has_passed()
                && pool.is_drained()
                && pool.idle.parked() == pool.control.threads()
        };
        // Twice, since a worker may queue a task and leave between the two halves of one look.
        let is_idle = || looks_idle() && looks_idle();
        let deadline = Deadline::after(limit);
        let became_idle =
            worker_of(pool.id).is_none() && pool.changed.wait_until(deadline, is_idle);
        if became_idle {
            pool.monitor.flush(pool, deadline);
        }
        became_idle
    }

    /// Shuts down and lets the tasks finish in the background: dropping the pool will not wait.
    pub fn detach(&self) {
        self.shutdown();
        if !self.detached.swap(true, Relaxed) {
            self.shared.release_user_code();
        }
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        if !*self.detached.get_mut() {
            self.shutdown();
            _ = self.await_termination(Duration::MAX);
            self.shared.release_user_code();
        }
    }
}

impl Shared {
    /// The queue closes first, so whoever sees the new state also sees every accepted task.
    /// Returns the tasks that are not due, which it has counted as `undue`.
    fn close(&self, state: RunState, undue: Fate) -> Vec<Task> {
        self.backlog.close();
        let mut moved = Moved::default();
        let tasks = self.close_schedule(&mut moved);
        tasks.iter().for_each(|task| self.count_unrun(task, undue));
        self.control.advance(state);
        self.idle.unpark_all();
        self.line.close(self);
        self.came_due(moved);
        tasks
    }

    fn is_own_thread(&self) -> bool {
        self.roster.includes_current() || self.timer.is_current_thread()
    }

    fn close_timer(&self) {
        (self.timer.close().into_iter()).for_each(|handle| self.roster.adopt(handle));
        self.flush();
    }

    pub(super) fn terminate_if_done(&self) {
        if !self.census().is_running() && self.is_drained() && self.control.begin_tidying() {
            let _visit = self.roster.visit();
            self.record(Event::Changed);
            // The limit is for a recorder that ends the pool from within a flush.
            self.monitor
                .flush(self, Deadline::after(Duration::from_secs(1)));
            let hook = self.on_termination.lock().take();
            self.contain(|| hook.into_iter().for_each(|hook| hook()));
            self.control.advance(RunState::Terminated);
            self.expiry_alarm.lock().take();
            self.release_user_code();
            self.roster.set_terminated();
        }
    }
}
