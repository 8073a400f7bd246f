//! Storage for any [`Job`], without an allocation if it is small.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::mem::{self, MaybeUninit};
use std::ptr;

use super::job::Boxed;
use super::{Job, Runner, Ticket, Turn};
use crate::panic::Panic;
use crate::sync::Deadline;

/// Five words, so that a whole task and a ring buffer's stamp fill one cache line.
type Space = MaybeUninit<[u64; 5]>;

struct VTable {
    run: unsafe fn(*mut Space, &dyn Runner) -> Option<Panic>,
    as_job: fn(*mut Space) -> *mut dyn Job,
}

impl VTable {
    const fn of<J: Job>() -> Self {
        Self {
            run: run::<J>,
            as_job: |space| space.cast::<J>(),
        }
    }
}

static NOTHING: VTable = VTable::of::<()>();

/// What is left of a job that has run.
impl Job for () {
    fn run(self, _: &dyn Runner) -> Option<Panic> {
        None
    }
}

/// Holds a live `J` in `space`, where `vtable` is that of `J`.
///
/// The vtable comes last. It is the tag of an `Option<Task>`, and the rest is then copied in the same
/// pieces with or without that. A copy in other pieces must wait for the stores before it.
#[repr(C)]
pub(super) struct Stored {
    /// In a cell because a shared reference to a closure with interior mutability must allow writes.
    space: UnsafeCell<Space>,
    vtable: &'static VTable,
}

// SAFETY: the methods that take a job by shared reference never touch its closure. `Stored` is `Send`
// through its fields, which is right because `Job: Send`.
unsafe impl Sync for Stored {}

impl std::panic::RefUnwindSafe for Stored {}

const fn fits<J>() -> bool {
    size_of::<J>() <= size_of::<Space>() && align_of::<J>() <= align_of::<Space>()
}

/// # Safety
///
/// `space` holds a live `J`, which the caller gives up.
unsafe fn run<J: Job>(space: *mut Space, runner: &dyn Runner) -> Option<Panic> {
    // SAFETY: the caller's promise.
    unsafe { space.cast::<J>().read() }.run(runner)
}

impl Stored {
    #[inline]
    pub(super) fn new<J: Job>(job: J) -> Self {
        if fits::<J>() {
            Self::inline(job)
        } else {
            Self::inline(Boxed::new(job))
        }
    }

    #[inline]
    fn inline<J: Job>(job: J) -> Self {
        assert!(fits::<J>());
        let mut space = Space::uninit();
        // SAFETY: the space is large enough and aligned for `J`, as just asserted.
        unsafe { space.as_mut_ptr().cast::<J>().write(job) };
        let vtable = const { &VTable::of::<J>() };
        let space = UnsafeCell::new(space);
        Self { vtable, space }
    }

    /// Runs the job where it lies, since moving it first would stall the processor. It leaves nothing
    /// to run.
    #[inline]
    pub(super) fn run(&mut self, runner: &dyn Runner) -> Option<Panic> {
        let vtable = mem::replace(&mut self.vtable, &NOTHING);
        // SAFETY: the job is live, and is given up here, since any space holds a `()`.
        unsafe { (vtable.run)(self.space.get(), runner) }
    }

    #[inline]
    pub(super) fn job(&self) -> &dyn Job {
        // SAFETY: the job is live for as long as `self` is borrowed, and is only read.
        unsafe { &*(self.vtable.as_job)(self.space.get()) }
    }

    #[inline]
    pub(super) fn job_mut(&mut self) -> &mut dyn Job {
        // SAFETY: the job is live for as long as `self` is borrowed, which is exclusively.
        unsafe { &mut *(self.vtable.as_job)(self.space.get()) }
    }
}

/// So that a stored job can be wrapped in another.
impl Job for Stored {
    fn run(mut self, runner: &dyn Runner) -> Option<Panic> {
        Self::run(&mut self, runner)
    }

    fn ticket(&self) -> Option<&Ticket> {
        self.job().ticket()
    }

    fn deadline(&self) -> Deadline {
        self.job().deadline()
    }

    fn turn(&self) -> Option<Turn> {
        self.job().turn()
    }

    fn number(&mut self, number: u64) {
        self.job_mut().number(number);
    }
}

impl Drop for Stored {
    #[inline]
    fn drop(&mut self) {
        if !ptr::eq(self.vtable, &NOTHING) {
            // SAFETY: the job is live, and is not used again.
            unsafe { (self.vtable.as_job)(self.space.get()).drop_in_place() }
        }
    }
}
