//! The gate that every offer passes, so that none is in flight once the pool is shut down.
//!
//! It is a striped lock, and an offer holds one stripe. Closing the gate takes each stripe for good,
//! after the offer that holds it. From then on the queue only shrinks.

use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicBool, AtomicU64, AtomicUsize, Backoff, Stripes};

const OPEN: usize = 0;
const HELD: usize = 1;
const CLOSED: usize = 2;

#[derive(Default)]
struct Stripe {
    state: AtomicUsize,
    /// Written only while the stripe is held, which saves an atomic addition for each task.
    attempts: AtomicU64,
}

impl Stripe {
    #[inline]
    fn try_hold(&self) -> Option<Pass<'_>> {
        let held = self.state.compare_exchange(OPEN, HELD, Acquire, Relaxed);
        held.is_ok().then(|| Pass(self))
    }
}

/// Keeps the gate from closing.
pub(super) struct Pass<'a>(&'a Stripe);

impl Pass<'_> {
    #[inline]
    pub(super) fn count_attempt(&self) {
        let attempts = &self.0.attempts;
        attempts.store(attempts.load(Relaxed) + 1, Relaxed);
    }
}

impl Drop for Pass<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.state.store(OPEN, Release);
    }
}

pub(super) struct Gate {
    stripes: Stripes<Stripe>,
    closing: AtomicBool,
}

impl Gate {
    pub(super) fn new() -> Self {
        Self {
            stripes: Stripes::new(),
            closing: AtomicBool::new(false),
        }
    }

    /// Enters by this thread's own stripe, if that is open.
    #[inline]
    pub(super) fn try_enter(&self) -> Option<Pass<'_>> {
        self.stripes.mine().try_hold()
    }

    /// Enters by any stripe. Fails only if the gate is closing.
    pub(super) fn enter(&self) -> Option<Pass<'_>> {
        let mut backoff = Backoff::new();
        while !self.is_closing() {
            let pass = self.try_enter();
            let pass = pass.or_else(|| self.stripes.iter().find_map(Stripe::try_hold));
            if pass.is_some() {
                return pass;
            }
            backoff.pause();
        }
        None
    }

    pub(super) fn is_closing(&self) -> bool {
        self.closing.load(SeqCst)
    }

    /// Returns when the offers in flight have ended. They are short, since no queue blocks.
    pub(super) fn close(&self) {
        self.closing.store(true, SeqCst);
        let mut backoff = Backoff::new();
        for stripe in self.stripes.iter() {
            while stripe.state.compare_exchange(OPEN, CLOSED, SeqCst, SeqCst) == Err(HELD) {
                backoff.pause();
            }
        }
    }

    pub(super) fn attempts(&self) -> u64 {
        self.stripes
            .iter()
            .map(|stripe| stripe.attempts.load(Relaxed))
            .sum()
    }
}
