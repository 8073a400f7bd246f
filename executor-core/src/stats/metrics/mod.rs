//! Reporting to the `metrics` facade.
//!
//! While a thread has few events, each is published at once. In a rush they pile up in the thread's
//! stripe, and the pool's timer publishes them, so that they are fresh whatever that thread does next.

mod series;

use std::mem;
use std::ops::DerefMut;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::{Event, Level, Levels, clock};
use crate::heuristics::{EVENTS_AT_ONCE, PUBLISHING};
use crate::panic::contain;
use crate::queue_tools::SpinLock;
use crate::sync::{Backoff, Deadline, Stripes};
use crate::task::{Fate, Times};
use series::Registered;

/// A worker records so many times itself, since the timer could not keep up with many workers.
const MOST_TIMES: usize = 256;

/// What has happened and is not published yet, apart from times.
#[derive(Default)]
struct Batch {
    attempts: u64,
    fates: [u64; Fate::COUNT],
    failed_starts: u64,
    stray_panics: u64,
    missed_ticks: u64,
    /// The change in the number of active workers.
    active: Option<i64>,
    /// The [bits](Level::bit) of those that may have changed.
    levels: u8,
}

impl Batch {
    #[inline(always)]
    fn add(&mut self, event: Event<'_>) {
        let flow = Level::Threads.bit() | Level::Queued.bit();
        let mut count = |counter: &mut u64, more, levels| {
            *counter += more;
            self.levels |= levels;
        };
        match event {
            Event::Queued | Event::Submitted => count(&mut self.attempts, 1, flow),
            Event::Settled(fate) | Event::Ran(_, fate) => {
                count(&mut self.fates[fate as usize], 1, 0)
            }
            Event::FailedStart => count(&mut self.failed_starts, 1, flow),
            Event::StrayPanic => count(&mut self.stray_panics, 1, flow),
            Event::MissedTicks(ticks) => count(&mut self.missed_ticks, ticks, 0),
            Event::Active(_, Some(_)) => {
                *self.active.get_or_insert(0) += 1;
                self.levels |= flow;
            }
            Event::Active(_, None) => *self.active.get_or_insert(0) -= 1,
            Event::Scheduled => self.levels |= Level::Scheduled.bit(),
            Event::Changed => self.levels = u8::MAX,
            Event::Timed(_) => {}
        }
    }
}

#[derive(Default)]
struct Stripe {
    /// Only in a rush.
    pending: Option<(Batch, Vec<Times>)>,
    /// Those that were published at once, `since` a time on the [`clock`].
    events: u32,
    since: u64,
}

impl Stripe {
    /// Counts an event outside a rush, and says whether one has begun.
    fn begins_rush(&mut self) -> bool {
        self.events += 1;
        if self.events < EVENTS_AT_ONCE {
            return false;
        }
        let (now, period) = (clock::now(), PUBLISHING.as_nanos() as u64);
        self.events = 0;
        self.pending = (now < mem::replace(&mut self.since, now) + period).then(Default::default);
        self.pending.is_some()
    }
}

pub(in crate::stats) struct Metrics {
    series: Registered,
    stripes: Stripes<SpinLock<Stripe>>,
    /// A flush is to come, which will see whatever is pending now.
    is_planned: AtomicBool,
    /// Those under way.
    flushes: AtomicUsize,
    panics: AtomicU64,
}

impl Metrics {
    pub(super) fn register(pool: &str) -> Self {
        Self {
            series: Registered::new(pool),
            stripes: Stripes::new(),
            is_planned: AtomicBool::new(false),
            flushes: AtomicUsize::new(0),
            panics: AtomicU64::new(0),
        }
    }

    /// Inlined, since the kind of event is known where it happens.
    #[inline(always)]
    pub(super) fn record(&self, event: Event<'_>, pool: &dyn Levels) {
        let mut stripe = self.stripes.mine().lock();
        match (&mut stripe.pending, event) {
            (Some((_, times)), Event::Timed(task)) => {
                times.push(task);
                if times.len() == MOST_TIMES {
                    let full = mem::replace(times, Vec::with_capacity(MOST_TIMES));
                    drop(stripe);
                    self.contain(|| self.series.time(&full));
                }
            }
            (Some((batch, _)), _) => batch.add(event),
            (None, _) => self.publish_at_once(stripe, event, pool),
        }
    }

    #[inline(never)]
    fn publish_at_once(
        &self,
        mut stripe: impl DerefMut<Target = Stripe>,
        event: Event<'_>,
        pool: &dyn Levels,
    ) {
        let begins_rush = stripe.begins_rush();
        drop(stripe);
        let mut batch = Batch::default();
        batch.add(event);
        self.contain(|| match event {
            Event::Timed(task) => self.series.time(&[task]),
            _ => self.series.publish(&batch, pool),
        });
        if begins_rush && !self.is_planned.swap(true, SeqCst) && !pool.flush_after(PUBLISHING) {
            self.flush(pool, Deadline::now());
        }
    }

    /// Publishes all that is pending, and waits until `limit` for other threads that are doing so.
    pub(super) fn flush(&self, pool: &dyn Levels, limit: Deadline) {
        self.flushes.fetch_add(1, SeqCst);
        self.is_planned.store(false, SeqCst);
        for stripe in self.stripes.iter() {
            let pending = {
                let stripe = &mut *stripe.lock();
                (stripe.pending.take()).inspect(|_| stripe.since = clock::now())
            };
            if let Some((batch, times)) = pending {
                self.contain(|| self.series.publish(&batch, pool));
                if !times.is_empty() {
                    self.contain(|| self.series.time(&times));
                }
            }
        }
        self.flushes.fetch_sub(1, SeqCst);
        let mut backoff = Backoff::new();
        while self.flushes.load(SeqCst) > 0 && !limit.has_passed() {
            backoff.pause();
        }
    }

    /// A recorder is user code, so its panics are contained like those of a hook.
    fn contain(&self, f: impl FnOnce()) {
        if !contain(f) {
            self.panics.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn panics(&self) -> u64 {
        self.panics.load(Relaxed)
    }
}
