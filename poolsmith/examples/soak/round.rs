//! One pool's life, and the audit after it.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use poolsmith::{DefaultThreadFactory, RunState, Stats};

use crate::ledger::{Fates, Ledger};
use crate::plan::{Ending, Plan, Policy};
use crate::series::Series;
use crate::submitter::{Report, Submitter};

thread_local!(static HAS_STARTED: Cell<bool> = const { Cell::new(false) });

pub(crate) fn run(plan: &Plan, ledger: Ledger) -> Result<Stats, String> {
    let mut rng = Rng::with_seed(plan.seed);
    let terminations = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&terminations);
    let failures = Arc::new(AtomicU64::new(0));
    let builder = plan.builder(&mut rng);
    let builder = builder.thread_factory(factory(plan, Arc::clone(&failures)));
    let builder = builder.before_task(|_| assert!(HAS_STARTED.get(), "a failed start took a task"));
    let pool = builder.on_termination(move || _ = counter.fetch_add(1, Relaxed));
    let pool = Arc::new(pool.build().map_err(|error| error.to_string())?);

    let series =
        (plan.has_series).then(|| Series::start(&pool, Duration::from_micros(rng.u64(50..500))));
    let reports: Vec<_> = thread::scope(|scope| {
        let accounts = ledger.shares(plan.tasks, plan.submitters);
        let start = |(index, account)| {
            let submitter = Submitter::new(&pool, plan, account, rng.fork());
            scope.spawn(move || submitter.run(index == 0))
        };
        let threads: Vec<_> = accounts.enumerate().map(start).collect();
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    });
    if plan.ending == Ending::Idle {
        series.iter().for_each(Series::cancel);
        assert!(pool.wait_idle(Duration::MAX));
        pool.shutdown();
    }
    assert!(pool.await_termination(Duration::MAX));
    assert_eq!(pool.state(), RunState::Terminated);
    assert_eq!(
        terminations.load(Relaxed),
        1,
        "runs of the termination hook"
    );

    let stats = pool.stats();
    let runs = series.map(|it| it.runs());
    audit(plan, reports, failures.load(Relaxed), runs, &stats).map(|()| stats)
}

/// If starts are to fail, its hook panics on a third of the threads, and counts them.
fn factory(plan: &Plan, failures: Arc<AtomicU64>) -> DefaultThreadFactory {
    let (starts_fail, seed) = (plan.starts_fail, plan.seed);
    DefaultThreadFactory::new().on_start(move |index| {
        if starts_fail && Rng::with_seed(seed ^ index as u64).u8(..3) == 0 {
            failures.fetch_add(1, Relaxed);
            resume_unwind(Box::new("on purpose"));
        }
        HAS_STARTED.set(true);
    })
}

/// Holds the pool's statistics against what the submitters and the ledger saw.
fn audit(
    plan: &Plan,
    reports: Vec<Report>,
    failures: u64,
    runs: Option<u64>,
    stats: &Stats,
) -> Result<(), String> {
    let (mut fates, mut cancelled, mut drained, mut with_deadline) = (Fates::default(), 0, 0, 0);
    let mut maybe_cancelled = 0;
    for report in reports {
        maybe_cancelled += report.maybe_cancelled;
        report.account.audit(&mut fates)?;
        cancelled += report.cancelled;
        drained += report.drained;
        with_deadline += report.with_deadline;
    }
    // A series has one last task, and loses others only to eviction.
    let may_evict = plan.policy == Policy::DiscardOldest;
    let last_run = u64::from(runs.is_some());
    let lost_runs = last_run * (1 + if may_evict { stats.discarded } else { 0 });
    fates.ran += runs.unwrap_or(0);
    let tasks = fates.ran + fates.dropped;
    let left = (stats.threads + stats.active + stats.queued + stats.scheduled) as u64;
    // A pool that loses a task could otherwise balance its books under any of these headings.
    let any_if = |allowed: bool| {
        if allowed {
            fates.dropped + lost_runs
        } else {
            0
        }
    };
    let may_discard = matches!(plan.policy, Policy::Discard | Policy::DiscardOldest);
    let may_drain = plan.ending == Ending::ShutdownNow;
    // A task that is cancelled after it was drained or evicted is counted as that.
    let taken_first = stats.drained + if may_evict { stats.discarded } else { 0 };
    let surely_cancelled = cancelled.saturating_sub(taken_first);
    let figures = [
        ("attempts", stats.attempts, tasks..=tasks + lost_runs),
        ("settled", stats.settled(), stats.attempts..=stats.attempts),
        (
            "ran",
            stats.completed + stats.panicked,
            fates.ran..=fates.ran + last_run,
        ),
        (
            "cancelled",
            stats.cancelled,
            surely_cancelled..=cancelled + maybe_cancelled + last_run,
        ),
        ("discarded", stats.discarded, 0..=any_if(may_discard)),
        ("expired", stats.expired, 0..=with_deadline),
        // Scoped tasks, and those that were cancelled meanwhile, are drained but not handed back.
        ("drained", stats.drained, drained..=any_if(may_drain)),
        ("forwarded", stats.forwarded, 0..=0),
        ("abandoned", stats.abandoned, 0..=0),
        ("stray panics", stats.stray_panics, failures..=failures),
        ("failed starts", stats.failed_starts, failures..=failures),
        ("threads and tasks left", left, 0..=0),
    ];
    for (name, counted, allowed) in figures {
        if !allowed.contains(&counted) {
            return Err(format!("{name}: {counted}, not {allowed:?}\n{stats:?}"));
        }
    }
    Ok(())
}
