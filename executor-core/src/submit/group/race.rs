//! The group behind `invoke_any`. It takes results while its next task waits for room, and its first
//! success interrupts the task that its caller is running.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::Group;
use crate::pool::{Context, Waiter, worker_of};
use crate::submit::TaskBuilder;
use crate::submit::wait::{Awaited, Help, wait};
use crate::sync::{Deadline, Mutex};
use crate::task::JoinError;
use crate::task::cell::CellRef;

enum State {
    /// With the task that the caller has taken on.
    Open(Option<CellRef>),
    Won,
}

/// A success that is not the first is `None`. It may be that of a task that the first cut short.
type Attempt<T, E> = Result<Option<T>, E>;

pub(crate) struct Race<'pool, T, E> {
    /// The last task of the group, while it waits for room. It is dropped first.
    waiter: Option<Box<Waiter<'pool>>>,
    group: Group<'pool, Attempt<T, E>>,
    state: Arc<Mutex<State>>,
    limit: Deadline,
}

impl<'pool, T: Send + 'static, E: Send + 'static> Race<'pool, T, E> {
    pub(crate) fn new(options: TaskBuilder<'pool>, limit: Deadline) -> Self {
        Self {
            waiter: None,
            group: options.group(),
            state: Arc::new(Mutex::new(State::Open(None))),
            limit,
        }
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        self.limit.has_passed()
    }

    /// Submits `tasks` until there is a result. Gives none when all are in or the limit has passed.
    pub(crate) fn next(
        &mut self,
        tasks: &mut impl Iterator<Item = impl FnOnce() -> Result<T, E> + Send + 'static>,
    ) -> Option<Result<Attempt<T, E>, JoinError>> {
        loop {
            self.group.is_done();
            if self.group.next.is_some() || self.has_timed_out() {
                return Some(self.group.take_next()?.1);
            }
            match self.waiter.is_none().then(|| tasks.next()).flatten() {
                Some(f) => self.submit(f),
                None if self.group.is_empty() => return None,
                None => {
                    let (worker, limit) = (worker_of(self.group.options.pool.id), self.limit);
                    self.group.fail_behind_caller(limit);
                    let for_room = self.waiter.is_some();
                    wait(worker, limit, &mut Step(self, None, for_room));
                }
            }
        }
    }

    fn submit(&mut self, f: impl FnOnce() -> Result<T, E> + Send + 'static) {
        let (state, watcher) = (Arc::clone(&self.state), self.group.next_watcher());
        let win = move |value| match std::mem::replace(&mut *state.lock(), State::Won) {
            State::Open(taken_on) => {
                taken_on.inspect(CellRef::interrupt);
                Some(value)
            }
            State::Won => None,
        };
        let (index, attempt) = (watcher.index, move || f().map(win));
        let (handle, waiter) = (self.group.options).send_or_line_up(attempt, watcher, self.limit);
        self.group.pending.insert(index, handle);
        self.waiter = waiter;
    }
}

/// The wait for a result, with its waker, and whether it is also for a task to be admitted.
struct Step<'a, 'pool, T, E>(&'a mut Race<'pool, T, E>, Option<Waker>, bool);

impl<T, E> Awaited for Step<'_, '_, T, E> {
    const PAUSES: u32 = 16;

    fn is_done(&mut self) -> bool {
        let Self(race, waker, for_room) = self;
        let Some(waiter) = race.waiter.as_mut().filter(|_| !race.group.is_done()) else {
            return *for_room || race.group.is_done();
        };
        let waker = waker.as_ref().unwrap_or(Waker::noop());
        let Poll::Ready(answer) = waiter.poll(waker, Some(race.limit)) else {
            return false;
        };
        if let (Err(rejected), Some((_, task))) = (answer, race.group.pending.last_key_value()) {
            task.revoke(JoinError::refused(rejected.reason()));
        }
        race.waiter = None;
        true
    }

    fn register(&mut self, waker: Waker) {
        self.0.group.register(waker.clone());
        self.1 = Some(waker);
    }

    fn help(&mut self, worker: Option<&Context>) -> Help {
        let (race, idle) = (&mut *self.0, Help::WaitUntil(Deadline::NEVER));
        let Some(worker) = worker else {
            return idle;
        };
        // The waiting task is in no queue, so it is not run through its handle.
        let (waiting, group) = (race.waiter.is_some(), &mut race.group);
        let queued = group.oldest_unstarted(worker, group.submitted - usize::from(waiting));
        let last = waiting.then(|| group.submitted - 1);
        let Some(task) = queued.or(last).map(|index| &group.pending[&index]) else {
            return idle;
        };
        if let Some(until) = worker.head_start_on(task.cell()) {
            return Help::WaitUntil(until);
        }
        match &mut *race.state.lock() {
            State::Open(taken_on) => *taken_on = Some(task.cell().share()),
            // The winner is about to announce itself.
            State::Won => return idle,
        }
        race.waiter
            .iter_mut()
            .for_each(|waiter| waiter.leave_line());
        if queued.is_some() {
            return task.help_or_wait(worker);
        } else if !worker.run_next_in_order() {
            race.waiter.take().expect("it waits").run_on(worker);
        }
        Help::Helped
    }
}
