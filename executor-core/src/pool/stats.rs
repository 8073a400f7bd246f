//! Counting. Each worker and each stripe of submitters has its own counters, and a reader sums them.

use std::sync::Arc;

use super::context::Member;
use super::{Shared, Stripes};
use crate::sync::Ordering::{Acquire, Relaxed};
use crate::sync::{AtomicU64, AtomicUsize};
use crate::{ThreadPool, Timing};

/// How a task left the pool. Each has exactly one fate.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    Completed,
    RanInCaller,
    Panicked,
    Rejected,
    Discarded,
    Cancelled,
    Expired,
    Drained,
    Forwarded,
    Abandoned,
}

impl Fate {
    pub(crate) const COUNT: usize = Self::Abandoned as usize + 1;
}

/// A pool's counters and gauges, from [`ThreadPool::stats`].
///
/// The figures are read one after another while the pool works. At rest, `attempts` equals
/// [`settled`](Self::settled). A cancelled or expired task is counted when it leaves the queue.
///
/// ```
/// let pool = poolsmith::presets::fixed(2).build()?;
/// pool.submit(|| ())?.join()?;
/// pool.shutdown();
/// pool.execute(|| ()).unwrap_err();
///
/// let stats = pool.stats();
/// assert_eq!((stats.completed, stats.rejected), (1, 1));
/// assert_eq!(stats.attempts, stats.settled());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Workers, idle or not.
    pub threads: usize,
    /// The most workers that there have been.
    pub peak_threads: usize,
    /// Workers that are running a task.
    pub active: usize,
    /// Tasks in the queue.
    pub queued: usize,

    /// Tasks submitted, by any call and with any result.
    pub attempts: u64,
    /// Tasks that ran and returned.
    pub completed: u64,
    /// The part of `completed` that ran on the submitting thread because the pool was full.
    pub ran_in_caller: u64,
    /// Tasks that ran and panicked.
    pub panicked: u64,
    /// Tasks that were refused and handed back.
    pub rejected: u64,
    /// Tasks that the policy dropped, on arrival or from the queue.
    pub discarded: u64,
    /// Tasks that were cancelled before they started.
    pub cancelled: u64,
    /// Tasks that did not start within their limit.
    pub expired: u64,
    /// Tasks that [`shutdown_now`](ThreadPool::shutdown_now) took from the queue.
    pub drained: u64,
    /// Tasks that the policy passed on, such as to another pool.
    pub forwarded: u64,
    /// Accepted tasks that were dropped because no thread could be started.
    pub abandoned: u64,

    /// Panics in hooks, factories, wakers, destructors and `metrics` recorders. They are not the
    /// fate of any task.
    pub stray_panics: u64,
    /// Wait and run times, if [switched on](crate::Builder::timing).
    pub timing: Option<Timing>,
}

impl Stats {
    /// The tasks that have met their fate, whichever it was.
    pub fn settled(&self) -> u64 {
        let ran = self.completed + self.panicked;
        let dropped = self.discarded + self.cancelled + self.expired + self.abandoned;
        ran + dropped + self.rejected + self.drained + self.forwarded
    }
}

#[derive(Default)]
pub(super) struct Tally {
    fates: [AtomicU64; Fate::COUNT],
    attempts: AtomicU64,
}

impl Tally {
    /// Counts without an atomic addition, for a tally that one thread writes.
    #[inline]
    pub(super) fn count_alone(&self, fate: Fate) {
        let counter = &self.fates[fate as usize];
        counter.store(counter.load(Relaxed) + 1, Relaxed);
    }
}

/// What is not counted by a live worker or at the gate.
pub(super) struct Ledger {
    tallies: Stripes<Tally>,
    stray_panics: AtomicU64,
    peak_threads: AtomicUsize,
}

impl Ledger {
    pub(super) fn new() -> Self {
        Self {
            tallies: Stripes::new(),
            stray_panics: AtomicU64::new(0),
            peak_threads: AtomicUsize::new(0),
        }
    }

    pub(super) fn count_attempt(&self) {
        self.tallies.mine().attempts.fetch_add(1, Relaxed);
    }

    pub(super) fn count_stray_panic(&self) {
        self.stray_panics.fetch_add(1, Relaxed);
    }

    pub(super) fn note_threads(&self, threads: usize) {
        self.peak_threads.fetch_max(threads, Relaxed);
    }
}

impl Shared {
    pub(super) fn count(&self, fate: Fate) {
        self.ledger.tallies.mine().fates[fate as usize].fetch_add(1, Relaxed);
        self.publish_fate(fate);
    }

    pub(super) fn enrol(&self, member: &Arc<Member>) {
        self.members.lock().push(Arc::clone(member));
        self.ledger.note_threads(self.workers());
    }

    /// Moves a worker's counts to the ledger, under the lock that readers hold.
    pub(super) fn discharge(&self, member: &Arc<Member>) {
        let mut members = self.members.lock();
        if let Some(at) = members.iter().position(|it| Arc::ptr_eq(it, member)) {
            members.swap_remove(at);
        }
        for (total, own) in self
            .ledger
            .tallies
            .mine()
            .fates
            .iter()
            .zip(&member.tally.fates)
        {
            total.fetch_add(own.load(Relaxed), Relaxed);
        }
    }

    pub(crate) fn workers(&self) -> usize {
        self.control.load().workers()
    }

    pub(super) fn stats(&self) -> Stats {
        let mut fates = [0; Fate::COUNT];
        let mut attempts = self.gate.attempts();
        let members = self.members.lock();
        for tally in members
            .iter()
            .map(|it| &it.tally)
            .chain(self.ledger.tallies.iter())
        {
            attempts += tally.attempts.load(Relaxed);
            for (total, counter) in fates.iter_mut().zip(&tally.fates) {
                *total += counter.load(Relaxed);
            }
        }
        let active = members.iter().filter(|it| it.active.load(Acquire)).count();
        drop(members);

        let of = |fate: Fate| fates[fate as usize];
        let threads = self.workers();
        Stats {
            threads,
            peak_threads: self.ledger.peak_threads.load(Relaxed).max(threads),
            active: active.min(threads),
            queued: self.queued(),
            attempts,
            completed: of(Fate::Completed) + of(Fate::RanInCaller),
            ran_in_caller: of(Fate::RanInCaller),
            panicked: of(Fate::Panicked),
            rejected: of(Fate::Rejected),
            discarded: of(Fate::Discarded),
            cancelled: of(Fate::Cancelled),
            expired: of(Fate::Expired),
            drained: of(Fate::Drained),
            forwarded: of(Fate::Forwarded),
            abandoned: of(Fate::Abandoned),
            stray_panics: self.ledger.stray_panics.load(Relaxed) + self.histogram_panics(),
            timing: self.observers.as_ref().and_then(|it| it.timing()),
        }
    }
}

impl ThreadPool {
    /// The pool's counters and gauges. Reading them holds up no task.
    pub fn stats(&self) -> Stats {
        self.shared.stats()
    }
}
