//! The submitters that wait for room, in two ranks.
//!
//! A *dozing* thread is woken once the queue is half empty, so that it refills in one go instead of
//! taking a CPU for each single place. Newcomers may pass it. It dozes for a moment only.
//!
//! A waiter *in line* is entitled to the next free place, in order of arrival, and newcomers leave
//! that place alone. Futures, and threads whose doze brought nothing, wait in line.

use std::collections::{BTreeMap, VecDeque};
use std::task::Waker;

use crossbeam_utils::CachePadded;

use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::thread::{self, Thread};
use crate::sync::{AtomicUsize, Mutex};

/// A waiter's rank in the line. Lower is earlier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number(u64);

#[derive(Default)]
struct Waiters {
    dozing: VecDeque<Thread>,
    line: BTreeMap<Number, Waker>,
    /// Waiters that were taken from the line for a place, and have not tried it yet.
    granted: usize,
    numbers: u64,
}

#[derive(Default)]
pub(super) struct Room {
    /// The waiters that have not been woken.
    unwoken: AtomicUsize,
    /// The waiters that are in line or were granted a place.
    entitled: AtomicUsize,
    /// Advances when every waiter should try again.
    epoch: AtomicUsize,
    waiters: CachePadded<Mutex<Waiters>>,
}

impl Room {
    #[inline]
    pub(super) fn has_waiters(&self) -> bool {
        self.unwoken.load(SeqCst) > 0
    }

    #[inline]
    pub(super) fn entitled(&self) -> usize {
        self.entitled.load(SeqCst)
    }

    pub(super) fn epoch(&self) -> usize {
        self.epoch.load(SeqCst)
    }

    /// Changes the lists, and then the counts that are read without the lock. Wakers are user
    /// code, so `change` returns them instead of waking or dropping them.
    fn change<R>(&self, change: impl FnOnce(&mut Waiters) -> R) -> R {
        let publish = |count: &AtomicUsize, value| {
            if count.load(Relaxed) != value {
                count.store(value, SeqCst);
            }
        };
        let mut waiters = self.waiters.lock();
        let result = change(&mut waiters);
        publish(&self.entitled, waiters.line.len() + waiters.granted);
        publish(&self.unwoken, waiters.line.len() + waiters.dozing.len());
        result
    }

    /// Lists the calling thread as dozing while `doze` runs.
    pub(super) fn dozing(&self, doze: impl FnOnce()) {
        let me = thread::current();
        let id = me.id();
        self.change(|waiters| waiters.dozing.push_back(me));
        doze();
        self.change(|waiters| waiters.dozing.retain(|thread| thread.id() != id));
    }

    pub(super) fn wake_dozer(&self) {
        if let Some(thread) = self.change(|waiters| waiters.dozing.pop_front()) {
            thread.unpark();
        }
    }

    /// Joins the line at the back, or at the old rank after a granted place was lost. Fails if
    /// the waiters were recalled since `epoch`.
    pub(super) fn join(
        &self,
        granted: Option<Number>,
        waker: Waker,
        epoch: usize,
    ) -> Result<Number, Waker> {
        self.change(|waiters| {
            if self.epoch() != epoch {
                return Err(waker);
            }
            waiters.granted -= usize::from(granted.is_some());
            waiters.numbers += 1;
            let number = granted.unwrap_or(Number(waiters.numbers));
            waiters.line.insert(number, waker);
            Ok(number)
        })
    }

    /// Whether the waiter was granted a place. If not, `waker` replaces its earlier one.
    pub(super) fn is_granted(&self, number: Number, waker: &Waker) -> bool {
        let mut waker = waker.clone();
        let mut waiters = self.waiters.lock();
        let listed = waiters.line.get_mut(&number);
        listed.map(|old| std::mem::swap(old, &mut waker)).is_none()
    }

    pub(super) fn leave(&self, number: Number) {
        self.change(|waiters| {
            let waker = waiters.line.remove(&number);
            waiters.granted -= usize::from(waker.is_none());
            waker
        });
    }

    /// Grants the next waiter one of `places`, unless they are all granted.
    pub(super) fn grant(&self, places: usize) -> Option<Waker> {
        self.change(|waiters| {
            let (_, waker) = (waiters.granted < places).then(|| waiters.line.pop_first())??;
            waiters.granted += 1;
            Some(waker)
        })
    }

    /// Has every waiter try again, and returns the wakers of those in line.
    pub(super) fn recall(&self) -> impl Iterator<Item = Waker> {
        let (dozing, line) = self.change(|waiters| {
            self.epoch.fetch_add(1, SeqCst);
            waiters.granted += waiters.line.len();
            (
                std::mem::take(&mut waiters.dozing),
                std::mem::take(&mut waiters.line),
            )
        });
        dozing.iter().for_each(Thread::unpark);
        line.into_values()
    }
}
