//! One sample of one Rust pool, taken in a process of its own so that no pool inherits another's
//! heap or threads.

mod allocator;
mod counts;
mod times;

use std::time::Duration;
use std::{process, thread};

pub(crate) use allocator::MIMALLOC;
pub(crate) use times::Items;

use crate::case::{Case, Load};
use crate::job::{Work, await_completed, completed};
use crate::pools::{BARE_CORES, Entrant, Pool, Runtime};

/// Each metric with its value.
type Figures = Vec<(&'static str, f64)>;

/// How often to look for the end of a run whose time is taken by looking.
const PROMPTLY: Duration = Duration::from_micros(20);
/// How often to look where the tasks note their own times, or none is taken.
const AT_LEISURE: Duration = Duration::from_millis(1);
const HANG: Duration = Duration::from_secs(30);

/// What all the trials of a run have in common.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub(crate) millis: u64,
    pub(crate) steps_per_micro: u32,
}

impl Scale {
    pub(crate) fn length(self, case: &Case) -> Duration {
        // A paced load yields few tasks in a given time, and percentiles need many. Hundreds of
        // producers take a while to get going.
        let is_slow = matches!(case.load, Load::Paced(_)) || case.producers > 100;
        Duration::from_millis(self.millis * if is_slow { 3 } else { 1 })
    }
}

/// Takes the sample and prints it as `metric=value;metric=value`.
pub(crate) fn run(case: &Case, entrant: &Entrant, scale: Scale) -> ! {
    let Runtime::Rust(build) = entrant.runtime else {
        unreachable!("a pool in another language is sampled by its own program")
    };
    let length = scale.length(case);
    thread::spawn(move || {
        thread::sleep(HANG + 10 * length);
        eprintln!("the trial hung");
        process::exit(1);
    });
    if !case.load.is_timed() {
        allocator::start_counting();
    }
    let producers = match entrant.name {
        BARE_CORES => case.workers.min(crate::machine::cores()),
        _ => case.producers,
    };
    let work = Work::of(case.service, scale.steps_per_micro);
    let build = || build(case);
    let pool = || &*Box::leak(build());
    let figures = match case.load {
        Load::Flood | Load::Dropped | Load::Keyed(_) | Load::Tenants(_) => {
            warmed(pool(), length, |pool, length| {
                times::flood(pool, producers, work, length)
            })
        }
        Load::Join(tasks) => warmed(pool(), length, |pool, length| {
            times::join(pool, producers, tasks, length)
        }),
        Load::Await(callers) => warmed(pool(), length, |pool, length| {
            times::awaited(pool, producers, callers, length)
        }),
        Load::Map(in_flight) => warmed(pool(), length, |pool, length| {
            times::mapped(pool, in_flight, work, length)
        }),
        Load::Scope(tasks) => warmed(pool(), length, |pool, length| {
            times::repeated(tasks.into(), length, || pool.scope_all(tasks, work))
        }),
        Load::Forks(depth) => warmed(pool(), length, |pool, length| {
            times::repeated((1 << depth) - 1, length, || {
                assert_eq!(pool.fork_all(depth), 1 << depth, "a result is wrong");
            })
        }),
        Load::Burst(tasks) => warmed(pool(), length, |pool, length| {
            times::bursts(|| pool, tasks, work, length)
        }),
        Load::ColdBurst(tasks) => warmed(build, length, |build, length| {
            times::bursts(build, tasks, work, length)
        }),
        Load::Paced(rate) => warmed(started(pool(), case), length, |pool, length| {
            times::paced(pool, rate, length)
        }),
        Load::Tree(depth) => warmed(times::plant(build()), length, |pool, length| {
            times::trees(pool, depth, length)
        }),
        Load::Timers(pending) => {
            let pool = started(pool(), case);
            times::timers(pool, pending / 100);
            times::timers(pool, pending)
        }
        Load::Idle => counts::idle(started(pool(), case)),
        Load::ExecuteAllocations => counts::execute_allocations(started(pool(), case)),
        Load::SubmitAllocations => counts::submit_allocations(started(pool(), case)),
        Load::Backlog(tasks) => counts::backlog(pool, tasks),
    };
    let pair = |(metric, value)| format!("{metric}={value}");
    println!(
        "{}",
        figures.into_iter().map(pair).collect::<Vec<_>>().join(";")
    );
    process::exit(0)
}

/// Measures after a shorter run of the same load, which starts the threads and grows the heap.
fn warmed<P: Copy>(pool: P, length: Duration, measure: impl Fn(P, Duration) -> Figures) -> Figures {
    measure(pool, length / 4);
    measure(pool, length)
}

/// Makes a pool that starts its workers on demand start them all.
fn started<'a>(pool: &'a dyn Pool, case: &Case) -> &'a dyn Pool {
    complete(pool, case.workers as u64, Work::Sleep { millis: 2 });
    pool
}

/// Executes `tasks` jobs and waits for them.
fn complete(pool: &dyn Pool, tasks: u64, work: Work) {
    let total = completed() + tasks;
    pool.execute_all(0..tasks, work);
    await_completed(total, AT_LEISURE);
}
