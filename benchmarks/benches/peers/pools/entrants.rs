//! The pools in the comparison, and the cases that each one takes part in.

use super::{Pool, channels, crates, heap, keys, ours, stealers};
use crate::case::{Against, Allocator, Case, Load, Queue, Service};
use crate::foreign::Language;
use crate::job::Job;

pub(crate) const OURS: &str = "poolsmith";
/// Poolsmith in another build of this benchmark.
pub(crate) const BASELINE: &str = "baseline";
pub(crate) const FORK_JOIN: &str = "jdk-forkjoin";
pub(crate) const RAYON_SCOPE: &str = "rayon-scope";
pub(crate) const PAR_BRIDGE: &str = "rayon-par-bridge";
pub(crate) const PARITER: &str = "pariter";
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
    /// Built by name in `Peers.java` or `peers.cpp`.
    Foreign(Language),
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
    pub(crate) fn language(&self) -> Option<Language> {
        match self.runtime {
            Runtime::Foreign(language) => Some(language),
            _ => None,
        }
    }

    pub(crate) fn enters(&self, case: &Case) -> bool {
        // These take seconds for each pool, and their targets do not depend on the peers.
        let is_slow = matches!(case.load, Load::Idle | Load::Backlog(1_000_000..));
        // What a closure captures, who allocates it and who observes it are Rust's questions.
        let is_portable =
            case.load.is_timed() && case.is_bare() && case.allocator == Allocator::System;
        (self.suits)(case)
            && (is_portable || self.language().is_none())
            && (!is_slow || [OURS, BASELINE, "crossbeam", "rayon"].contains(&self.name))
    }
}

#[rustfmt::skip] // Reads as a table.
pub(crate) static ENTRANTS: &[Entrant] = &[
    rust(OURS, ours::build, |_| true),
    rust("crossbeam", channels::crossbeam, |case| fifo(case) || executes(case)),
    rust("crossbeam-oneshot", channels::crossbeam_oneshot, |case| {
        calls(case) || fifo(case) && matches!(case.load, Load::Join(_) | Load::SubmitAllocations)
    }),
    rust("flume", channels::flume, any_closure),
    rust("rayon", stealers::rayon, |case| has_no_bound(case) && (any_closure(case) || forks(case))),
    rust(RAYON_SCOPE, stealers::rayon_scope, |case| matches!(case.load, Load::Scope(_) | Load::Tree(_))),
    rust(PAR_BRIDGE, stealers::rayon, |case| matches!(case.load, Load::Map(_))),
    rust(PARITER, crates::pariter, |case| matches!(case.load, Load::Map(_))),
    rust("tokio", crates::tokio, |case| has_no_bound(case) && any_closure(case)),
    rust("tokio-workers", stealers::tokio_workers, |case| {
        has_no_bound(case) && any_closure(case) && !matches!(case.service, Service::Sleep { .. })
    }),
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
    jdk(FORK_JOIN, |case| unbounded(case) || forks(case)),
    jdk("jdk-scheduled", timers),
    jdk(REMOVING, timers),
    foreign("onetbb", Language::Cpp, |case| match case.load {
        Load::Flood | Load::Tree(_) => unbounded(case),
        Load::Burst(_) => unbounded(case) && !matches!(case.service, Service::Sleep { .. }),
        load => matches!(load, Load::Scope(_) | Load::Forks(_)),
    }),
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
    foreign(name, Language::Java, suits)
}

const fn foreign(name: &'static str, language: Language, suits: fn(&Case) -> bool) -> Entrant {
    let runtime = Runtime::Foreign(language);
    Entrant {
        name,
        runtime,
        suits,
    }
}

/// What every pool can do: run bare jobs, and have their results joined.
fn fifo(case: &Case) -> bool {
    case.queue.levels().is_none() && case.load.is_plain() && case.is_bare()
}

/// The other crates are slower than these on bare jobs, and would only add the same work to that.
fn any_closure(case: &Case) -> bool {
    fifo(case) || executes(case) || calls(case)
}

/// A flood of closures that are large or observed.
fn executes(case: &Case) -> bool {
    case.load == Load::Flood && !case.is_bare()
}

fn calls(case: &Case) -> bool {
    matches!(case.load, Load::Await(_) | Load::Dropped)
}

fn forks(case: &Case) -> bool {
    matches!(case.load, Load::Forks(_))
}

fn has_no_bound(case: &Case) -> bool {
    case.queue.capacity().is_none()
}

fn buffered(case: &Case) -> bool {
    fifo(case) && case.queue != Queue::HandOff
}

fn unbounded(case: &Case) -> bool {
    fifo(case) && has_no_bound(case)
}

fn timers(case: &Case) -> bool {
    matches!(case.load, Load::Timers(_))
}
