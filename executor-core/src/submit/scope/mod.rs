//! Tasks that borrow from the caller.
//!
//! A scope counts its cells, not its tasks' whereabouts. A cell is done when its closure has run or
//! was dropped, wherever that happens, and the scope ends only when all are. A part that keeps a
//! task can thus delay a scope, but never sees its borrows end.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::Waker;

use super::handle::Terms;
use super::wait::{Awaited, Help, WakerSlot, wait};
use super::{Handle, TaskBuilder};
use crate::panic::Panic;
use crate::parts::Admission;
use crate::pool::{Answer, Caller, Context, WhenFull, worker_of};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{AtomicUsize, Deadline, Mutex};
use crate::task::cell::{self, CellRef, Watcher};
use crate::task::{JoinError, Rejected};

/// Some tasks of a [scope](crate::ThreadPool::scope) panicked or did not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{panicked} scoped tasks panicked and {unrun} did not run; the first: {first}")]
#[non_exhaustive]
pub struct ScopeError {
    /// How many panicked.
    pub panicked: usize,
    /// How many were rejected, discarded, cancelled or dropped.
    pub unrun: usize,
    /// The message of the first failure.
    pub first: String,
}

/// A task that may not have started yet.
type Unstarted = (CellRef, Terms);

struct Progress {
    unfinished: AtomicUsize,
    opener: WakerSlot,
    error: Mutex<Option<ScopeError>>,
}

impl Watcher for Arc<Progress> {
    const BORROWS: bool = true;

    fn failed(&self, cause: &JoinError) {
        let mut error = self.error.lock();
        let error = error.get_or_insert_with(|| ScopeError {
            panicked: 0,
            unrun: 0,
            first: cause.to_string(),
        });
        match cause {
            JoinError::Panicked(_) => error.panicked += 1,
            _ => error.unrun += 1,
        }
    }

    fn done(&self) {
        if self.unfinished.fetch_sub(1, AcqRel) == 1 {
            self.opener.wake();
        }
    }
}

/// Submits tasks that may borrow whatever outlives the call of [`ThreadPool::scope`](crate::ThreadPool::scope).
pub struct Scope<'scope, 'env: 'scope> {
    options: TaskBuilder<'scope>,
    progress: Arc<Progress>,
    /// The tasks that its opener may have to run itself, kept only if it is a worker of the pool.
    to_help: Option<Mutex<VecDeque<Unstarted>>>,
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
            progress: Arc::new(Progress {
                unfinished: AtomicUsize::new(0),
                opener: WakerSlot::default(),
                error: Mutex::default(),
            }),
            to_help: worker.is_some().then(Mutex::default),
            _borrows: PhantomData,
        };
        let result = Panic::catch(|| body(&scope));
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
        self.send(f).1
    }

    /// [`ThreadPool::submit`](crate::ThreadPool::submit) for a task that borrows.
    pub fn submit<T: Send + 'scope>(
        &'scope self,
        f: impl FnOnce() -> T + Send + 'scope,
    ) -> Result<ScopedHandle<'scope, T>, Rejected> {
        let (handle, admission) = self.send(f);
        admission.map(|_| ScopedHandle(handle, PhantomData))
    }

    fn send<T: Send + 'scope>(&self, f: impl FnOnce() -> T + Send + 'scope) -> (Handle<T>, Answer) {
        let options = self.options;
        let (probe, progress) = (options.probe(), Arc::clone(&self.progress));
        progress.unfinished.fetch_add(1, Relaxed);
        // SAFETY: the cell is counted, and `TaskBuilder::scope` does not end `'scope` before every
        // counted cell is done. The receiver is dropped or stays in a `ScopedHandle<'scope, T>`.
        let cell = unsafe {
            match probe {
                None => cell::new_borrowing(f, progress, options.pool.id),
                Some(probe) => cell::new_borrowing(probe.around(f), progress, options.pool.id),
            }
        };
        let (handle, admission) = options.send_cell(cell, WhenFull::AskPolicy(Caller::Scope));
        match (&admission, &self.to_help) {
            (Err(rejected), _) => _ = handle.revoke(JoinError::refused(rejected.reason())),
            (Ok(_), Some(to_help)) => {
                remember(&mut to_help.lock(), (handle.cell().share(), handle.terms));
                self.progress.opener.wake();
            }
            (Ok(_), None) => {}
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
        let oldest = self.to_help.as_ref().and_then(|it| it.lock().pop_front());
        let Some((cell, terms)) = oldest else {
            return Help::WaitUntil(Deadline::NEVER);
        };
        while terms.help(&cell, worker) {}
        Help::Helped
    }
}

/// Lets go of the tasks that have ended whenever the list is full, so that a scope's memory follows
/// its unfinished tasks.
fn remember(tasks: &mut VecDeque<Unstarted>, task: Unstarted) {
    if tasks.len() == tasks.capacity() {
        tasks.retain(|task| !task.0.is_done());
        tasks.reserve(tasks.len());
    }
    tasks.push_back(task);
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
