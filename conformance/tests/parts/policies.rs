use std::sync::Mutex;
use std::time::Duration;

use poolsmith::policy::{Abort, Block, CallerRuns, Discard, DiscardOldest};
use poolsmith::{Admission, Reason, Rejected, SaturatedPool, Task, presets};
use poolsmith_conformance::{Checker, Violation, check_policy};

use crate::fails;

#[test]
fn the_shipped_policies_pass() -> Result<(), Violation> {
    check_policy(|| Abort)?;
    check_policy(|| CallerRuns)?;
    check_policy(|| Discard)?;
    check_policy(|| DiscardOldest)?;
    check_policy(Block::forever)?;
    check_policy(|| Block::up_to(Duration::from_millis(1)))
}

#[test]
fn a_policy_that_passes_tasks_on_passes() -> Result<(), Violation> {
    check_policy(|| {
        let overflow = presets::single().policy(CallerRuns).build().unwrap();
        move |task: Task, _: &SaturatedPool<'_>| overflow.execute_task(task)
    })
}

type Reject = fn(Task, &SaturatedPool<'_>) -> Result<Admission, Rejected>;

#[test]
fn broken_policies_fail() {
    let broken: [(Reject, &str); 8] = [
        (
            |_, _| Ok(Admission::Accepted),
            "was Accepted, but the task was dropped",
        ),
        (
            |task, pool| {
                pool.discard(task);
                Ok(Admission::Accepted)
            },
            "was Accepted, but the task was dropped",
        ),
        (
            |task, pool| {
                pool.discard(Task::new(|| ()));
                Ok(pool.run_in_caller(task))
            },
            "0 tasks were dropped unrun, but 1 were reported",
        ),
        (
            |task, pool| match task.deadline() {
                Some(_) if task.tag() > 0 => Ok(Admission::RanInCaller),
                _ => Ok(pool.discard(task)),
            },
            "was RanInCaller, but the task was dropped",
        ),
        (
            |_, _| Ok(Admission::RanInCaller),
            "was RanInCaller, but the task was dropped",
        ),
        (
            |task, _| {
                task.run();
                Ok(Admission::Discarded)
            },
            "was Discarded, but the task has run",
        ),
        (
            |_, _| Err(Rejected::new(Reason::Saturated, Task::new(|| ()))),
            "the error held another",
        ),
        (
            |task, pool| Ok(pool.wait_for_room(task, Duration::MAX).expect("room comes")),
            "once the pool is shut down: with the array queue, it panicked: room comes",
        ),
    ];
    for (policy, words) in broken {
        fails(check_policy(move || policy), words);
    }
}

#[test]
fn a_policy_that_keeps_a_task_is_reported_as_a_hang() {
    let hoarder = || {
        let kept = Mutex::new(Vec::new());
        move |task: Task, _: &SaturatedPool<'_>| {
            kept.lock().unwrap().push(task);
            Ok(Admission::Accepted)
        }
    };
    let checker = Checker::with_patience(Duration::from_millis(100));
    fails(
        checker.policy(hoarder),
        "a task that it accepts runs: it still hangs",
    );
}
