//! The one allocation behind a submitted task: its closure, then its result.
//!
//! A [`Ticket`] travels through the queue and a [`Receiver`] stays with the submitter. Either side
//! may claim the closure. The winner holds a [`Claimed`], the sole right to touch the closure
//! and to store the result. The reference count shares the state word, so that finishing and
//! letting go are one atomic operation.
#![allow(unsafe_code)]

mod claim;
mod ends;
pub(crate) mod running;
mod state;

use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::sync::Weak;
use std::task::Waker;

pub(crate) use claim::{CellRef, Claimed};
pub(crate) use ends::{Receiver, Ticket};
pub(crate) use state::Claim;

use super::block::{Block, Successor};
use super::{Body, Fate, Incident, JoinError, PoolId, Runner};
use crate::sync::Ordering::{AcqRel, Acquire};
use crate::sync::{AtomicU64, Mutex, UnsafeCell, thread};
use state::State;

/// Hears how a task ends, apart from its receiver.
pub(crate) trait Watcher: Send + Sync + 'static {
    /// Whether the watched closure borrows from a scope.
    const BORROWS: bool = false;
    /// Whether `done` needs calling.
    const LISTENS: bool = true;

    /// Whether the closure is not to start after all.
    fn is_cancelled(&self) -> bool {
        false
    }

    fn failed(&self, _error: &JoinError) {}

    /// The closure is gone, and the result is with the receiver or gone too.
    fn done(&self) {}
}

impl Watcher for () {
    const LISTENS: bool = false;
}

/// Few tasks have any.
#[derive(Default)]
struct Waiters {
    /// Of the scope that the task is in.
    opener: Option<Waker>,
    /// The thread that runs the closure, once it has slept interruptibly.
    sleeper: Option<thread::Thread>,
    shared: Weak<CellRef>,
}

/// What every task needs comes last, next to its result and its closure.
#[repr(C)]
pub(crate) struct Header {
    waiters: Mutex<Option<Box<Waiters>>>,
    /// Of a delayed task, in its pool's schedule. It is read and written under the lock of that.
    position: std::sync::atomic::AtomicUsize,
    /// See [`State::AWAITED`].
    receiver: UnsafeCell<Option<Waker>>,
    state: AtomicU64,
}

impl Header {
    fn with_waiters<R>(&self, f: impl FnOnce(&mut Waiters) -> R) -> R {
        f(self.waiters.lock().get_or_insert_default())
    }

    #[inline]
    fn state(&self) -> State {
        State(self.state.load(Acquire))
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.state().has(State::INTERRUPTED)
    }

    /// Has an interrupt unpark the calling thread.
    pub(crate) fn unpark_on_interrupt(&self) {
        self.with_waiters(|it| it.sleeper = Some(thread::current()));
    }
}

/// This borrows the word alone, because a change that gives up a reference lets another thread free
/// the cell before the call returns.
#[inline]
fn update(state: &AtomicU64, change: impl Fn(State) -> Option<u64>) -> Result<State, State> {
    let updated = state.fetch_update(AcqRel, Acquire, |old| change(State(old)));
    updated.map(State).map_err(State)
}

/// The header and the result come first, so that a [`Receiver`] finds them without knowing `F`.
#[repr(C)]
struct Front<T> {
    header: Header,
    result: UnsafeCell<Option<Result<T, JoinError>>>,
}

#[repr(C)]
struct Cell<F, T, W> {
    front: Front<T>,
    closure: UnsafeCell<Option<F>>,
    watcher: W,
    successor: Successor,
}

/// A cell with its types erased. The unsafe methods are for the holder of the claim alone, and none
/// of them panics.
trait Erased {
    unsafe fn run(&self, runner: &dyn Runner);
    unsafe fn fail(&self, error: JoinError, runner: &dyn Runner);
    unsafe fn drop_result(&self, runner: &dyn Runner);
    fn announce(&self);
}

impl<F, T, W: Watcher> Cell<F, T, W> {
    unsafe fn take_closure(&self) -> Option<F> {
        // SAFETY: the caller holds the claim.
        self.closure
            .with_mut(|closure| unsafe { (*closure).take() })
    }

    unsafe fn store(&self, result: Result<T, JoinError>) {
        if let Err(error) = &result {
            self.watcher.failed(error);
        }
        // SAFETY: the caller holds the claim and has not set `DONE`, so the receiver keeps away.
        self.front
            .result
            .with_mut(|slot| unsafe { slot.write(Some(result)) });
    }
}

impl<F: Body<T>, T, W: Watcher> Erased for Cell<F, T, W> {
    unsafe fn run(&self, runner: &dyn Runner) {
        self.successor.prefetch_for_write(size_of::<Self>());
        if self.watcher.is_cancelled() {
            runner.report(Incident::Skipped(Fate::Cancelled));
            // SAFETY: the caller holds the claim.
            return unsafe { self.fail(JoinError::Cancelled, runner) };
        }
        // SAFETY: the caller holds the claim.
        let closure = unsafe { self.take_closure() }.expect("a closure is claimed once");
        let result = running::within(Some(&self.front.header), || closure.call(runner));
        // SAFETY: as above.
        unsafe { self.store(result.map_err(JoinError::Panicked)) };
    }

    unsafe fn fail(&self, error: JoinError, runner: &dyn Runner) {
        // SAFETY: the caller holds the claim.
        let closure = unsafe { self.take_closure() };
        runner.contain(|| drop(closure));
        // SAFETY: as above.
        unsafe { self.store(Err(error)) };
    }

    unsafe fn drop_result(&self, runner: &dyn Runner) {
        // SAFETY: the caller holds the claim and has not set `DONE`.
        let result = self.front.result.with_mut(|slot| unsafe { (*slot).take() });
        runner.contain(|| drop(result));
    }

    fn announce(&self) {
        self.watcher.done();
    }
}

/// Makes the cell for `closure`, on its way into the pool `owner`.
#[inline]
pub(crate) fn new<F, T, W>(closure: F, watcher: W, owner: PoolId) -> (Ticket, Receiver<T>)
where
    F: Body<T> + Send + 'static,
    T: Send + 'static,
    W: Watcher,
{
    // SAFETY: nothing is borrowed.
    unsafe { new_borrowing(closure, watcher, owner) }
}

/// [`new`] for a closure and a result that borrow.
///
/// # Safety
///
/// The borrows last until the cell [is done](CellRef::is_done). From then on the cell holds no `F`, and a `T`
/// only for the receiver, whose type keeps it within the borrows.
#[inline]
pub(crate) unsafe fn new_borrowing<'a, F, T, W>(
    closure: F,
    watcher: W,
    owner: PoolId,
) -> (Ticket, Receiver<T>)
where
    F: Body<T> + Send + 'a,
    T: Send + 'a,
    W: Watcher,
{
    let flags = u64::from(W::LISTENS) * State::WATCHED + u64::from(W::BORROWS) * State::BORROWS;
    let cell = Block::new(|successor| {
        let header = Header {
            waiters: Mutex::default(),
            position: 0.into(),
            receiver: UnsafeCell::new(None),
            state: AtomicU64::new(State(flags + 2 * State::ONE_REFERENCE).with_owner(owner).0),
        };
        let result = UnsafeCell::new(None);
        Cell {
            front: Front::<T> { header, result },
            closure: UnsafeCell::new(Some(closure)),
            watcher,
            successor,
        }
    });
    let cell: NonNull<dyn Erased + 'a> = cell.into_raw();
    // SAFETY: only the lifetime changes, and the caller answers for that.
    let cell: NonNull<dyn Erased> = unsafe { mem::transmute(cell) };
    let receiver = Receiver {
        cell: ManuallyDrop::new(CellRef(cell)),
        _result: PhantomData,
    };
    (Ticket(CellRef(cell)), receiver)
}
