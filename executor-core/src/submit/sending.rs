//! The one path from a closure into the pool.

use std::future::poll_fn;

use super::TaskBuilder;
use super::handle::Handle;
use super::options::{Due, Options};
use super::terms::{Terms, revoke};
use crate::parts::Admission;
use crate::pool::{Answer, Caller, Waiter, WhenFull};
use crate::stats::{Probe, Subject};
use crate::sync::Deadline;
use crate::task::cell::{self, CellRef, Receiver, Ticket, Watcher};
use crate::task::{JoinError, Plain, Rejected, Task};

const ASK_POLICY: WhenFull = WhenFull::AskPolicy(Caller::MovesOn);

/// Evaluates `$then` with `$body` as the closure `$f` inside whatever observes it.
macro_rules! with_body {
    ($builder:expr, $due:expr, $f:expr, |$body:ident| $then:expr) => {
        match $builder.probe($due) {
            None => {
                let $body = $f;
                $then
            }
            Some(probe) => {
                let $body = probe.around($f);
                $then
            }
        }
    };
}
pub(super) use with_body;

/// Calls `send` when it is first polled, and then waits for room if it must.
#[inline]
pub(super) async fn admitted<'pool, T>(
    send: impl FnOnce() -> (Handle<T>, Option<Box<Waiter<'pool>>>),
) -> Result<Handle<T>, Rejected> {
    match send() {
        (handle, None) => Ok(handle),
        (handle, Some(mut waiter)) => {
            let admission = poll_fn(|context| waiter.poll(context.waker(), None));
            admission.await.map(|_| handle)
        }
    }
}

impl<'pool> TaskBuilder<'pool> {
    /// [`ThreadPool::execute`](crate::ThreadPool::execute) with these options.
    #[inline]
    pub fn execute(self, f: impl FnOnce() + Send + 'static) -> Result<Admission, Rejected> {
        self.send(f, ASK_POLICY)
    }

    /// [`ThreadPool::try_execute`](crate::ThreadPool::try_execute) with these options.
    #[inline]
    pub fn try_execute(self, f: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        self.send(f, WhenFull::Refuse).map(drop)
    }

    /// For a task without options. Even a branch that the compiler removes would leave a copy of `f`
    /// behind, which takes a tenth of a tiny task's time.
    #[inline]
    pub(super) fn execute_plain(
        self,
        f: impl FnOnce() + Send + 'static,
    ) -> Result<Admission, Rejected> {
        self.send_plain(f, ASK_POLICY)
    }

    #[inline]
    pub(super) fn try_execute_plain(
        self,
        f: impl FnOnce() + Send + 'static,
    ) -> Result<(), Rejected> {
        self.send_plain(f, WhenFull::Refuse).map(drop)
    }

    /// [`ThreadPool::submit`](crate::ThreadPool::submit) with these options.
    #[inline]
    pub fn submit<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Handle<T>, Rejected> {
        let (handle, admission) = self.send_watched(f, (), ASK_POLICY);
        admission.map(|_| handle)
    }

    /// [`ThreadPool::try_submit`](crate::ThreadPool::try_submit) with these options.
    #[inline]
    pub fn try_submit<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Handle<T>, Rejected> {
        let (handle, admission) = self.send_watched(f, (), WhenFull::Refuse);
        admission.map(|_| handle)
    }

    /// [`ThreadPool::submit_async`](crate::ThreadPool::submit_async) with these options.
    #[inline]
    pub fn submit_async<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<Handle<T>, Rejected>> + Send {
        admitted(move || self.send_or_line_up(f, (), Deadline::NEVER))
    }

    /// For a task without options, whose future then need not hold them.
    #[inline]
    pub(super) fn submit_async_plain<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<Handle<T>, Rejected>> + Send {
        let pool = self.pool;
        admitted(move || Self::new(pool).send_or_line_up(f, (), Deadline::NEVER))
    }

    pub(super) fn execute_task(self, task: Task) -> Result<Admission, Rejected> {
        if task.move_to(self.pool.id).is_some() {
            return Ok(Admission::Discarded);
        }
        let task = match task
            .deadline()
            .is_none()
            .then(|| self.start_by(None).instant())
        {
            Some(Some(deadline)) => task.with_deadline(deadline),
            _ => task,
        };
        // The policy of another pool may be the caller, and that pool still keeps the task's turn.
        let turn = task.turn();
        let terms = (turn.map(|it| it.key), Deadline::at(task.deadline()));
        self.pool
            .admit_in_order(task, terms, ASK_POLICY)
            .map_err(|mut rejected| {
                turn.inspect(|turn| rejected.task_mut().number(turn.number));
                rejected
            })
    }

    #[inline]
    fn send(self, f: impl FnOnce() + Send + 'static, when_full: WhenFull) -> Answer {
        let Options { key, due, .. } = self.options;
        match key.is_none() && due.is_none() {
            true => self.send_plain(f, when_full),
            false => self.send_with_options(f, when_full),
        }
    }

    #[inline]
    fn send_plain(self, f: impl FnOnce() + Send + 'static, when_full: WhenFull) -> Answer {
        let (pool, info, start_by) = (self.pool, self.options.info, self.start_by(None));
        with_body!(self, None, f, |body| {
            pool.admit(
                || Task::of(Plain(body), info, start_by),
                start_by,
                when_full,
            )
        })
    }

    #[inline]
    fn send_with_options(self, f: impl FnOnce() + Send + 'static, when_full: WhenFull) -> Answer {
        let (due, info, key) = (self.due(), self.options.info, self.options.key);
        let start_by = self.start_by(due);
        let task = match self.probe(due) {
            None => Task::with_terms(Plain(f), info, start_by, key),
            Some(probe) => Task::of(Plain(probe.around(f)), info, start_by).with_key(key),
        };
        self.admit(task, (due, start_by), when_full)
    }

    /// Submits at once, or returns the waiter that will. The task must also start by `limit`.
    #[inline]
    pub(super) fn send_or_line_up<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
        limit: Deadline,
    ) -> (Handle<T>, Option<Box<Waiter<'pool>>>) {
        let due = self.due();
        let terms = self.terms(self.start_by(due).earlier(limit));
        let (ticket, receiver) = self.cell(f, watcher, due);
        let handle = Handle::new(receiver, terms);
        let order = (terms.key, terms.start_by);
        (
            handle,
            Waiter::unless_admitted(self.pool, terms.task(ticket), order, due),
        )
    }

    #[inline]
    pub(super) fn send_watched<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
        when_full: WhenFull,
    ) -> (Handle<T>, Answer) {
        let due = self.due();
        let (ticket, receiver) = self.cell(f, watcher, due);
        let terms = self.terms_for(due, when_full);
        let admission = self.send_ticket(ticket, (receiver.cell(), terms), due, when_full);
        (Handle::new(receiver, terms), admission)
    }

    /// Submits whatever the policy, for a call that ends at `limit`. A refusal goes to the handle.
    pub(super) fn send_waiting<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        limit: Deadline,
    ) -> Handle<T> {
        let (handle, admission) = self.send_watched(f, (), WhenFull::Wait(limit));
        if let Err(rejected) = admission {
            handle.revoke(JoinError::refused(rejected.reason()));
        }
        handle
    }

    #[inline(always)]
    pub(super) fn send_ticket(
        self,
        ticket: Ticket,
        (cell, terms): (&CellRef, Terms),
        due: Option<Deadline>,
        when_full: WhenFull,
    ) -> Answer {
        let admission = self.admit(terms.task(ticket), (due, terms.start_by), when_full);
        if let Ok(Admission::Discarded) = admission {
            // A policy may say so and yet keep the task.
            revoke(cell, JoinError::Discarded);
        }
        admission
    }

    #[inline(always)]
    fn admit(
        self,
        task: Task,
        (due, start_by): (Option<Deadline>, Deadline),
        when_full: WhenFull,
    ) -> Answer {
        match due {
            Some(due) => self.pool.delay(task, due),
            None => (self.pool).admit_in_order(task, (self.options.key, start_by), when_full),
        }
    }

    #[inline]
    pub(super) fn cell<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
        watcher: impl Watcher,
        due: Option<Deadline>,
    ) -> (Ticket, Receiver<T>) {
        with_body!(self, due, f, |body| cell::new(body, watcher, self.pool.id))
    }

    #[inline]
    pub(super) fn terms(self, start_by: Deadline) -> Terms {
        let Options { info, key, .. } = self.options;
        Terms {
            info,
            start_by,
            key,
        }
    }

    /// It reads the clock, so call it once for each task.
    #[inline]
    pub(super) fn terms_for(self, due: Option<Deadline>, when_full: WhenFull) -> Terms {
        self.terms(match when_full {
            WhenFull::Wait(limit) => self.start_by(due).earlier(limit),
            _ => self.start_by(due),
        })
    }

    /// It reads the clock, so call it once for each task.
    #[inline]
    pub(super) fn due(self) -> Option<Deadline> {
        self.options.due.map(Due::time)
    }

    /// It reads the clock, so call it once for each task.
    #[inline]
    pub(super) fn start_by(self, due: Option<Deadline>) -> Deadline {
        let limit = (self.options.start_within).or_else(|| self.pool.start_within.get());
        let after = |limit| due.map_or_else(|| Deadline::after(limit), |due| due.later_by(limit));
        limit.map_or(Deadline::NEVER, after)
    }

    #[inline]
    pub(super) fn probe(self, due: Option<Deadline>) -> Option<Probe> {
        let Options {
            name,
            info,
            start_within,
            ..
        } = self.options;
        self.pool.monitor.probe(Subject {
            name,
            info,
            start_within,
            due,
        })
    }
}
