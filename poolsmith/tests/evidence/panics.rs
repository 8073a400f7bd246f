//! Panics in every kind of user code that a pool runs.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use poolsmith::policy::{Abort, CallerRuns, Discard, DiscardOldest};
use poolsmith::{
    Admission, DefaultThreadFactory, JoinError, RunState, SaturatedPool, Task, ThreadPool,
    current_worker, presets,
};

use crate::rigging::fail;
use crate::support::*;

/// A task whose capture panics when it is dropped.
fn bomb() -> impl FnOnce() + Send {
    let capture = OnDrop(fail);
    move || drop(capture)
}

/// A task that panics with a payload that panics when it is dropped.
fn throw_bomb() {
    resume_unwind(Box::new(OnDrop(fail)));
}

/// Ends a pool whose first worker must still be at work, and returns its stray panics.
#[track_caller]
fn survivor(pool: &ThreadPool) -> u64 {
    assert!(pool.wait_idle(PATIENCE));
    let worker = pool.submit(current_worker).unwrap().join().unwrap();
    assert_eq!(worker, Some(0), "the worker was replaced");
    finish(pool).stray_panics
}

watched_tests! {
    fn a_worker_survives_a_task_and_then_its_payload() {
        for queue in all_queues(2) {
            let pool = ThreadPool::builder(queue, Abort).threads(1).build().unwrap();
            pool.execute(throw_bomb).unwrap();
            assert_eq!(survivor(&pool), 1);
            assert_eq!(pool.stats().panicked, 1);
        }
    }

    fn a_worker_survives_a_result_that_nobody_takes() {
        let (pool, hold) = busy_pool(linked(2), Abort);
        drop(pool.submit(|| OnDrop(fail)).unwrap());
        drop(pool.submit(throw_bomb).unwrap());
        drop(hold);
        assert_eq!(survivor(&pool), 2);
    }

    fn a_worker_survives_the_captures_of_late_tasks() {
        let (pool, hold) = busy_pool(linked(2), Abort);
        let late = pool.task().start_within(Duration::ZERO);
        late.execute(bomb()).unwrap();
        drop(late.submit(bomb()).unwrap());
        drop(hold);
        assert_eq!(survivor(&pool), 2);
        assert_eq!(pool.stats().expired, 2);
    }

    fn a_submitter_survives_the_captures_of_tasks_that_it_displaces() {
        let (pool, hold) = busy_pool(linked(1), DiscardOldest);
        let evicted = pool.submit(bomb()).unwrap();
        pool.execute(bomb()).unwrap();
        let cancelled = pool.submit(bomb()).unwrap();
        pool.set_policy(Discard);
        assert_eq!(pool.execute(bomb()).unwrap(), Admission::Discarded);
        pool.set_policy(CallerRuns);
        assert_eq!(pool.execute(throw_bomb).unwrap(), Admission::RanInCaller);
        assert!(cancelled.cancel());

        assert!(matches!(evicted.join(), Err(JoinError::Discarded)));
        assert!(matches!(cancelled.join(), Err(JoinError::Cancelled)));
        drop(hold);
        assert_eq!(survivor(&pool), 5);
    }

    fn a_worker_survives_the_panics_of_its_hooks() {
        let factory = DefaultThreadFactory::new().on_stop(|_| fail());
        let pool = presets::single()
            .thread_factory(factory)
            .before_task(|_| throw_bomb())
            .after_task(|_, _| fail())
            .on_termination(fail)
            .build()
            .unwrap();
        assert_eq!(survivor(&pool), 4);
        assert_eq!(pool.state(), RunState::Terminated);
    }

    fn a_policys_panic_reaches_the_submitter_and_the_task_is_counted_once() {
        for steps in 0..3 {
            let policy = move |task: Task, pool: &SaturatedPool<'_>| {
                if steps > 0 {
                    pool.evict_for(&task);
                }
                if steps > 1 {
                    pool.retry(task)?;
                }
                resume_unwind(Box::new("on purpose"))
            };
            let (pool, hold) = full_pool(linked(1), policy);
            assert!(catch_unwind(|| drop(pool.execute(|| ()))).is_err());
            drop(hold);
            assert_eq!(survivor(&pool), 0);
            assert_eq!(pool.stats().discarded, [1, 2, 1][steps]);
        }
    }

    fn a_scope_whose_body_panics_still_waits_for_its_tasks() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        let ran = AtomicBool::new(false);
        let scope = AssertUnwindSafe(|| {
            pool.scope(|scope| {
                let _released_by_the_panic = hold;
                scope.execute(|| ran.store(true, SeqCst)).unwrap();
                fail();
            })
        });
        assert!(catch_unwind(scope).is_err());
        assert!(ran.load(SeqCst));
    }

    fn a_handles_waker_may_panic() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        let mut handle = pool.submit(|| 7).unwrap();
        assert!(poll_with(&mut handle, fail).is_pending());
        drop(hold);
        assert_eq!(survivor(&pool), 1);
        assert_eq!(handle.join().unwrap(), 7);
    }

    fn a_waiting_submitters_waker_may_panic() {
        let (pool, hold) = full_pool(linked(1), Abort);
        let mut waiting = pin!(pool.submit_async(|| 7));
        assert!(poll_with(&mut waiting, fail).is_pending());
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(pollster::block_on(waiting).unwrap().join().unwrap(), 7);
        assert_eq!(survivor(&pool), 1);
    }

    fn a_groups_waker_may_panic() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        let mut group = pool.group();
        group.submit(|| 7).unwrap();
        {
            let mut next = pin!(group.next_async());
            assert!(poll_with(&mut next, fail).is_pending());
            drop(hold);
            assert_eq!(survivor(&pool), 1);
        }
        assert_eq!(group.next_timeout(PATIENCE).unwrap().1.unwrap(), 7);
    }

    fn a_submitter_survives_the_captures_of_a_late_task_that_it_was_to_run() {
        let (pool, _hold) = full_pool(linked(1), CallerRuns);
        let late = pool.task().start_within(Duration::ZERO);
        late.execute(bomb()).unwrap();
        drop(late.submit(bomb()).unwrap());
        assert_eq!(pool.stats().stray_panics, 2);
    }

    fn a_worker_survives_the_unread_result_of_a_task_that_it_ran_for_its_scope() {
        let pool = std::sync::Arc::new(fixed(1));
        let scoped = run_inside(&pool, |pool| pool.scope(|it| drop(it.submit(|| OnDrop(fail)))));
        assert_eq!((scoped, survivor(&pool)), (Ok(()), 1));
    }
}
