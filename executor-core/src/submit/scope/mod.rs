//! Tasks that borrow from the caller.
//!
//! A scope lists its cells, not its tasks' whereabouts. A cell is done when its closure has run or
//! was dropped, wherever that happens, and the scope ends only when all are. A part that keeps a
//! task can thus delay a scope, but never sees its borrows end.
#![allow(unsafe_code)]

mod map;
mod progress;
mod tasks;

use std::marker::PhantomData;
use std::task::Waker;

use crossbeam_utils::CachePadded;

pub use map::ScopedMap;
pub use progress::ScopeError;

use super::sending::with_body;
use super::terms::{Terms, cancel, revoke};
use super::wait::{Awaited, Help, WakerSlot, wait};
use super::{Handle, TaskBuilder};
use crate::panic::{Panic, contain};
use crate::parts::Admission;
use crate::pool::{Answer, Caller, Context, WhenFull, worker_of};
use crate::queue_tools::SpinLock;
use crate::sync::Deadline;
use crate::sync::Ordering::SeqCst;
use crate::task::cell::{self, CellRef, Receiver, Ticket, Watcher};
use crate::task::{JoinError, Rejected};
use progress::Progress;
use tasks::Tasks;

const ASK_POLICY: WhenFull = WhenFull::AskPolicy(Caller::Scope);

/// Submits tasks that may borrow whatever outlives the call of [`ThreadPool::scope`](crate::ThreadPool::scope).
pub struct Scope<'scope, 'env: 'scope> {
    options: TaskBuilder<'scope>,
    progress: CachePadded<Progress>,
    tasks: SpinLock<Tasks>,
    /// If that is a worker of the pool, which may have to run each new task itself.
    opener: Option<WakerSlot>,
    /// Both lifetimes are invariant, so that neither can shrink to admit a shorter borrow.
    _borrows: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl TaskBuilder<'_> {
    /// [`ThreadPool::scope`](crate::ThreadPool::scope) with these options for each of its tasks.
    pub fn scope<'env, R>(
        self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
    ) -> Result<R, ScopeError> {
        let worker = worker_of(self.pool.id);
        let scope = Scope {
            options: self,
            progress: CachePadded::default(),
            tasks: SpinLock::default(),
            opener: worker.as_ref().map(|_| WakerSlot::default()),
            _borrows: PhantomData,
        };
        let result = Panic::catch(|| body(&scope));
        if self.has_callers_key() {
            let tasks = scope.tasks.lock().unfinished();
            contain(|| {
                tasks
                    .iter()
                    .for_each(|(cell, terms)| _ = terms.fail_if_behind_caller(cell))
            });
        }
        // Even a panic from a faulty queue must not end the borrows early.
        while let Err(panic) = Panic::catch(|| wait(worker.clone(), Deadline::NEVER, &mut &scope)) {
            panic.swallow();
        }
        let value = result.unwrap_or_else(|panic| panic.resume());
        let error = scope.progress.error.lock().take();
        error.map_or(Ok(value), Err)
    }
}

impl<'scope> Scope<'scope, '_> {
    /// [`ThreadPool::execute`](crate::ThreadPool::execute) for a task that borrows.
    ///
    /// A rejected closure is dropped at once, so the task in the error has nothing left to run.
    pub fn execute(&'scope self, f: impl FnOnce() + Send + 'scope) -> Result<Admission, Rejected> {
        let due = self.options.due();
        let (ticket, receiver) = self.cell::<_, false>(f, due);
        let terms = self.options.terms_for(due, ASK_POLICY);
        self.send_ticket(ticket, (receiver.detach(), terms), due, ASK_POLICY)
    }

    /// [`ThreadPool::submit`](crate::ThreadPool::submit) for a task that borrows.
    pub fn submit<T: Send + 'scope>(
        &'scope self,
        f: impl FnOnce() -> T + Send + 'scope,
    ) -> Result<ScopedHandle<'scope, T>, Rejected> {
        let (handle, admission) = self.send::<_, false>(f, ASK_POLICY);
        admission.map(|_| ScopedHandle(handle, PhantomData))
    }

    /// Ends the scope early. Its unstarted tasks are dropped, as are those submitted from now on, and
    /// its running ones are [interrupted](crate::interrupted). The scope still returns its body's
    /// value, unless a task fails for another reason. A submitter that is waiting for room, or running
    /// its task itself, finishes that first.
    ///
    /// ```
    /// # use std::sync::OnceLock;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let found = &OnceLock::new();
    /// pool.scope(|scope| {
    ///     for n in (1_u64..).take_while(|_| !scope.is_cancelled()) {
    ///         _ = scope.execute(move || {
    ///             if n * n == 1764 && found.set(n).is_ok() {
    ///                 scope.cancel();
    ///             }
    ///         });
    ///     }
    /// })?;
    /// assert_eq!(found.get(), Some(&42));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel(&self) {
        if !self.progress.is_cancelled.swap(true, SeqCst) {
            let tasks = self.tasks.lock().unfinished();
            // From the back, so that a worker freed by an interrupt finds nothing of the scope to start.
            tasks.iter().rev().for_each(|task| _ = cancel(&task.0));
        }
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.progress.is_cancelled.load(SeqCst)
    }

    fn send<T: Send + 'scope, const OF_MAP: bool>(
        &self,
        f: impl FnOnce() -> T + Send + 'scope,
        when_full: WhenFull,
    ) -> (Handle<T>, Answer) {
        let due = self.options.due();
        let (ticket, receiver) = self.cell::<_, OF_MAP>(f, due);
        let terms = self.options.terms_for(due, when_full);
        let admission = self.send_ticket(ticket, (receiver.cell().share(), terms), due, when_full);
        (Handle::new(receiver, terms), admission)
    }

    /// The ticket must go to [`send_ticket`](Self::send_ticket), or be dropped.
    #[inline]
    fn cell<T: Send + 'scope, const OF_MAP: bool>(
        &self,
        f: impl FnOnce() -> T + Send + 'scope,
        due: Option<Deadline>,
    ) -> (Ticket, Receiver<T>) {
        let member = Member::<OF_MAP>(&raw const *self.progress);
        with_body!(self.options, due, f, |body| {
            // SAFETY: `send_ticket` lists the cell, and `TaskBuilder::scope` does not end `'scope` before
            // every listed cell is done. The receiver is dropped, or stays in a type that has `'scope`.
            unsafe { cell::new_borrowing(body, member, self.options.pool.id) }
        })
    }

    #[inline]
    fn send_ticket(
        &self,
        ticket: Ticket,
        (cell, terms): (CellRef, Terms),
        due: Option<Deadline>,
        when_full: WhenFull,
    ) -> Answer {
        // It is listed last, since nobody may help a task that is still on its way. Until then the
        // scope stays open for the caller, who is its body or one of its tasks.
        let admission = Panic::catch(|| {
            if self.is_cancelled() {
                self.options.pool.cancel_unsubmitted(terms.task(ticket));
                return Ok(Admission::Discarded);
            }
            let admission = (self.options).send_ticket(ticket, (&cell, terms), due, when_full);
            admission.inspect_err(|it| _ = revoke(&cell, JoinError::refused(it.reason())))
        });
        let mut tasks = self.tasks.lock();
        let too_late = self.is_cancelled().then(|| cell.share());
        tasks.push(cell, terms);
        drop(tasks);
        too_late.inspect(|cell| _ = cancel(cell));
        self.opener.iter().for_each(WakerSlot::wake);
        admission.unwrap_or_else(|panic| panic.resume())
    }
}

/// One task's tie to its scope. That of a map is cancelled by dropping the map, which is no fault.
struct Member<const OF_MAP: bool>(*const Progress);

// SAFETY: it stands for a shared reference to a `Progress`, which is `Sync`.
unsafe impl<const OF_MAP: bool> Send for Member<OF_MAP> {}
// SAFETY: as for `Send`.
unsafe impl<const OF_MAP: bool> Sync for Member<OF_MAP> {}

impl<const OF_MAP: bool> Member<OF_MAP> {
    fn progress(&self) -> &Progress {
        // SAFETY: a cell asks and tells this only before it is done, and the scope lasts until then.
        unsafe { &*self.0 }
    }
}

impl<const OF_MAP: bool> Watcher for Member<OF_MAP> {
    const BORROWS: bool = true;
    const LISTENS: bool = false;

    /// For a task whose submitter was still waiting, and had not listed it, as the scope was cancelled.
    fn is_cancelled(&self) -> bool {
        self.progress().is_cancelled.load(SeqCst)
    }

    fn failed(&self, cause: &JoinError) {
        if !(cause.is_cancelled() && (OF_MAP || self.is_cancelled())) {
            self.progress().fail(cause);
        }
    }
}

impl Awaited for &Scope<'_, '_> {
    const PAUSES: u32 = 4;

    fn is_done(&mut self) -> bool {
        self.tasks.lock().newest_unfinished().is_none()
    }

    fn register(&mut self, waker: Waker) {
        self.opener.iter().for_each(|it| it.register(waker.clone()));
        let newest = self.tasks.lock().newest_unfinished().map(CellRef::share);
        newest.inspect(|cell| cell.wake_when_done(&waker));
    }

    fn help(&mut self, worker: Option<&Context>) -> Help {
        let Some((cell, terms)) = worker.and_then(|_| self.tasks.lock().oldest_to_help()) else {
            return Help::WaitUntil(Deadline::NEVER);
        };
        while terms.help(&cell, worker) {}
        let next_look = worker.map_or(Deadline::NEVER, |it| it.next_look(&cell));
        if !next_look.is_never() {
            return Help::WaitUntil(next_look);
        }
        self.tasks.lock().helped(&cell);
        Help::Helped
    }
}

crate::debug::summarise!(Scope<'scope, 'env>, |_| {});

/// The result of a task from [`Scope::submit`]. It cannot leave the scope.
#[derive(Debug)]
pub struct ScopedHandle<'scope, T>(Handle<T>, PhantomData<&'scope ()>);

impl<T> ScopedHandle<'_, T> {
    /// See [`Handle::join`].
    pub fn join(self) -> Result<T, JoinError> {
        self.0.join()
    }

    /// See [`Handle::is_finished`].
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// See [`Handle::cancel`]. A task that is kept from starting fails the scope.
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }
}
