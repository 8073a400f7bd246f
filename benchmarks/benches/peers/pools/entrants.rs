//! The pools in the comparison, and the cases that each one takes part in.

use super::{Pool, channels, crates, heap, keys, ours};
use crate::case::{Against, Case, Load, Queue};
use crate::job::Job;

pub(crate) const OURS: &str = "poolsmith";
/// Poolsmith in another build of this benchmark.
pub(crate) const BASELINE: &str = "baseline";
pub(crate) const FORK_JOIN: &str = "jdk-forkjoin";
/// The JDK's scheduler, set to remove a task as it is cancelled.
pub(crate) const REMOVING: &str = "jdk-scheduled-removing";
/// Poolsmith, with ten tenants whatever the case says.
pub(crate) const TEN_TENANTS: &str = "ten-tenants";
/// Not a pool but a yardstick: one thread on each core runs tasks in a loop.
pub(crate) const BARE_CORES: &str = "bare-cores";

struct BareCores;

impl Pool for BareCores {
    fn execute(&self, job: Job) {
        job.run();
    }
}

pub(crate) enum Runtime {
    Rust(fn(&Case) -> Box<dyn Pool>),
    /// Built by name in `Peers.java`.
    Jdk,
    /// Poolsmith, in the program that `--baseline` names.
    Baseline,
}

pub(crate) struct Entrant {
    pub(crate) name: &'static str,
    pub(crate) runtime: Runtime,
    /// Whether it gives the guarantee that the case asks for.
    suits: fn(&Case) -> bool,
}

impl Entrant {
    pub(crate) fn is_jdk(&self) -> bool {
        matches!(self.runtime, Runtime::Jdk)
    }

    pub(crate) fn enters(&self, case: &Case) -> bool {
        // These take seconds for each pool, and their targets do not depend on the peers.
        let is_slow = matches!(case.load, Load::Idle | Load::Backlog(1_000_000..));
        // The others have no call to await, and on a one-shot channel would only repeat these.
        let awaitable = [
            OURS,
            BASELINE,
            "crossbeam-oneshot",
            "flume",
            "rayon",
            "tokio",
        ];
        (self.suits)(case)
            && (!matches!(case.load, Load::Await(_)) || awaitable.contains(&self.name))
            && (case.load.is_timed() || !self.is_jdk())
            && (!is_slow || [OURS, BASELINE, "crossbeam", "rayon"].contains(&self.name))
    }
}

#[rustfmt::skip] // Reads as a table.
pub(crate) static ENTRANTS: &[Entrant] = &[
    rust(OURS, ours::build, |_| true),
    rust("crossbeam", channels::crossbeam, fifo),
    rust("crossbeam-oneshot", channels::crossbeam_oneshot, |case| {
        fifo(case) && matches!(case.load, Load::Join(_) | Load::Await(_) | Load::SubmitAllocations)
    }),
    rust("flume", channels::flume, fifo),
    rust("rayon", crates::rayon, unbounded),
    rust("tokio", crates::tokio, unbounded),
    rust("threadpool", crates::threadpool, unbounded),
    rust("rusty_pool", crates::rusty_pool, unbounded),
    rust("threadfin", crates::threadfin, fifo),
    rust("qubit", crates::qubit, buffered),
    rust("mutex-heap", heap::build, |case| case.queue.levels().is_some()),
    rust("mutex-keys", keys::taking_turns, |case| matches!(case.load, Load::Keyed(_))),
    rust("mutex-keys-draining", keys::draining, |case| matches!(case.load, Load::Keyed(_))),
    rust("scheduled-thread-pool", crates::scheduled, timers),
    rust(TEN_TENANTS, ours::with_ten_tenants, |case| matches!(case.load, Load::Tenants(_))),
    rust(BARE_CORES, |_| Box::new(BareCores), |case| {
        case.checks.iter().any(|check| check.against == Against::Only(BARE_CORES))
    }),
    jdk("jdk-array", |case| buffered(case) && !unbounded(case)),
    jdk("jdk-linked", buffered),
    jdk("jdk-synchronous", |case| case.queue == Queue::HandOff),
    jdk("jdk-priority", |case| matches!(case.queue, Queue::Priority(_, None))),
    jdk(FORK_JOIN, unbounded),
    jdk("jdk-scheduled", timers),
    jdk(REMOVING, timers),
];

/// The entrants of a comparison between two builds.
pub(crate) static TWO_BUILDS: [Entrant; 2] = [
    rust(OURS, ours::build, |_| true),
    Entrant {
        name: BASELINE,
        runtime: Runtime::Baseline,
        suits: |_| true,
    },
];

const fn rust(
    name: &'static str,
    build: fn(&Case) -> Box<dyn Pool>,
    suits: fn(&Case) -> bool,
) -> Entrant {
    let runtime = Runtime::Rust(build);
    Entrant {
        name,
        runtime,
        suits,
    }
}

const fn jdk(name: &'static str, suits: fn(&Case) -> bool) -> Entrant {
    let runtime = Runtime::Jdk;
    Entrant {
        name,
        runtime,
        suits,
    }
}

fn fifo(case: &Case) -> bool {
    case.queue.levels().is_none() && case.load.is_plain()
}

fn buffered(case: &Case) -> bool {
    fifo(case) && case.queue != Queue::HandOff
}

fn unbounded(case: &Case) -> bool {
    fifo(case) && case.queue == Queue::Unbounded
}

fn timers(case: &Case) -> bool {
    matches!(case.load, Load::Timers(_))
}
