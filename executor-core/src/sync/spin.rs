//! Spinning, for as long as it pays.

use std::cell::Cell;
use std::hint::spin_loop;
use std::sync::LazyLock;
use std::time::Duration;

use super::{Instant, thread, thread_local};
use crate::heuristics::{LONE_YIELD, MOST_SKIPPED_SPINS, PAUSES_PER_YIELD, SPIN_LIMIT};

const LONGEST_SLEEP: Duration = Duration::from_millis(2);
const YIELD_AT_ONCE: u32 = u32::MAX;

// Set when a yield ran another thread. That may well be the awaited one, which gets nowhere while
// this one pauses, so the next few spins begin with a yield. This counts them down.
thread_local!(static YIELDS_FIRST: Cell<u8> = const { Cell::new(0) });
// The waits to sit out before spinning again, and how many the last wasted spin cost.
thread_local!(static SKIPS: Cell<(u8, u8)> = const { Cell::new((0, 0)) });

/// Whether this thread has lately had to share its CPU.
pub(crate) fn shares_cpu() -> bool {
    YIELDS_FIRST.with(Cell::get) > 0
}

/// The CPUs that this process may use, as of the first call.
pub(crate) fn cpus() -> usize {
    static CPUS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CPUS
}

/// Lets a moment pass.
pub(crate) fn pause(pauses: u32) {
    Spin::default().pause(pauses);
}

/// Looks every few `pauses` until `look` finds something, or until the thread should park instead.
/// A thread whose spins have been in vain seldom spins. A `strict` spin is also in vain if it
/// succeeds late, as it can after a yield to a thread that had better kept the CPU.
#[inline]
pub(crate) fn spin_until<T>(
    pauses: u32,
    strict: bool,
    mut look: impl FnMut() -> Option<T>,
) -> Option<T> {
    let (skips, penalty) = SKIPS.with(Cell::get);
    if skips > 0 {
        SKIPS.with(|it| it.set((skips - 1, penalty)));
        return None;
    }
    let (mut spin, mut found) = (Spin::default(), None);
    // The last of the count pauses after all, to find out whether that has begun to pay.
    if YIELDS_FIRST.with(|left| left.replace(left.get().saturating_sub(1))) > 1 {
        spin.pauses = YIELD_AT_ONCE;
    }
    while found.is_none() && spin.pause(pauses) {
        found = look();
    }
    let penalty = match found {
        Some(_) if !(strict && spin.began.is_some_and(|it| it.elapsed() > SPIN_LIMIT)) => 0,
        _ => (2 * penalty + 1).min(2 * MOST_SKIPPED_SPINS),
    };
    SKIPS.with(|it| it.set((penalty / 2, penalty)));
    found
}

#[derive(Debug, Default)]
struct Spin {
    /// Set at the first yield, so that the shortest waits never read the clock.
    began: Option<Instant>,
    pauses: u32,
}

impl Spin {
    /// Returns false once the thread should sleep instead.
    fn pause(&mut self, pauses: u32) -> bool {
        if self.pauses < PAUSES_PER_YIELD && cpus() > 1 {
            (0..pauses).for_each(|_| spin_loop());
            self.pauses += pauses;
            return true;
        }
        let paused = std::mem::take(&mut self.pauses) != YIELD_AT_ONCE;
        let now = Instant::now();
        if now - *self.began.get_or_insert(now) > SPIN_LIMIT {
            return false;
        }
        thread::yield_now();
        let ran_another = now.elapsed() > LONE_YIELD;
        YIELDS_FIRST.with(|left| match left.get() {
            _ if !ran_another => left.set(0),
            0 if paused => left.set(8),
            _ => {}
        });
        true
    }
}

/// The wait between two tries of something that another thread is about to finish, such as a
/// [lock](crate::queue_tools::SpinLock::try_lock).
#[derive(Debug, Default)]
pub struct Backoff(Option<(Spin, u32)>);

impl Backoff {
    /// A wait that has not begun. It costs nothing until the first pause.
    #[inline]
    pub fn new() -> Self {
        Self(None)
    }

    /// Stays away for longer each time. It soon gives up the CPU, which the other thread may be
    /// waiting for, and then it sleeps.
    #[cold]
    pub fn pause(&mut self) {
        let (spin, pauses) = self.0.get_or_insert_with(|| (Spin::default(), 8));
        if !spin.pause(*pauses) {
            let waited = spin.began.map_or(Duration::ZERO, |began| began.elapsed());
            thread::sleep((waited / 8).clamp(SPIN_LIMIT, LONGEST_SLEEP));
        }
        *pauses = (*pauses * 2).min(PAUSES_PER_YIELD);
    }
}
