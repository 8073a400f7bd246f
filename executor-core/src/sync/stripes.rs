//! One value for each group of threads, so that submitters share no cache line.

use std::cell::Cell;

use crossbeam_utils::CachePadded;

use super::{FEWEST_STRIPES, cpus, next_thread_number, thread_local};

thread_local!(static STRIPE: Cell<usize> = const { Cell::new(0) });

/// The calling thread's number. Threads that began submitting in a row get different stripes.
#[inline]
fn thread_number() -> usize {
    STRIPE.with(|stripe| {
        if stripe.get() == 0 {
            stripe.set(next_thread_number());
        }
        stripe.get()
    })
}

pub(crate) struct Stripes<T>(Box<[CachePadded<T>]>);

impl<T: Default> Stripes<T> {
    pub(crate) fn new() -> Self {
        let count = (2 * cpus()).next_power_of_two().clamp(FEWEST_STRIPES, 256);
        Self((0..count).map(|_| CachePadded::default()).collect())
    }
}

impl<T> Stripes<T> {
    /// The calling thread's stripe. Other threads may share it.
    #[inline]
    pub(crate) fn mine(&self) -> &T {
        &self.0[thread_number() & (self.0.len() - 1)]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|stripe| &**stripe)
    }
}
