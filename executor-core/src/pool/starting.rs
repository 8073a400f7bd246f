//! Starting a worker, and its life on the thread that it gets.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use super::context::Context;
use super::retrying::Failure;
use super::worker::WorkerLoop;
use super::{Shared, ThreadPool};
use crate::idle::Source;
use crate::panic::Panic;
use crate::parts::{Life, ThreadHooks, Worker};
use crate::rules::{Census, Growth, RunState};
use crate::stats::Event;
use crate::sync::Ordering::Relaxed;
use crate::sync::{Deadline, with_stack};
use crate::task::Task;
use crate::threads::{Handover, Quota, Reservation};

/// How long to wait for a worker that is starting.
const START_TIME: Duration = Duration::from_secs(1);

impl ThreadPool {
    /// Starts the core threads that are missing, and returns how many it started.
    ///
    /// Where admission depends on a thread being idle, as with a hand-off or
    /// [`Growth::ThreadsFirst`], it also waits up to a second for them to be ready.
    pub fn prestart(&self) -> usize {
        self.start_core().0
    }

    /// [`prestart`](Self::prestart), with the error of the first thread that the factory or its
    /// [start hook](crate::DefaultThreadFactory::try_on_start) fails to start.
    pub fn try_prestart(&self) -> io::Result<usize> {
        let (started, failure) = self.start_core();
        failure.map_or(Ok(started), Err)
    }

    fn start_core(&self) -> (usize, Option<io::Error>) {
        let (pool, census) = (&*self.shared, self.shared.census());
        let mut started = 0;
        while started < census.core && pool.reserve(lacks_core_thread) {
            if let Err((reservation, cause)) = pool.launch(Reservation::default(), true) {
                pool.start_failed(reservation, Failure::NoThread);
                return (started, Some(cause));
            }
            started += 1;
        }
        if census.hands_off || census.growth == Growth::ThreadsFirst {
            let limit = Deadline::after(START_TIME);
            (pool.changed).wait_until(limit, || !pool.control.is_starting_worker());
        }
        (started, None)
    }
}

fn lacks_core_thread(pool: Census) -> bool {
    pool.is_running() && pool.workers < pool.core
}

impl Shared {
    /// Starts a worker with `task` if that is `wanted`. Otherwise it gives the task back, with a cause
    /// if the factory was tried.
    pub(super) fn start_with(
        &self,
        task: Task,
        wanted: impl Fn(Census) -> bool,
    ) -> Option<(Task, Option<io::Error>)> {
        if self.backlog.is_closing() || !self.reserve(wanted) {
            return Some((task, None));
        }
        let mut reservation = Reservation::default();
        reservation.first = Some(task);
        let (mut reservation, cause) = self.launch(reservation, self.control.ready() == 0).err()?;
        let task = reservation.first.take().expect("no thread took it");
        self.start_failed(reservation, Failure::NoThread);
        Some((task, Some(cause)))
    }

    /// Starts a worker for the queued tasks, unless a retry will.
    pub(super) fn start_for_queue(&self) -> bool {
        let wanted = Census::starts_for_queue;
        wanted(self.census()) && !self.retries.is_planned() && self.start_if(wanted)
    }

    /// Starts a worker for each queued task, as far as the sizes allow.
    pub(super) fn grow_for_queue(&self) {
        _ = (0..self.backlog.queued()).all(|_| self.start_for_queue());
        self.grow_for_held();
    }

    /// Starts a worker, as a refused submitter would, if a held task finds no room. That worker does
    /// the same as it takes its first task.
    #[inline]
    pub(super) fn grow_for_held(&self) {
        let wanted = |pool: Census| pool.state < RunState::Stop && pool.workers < pool.max;
        if self.held.lacks_room()
            && wanted(self.census())
            && !self.control.is_starting_worker()
            && !self.retries.is_planned()
        {
            self.start_if(wanted);
        }
    }

    pub(super) fn start_core_threads(&self, most: usize) {
        _ = (0..most).all(|_| self.start_if(lacks_core_thread));
    }

    pub(super) fn start_if(&self, wanted: impl Fn(Census) -> bool) -> bool {
        self.reserve(wanted) && self.start(Reservation::default())
    }

    pub(super) fn start(&self, reservation: Reservation) -> bool {
        let failed = |(reservation, _)| self.start_failed(reservation, Failure::NoThread);
        self.launch(reservation, false).map_err(failed).is_ok()
    }

    fn reserve(&self, wanted: impl Fn(Census) -> bool) -> bool {
        let before = self.control.reserve_if(wanted);
        if before.is_some_and(|pool| pool.workers == pool.core) {
            // Parked workers set no timer while the pool was within its core size.
            self.idle.unpark_all();
        }
        before.is_some()
    }

    /// Calls the factory, and gives the reservation back if it got no thread. The start `is_awaited`
    /// if somebody is to hear the cause.
    fn launch(
        &self,
        reservation: Reservation,
        is_awaited: bool,
    ) -> Result<(), (Reservation, io::Error)> {
        self.retries.attempt();
        let (handover, hooks) = (Arc::new(Handover::new(reservation)), self.hooks());
        let spawned = self.roster.spawn(|| {
            let life = Box::new(Launched {
                _quota: Quota::take()?,
                pool: self.to_arc(),
                index: self.next_index.fetch_add(1, Relaxed),
                handover: Arc::clone(&handover),
                is_awaited,
            });
            let index = life.index;
            Panic::catch(|| hooks.factory.spawn(Worker { index, life }))
                .unwrap_or_else(|panic| Err(self.error_of("the thread factory", panic)))
        });
        let dropped = || io::Error::other("the thread factory dropped its worker");
        let failure = match spawned {
            Ok(()) => handover.let_go().map(|it| (it, dropped())),
            Err(error) => handover.take().map(|it| (it, error)),
        };
        failure.map_or(Ok(()), Err)
    }

    /// Counts the panic.
    fn error_of(&self, culprit: &str, panic: Panic) -> io::Error {
        let error = io::Error::other(format!("{culprit} panicked: {panic}"));
        self.record(Event::StrayPanic);
        panic.swallow();
        error
    }

    /// Whether a worker that has left should stay after all, and with which task. Under a limit on
    /// threads no other can start while this one lives, and a start that is under way may fail.
    fn after_leaving(&self) -> Option<Reservation> {
        let rejoins =
            || self.is_deserted() && self.reserve(|it| it.serves_queue() && it.workers == 0);
        if rejoins() {
            return Some(Reservation::default());
        }
        if self.census().workers > 0 {
            self.attend_to_queue();
            self.grow_for_held();
        }
        self.refresh();
        let is_settled = || self.control.ready() > 0 || self.census().workers == 0;
        // Not for ever, since that start may be waiting for what this thread's stop hook frees.
        (self.changed).wait_until(Deadline::after(START_TIME), || {
            is_settled() || self.retries.has_orphan()
        });
        (self.retries.take_orphan()).or_else(|| rejoins().then(Reservation::default))
    }
}

/// A worker on its way through the factory.
struct Launched {
    pool: Arc<Shared>,
    index: usize,
    handover: Arc<Handover<Reservation>>,
    is_awaited: bool,
    _quota: Quota,
}

impl Life for Launched {
    fn pool_name(&self) -> &str {
        &self.pool.name
    }

    fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    fn run(self: Box<Self>, hooks: &ThreadHooks, starter: Option<Sender<io::Error>>) {
        let (pool, index) = (&self.pool, self.index);
        let Some(reservation) = self.handover.take() else {
            return;
        };
        pool.roster.stay_until_exit();
        let started = Panic::catch(|| hooks.on_start.iter().try_for_each(|hook| hook(index)));
        match (
            started.unwrap_or_else(|panic| Err(pool.error_of("the start hook", panic))),
            starter,
        ) {
            (Ok(()), _) => {}
            (Err(_), None) => return pool.start_failed(reservation, Failure::Hook),
            (Err(error), Some(starter)) => {
                self.handover.put_back(reservation);
                return starter.send(error).unwrap_or(());
            }
        }
        pool.retries.reset();
        let mut next = Some(reservation);
        while let Some(reservation) = next {
            // This also measures the stack that nested tasks are to have.
            with_stack(|| Context::enter(pool, index, |it| WorkerLoop::run(it, reservation.first)));
            next = pool.after_leaving();
        }
        pool.reap();
        pool.contain(|| hooks.on_stop.iter().for_each(|hook| hook(index)));
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        if let Some(reservation) = self.handover.let_go() {
            self.pool.start_failed(reservation, Failure::Dropped);
        }
    }
}
