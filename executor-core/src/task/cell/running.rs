//! The tasks on this thread's stack, innermost first.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;

use super::Header;
use crate::sync::thread_local;

/// A running task's cell, if it has one, and the task that it runs within.
struct Frame<'a>(Option<&'a Header>, *const ());

thread_local!(static INNERMOST: Cell<*const ()> = const { Cell::new(ptr::null()) });

impl Drop for Frame<'_> {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.with(|innermost| innermost.set(self.1));
    }
}

/// Calls `f` as the task with this cell.
#[inline]
pub(crate) fn within<R>(cell: Option<&Header>, f: impl FnOnce() -> R) -> R {
    let frame = Frame(cell, INNERMOST.with(Cell::get));
    INNERMOST.with(|innermost| innermost.set((&raw const frame).cast()));
    f()
}

/// Shows `look` the cell of each running task, until it gives an answer.
pub(crate) fn find<R>(mut look: impl FnMut(Option<&Header>) -> Option<R>) -> Option<R> {
    let mut next = INNERMOST.with(Cell::get);
    // SAFETY: a frame is linked only while `within` holds it on this thread's stack and borrows its
    // cell. That call encloses this one, and unlinks the frame even if it unwinds.
    while let Some(frame) = unsafe { next.cast::<Frame<'_>>().as_ref() } {
        if let Some(answer) = look(frame.0) {
            return Some(answer);
        }
        next = frame.1;
    }
    None
}
