//! What each round is made of.

use std::time::Duration;

use fastrand::Rng;
use poolsmith::policy::{Abort, Block, CallerRuns, Discard, DiscardOldest};
use poolsmith::queue::{
    ArrayQueue, ConcurrentQueue, CrossbeamQueue, FairQueue, FlumeQueue, LinkedQueue, PriorityQueue,
    StealingQueue, SynchronousQueue,
};
use poolsmith::{Builder, Capacity, Growth, ThreadPool, WorkQueue};

/// The longest round.
pub(crate) const MOST_TASKS: usize = 1 << 21;
/// The smallest capacity that is not tight.
const ROOMY: usize = 1024;
/// The fewest submitting threads that make a crowd.
const CROWD: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Queue {
    Array,
    Linked,
    Priority,
    Synchronous,
    Fair,
    Stealing,
    /// On one of the three other libraries.
    Library,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Policy {
    Abort,
    CallerRuns,
    Discard,
    DiscardOldest,
    Block,
    BlockBriefly,
}

/// How the pool ends. The two shutdowns come while tasks are being submitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Shutdown,
    ShutdownNow,
    /// The pool must first come to rest by itself, so that no shutdown rescues a stranded task.
    Idle,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) queue: Queue,
    pub(crate) capacity: Capacity,
    pub(crate) policy: Policy,
    growth: Growth,
    pub(crate) ending: Ending,
    pub(crate) submitters: usize,
    pub(crate) tasks: usize,
    /// Whether the start hook panics on some threads.
    pub(crate) starts_fail: bool,
    /// Whether a periodic task runs beside the others.
    pub(crate) has_series: bool,
    pub(crate) seed: u64,
}

/// Every queue, policy and growth mode in turn, for ever.
pub(crate) fn rounds(seed: u64) -> impl Iterator<Item = Plan> {
    use Policy::*;
    use Queue::*;

    let mut rng = Rng::with_seed(seed);
    (0_usize..).map(move |round| {
        let queue = [
            Array,
            Linked,
            Priority,
            Synchronous,
            Fair,
            Stealing,
            Library,
        ][round % 7];
        let policies = [
            Abort,
            CallerRuns,
            Discard,
            DiscardOldest,
            Block,
            BlockBriefly,
        ];
        let capacity = match (queue, rng.u8(..8)) {
            (Synchronous, _) => Capacity::Bounded(0),
            (_, 0..3) => rng.usize(1..8).into(),
            (Linked | Priority | Fair | Stealing | Library, 3) => Capacity::Unbounded,
            _ => rng.usize(ROOMY..16 * ROOMY).into(),
        };
        // A tight queue switches threads every few tasks, so it gets as much time with fewer.
        let most = MOST_TASKS / if capacity.limit() < ROOMY { 256 } else { 1 };
        let submitters = match rng.u8(..6) {
            0 => rng.usize(CROWD..=3 * CROWD),
            _ => rng.usize(1..=3),
        };
        Plan {
            queue,
            capacity,
            policy: policies[round / 7 % 6],
            growth: [Growth::QueueFirst, Growth::ThreadsFirst][round / 42 % 2],
            ending: [Ending::Shutdown, Ending::ShutdownNow, Ending::Idle][rng.usize(..3)],
            submitters,
            tasks: rng.usize(most / 16..=most).max(128 * submitters),
            starts_fail: rng.u8(..4) == 0,
            has_series: rng.u8(..4) == 0,
            seed: rng.u64(..),
        }
    })
}

impl Plan {
    pub(crate) fn builder(&self, rng: &mut Rng) -> Builder {
        let limit = self.capacity.limit();
        let queue: Box<dyn WorkQueue> = match self.queue {
            Queue::Array => Box::new(ArrayQueue::new(limit).unwrap()),
            Queue::Linked => Box::new(LinkedQueue::bounded(limit).unwrap()),
            Queue::Priority => Box::new(PriorityQueue::bounded(limit).unwrap()),
            Queue::Synchronous => Box::new(SynchronousQueue::new()),
            Queue::Fair => Box::new(FairQueue::bounded(limit).unwrap().weight(1, 3)),
            Queue::Stealing => Box::new(StealingQueue::bounded(limit).unwrap()),
            Queue::Library => match rng.u8(..3) {
                0 => Box::new(CrossbeamQueue::new(limit).unwrap()),
                1 => Box::new(FlumeQueue::new(limit).unwrap()),
                _ => Box::new(ConcurrentQueue::new(limit).unwrap()),
            },
        };
        let builder = match self.policy {
            Policy::Abort => ThreadPool::builder(queue, Abort),
            Policy::CallerRuns => ThreadPool::builder(queue, CallerRuns),
            Policy::Discard => ThreadPool::builder(queue, Discard),
            Policy::DiscardOldest => ThreadPool::builder(queue, DiscardOldest),
            Policy::Block => ThreadPool::builder(queue, Block::forever()),
            Policy::BlockBriefly => {
                ThreadPool::builder(queue, Block::up_to(Duration::from_micros(100)))
            }
        };
        let (core, max) = self.sizes(rng);
        builder
            .core_threads(core)
            .max_threads(max)
            .growth(self.growth)
            .keep_alive(keep_alive(rng))
            .allow_core_timeout(rng.bool())
    }

    /// A core and a maximum size that suit the queue.
    pub(crate) fn sizes(&self, rng: &mut Rng) -> (usize, usize) {
        let core = rng.usize(0..=3);
        let can_grow = self.capacity != Capacity::Unbounded || self.growth == Growth::ThreadsFirst;
        let extra = if can_grow { rng.usize(0..=2) } else { 0 };
        (core, (core + extra).max(1))
    }

    pub(crate) fn is_crowded(&self) -> bool {
        self.submitters >= CROWD
    }

    /// Whether tasks can wait for each other without being evicted, blocked or resized apart.
    pub(crate) fn allows_meetings(&self) -> bool {
        self.submitters == 1
            && self.capacity.limit() >= ROOMY
            && !matches!(self.policy, Policy::DiscardOldest | Policy::Block)
    }

    /// Whether an accepted task without a deadline can still be dropped.
    pub(crate) fn may_drop_accepted(&self) -> bool {
        self.policy == Policy::DiscardOldest || self.ending == Ending::ShutdownNow
    }
}

pub(crate) fn keep_alive(rng: &mut Rng) -> Duration {
    Duration::from_micros([0, 50, 1000, 1000, 60_000_000, 60_000_000][rng.usize(..6)])
}
