//! Waiting for the result of a task.

pub(crate) mod cell;
mod claim;
mod ends;
mod state;

use std::cell::Cell;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

pub(crate) use cell::Watcher;
pub(crate) use claim::{CellRef, Claimed};
pub(crate) use ends::{Receiver, Ticket};
pub(crate) use state::Claim;

use crate::pool::{PoolId, Stall};
use crate::sync::thread_local;
use crate::wait::{Deadline, Habit, Spin};
use crate::{JoinError, TaskInfo, pool};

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
    info: TaskInfo,
    start_by: Deadline,
    cancel_on_drop: bool,
}

impl<T> Handle<T> {
    #[inline]
    pub(crate) fn new(receiver: Receiver<T>, info: TaskInfo, start_by: Deadline) -> Self {
        Self {
            receiver,
            info,
            start_by,
            cancel_on_drop: false,
        }
    }

    /// Waits for the task and returns its result.
    ///
    /// A worker that joins an unstarted task of its own pool runs that task itself, so tasks can
    /// wait for tasks without deadlock. If [`shutdown_now`](crate::ThreadPool::shutdown_now) has
    /// handed the task back, the worker cancels it instead. A task on a hand-off is left to the
    /// worker that it was accepted for.
    ///
    /// # Panics
    ///
    /// If the result was already taken by polling the handle to completion.
    #[inline]
    pub fn join(mut self) -> Result<T, JoinError> {
        if !self.cell().is_done() {
            self.wait(Deadline::NEVER);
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
    pub fn join_timeout(self, limit: Duration) -> Result<Result<T, JoinError>, Self> {
        if self.wait(Deadline::after(limit)) {
            Ok(self.join())
        } else {
            Err(self)
        }
    }

    /// Whether [`join`](Self::join) would return at once.
    pub fn is_finished(&self) -> bool {
        self.expire_if_late();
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
        if self.cell().is_done() {
            return false;
        }
        let unstarted = self.revoke(JoinError::Cancelled);
        if !unstarted {
            self.cell().interrupt();
        }
        unstarted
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
    fn cell(&self) -> &CellRef {
        self.receiver.cell()
    }

    pub(crate) fn help(&self) -> bool {
        help(self.cell(), self.info, self.start_by)
    }

    pub(crate) fn remote(&self) -> Remote {
        Remote(self.cell().share(), self.info, self.start_by)
    }

    /// Waits until the result is there, and says whether it is.
    pub(crate) fn wait(&self, deadline: Deadline) -> bool {
        thread_local!(static HABIT: Cell<Habit> = const { Cell::new(Habit::new()) });

        let done = || self.cell().is_done();
        if self.is_finished() || deadline.has_passed() {
            return done();
        }
        if deadline.is_never() && self.run_or_leave_to_others() {
            return true;
        }
        let (mut habit, mut spin) = (HABIT.with(Cell::get), Spin::new());
        if habit.wants_to_spin() {
            habit.spun(spin.until(1, || done().then_some(())).is_some());
            HABIT.with(|stored| stored.set(habit));
            if done() {
                return true;
            }
        }
        let began = spin.began();
        // A wait that ends by itself stalls nobody for good.
        let stall = if deadline.is_never() {
            Stall::within(self.cell().home())
        } else {
            Stall::default()
        };
        self.receiver.register(stall.waker());
        if !stall.park_until(deadline.earlier(self.start_by), done) {
            self.expire_if_late();
            stall.park_until(deadline, done);
        }
        habit.parked_since(began);
        HABIT.with(|stored| stored.set(habit));
        done()
    }

    /// Returns true if it has ended the task. A long chain of joins would overflow the stack, so a
    /// deep one grows only when no other worker is left.
    fn run_or_leave_to_others(&self) -> bool {
        if pool::is_deep() {
            let stall = Stall::within(self.cell().home());
            self.receiver.register(stall.waker());
            while self.can_help() && !self.is_finished() && stall.park_unless_last(self.start_by) {}
        }
        self.help()
    }

    /// Whether the calling thread is a worker that could run the task now.
    pub(crate) fn can_help(&self) -> bool {
        pool::is_own(self.cell())
    }

    #[inline]
    fn take(&mut self) -> Result<T, JoinError> {
        self.receiver.take().expect("the result was already taken")
    }

    fn expire_if_late(&self) {
        if self.start_by.has_passed() {
            self.revoke(JoinError::Expired);
        }
    }

    /// Resolves the task with `error`, if it has not started.
    pub(crate) fn revoke(&self, error: JoinError) -> bool {
        revoke(self.cell(), error)
    }
}

/// A way to run a task in the place of a worker, apart from its handle.
pub(crate) struct Remote(CellRef, TaskInfo, Deadline);

impl Remote {
    pub(crate) fn interrupt(&self) {
        self.0.interrupt();
    }

    pub(crate) fn is_done(&self) -> bool {
        self.0.is_done()
    }

    pub(crate) fn help(&self) {
        help(&self.0, self.1, self.2);
    }
}

/// Settles an unstarted task here: as expired if it is late, or by running it if this thread is a
/// worker of its pool.
fn help(cell: &CellRef, info: TaskInfo, start_by: Deadline) -> bool {
    if start_by.has_passed() {
        revoke(cell, JoinError::Expired)
    } else {
        // Whoever stopped the pool may hold the task until this thread has ended.
        let handed_back = || pool::is_stopping() && cell.home() == PoolId::NONE;
        pool::run_if_own(cell, info) || handed_back() && revoke(cell, JoinError::Cancelled)
    }
}

fn revoke(cell: &CellRef, error: JoinError) -> bool {
    let claim = match error {
        JoinError::Expired => Claim::Expired,
        _ => Claim::Cancelled,
    };
    let claimed = cell.claim(claim);
    claimed
        .map(|(claimed, home)| pool::revoke(home, claimed, error))
        .is_some()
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

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("finished", &self.cell().is_done())
            .finish_non_exhaustive()
    }
}
