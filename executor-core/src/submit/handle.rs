//! Waiting for the result of a task.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::terms::{Terms, cancel, revoke};
use super::wait::{Awaited, Help, wait};
use crate::pool;
use crate::sync::Deadline;
use crate::task::JoinError;
use crate::task::cell::{CellRef, Receiver};

/// The result of a submitted task, to [`join`](Self::join) or to `.await`.
///
/// A handle always resolves: if the task never runs, the error says why. Dropping a handle lets the
/// task run on, unless it is set to [`cancel_on_drop`](Self::cancel_on_drop).
///
/// ```
/// # let pool = poolsmith::presets::fixed(2).build()?;
/// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
///
/// # pollster::block_on(async {
/// assert_eq!(pool.submit(|| 6 * 7)?.await?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Handle<T> {
    receiver: Receiver<T>,
    pub(super) terms: Terms,
    cancel_on_drop: bool,
}

impl<T> Handle<T> {
    #[inline]
    pub(super) fn new(receiver: Receiver<T>, terms: Terms) -> Self {
        Self {
            receiver,
            terms,
            cancel_on_drop: false,
        }
    }

    /// Waits for the task and returns its result.
    ///
    /// A worker that joins an unstarted task of its own pool runs that task itself, so tasks can
    /// wait for tasks without deadlock. Under [strict order](crate::Builder::strict_order) it first
    /// runs the tasks ahead of it. If [`shutdown_now`](crate::ThreadPool::shutdown_now)
    /// has handed the task back, the worker cancels it instead. A task on a hand-off is left to the
    /// worker that it was accepted for.
    ///
    /// # Panics
    ///
    /// If the result was already taken by polling the handle to completion.
    #[inline]
    pub fn join(mut self) -> Result<T, JoinError> {
        if !self.cell().is_done() && !self.wait(Deadline::NEVER) {
            return Err(JoinError::Deadlock);
        }
        self.take()
    }

    /// Waits at most `limit` for the result, and otherwise gives the handle back.
    ///
    /// To keep its limit, this never runs the task on the calling thread unless the limit is
    /// `Duration::MAX`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let pool = poolsmith::presets::single().build()?;
    /// let slow = pool.submit(|| poolsmith::sleep(Duration::MAX))?;
    /// let slow = slow.join_timeout(Duration::from_millis(1)).unwrap_err();
    /// assert!(!slow.is_finished());
    /// slow.cancel();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join_timeout(mut self, limit: Duration) -> Result<Result<T, JoinError>, Self> {
        if limit == Duration::MAX || self.wait(Deadline::after(limit)) {
            Ok(self.join())
        } else {
            Err(self)
        }
    }

    /// Whether [`join`](Self::join) would return at once.
    pub fn is_finished(&self) -> bool {
        self.help(None);
        self.cell().is_done()
    }

    /// Cancels the task. Returns true if that kept it from starting.
    ///
    /// An unstarted task resolves as [`JoinError::Cancelled`], and what it captured is dropped before
    /// this returns. A running task is [interrupted](crate::interrupted), and the handle gets
    /// whatever it then returns.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use poolsmith::JoinError;
    /// let pool = poolsmith::presets::single().build()?;
    /// let first = pool.submit(|| poolsmith::sleep(Duration::MAX))?;
    /// let second = pool.submit(|| unreachable!())?;
    ///
    /// assert!(second.cancel());
    /// assert!(matches!(second.join(), Err(JoinError::Cancelled)));
    /// first.cancel();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel(&self) -> bool {
        cancel(self.cell())
    }

    /// A cloneable handle that can only cancel the task.
    pub fn cancel_handle(&self) -> CancelHandle {
        CancelHandle(self.cell().shared())
    }

    /// Makes dropping the handle [cancel](Self::cancel) the task, such as when the request that
    /// awaits it goes away.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let pool = poolsmith::presets::single().build()?;
    /// let endless = pool.submit(|| poolsmith::sleep(Duration::MAX))?.cancel_on_drop();
    /// drop(endless);
    /// assert!(pool.wait_idle(Duration::from_secs(60)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn cancel_on_drop(mut self) -> Self {
        self.cancel_on_drop = true;
        self
    }

    #[inline]
    pub(super) fn cell(&self) -> &CellRef {
        self.receiver.cell()
    }

    /// Waits until the result is there, and says whether it is. A wait that could never end is not
    /// begun.
    pub(super) fn wait(&mut self, limit: Deadline) -> bool {
        let worker = pool::current().filter(|it| it.answers_for(self.cell().owner()));
        let is_hopeless = limit.is_never()
            && (self.cell().encloses_caller() || self.terms.is_behind_caller(self.cell()));
        self.is_finished() || !is_hopeless && wait(worker, limit, self)
    }

    pub(super) fn help(&self, worker: Option<&pool::Context>) -> bool {
        self.terms.help(self.cell(), worker)
    }

    /// For a group, whose other tasks may need help once this one has started.
    pub(super) fn help_or_wait(&self, worker: &pool::Context) -> Help {
        let next_look = || worker.next_look(self.cell());
        let until = (!self.help(Some(worker))).then(next_look);
        until
            .filter(|it| !it.is_never())
            .map_or(Help::Helped, Help::WaitUntil)
    }

    #[inline]
    fn take(&mut self) -> Result<T, JoinError> {
        self.receiver.take().expect("the result was already taken")
    }

    /// Resolves the task with `error`, if it has not started.
    pub(super) fn revoke(&self, error: JoinError) -> bool {
        revoke(self.cell(), error)
    }
}

impl<T> Awaited for Handle<T> {
    const PAUSES: u32 = 1;

    fn is_done(&mut self) -> bool {
        self.cell().is_done()
    }

    fn register(&mut self, waker: Waker) {
        self.receiver.register(waker);
    }

    fn help(&mut self, worker: Option<&pool::Context>) -> Help {
        // Once it is late and has not expired, it has started.
        let until = Some(self.terms.start_by).filter(|start_by| !start_by.has_passed());
        match Handle::help(self, worker) {
            true => Help::Helped,
            false => {
                let next_look = worker.map_or(Deadline::NEVER, |it| it.next_look(self.cell()));
                Help::WaitUntil(until.map_or(next_look, |it| it.earlier(next_look)))
            }
        }
    }
}

impl<T> Future for Handle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if !self.is_finished() {
            self.receiver.register(context.waker().clone());
            if !self.cell().is_done() {
                return Poll::Pending;
            }
        }
        Poll::Ready(self.take())
    }
}

impl<T> Drop for Handle<T> {
    #[inline]
    fn drop(&mut self) {
        if self.cancel_on_drop {
            self.cancel();
        }
    }
}

crate::debug::summarise!(Handle<T>, |it| { finished: it.cell().is_done() });

/// Cancels a task from anywhere, while its [`Handle`] is joined or awaited elsewhere.
///
/// ```
/// # use std::time::Duration;
/// # let pool = poolsmith::presets::single().build()?;
/// let nap = pool.submit(|| poolsmith::sleep(Duration::MAX))?;
/// let stop = nap.cancel_handle();
/// std::thread::spawn(move || stop.cancel());
/// assert!(!matches!(nap.join(), Ok(Ok(()))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct CancelHandle(Arc<CellRef>);

impl CancelHandle {
    /// See [`Handle::cancel`].
    pub fn cancel(&self) -> bool {
        cancel(&self.0)
    }

    /// Whether the task has ended, or will never run.
    pub fn is_finished(&self) -> bool {
        self.0.is_done()
    }
}

crate::debug::summarise!(CancelHandle, |it| { finished: it.is_finished() });
