//! The allocator that the case names, with counts that stay off in timed trials: keeping them would slow the
//! pools that allocate most.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU8, AtomicU64};

use crossbeam_utils::CachePadded;
use mimalloc::MiMalloc;

/// A trial uses mimalloc if this is in its environment. Its arguments would come too late.
pub(crate) const MIMALLOC: &CStr = c"PEERS_MIMALLOC";

static COUNTING: CachePadded<AtomicBool> = CachePadded::new(AtomicBool::new(false));
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub(super) fn start_counting() {
    COUNTING.store(true, Relaxed);
}

pub(super) fn allocations() -> u64 {
    ALLOCATIONS.load(Relaxed)
}

pub(super) fn live_bytes() -> isize {
    LIVE_BYTES.load(Relaxed)
}

#[inline]
fn count(allocations: u64, bytes: isize) {
    if COUNTING.load(Relaxed) {
        ALLOCATIONS.fetch_add(allocations, Relaxed);
        LIVE_BYTES.fetch_add(bytes, Relaxed);
    }
}

#[inline]
fn uses_mimalloc() -> bool {
    const UNKNOWN: u8 = 2;
    static CHOICE: CachePadded<AtomicU8> = CachePadded::new(AtomicU8::new(UNKNOWN));
    if CHOICE.load(Relaxed) == UNKNOWN {
        // SAFETY: the name ends in a zero, and the first allocation comes before any other thread.
        let is_set = !unsafe { nix::libc::getenv(MIMALLOC.as_ptr()) }.is_null();
        CHOICE.store(is_set.into(), Relaxed);
    }
    CHOICE.load(Relaxed) == 1
}

macro_rules! chosen {
    ($call:ident($($argument:expr),*)) => {
        match uses_mimalloc() {
            true => MiMalloc.$call($($argument),*),
            false => System.$call($($argument),*),
        }
    };
}

struct Counting;

// SAFETY: every call goes unchanged to one allocator, which is the same for the whole process.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as isize);
        // SAFETY: the caller's promises are the ones that the allocator needs.
        unsafe { chosen!(alloc(layout)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as isize);
        // SAFETY: as in `alloc`.
        unsafe { chosen!(alloc_zeroed(layout)) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(1, size as isize - layout.size() as isize);
        // SAFETY: as in `alloc`; the block came from it.
        unsafe { chosen!(realloc(block, layout, size)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, -(layout.size() as isize));
        // SAFETY: as in `realloc`.
        unsafe { chosen!(dealloc(block, layout)) }
    }
}
