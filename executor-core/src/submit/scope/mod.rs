//! Tasks that borrow from the caller.
//!
//! A scope counts its cells, not its tasks' whereabouts. A cell is done when its closure has run or
//! was dropped, wherever that happens, and the scope ends only when all are. A part that keeps a
//! task can thus delay a scope, but never sees its borrows end.
#![allow(unsafe_code)]

mod map;
mod progress;

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::Waker;

pub use map::ScopedMap;
pub use progress::ScopeError;

use super::sending::with_body;
use super::terms::{Terms, cancel};
use super::wait::{Awaited, Help, wait};
use super::{Handle, TaskBuilder};
use crate::panic::{Panic, contain};
use crate::parts::Admission;
use crate::pool::{Answer, Caller, Context, WhenFull, worker_of};
use crate::queue_tools::SpinLock;
use crate::sync::Deadline;
use crate::sync::Ordering::{Acquire, Relaxed, SeqCst};
use crate::task::cell::{self, CellRef};
use crate::task::{JoinError, Rejected};
use progress::{Member, Progress};

const ASK_POLICY: WhenFull = WhenFull::AskPolicy(Caller::Scope);

/// The tasks that may not have ended, oldest first.
#[derive(Default)]
struct Tasks {
    list: VecDeque<(CellRef, Terms)>,
    /// So many at the front need no help from the scope's opener.
    helped: usize,
}

impl Tasks {
    /// Takes out the tasks that have ended whenever the list is full, so that a scope's memory follows
    /// its unfinished tasks. A cell can hold a user's waker, so the caller drops them.
    fn push(&mut self, task: (CellRef, Terms)) -> Vec<(CellRef, Terms)> {
        let mut ended = Vec::new();
        if self.list.len() == self.list.capacity() {
            ended = Vec::from(std::mem::take(&mut self.list));
            let unfinished = Vec::from_iter(ended.extract_if(.., |task| !task.0.is_done()));
            (self.list, self.helped) = (unfinished.into(), 0);
            self.list.reserve(self.list.len().max(32));
        }
        self.list.push_back(task);
        ended
    }
}

/// Submits tasks that may borrow whatever outlives the call of [`ThreadPool::scope`](crate::ThreadPool::scope).
pub struct Scope<'scope, 'env: 'scope> {
    options: TaskBuilder<'scope>,
    progress: Arc<Progress>,
    tasks: SpinLock<Tasks>,
    /// Its opener is a worker of the pool, and may have to run the tasks itself.
    opener_helps: bool,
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
            progress: Arc::default(),
            tasks: SpinLock::default(),
            opener_helps: worker.is_some(),
            _borrows: PhantomData,
        };
        let result = Panic::catch(|| body(&scope));
        if self.has_callers_key() {
            let tasks = std::mem::take(&mut *scope.tasks.lock()).list;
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
        self.send::<_, false>(f, ASK_POLICY).1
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
        self.progress.is_cancelled.store(true, SeqCst);
        let tasks = std::mem::take(&mut *self.tasks.lock());
        // From the back, so that a worker freed by an interrupt finds nothing of the scope to start.
        tasks.list.iter().rev().for_each(|task| _ = cancel(&task.0));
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
        let (options, due) = (self.options, self.options.due());
        let cell = with_body!(options, due, f, |body| {
            self.progress.unfinished.fetch_add(1, Relaxed);
            let member = Member::<OF_MAP>(Arc::clone(&self.progress));
            // SAFETY: the cell is counted, and `TaskBuilder::scope` does not end `'scope` before every
            // counted cell is done. The receiver is dropped, or stays in a type that has `'scope`.
            unsafe { cell::new_borrowing(body, member, options.pool.id) }
        });
        if self.is_cancelled() {
            let (task, handle) = options.pair(cell, Deadline::NEVER);
            options.pool.cancel_unsubmitted(task);
            return (handle, Ok(Admission::Discarded));
        }
        let (handle, admission) = options.send_cell(cell, due, when_full);
        if let Err(rejected) = &admission {
            handle.revoke(JoinError::refused(rejected.reason()));
            return (handle, admission);
        }
        let _ended = self
            .tasks
            .lock()
            .push((handle.cell().share(), handle.terms));
        if self.is_cancelled() {
            self.cancel();
        } else if self.opener_helps {
            self.progress.opener.wake();
        }
        (handle, admission)
    }
}

impl Awaited for &Scope<'_, '_> {
    const PAUSES: u32 = 4;

    fn is_done(&mut self) -> bool {
        self.progress.unfinished.load(Acquire) == 0
    }

    fn register(&mut self, waker: Waker) {
        self.progress.opener.register(waker);
    }

    fn help(&mut self, worker: Option<&Context>) -> Help {
        let oldest = |tasks: &Tasks| tasks.list.get(tasks.helped).map(|it| (it.0.share(), it.1));
        let Some((cell, terms)) = worker.and_then(|_| oldest(&self.tasks.lock())) else {
            return Help::WaitUntil(Deadline::NEVER);
        };
        while terms.help(&cell, worker) {}
        let next_look = worker.map_or(Deadline::NEVER, |it| it.next_look(&cell));
        if !next_look.is_never() {
            return Help::WaitUntil(next_look);
        }
        let tasks = &mut *self.tasks.lock();
        // The list may have been compacted meanwhile.
        tasks.helped += usize::from(
            tasks
                .list
                .get(tasks.helped)
                .is_some_and(|it| it.0.is(&cell)),
        );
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
