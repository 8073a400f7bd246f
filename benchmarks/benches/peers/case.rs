//! What a case is made of: a pool's shape, a load, a setting, and the checks on its figures.

use std::fmt;

use crate::job::Job;

/// How the priorities of successive tasks are spread.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Levels {
    Five,
    Distinct,
}

/// The queue that Poolsmith uses. It decides which peers give the same guarantee.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Queue {
    Array(usize),
    Linked(usize),
    Unbounded,
    HandOff,
    Priority(Levels, Option<usize>),
    Fair(usize),
    Stealing(Option<usize>),
}

impl Queue {
    /// How many tasks may wait before a producer is held back.
    pub(crate) fn capacity(self) -> Option<usize> {
        match self {
            Self::Array(capacity) | Self::Linked(capacity) | Self::Fair(capacity) => Some(capacity),
            Self::Unbounded => None,
            Self::HandOff => Some(0),
            Self::Priority(_, capacity) | Self::Stealing(capacity) => capacity,
        }
    }

    pub(crate) fn levels(self) -> Option<Levels> {
        match self {
            Self::Priority(levels, _) => Some(levels),
            _ => None,
        }
    }

    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Array(_) => "array",
            Self::Linked(_) | Self::Unbounded => "linked",
            Self::HandOff => "synchronous",
            Self::Fair(_) => "fair",
            Self::Stealing(_) => "stealing",
            Self::Priority(Levels::Five, _) => "five-levels",
            Self::Priority(Levels::Distinct, _) => "distinct",
        }
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.capacity() {
            Some(capacity @ 1..) => write!(f, "{}-{capacity}", self.kind()),
            _ => f.write_str(self.kind()),
        }
    }
}

/// What each task does.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Service {
    Tiny,
    Cpu {
        nanos: u32,
    },
    Sleep {
        millis: u32,
    },
    /// Parses an order with this many lines from JSON, and adds up its prices.
    Json {
        lines: u32,
    },
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tiny => f.write_str("tiny"),
            Self::Cpu {
                nanos: nanos @ ..1000,
            } => write!(f, "cpu-{nanos}ns"),
            Self::Cpu { nanos } => write!(f, "cpu-{}us", nanos / 1000),
            Self::Json { lines } => write!(f, "json-{lines}"),
            Self::Sleep { millis } => write!(f, "sleep-{millis}ms"),
        }
    }
}

/// How tasks are offered to the pool.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Load {
    /// Producers execute tasks as fast as the pool takes them.
    Flood,
    /// A flood whose tasks have this many keys in turn.
    Keyed(u32),
    /// A flood whose tasks have this many tags in turn.
    Tenants(u32),
    /// While this many timers are pending, a few fire, and as many again are scheduled and cancelled.
    Timers(u32),
    /// Each producer submits this many tasks, then joins them all, over and over.
    Join(u32),
    /// A flood of tasks that return a result, whose handles are dropped at once.
    Dropped,
    /// An endless iterator is mapped with this many items in flight, or the pool's default for 0.
    Map(u32),
    /// One scope after another, each with this many tasks that borrow.
    Scope(u32),
    /// Each producer is a tokio runtime with this many tasks, which await one call after another.
    Await(u32),
    /// This many tasks at once, on a pool whose workers have parked.
    Burst(u32),
    /// This many tasks at once, timed from before the pool is built.
    ColdBurst(u32),
    /// This many tasks a second, evenly spaced.
    Paced(u32),
    /// A binary tree of this depth, in which each task executes its children.
    Tree(u32),
    /// A binary tree of this depth, in which each task forks one child, runs the other and joins.
    Forks(u32),
    /// No tasks for a second.
    Idle,
    ExecuteAllocations,
    SubmitAllocations,
    /// This many tasks queued behind a held worker, then drained.
    Backlog(u32),
}

impl Load {
    /// The load's name and its size, which is 0 if it has none.
    pub(crate) fn parts(self) -> (&'static str, u32) {
        match self {
            Self::Flood => ("flood", 0),
            Self::Keyed(keys) => ("keys", keys),
            Self::Tenants(tags) => ("tenants", tags),
            Self::Timers(pending) => ("pending", pending),
            Self::Join(tasks) => ("join", tasks),
            Self::Dropped => ("dropped", 0),
            Self::Map(items) => ("map", items),
            Self::Scope(tasks) => ("scope", tasks),
            Self::Forks(depth) => ("forks", depth),
            Self::Await(callers) => ("await", callers),
            Self::Burst(tasks) => ("burst", tasks),
            Self::ColdBurst(tasks) => ("cold", tasks),
            Self::Paced(rate) => ("paced", rate),
            Self::Tree(depth) => ("tree", depth),
            Self::Idle => ("idle", 0),
            Self::ExecuteAllocations => ("execute", 0),
            Self::SubmitAllocations => ("submit", 0),
            Self::Backlog(tasks) => ("backlog", tasks),
        }
    }

    /// Whether it asks no more of a pool than to run tasks and to have them joined.
    pub(crate) fn is_plain(self) -> bool {
        use Load::*;
        !matches!(
            self,
            Keyed(_) | Tenants(_) | Timers(_) | Await(_) | Dropped | Map(_) | Scope(_) | Forks(_)
        )
    }

    /// Whether the figures are times. The others are counts, which one round settles.
    pub(crate) fn is_timed(self) -> bool {
        !matches!(
            self,
            Self::Idle | Self::ExecuteAllocations | Self::SubmitAllocations | Self::Backlog(_)
        )
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (name, 0) => f.write_str(name),
            (name, size) => write!(f, "{name}-{size}"),
        }
    }
}

/// What is measured of each task. A peer does it by hand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Observer {
    Nothing,
    /// The totals and maxima of waiting and running times.
    Timing,
    /// Counters, gauges and histograms, for the Prometheus exporter.
    Metrics,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Allocator {
    System,
    Mimalloc,
}

/// What the pool has of the machine.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setting {
    Alone,
    OneCpu,
    BesideBusyProcess,
}

/// A figure that a trial reports, named by its unit. Lower is better for all of them.
pub(crate) mod metric {
    pub(crate) const COST: &str = "ns/task";
    pub(crate) const BURST: &str = "us/burst";
    pub(crate) const CPU: &str = "CPU us/task";
    pub(crate) const DELAY: &str = "us to start";
    pub(crate) const TAIL: &str = "us at p99.9";
    pub(crate) const TIMER: &str = "ns to schedule and cancel";
    pub(crate) const LATE: &str = "us late at p99";
    pub(crate) const WAKE_UPS: &str = "wake-ups/s";
    pub(crate) const ALLOCATIONS: &str = "allocations/task";
    pub(crate) const BYTES: &str = "bytes/task";
    pub(crate) const HEAP_KEPT: &str = "% of heap kept";
    pub(crate) const RESIDENT_KEPT: &str = "% of RSS kept";
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    /// The peer's figure divided by ours is at least this.
    Ratio(f64),
    /// Our figure is at most this, whatever the peers do.
    AtMost(f64),
    /// Our figure is below a scheduler slice, or no worse than the peer's.
    NoStall,
    /// The figures are shown for their own sake.
    Unset,
}

/// The pools among which a check looks for the best.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Against {
    Peers,
    PeersExcept(&'static str),
    Only(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct Check {
    pub(crate) metric: &'static str,
    pub(crate) target: Target,
    pub(crate) against: Against,
}

#[derive(Clone)]
pub(crate) struct Case {
    /// The short name of the group that the case is reported in.
    pub(crate) row: &'static str,
    pub(crate) queue: Queue,
    pub(crate) producers: usize,
    pub(crate) workers: usize,
    pub(crate) load: Load,
    pub(crate) service: Service,
    /// What each closure captures.
    pub(crate) bytes: usize,
    pub(crate) observer: Observer,
    pub(crate) allocator: Allocator,
    pub(crate) setting: Setting,
    pub(crate) checks: Vec<Check>,
}

impl Case {
    /// Tells the case from the others of its row.
    pub(crate) fn label(&self) -> String {
        let mut label = format!("{}/p{}-w{}", self.queue, self.producers, self.workers);
        if self.load != Load::Flood {
            label += &format!("/{}", self.load);
        }
        if self.service != Service::Tiny {
            label += &format!("/{}", self.service);
        }
        if self.bytes != size_of::<Job>() {
            label += &format!("/{}B", self.bytes);
        }
        label += match self.observer {
            Observer::Nothing => "",
            Observer::Timing => "/timing",
            Observer::Metrics => "/metrics",
        };
        if self.allocator == Allocator::Mimalloc {
            label += "/mimalloc";
        }
        label
    }

    /// Whether its tasks are bare [`Job`]s, which every pool is built to take.
    pub(crate) fn is_bare(&self) -> bool {
        self.bytes == size_of::<Job>()
            && self.observer == Observer::Nothing
            && !matches!(self.service, Service::Json { .. })
    }

    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.row, self.label())
    }
}
