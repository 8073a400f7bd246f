//! Spinning, for as long as it pays.

use std::cell::Cell;
use std::hint::spin_loop;
use std::sync::LazyLock;
use std::time::Duration;

use crate::sync::{Instant, thread, thread_local};

/// The longest spin: about what it costs to park a thread and wake it again.
const SPIN_LIMIT: Duration = Duration::from_micros(30);
/// A wait that ended this soon, wake-up included, would have been worth spinning for.
const SHORT_WAIT: Duration = Duration::from_micros(100);
const LONGEST_SLEEP: Duration = Duration::from_millis(2);
/// Pauses between two offers of the CPU to a thread that shares it.
const PAUSES_PER_YIELD: u32 = 64;

const YIELD_AT_ONCE: u32 = u32::MAX;
/// A yield that takes longer than this has run another thread.
const LONE_YIELD: Duration = Duration::from_nanos(1200);

thread_local! {
    /// Set when a yield ran another thread. That may well be the awaited one, which gets nowhere
    /// while this one pauses, so the next few spins begin with a yield. This counts them down.
    static YIELDS_FIRST: Cell<u8> = const { Cell::new(0) };
}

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

/// One stretch of spinning.
#[derive(Debug)]
pub(crate) struct Spin {
    /// Set at the first yield, so that the shortest waits never read the clock.
    began: Option<Instant>,
    pauses: u32,
    limit: Duration,
}

impl Spin {
    pub(crate) fn new() -> Self {
        Self::at_most(SPIN_LIMIT)
    }

    /// A spin that is worth at most `limit`, and is never longer than any other.
    pub(crate) fn at_most(limit: Duration) -> Self {
        Self {
            began: None,
            pauses: 0,
            limit,
        }
    }

    /// Lets a moment pass. Returns false once the thread should park instead.
    pub(crate) fn pause(&mut self, pauses: u32) -> bool {
        if self.pauses < PAUSES_PER_YIELD && cpus() > 1 {
            (0..pauses).for_each(|_| spin_loop());
            self.pauses += pauses;
            return true;
        }
        let paused = std::mem::take(&mut self.pauses) != YIELD_AT_ONCE;
        let now = Instant::now();
        if now - *self.began.get_or_insert(now) > self.limit.min(SPIN_LIMIT) {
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

    /// Spins until `look` finds something or the thread should park instead.
    #[inline]
    pub(crate) fn until<T>(
        &mut self,
        pauses: u32,
        mut look: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        // The last of the count pauses after all, to find out whether that has begun to pay.
        if YIELDS_FIRST.with(|left| left.replace(left.get().saturating_sub(1))) > 1 {
            self.pauses = YIELD_AT_ONCE;
        }
        while self.pause(pauses) {
            if let Some(found) = look() {
                return Some(found);
            }
        }
        None
    }

    /// Lets a moment pass, in a wait that nobody will signal the end of.
    pub(crate) fn pause_or_sleep(&mut self, pauses: u32) {
        if !self.pause(pauses) {
            // The awaited thread has lost its CPU, and yielding did not give it back.
            thread::sleep(
                SPIN_LIMIT
                    .max(self.began().elapsed() / 8)
                    .min(LONGEST_SLEEP),
            );
        }
    }

    /// Whether the wait has outlasted the limit, as it can while another thread has the CPU.
    pub(crate) fn overran(&self) -> bool {
        self.began.is_some_and(|began| began.elapsed() > self.limit)
    }

    /// When the wait began, to within a few pauses.
    pub(crate) fn began(&self) -> Instant {
        self.began.unwrap_or_else(Instant::now)
    }
}

/// Learns whether spinning pays, for one thread and one kind of wait.
#[derive(Clone, Copy)]
pub(crate) struct Habit {
    /// Waits to sit out before spinning again.
    skips: u8,
    /// The skips that the last wasted spin cost.
    penalty: u8,
}

impl Habit {
    pub(crate) const fn new() -> Self {
        Self {
            skips: 0,
            penalty: 0,
        }
    }

    pub(crate) fn wants_to_spin(&mut self) -> bool {
        let wants = self.skips == 0;
        self.skips = self.skips.saturating_sub(1);
        wants
    }

    pub(crate) fn spun(&mut self, paid: bool) {
        self.penalty = if paid {
            0
        } else {
            (2 * self.penalty + 1).min(31)
        };
        self.skips = self.penalty / 2;
    }

    /// After a long wait, expect another.
    pub(crate) fn parked_since(&mut self, began: Instant) {
        if began.elapsed() > SHORT_WAIT {
            *self = Self {
                skips: 1,
                penalty: 0,
            };
        }
    }
}
