//! The timed loads. `Peers.java` and `peers.cpp` mirror them.

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, OnceLock};
use std::thread;
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

use super::{AT_LEISURE, Figures, PROMPTLY};
use crate::case::metric;
use crate::job::{Job, Slot, TREE_POOL, Work, await_completed, completed, now};
use crate::pools::Pool;
use crate::statistics::{median, quantile};

/// Tasks between two looks at the clock. Many producers share them, so that a run ends on time.
const CHUNK: u64 = 128;
const SHARED_CHUNK: u64 = 1024;
/// Long enough for every pool's workers to stop spinning, or to exit.
const SETTLE: Duration = Duration::from_millis(2);

pub(super) fn flood(pool: &dyn Pool, producers: usize, work: Work, length: Duration) -> Figures {
    let before = completed();
    let chunk = (SHARED_CHUNK / producers as u64).clamp(1, CHUNK);
    let (start, counts) = produce(producers, length, &|producer, deadline| {
        // Ids stay apart in their low 32 bits, from which priorities are made.
        let first = producer << 28;
        let mut next = first;
        while next == first || now() < deadline {
            pool.execute_all(next..next + chunk, work);
            next += chunk;
        }
        next - first
    });
    let tasks: u64 = counts.iter().sum();
    await_completed(before + tasks, PROMPTLY);
    vec![cost(start, tasks)]
}

pub(super) fn join(pool: &dyn Pool, producers: usize, tasks: u32, length: Duration) -> Figures {
    let sum_of_ids: u64 = (0..u64::from(tasks)).sum();
    let (start, batches) = produce(producers, length, &|_, deadline| {
        let mut micros = Vec::with_capacity(1 << 20);
        let mut last = now();
        while micros.is_empty() || last < deadline {
            assert_eq!(pool.join_all(tasks), sum_of_ids, "a result is wrong");
            let end = now();
            micros.push(micros_between(last, end));
            last = end;
        }
        micros
    });
    let count: usize = batches.iter().map(Vec::len).sum();
    let cost = cost(start, count as u64 * u64::from(tasks));
    vec![cost, (metric::TAIL, quantile(batches.concat(), 0.999))]
}

pub(super) fn awaited(
    pool: &'static dyn Pool,
    producers: usize,
    callers: u32,
    length: Duration,
) -> Figures {
    let await_all = |_, deadline| pool.await_all(callers, deadline);
    let (start, counts) = produce(producers, length, &await_all);
    vec![cost(start, counts.iter().sum())]
}

pub(super) fn mapped(pool: &dyn Pool, in_flight: u32, work: Work, length: Duration) -> Figures {
    let (before, start, deadline) = (completed(), now(), after(length));
    let sum = pool.map_all(Items(0, work, deadline), in_flight as usize);
    let items = completed() - before;
    assert_eq!(sum, items * (items - 1) / 2, "a result is wrong");
    vec![cost(start, items)]
}

/// The next id, the work, and the time at which the items end.
pub(crate) struct Items(u64, Work, u64);

impl Iterator for Items {
    type Item = Job;

    #[inline]
    fn next(&mut self) -> Option<Job> {
        let Self(id, work, deadline) = *self;
        let goes_on = id == 0 || id % CHUNK != 0 || now() < deadline;
        self.0 += u64::from(goes_on);
        goes_on.then(|| Job::new(id, work))
    }
}

/// Repeats a call that has completed so many `tasks` when it returns.
pub(super) fn repeated(tasks: u64, length: Duration, call: impl Fn()) -> Figures {
    let (before, start, deadline) = (completed(), now(), after(length));
    let mut total = 0;
    while total == 0 || now() < deadline {
        call();
        total += tasks;
    }
    assert_eq!(completed(), before + total, "a task ran twice or never");
    vec![cost(start, total)]
}

/// Times each burst from before `pool` is called to the end of the last task.
pub(super) fn bursts<P>(pool: impl Fn() -> P, tasks: u32, work: Work, length: Duration) -> Figures
where
    P: Deref<Target = dyn Pool>,
{
    let stamps = stamps(tasks.into());
    let deadline = after(length);
    let mut micros = Vec::new();
    while micros.is_empty() || now() < deadline {
        thread::sleep(SETTLE);
        let total = completed() + u64::from(tasks);
        let start = now();
        let pool = pool();
        for (id, stamp) in (0..).zip(stamps) {
            pool.execute(Job::new(id, work).stamping(stamp));
        }
        await_completed(total, AT_LEISURE);
        let ends = stamps.iter().map(|stamp| stamp.load(Relaxed));
        micros.push(micros_between(start, ends.fold(start, u64::max)));
    }
    vec![(metric::BURST, median(micros))]
}

/// The median counts from the call, so that the timer's lag does not hide the pool's. The tail
/// counts from when the task was due, so that a stalled producer cannot hide a stall. The CPU time
/// is the whole process's, the producer's sleeping included.
pub(super) fn paced(pool: &dyn Pool, rate: u32, length: Duration) -> Figures {
    let gap = 1_000_000_000 / u64::from(rate);
    let tasks = (length.as_nanos() as u64 / gap).max(1);
    let stamps = stamps(tasks);
    let mut calls = Vec::with_capacity(stamps.len());
    let (total, cpu_before, start) = (completed() + tasks, cpu_time(), now());
    let due = |id: u64| start + (id + 1) * gap;
    for (id, stamp) in (0..).zip(stamps) {
        thread::sleep(Duration::from_nanos(due(id).saturating_sub(now())));
        calls.push(now());
        pool.execute(Job::new(id, Work::Nothing).stamping(stamp));
    }
    await_completed(total, AT_LEISURE);
    let cpu = (cpu_time() - cpu_before).as_secs_f64() * 1e6;
    let delay = |(from, stamp): (u64, &Slot)| micros_between(from, stamp.load(Relaxed));
    let since_call = calls.into_iter().zip(stamps).map(delay).collect();
    let since_due = (0..).map(due).zip(stamps).map(delay).collect();
    vec![
        (metric::CPU, cpu / tasks as f64),
        (metric::DELAY, median(since_call)),
        (metric::TAIL, quantile(since_due, 0.999)),
    ]
}

/// The timers that fire while the others are pending, and the time between two of them.
const FIRING: u64 = 2000;
const FIRING_GAP: u64 = 150_000;
/// So many timers are scheduled and then cancelled at a time, as the time-outs of requests are.
const IN_FLIGHT: u32 = 1000;

pub(super) fn timers(pool: &dyn Pool, pending: u32) -> Figures {
    // From one hour to two, in no order.
    let far = |id: u32| {
        let millis = 3_600_000 + id.wrapping_mul(0x9E37_79B1) % 3_600_000;
        (
            Duration::from_millis(millis.into()),
            Job::new(id.into(), Work::Nothing),
        )
    };
    let cancel_pending = pool.schedule_all(&mut (0..pending).map(far));

    let (stamps, total, first) = (stamps(FIRING), completed() + FIRING, after(10 * SETTLE));
    let due = |id: usize| first + id as u64 * FIRING_GAP;
    let near = |(id, stamp)| {
        let delay = Duration::from_nanos(due(id).saturating_sub(now()));
        (delay, Job::new(0, Work::Nothing).stamping(stamp))
    };
    let _handles = pool.schedule_all(&mut stamps.iter().enumerate().map(near));
    await_completed(total, 50 * AT_LEISURE);
    let late = |(id, stamp): (_, &Slot)| micros_between(due(id), stamp.load(Relaxed));
    let late = quantile(stamps.iter().enumerate().map(late).collect(), 0.99);

    let start = now();
    for first in (pending..2 * pending).step_by(IN_FLIGHT as usize) {
        pool.schedule_all(&mut (first..first + IN_FLIGHT).map(far))();
    }
    let each = (now() - start) as f64 / f64::from(pending);
    cancel_pending();
    vec![(metric::TIMER, each), (metric::LATE, late)]
}

/// Makes `pool` the one that [`trees`] grow in.
pub(super) fn plant(pool: Box<dyn Pool>) -> &'static dyn Pool {
    &**TREE_POOL.get_or_init(|| pool)
}

pub(super) fn trees(pool: &dyn Pool, depth: u32, length: Duration) -> Figures {
    let (before, start, deadline) = (completed(), now(), after(length));
    let mut tasks = 0;
    while tasks == 0 || now() < deadline {
        pool.execute(Job::new(0, Work::Split { depth }));
        tasks += (2 << depth) - 1;
        await_completed(before + tasks, 5 * PROMPTLY);
    }
    vec![cost(start, tasks)]
}

/// Runs `producer(index, deadline)` on each of `count` threads. Returns when the first one began,
/// and their results.
fn produce<T: Send>(
    count: usize,
    length: Duration,
    producer: &(dyn Fn(u64, u64) -> T + Sync),
) -> (u64, Vec<T>) {
    let (ready, start) = (Barrier::new(count), OnceLock::new());
    let run = |index| {
        ready.wait();
        producer(index, start.get_or_init(now) + length.as_nanos() as u64)
    };
    let results = thread::scope(|scope| {
        let spawn = |index| scope.spawn(move || run(index));
        let threads: Vec<_> = (0..count as u64).map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    (*start.wait(), results)
}

fn cost(start: u64, tasks: u64) -> (&'static str, f64) {
    (metric::COST, (now() - start) as f64 / tasks as f64)
}

fn stamps(count: u64) -> &'static [Slot] {
    // Not zero, so that the pages are touched before the tasks write to them.
    Vec::leak((0..count).map(|_| Slot::new(1.into())).collect())
}

fn after(length: Duration) -> u64 {
    now() + length.as_nanos() as u64
}

fn micros_between(start: u64, end: u64) -> f64 {
    (end - start) as f64 / 1e3
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID)
        .unwrap()
        .into()
}
