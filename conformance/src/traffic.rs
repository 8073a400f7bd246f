//! Submitting to whole pools, and auditing them.

use std::sync::mpsc;
use std::time::Duration;

use poolsmith::{Admission, Builder, Rejected, ThreadPool};

use crate::labels::{Labels, mixed};
use crate::rule::{Verdict, ensure, race};
use crate::witness::{Fate, Witness};

const TASKS_EACH: usize = 100;

/// What a submitter was told.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Admitted(Admission),
    HandedBack,
}

/// Submits a task, and holds the answer against what has become of the task so far.
pub(crate) fn submit(pool: &ThreadPool, labels: Labels) -> Verdict<(Answer, Witness)> {
    let (task, witness) = Witness::new();
    let answer = labels.on(pool).execute(task);
    let fate = witness.fate();
    match answer.map_err(Rejected::into_task) {
        Ok(admission) => {
            let agrees = match admission {
                Admission::Accepted => true,
                Admission::RanInCaller => fate == Fate::Ran,
                Admission::Discarded => fate == Fate::Dropped,
            };
            ensure!(agrees, "the answer was {admission:?}, but the task {fate}");
            Ok((Answer::Admitted(admission), witness))
        }
        Err(task) => {
            drop(task);
            let same = (fate, witness.fate()) == (Fate::Pending, Fate::Dropped);
            ensure!(
                same,
                "the task was refused, but the error held another; it {fate}"
            );
            Ok((Answer::HandedBack, witness))
        }
    }
}

/// Ends the pool. Every accepted task must have run, or be counted as discarded.
pub(crate) fn audit(pool: &ThreadPool, tasks: &[(Answer, Witness)]) -> Verdict {
    // A shutdown would wake the workers, and so hide a stranded task.
    let is_dropped = |(answer, witness): &&(Answer, Witness)| {
        witness.wait() == Fate::Dropped && *answer != Answer::HandedBack
    };
    let dropped = tasks.iter().filter(is_dropped).count() as u64;
    pool.shutdown();
    _ = pool.await_termination(Duration::MAX);

    let stats = pool.stats();
    ensure!(
        dropped == stats.discarded,
        "{dropped} tasks were dropped unrun, but {} were reported as discarded",
        stats.discarded
    );
    ensure!(
        stats.attempts == stats.settled(),
        "the fates do not add up to the attempts: {stats:?}"
    );
    Ok(())
}

/// Submits from several threads at once, resizing the pool on the way.
pub(crate) fn storm(builder: Builder) -> Verdict {
    let pool = builder.threads(2).build().expect("valid sizes");
    let tasks = race(|| {
        let task = |(index, labels): (usize, _)| {
            if index.is_multiple_of(25) {
                let threads = 1 + index % 3;
                pool.resize(threads, threads).expect("valid sizes");
            }
            submit(&pool, labels)
        };
        mixed().take(TASKS_EACH).enumerate().map(task).collect()
    })?;
    audit(&pool, &tasks)
}

/// Keeps the first worker of a new pool inside a task, until the result is dropped.
pub(crate) fn occupy(pool: &ThreadPool) -> mpsc::Sender<()> {
    let (hold, released) = mpsc::channel();
    let task = move || _ = released.recv();
    pool.try_execute(task).expect("a new pool starts a thread");
    hold
}
