//! The control word: run state, sizes and worker count, which change together or not at all.

use crate::rules::{Census, Growth, RunState, Sizes};
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicU64, AtomicUsize};

// From the low end: 16 bits each for the workers, the core size and the maximum size, 12 for the
// workers that stand aside, the core time-out flag, and the state.
const ONE_WORKER: u64 = 1;
const CORE_SHIFT: u32 = 16;
const MAX_SHIFT: u32 = 32;
const ONE_ASIDE: u64 = 1 << 48;
const ASIDE: u64 = 0xfff * ONE_ASIDE;
const CORE_TIMEOUT: u64 = 1 << 60;
const STATE_SHIFT: u32 = 61;
const LIMITS: u64 = CORE_TIMEOUT | ((u32::MAX as u64) << CORE_SHIFT);

fn with_state(word: u64, state: RunState) -> u64 {
    word & ((1 << STATE_SHIFT) - 1) | (state as u64) << STATE_SHIFT
}

pub(crate) struct Control {
    word: AtomicU64,
    growth: Growth,
    hands_off: bool,
    /// The workers that have got as far as taking tasks.
    ready: AtomicUsize,
    peak: AtomicUsize,
}

impl Control {
    pub(crate) fn new(sizes: Sizes, core_timeout: bool, growth: Growth, hands_off: bool) -> Self {
        let control = Self {
            word: AtomicU64::new(0),
            growth,
            hands_off,
            ready: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
        };
        control.set_limits(sizes, core_timeout);
        control
    }

    #[inline(always)]
    pub(crate) fn census(&self) -> Census {
        self.decode(self.word.load(SeqCst))
    }

    /// Whether the pool is running and not above its maximum. It costs less than a census.
    #[inline(always)]
    pub(crate) fn wants_every_worker(&self) -> bool {
        let word = self.word.load(SeqCst);
        word >> STATE_SHIFT == 0 && word as u16 <= (word >> MAX_SHIFT) as u16
    }

    #[inline(always)]
    fn decode(&self, word: u64) -> Census {
        Census {
            state: match word >> STATE_SHIFT {
                0 => RunState::Running,
                1 => RunState::Shutdown,
                2 => RunState::Stop,
                3 => RunState::Tidying,
                _ => RunState::Terminated,
            },
            workers: usize::from(word as u16),
            core: usize::from((word >> CORE_SHIFT) as u16),
            max: usize::from((word >> MAX_SHIFT) as u16),
            allow_core_timeout: word & CORE_TIMEOUT != 0,
            growth: self.growth,
            hands_off: self.hands_off,
        }
    }

    /// Returns the census as it was.
    fn update(&self, change: impl Fn(u64) -> Option<u64>) -> Option<Census> {
        let before = self.word.fetch_update(SeqCst, SeqCst, change);
        before.ok().map(|word| self.decode(word))
    }

    pub(crate) fn set_limits(&self, sizes: Sizes, core_timeout: bool) {
        let sizes = (sizes.max as u64) << MAX_SHIFT | (sizes.core as u64) << CORE_SHIFT;
        self.update(|word| Some(word & !LIMITS | sizes | (u64::from(core_timeout) * CORE_TIMEOUT)));
    }

    /// Counts a worker that is yet to be started. Returns the census as it was.
    pub(crate) fn reserve_if(&self, wanted: impl Fn(Census) -> bool) -> Option<Census> {
        self.update(|word| wanted(self.decode(word)).then_some(word + ONE_WORKER))
    }

    /// Takes back a reservation whose worker never got ready.
    pub(crate) fn release(&self) {
        self.word.fetch_sub(ONE_WORKER, SeqCst);
    }

    /// A reserved worker is ready for tasks.
    pub(crate) fn arrive(&self) {
        self.ready.fetch_add(1, SeqCst);
        self.peak.fetch_max(self.threads(), Relaxed);
    }

    /// Takes a ready worker off the count.
    pub(crate) fn leave_if(&self, spare: impl Fn(Census) -> bool) -> bool {
        let left = self.update(|word| spare(self.decode(word)).then(|| word - ONE_WORKER));
        left.map(|_| self.ready.fetch_sub(1, SeqCst)).is_some()
    }

    pub(crate) fn ready(&self) -> usize {
        self.ready.load(SeqCst)
    }

    pub(crate) fn is_starting_worker(&self) -> bool {
        self.threads() > self.ready()
    }

    /// Runs `wait` with the calling worker left out of the census, so that another can take its
    /// place. The pool cannot terminate meanwhile.
    pub(crate) fn stand_aside<R>(&self, wait: impl FnOnce() -> R) -> R {
        let step = ONE_ASIDE - ONE_WORKER;
        let aside = self.update(|word| (word & ASIDE != ASIDE).then_some(word + step));
        let result = wait();
        aside.inspect(|_| _ = self.word.fetch_sub(step, SeqCst));
        result
    }

    /// The workers, with those that stand aside.
    pub(crate) fn threads(&self) -> usize {
        let word = self.word.load(SeqCst);
        self.decode(word).workers + ((word & ASIDE) / ONE_ASIDE) as usize
    }

    pub(crate) fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    /// Moves to `state`, unless the pool is already there or beyond.
    pub(crate) fn advance(&self, state: RunState) {
        self.update(|word| (self.decode(word).state < state).then(|| with_state(word, state)));
    }

    /// Moves a pool that is shut down and has no worker to `Tidying`. One caller gets true.
    pub(crate) fn begin_tidying(&self) -> bool {
        let tidy = |word| {
            let pool = self.decode(word);
            let ending = matches!(pool.state, RunState::Shutdown | RunState::Stop);
            let deserted = pool.workers == 0 && word & ASIDE == 0;
            (ending && deserted).then(|| with_state(word, RunState::Tidying))
        };
        self.update(tidy).is_some()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::rules::MAX_THREADS;

    #[test]
    fn the_fields_of_the_word_keep_apart() {
        let (core, max) = (MAX_THREADS - 1, MAX_THREADS);
        let control = Control::new(Sizes { core, max }, true, Growth::QueueFirst, false);
        control.reserve_if(|_| true);
        control.advance(RunState::Stop);
        let it = control.census();
        assert_eq!((it.workers, it.core, it.max), (1, core, max));
        control.set_limits(Sizes { core: 0, max: 1 }, false);
        let it = control.census();
        assert_eq!((it.workers, it.core, it.max), (1, 0, 1));
        assert_eq!((it.state, it.allow_core_timeout), (RunState::Stop, false));
    }

    #[test]
    fn a_worker_that_stands_aside_leaves_room_and_keeps_the_pool_from_ending() {
        let control = Control::new(Sizes { core: 1, max: 1 }, false, Growth::QueueFirst, false);
        control.reserve_if(|_| true);
        control.arrive();
        control.advance(RunState::Shutdown);
        control.stand_aside(|| {
            assert!(control.census().starts_for_queue() && !control.begin_tidying());
            assert_eq!(control.threads(), 1);
        });
        assert!(control.leave_if(|_| true) && control.begin_tidying());
    }
}
