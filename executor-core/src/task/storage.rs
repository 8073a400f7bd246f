//! Storage for any [`Job`], without an allocation if it is small.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::mem::{ManuallyDrop, MaybeUninit};

use super::{Job, Runner, Ticket, Turn};
use crate::panic::Panic;
use crate::sync::Deadline;

/// Five words, so that a whole task and a ring buffer's stamp fill one cache line.
type Space = MaybeUninit<[u64; 5]>;

struct VTable {
    run: unsafe fn(*mut Space, &dyn Runner) -> Option<Panic>,
    as_job: fn(*mut Space) -> *mut dyn Job,
}

/// Holds a live `J` in `space`, where `vtable` is that of `J`.
pub(super) struct Stored {
    vtable: &'static VTable,
    /// In a cell because a shared reference to a closure with interior mutability must allow writes.
    space: UnsafeCell<Space>,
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
            Self::inline(Box::new(job))
        }
    }

    #[inline]
    fn inline<J: Job>(job: J) -> Self {
        assert!(fits::<J>());
        let mut space = Space::uninit();
        // SAFETY: the space is large enough and aligned for `J`, as just asserted.
        unsafe { space.as_mut_ptr().cast::<J>().write(job) };
        let vtable = const {
            &VTable {
                run: run::<J>,
                as_job: |space| space.cast::<J>(),
            }
        };
        let space = UnsafeCell::new(space);
        Self { vtable, space }
    }

    #[inline]
    pub(super) fn run(self, runner: &dyn Runner) -> Option<Panic> {
        let this = ManuallyDrop::new(self);
        // SAFETY: the job is live, and `ManuallyDrop` keeps it from being dropped a second time.
        unsafe { (this.vtable.run)(this.space.get(), runner) }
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
    fn run(self, runner: &dyn Runner) -> Option<Panic> {
        Self::run(self, runner)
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
        // SAFETY: the job is live, since `run` never lets this destructor run.
        unsafe { (self.vtable.as_job)(self.space.get()).drop_in_place() }
    }
}
