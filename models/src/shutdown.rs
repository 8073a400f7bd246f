//! Submitting against both shutdowns.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use poolsmith::{Builder, DefaultThreadFactory, Interrupted, Reason, ThreadPool};
use poolsmith_core::model::AtomicUsize;

use self::Fate::{Drained, Ran, Refused};
use crate::support::{
    STORING, array, asleep, block_on, expiring, explore, fixed, hand_off, linked, pair, race,
    run_one, spawn, terminated,
};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Ran,
    Refused,
    Drained,
}

/// Ends a pool, and says how many tasks it was handed back.
type Ending = fn(&ThreadPool) -> usize;

fn shutdown(pool: &ThreadPool) -> usize {
    pool.shutdown();
    0
}

fn shutdown_now(pool: &ThreadPool) -> usize {
    pool.shutdown_now().len()
}

/// Builds a pool, and begins the race.
type Scene = fn(Builder) -> ThreadPool;

fn unstarted(builder: Builder) -> ThreadPool {
    let pool = builder.build().unwrap();
    race();
    pool
}

fn idle(builder: Builder) -> ThreadPool {
    let pool = asleep(builder);
    race();
    pool
}

fn retiring(builder: Builder) -> ThreadPool {
    let pool = expiring(builder);
    race();
    pool
}

/// Races one task with the end of the pool. The submitter, the task, the caller of the shutdown,
/// the termination hook and the statistics must agree on its fate.
fn submit_against(ending: Ending, scene: Scene, builder: Builder) -> Fate {
    const TASK: usize = 1;
    const HOOK: usize = 10;
    let runs = Arc::new(AtomicUsize::new(0));
    let (task_runs, hook_runs) = (Arc::clone(&runs), Arc::clone(&runs));
    let builder = builder.on_termination(move || _ = hook_runs.fetch_add(HOOK, Relaxed));
    let pool = Arc::new(scene(builder));

    let its_pool = Arc::clone(&pool);
    let closer = spawn(move || ending(&its_pool));
    let admission = pool.execute(move || assert_eq!(task_runs.fetch_add(TASK, Relaxed), 0));
    let drained = closer.join().unwrap();
    let stats = terminated(&pool);

    let refusal = admission.err().map(|rejected| rejected.reason());
    assert_eq!(stats.rejected, refusal.is_some().into());
    assert_eq!(stats.drained, drained as u64);
    match (refusal, drained, runs.load(Relaxed) - HOOK) {
        (None, 0, TASK) => Ran,
        (None, 1, 0) => Drained,
        (Some(Reason::ShutDown), 0, 0) => Refused,
        other => panic!("the task has no single fate: {other:?}"),
    }
}

#[test]
fn submit_against_shutdown() {
    for queue in STORING {
        explore(2, [Ran, Refused], move || {
            submit_against(shutdown, idle, fixed(queue(1), 1))
        });
    }
}

#[test]
fn submit_against_shutdown_now() {
    for queue in STORING {
        explore(2, [Ran, Refused, Drained], move || {
            submit_against(shutdown_now, idle, fixed(queue(1), 1))
        });
    }
}

#[test]
fn the_first_task_against_both_shutdowns() {
    for ending in [shutdown, shutdown_now] {
        explore(2, [Ran, Refused], move || {
            submit_against(ending, unstarted, fixed(array(1), 1))
        });
    }
}

/// What a hand-off holds belongs to a worker, so it is never drained.
#[test]
fn a_hand_off_against_both_shutdowns() {
    for ending in [shutdown, shutdown_now] {
        explore(2, [Ran, Refused], move || {
            submit_against(ending, idle, fixed(hand_off(), 1))
        });
    }
}

#[test]
fn submit_against_shutdown_and_the_last_worker_retiring() {
    explore(2, [Ran, Refused], || {
        submit_against(shutdown, retiring, fixed(array(1), 1))
    });
}

#[test]
fn shutdown_against_a_parking_worker() {
    for ending in [shutdown, shutdown_now] {
        explore(3, [1], move || {
            let pool = unstarted(fixed(array(1), 1));
            run_one(&pool);
            ending(&pool);
            terminated(&pool).completed
        });
    }
}

#[test]
fn shutdown_now_interrupts_a_sleeping_task() {
    explore(3, [true], || {
        let pool = unstarted(fixed(array(1), 1));
        let sleeper = pool.submit(|| poolsmith::sleep(Duration::MAX)).unwrap();
        shutdown_now(&pool);
        terminated(&pool);
        sleeper.join().unwrap() == Err(Interrupted)
    });
}

/// The task is queued just as the last worker retires, and purged before its successor is started.
#[test]
fn a_purge_that_empties_the_queue_ends_the_pool() {
    explore(2, [0, 1], || {
        let (task, handle) = pair(|| ());
        let pool = Arc::new(retiring(fixed(linked(1), 1)));
        let its_pool = Arc::clone(&pool);
        let closer = spawn(move || {
            its_pool.shutdown();
            handle.cancel();
        });
        _ = pool.execute_task(task);
        closer.join().unwrap();
        terminated(&pool).cancelled
    });
}

#[test]
fn hooks_do_not_wait_for_their_own_thread() {
    explore(2, [0], || {
        let slot = Arc::new(OnceLock::<Weak<ThreadPool>>::new());
        let its_slot = Arc::clone(&slot);
        let wait = move || {
            let pool = its_slot.get().and_then(Weak::upgrade).unwrap();
            assert!(!pool.await_termination(Duration::MAX));
        };
        let builder = fixed(array(1), 1).on_termination(wait.clone());
        let factory = DefaultThreadFactory::new().on_stop(move |_| wait());
        let pool = Arc::new(idle(builder.thread_factory(factory)));
        slot.set(Arc::downgrade(&pool)).unwrap();
        pool.shutdown();
        terminated(&pool).stray_panics
    });
}

#[test]
fn an_awaited_termination_comes_after_the_last_stop_hook() {
    explore(2, [1], || {
        let stops = Arc::new(AtomicUsize::new(0));
        let its_stops = Arc::clone(&stops);
        let factory = DefaultThreadFactory::new().on_stop(move |_| its_stops.store(1, Relaxed));
        let pool = idle(fixed(array(1), 1).thread_factory(factory));
        pool.shutdown();
        assert!(block_on(pool.await_termination_async(Duration::MAX)));
        let stops = stops.load(Relaxed);
        terminated(&pool);
        stops
    });
}
