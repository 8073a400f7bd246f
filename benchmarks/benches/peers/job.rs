//! The one task that every pool runs, and the count of those completed.
//!
//! A single closure type keeps the build short: each pool's generic calls are compiled once.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Barrier, LazyLock, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use crate::case::{Levels, Service};
use crate::pools::Pool;

/// A word with one writer and a cache line of its own.
pub(crate) type Slot = CachePadded<AtomicU64>;

/// Met twice by [`Work::Hold`]: when it starts, and to let it end.
pub(crate) static GATE: Barrier = Barrier::new(2);
/// Where [`Work::Split`] executes its children.
pub(crate) static TREE_POOL: OnceLock<Box<dyn Pool>> = OnceLock::new();
static TALLIES: Mutex<Vec<&'static Slot>> = Mutex::new(Vec::new());

thread_local! {
    // A count shared between workers would cost more than the fastest pools do.
    static TALLY: &'static Slot = {
        let tally = &*Box::leak(Box::default());
        TALLIES.lock().unwrap().push(tally);
        tally
    };
    // Each task continues the last one's chain, so that the processor cannot overlap the two.
    static CHAIN: Cell<u64> = const { Cell::new(1) };
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Nothing,
    Spin { steps: u32 },
    Sleep { millis: u32 },
    Split { depth: u32 },
    Hold,
}

impl Work {
    pub(crate) fn of(service: Service, steps_per_micro: u32) -> Self {
        match service {
            Service::Tiny | Service::Json { .. } => Self::Nothing,
            Service::Cpu { nanos } => Self::Spin {
                steps: (u64::from(nanos) * u64::from(steps_per_micro) / 1000) as u32,
            },
            Service::Sleep { millis } => Self::Sleep { millis },
        }
    }

    #[inline(never)]
    fn perform(self) {
        match self {
            Self::Nothing | Self::Split { depth: 0 } => {}
            Self::Spin { steps } => spin(steps),
            Self::Sleep { millis } => thread::sleep(Duration::from_millis(millis.into())),
            Self::Split { depth } => {
                let pool = TREE_POOL.get().expect("a tree has its pool");
                for id in 0..2 {
                    pool.execute(Job::new(id, Self::Split { depth: depth - 1 }));
                }
            }
            Self::Hold => {
                GATE.wait();
                GATE.wait();
            }
        }
    }
}

/// The 24 bytes that each closure captures.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    id: u64,
    work: Work,
    /// Receives the time at which the job ended.
    stamp: Option<&'static Slot>,
}

const _: () = assert!(size_of::<Job>() == 24);

impl Job {
    pub(crate) fn new(id: u64, work: Work) -> Self {
        let stamp = None;
        Self { id, work, stamp }
    }

    pub(crate) fn stamping(self, slot: &'static Slot) -> Self {
        let stamp = Some(slot);
        Self { stamp, ..self }
    }

    pub(crate) fn id(self) -> u64 {
        self.id
    }

    /// How many levels of tasks it would spawn.
    pub(crate) fn depth(self) -> u32 {
        match self.work {
            Work::Split { depth } => depth,
            _ => 0,
        }
    }

    /// A key or a tag. Successive jobs take them in turn.
    pub(crate) fn one_of(self, count: u32) -> u32 {
        self.id as u32 % count
    }

    /// A scrambled priority. An odd multiplier keeps different ids apart.
    pub(crate) fn priority(self, levels: Levels) -> i32 {
        let scrambled = (self.id as u32).wrapping_mul(0x9E37_79B1);
        match levels {
            Levels::Five => ((scrambled >> 16) % 5) as i32,
            Levels::Distinct => scrambled as i32,
        }
    }

    #[inline]
    pub(crate) fn run(self) {
        if !matches!(self.work, Work::Nothing) {
            self.work.perform();
        }
        if let Some(stamp) = self.stamp {
            stamp.store(now(), Relaxed);
        }
        TALLY.with(|tally| tally.store(tally.load(Relaxed) + 1, Release));
    }

    /// Runs the job for a result, which is its id.
    #[inline]
    pub(crate) fn call(self) -> u64 {
        self.run();
        self.id
    }
}

/// Nanoseconds since the first call.
pub(crate) fn now() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64
}

/// How many jobs this process has completed.
pub(crate) fn completed() -> u64 {
    let tallies = TALLIES.lock().unwrap();
    tallies.iter().map(|tally| tally.load(Acquire)).sum()
}

/// Sleeps until [`completed`] is `total`, looking once every `interval`.
pub(crate) fn await_completed(total: u64, interval: Duration) {
    while completed() < total {
        thread::sleep(interval);
    }
    assert_eq!(completed(), total, "a task ran twice");
}

/// A fixed amount of arithmetic. Spinning to a deadline would make a preempted task look free.
fn spin(steps: u32) {
    let mut x = CHAIN.get();
    for _ in 0..steps {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    CHAIN.set(black_box(x));
}

/// How many steps of [`Work::Spin`] take a microsecond on this machine.
pub(crate) fn calibrate() -> u32 {
    const STEPS: u32 = 500_000;
    let time = |_| {
        let start = now();
        spin(black_box(STEPS));
        now() - start
    };
    let fastest = (0..20).map(time).fold(u64::MAX, u64::min);
    (u64::from(STEPS) * 1000 / fastest).max(1) as u32
}
