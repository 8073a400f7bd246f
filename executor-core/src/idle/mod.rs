//! Idle workers: those that search the queue, and a stack of those that are parked.
//!
//! While a task is queued and a worker is parked, some worker is searching or about to be:
//!
//! - A submitter offers, then unparks a worker unless somebody is searching.
//! - A searcher that finds a task stops searching, then does the same for what is left.
//! - A worker counts itself as parked, then looks at the queue once more.
//!
//! Each writes first and reads second, in `SeqCst` order, so of two that race one sees the other.
//!
//! While the running workers [keep up](pace), one parked worker *watches* in the place of a
//! searcher, on a short timer. Whoever ends the watch looks at the queue afterwards.

mod pace;
mod searcher;

use std::sync::Arc;

use crossbeam_utils::CachePadded;

pub(crate) use searcher::{Found, Searcher, Source};

use crate::sync::Ordering::{Relaxed, Release, SeqCst};
use crate::sync::{AtomicBool, AtomicU64, AtomicUsize, Mutex, cpus, thread};
use pace::Pace;

const ONE_SEARCHING: u64 = 1;
const ONE_PARKED: u64 = 1 << 32;

#[derive(Clone, Copy)]
struct Counts {
    searching: usize,
    parked: usize,
}

struct Sleeper {
    thread: thread::Thread,
    /// Written under the lock of the stack. It is false just while the sleeper is on that.
    unparked: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Idle {
    /// The parked half changes only under the lock of the stack.
    counts: AtomicU64,
    /// The worker that watches, by its index plus one.
    watcher: AtomicUsize,
    /// The searchers that are on a CPU, unlike those that were unparked and have yet to get one.
    spinners: AtomicUsize,
    /// The last to park is unparked first, so that spare workers reach their keep-alive.
    stack: Mutex<Vec<Arc<Sleeper>>>,
    pace: CachePadded<Pace>,
}

impl Idle {
    #[inline]
    fn counts(&self) -> Counts {
        let word = self.counts.load(SeqCst);
        let (searching, parked) = ((word % ONE_PARKED) as usize, (word / ONE_PARKED) as usize);
        Counts { searching, parked }
    }

    pub(crate) fn workers(&self) -> usize {
        let counts = self.counts();
        counts.searching + counts.parked
    }

    pub(crate) fn parked(&self) -> usize {
        self.counts().parked
    }

    /// Whether nobody will look at the queue, though a worker could be unparked or `can_start`.
    #[inline]
    pub(crate) fn is_unattended(&self, can_start: impl FnOnce() -> bool) -> bool {
        let counts = self.counts();
        counts.searching == 0 && (counts.parked > 0 || can_start()) && !self.is_watched()
    }

    /// Unparks a worker unless one is searching. Returns false if none is idle.
    pub(crate) fn unpark_one(&self) -> bool {
        self.unpark_below(1)
    }

    /// Unparks several workers for a long queue, so that they wake as a tree and not as a chain.
    pub(crate) fn unpark_more(&self, queued: impl FnOnce() -> usize) {
        if self.parked() > 0 && !self.pace.keeps_up() {
            let searchers = (queued() / 2).min(2 * cpus());
            (2..=searchers).for_each(|enough| _ = self.unpark_below(enough));
        }
    }

    /// Has every parked worker look at the pool's state and settings again.
    pub(crate) fn unpark_all(&self) {
        let mut stack = self.stack.lock();
        let sleepers = std::mem::take(&mut *stack);
        sleepers.iter().for_each(|it| self.count_as_searching(it));
        drop(stack);
        sleepers.iter().for_each(|it| it.thread.unpark());
    }

    fn unpark_below(&self, searchers: usize) -> bool {
        let mut stack = self.stack.lock();
        if self.counts().searching >= searchers {
            return true;
        }
        let Some(sleeper) = stack.pop() else {
            return self.counts().searching > 0;
        };
        self.count_as_searching(&sleeper);
        drop(stack);
        sleeper.thread.unpark();
        true
    }

    /// The unparker does the counting, so that later submitters see a searcher at once.
    fn count_as_searching(&self, sleeper: &Sleeper) {
        self.counts.fetch_sub(ONE_PARKED - ONE_SEARCHING, SeqCst);
        sleeper.unparked.store(true, Release);
    }

    fn transition_to_searching(&self) {
        self.counts.fetch_add(ONE_SEARCHING, SeqCst);
    }

    fn transition_from_searching(&self) {
        self.counts.fetch_sub(ONE_SEARCHING, SeqCst);
    }

    fn transition_to_parked(&self, sleeper: &Arc<Sleeper>) {
        let mut stack = self.stack.lock();
        sleeper.unparked.store(false, Release);
        stack.push(Arc::clone(sleeper));
        self.counts.fetch_add(ONE_PARKED - ONE_SEARCHING, SeqCst);
    }

    /// Makes the sleeper a searcher again, unless an unparker has done so.
    fn transition_from_parked(&self, sleeper: &Arc<Sleeper>) {
        let mut stack = self.stack.lock();
        if let Some(at) = stack.iter().rposition(|it| Arc::ptr_eq(it, sleeper)) {
            stack.remove(at);
            self.count_as_searching(sleeper);
        }
    }

    /// Runs `spin`, unless half of the CPUs are spinning already. The rest are for the submitters,
    /// unless those are `blocked`.
    fn spinning<T>(&self, blocked: bool, spin: impl FnOnce() -> T) -> Option<T> {
        let limit = cpus().div_ceil(if blocked { 1 } else { 2 });
        let allowed = self.spinners.fetch_add(1, Relaxed) < limit;
        let result = allowed.then(spin);
        self.spinners.fetch_sub(1, Relaxed);
        result
    }

    #[inline]
    fn is_watched(&self) -> bool {
        self.watcher.load(SeqCst) > 0
    }

    fn begin_watch(&self, index: usize) -> bool {
        let begun = self.watcher.compare_exchange(0, index + 1, SeqCst, SeqCst);
        begun.is_ok()
    }

    fn end_watch(&self) {
        if self.is_watched() {
            self.watcher.store(0, SeqCst);
        }
    }

    /// Has new tasks unpark workers again. The caller looks at the queue afterwards.
    fn fall_behind(&self) {
        self.pace.fall_behind();
        self.end_watch();
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn park(idle: &Idle) -> Arc<Sleeper> {
        let (thread, unparked) = (thread::current(), AtomicBool::new(true));
        let sleeper = Arc::new(Sleeper { thread, unparked });
        idle.transition_to_searching();
        idle.transition_to_parked(&sleeper);
        sleeper
    }

    #[test]
    fn the_last_to_park_is_unparked_and_then_no_other_while_it_searches() {
        let idle = Idle::default();
        assert!(!idle.unpark_one());
        let sleepers = [park(&idle), park(&idle)];
        assert!(idle.is_unattended(|| false));
        assert!(idle.unpark_one() && idle.unpark_one());
        assert_eq!(sleepers.map(|it| it.unparked.load(SeqCst)), [false, true]);
        assert!(!idle.is_unattended(|| true));
    }

    #[test]
    fn a_worker_that_times_out_as_it_is_unparked_is_counted_once() {
        let idle = Idle::default();
        let sleeper = park(&idle);
        idle.unpark_all();
        idle.transition_from_parked(&sleeper);
        assert_eq!((idle.workers(), idle.parked()), (1, 0));
    }
}
