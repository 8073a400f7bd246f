//! Submitters that wait for room, as threads and as futures.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use poolsmith::policy::{Block, DiscardOldest};
use poolsmith::{Builder, Reason, ThreadPool};

use crate::support::{
    Latch, MOMENT, STORING, array, block_on, explore, fixed, hand_off, linked, occupy, priority,
    race, run_one, settle, spawn, waker_of,
};

/// A blocking pool whose queue is full, and whose one worker is busy until the latch is opened.
fn saturated(builder: Builder) -> (Arc<ThreadPool>, Latch) {
    let pool = builder.policy(Block::forever()).build().unwrap();
    let busy = occupy(&pool);
    for _ in 0..pool.settings().capacity.limit() {
        pool.execute(|| ()).unwrap();
    }
    (Arc::new(pool), busy)
}

#[test]
fn a_blocked_submitter_gets_the_freed_slot() {
    for queue in STORING {
        explore(2, [3], move || {
            let (pool, busy) = saturated(fixed(queue(1), 1));
            race();
            busy.open();
            run_one(&pool);
            settle(&pool).completed
        });
    }
}

/// The worker takes a task that lasts until the submitter is through, so one slot must do.
#[test]
fn a_lone_free_slot_is_announced() {
    explore(3, [6], || {
        let pool = (fixed(array(4), 1).policy(Block::forever()).build()).unwrap();
        let (busy, admitted) = (occupy(&pool), Latch::new(1));
        for _ in 0..4 {
            pool.execute(admitted.waiter()).unwrap();
        }
        race();
        busy.open();
        pool.execute(|| ()).unwrap();
        admitted.open();
        settle(&pool).completed
    });
}

#[test]
fn a_blocked_submitter_gets_the_freed_worker() {
    for retires in [false, true] {
        explore(2, [2], move || {
            let builder = fixed(hand_off(), 1).keep_alive(MOMENT);
            let (pool, busy) = saturated(builder.allow_core_timeout(retires));
            race();
            busy.open();
            run_one(&pool);
            settle(&pool).completed
        });
    }
}

#[test]
fn a_thread_and_a_future_both_get_through() {
    explore(1, [4], || {
        let (pool, busy) = saturated(fixed(array(1), 1));
        let its_pool = Arc::clone(&pool);
        race();
        let other = spawn(move || its_pool.execute(|| ()).unwrap());
        busy.open();
        block_on(pool.submit_async(|| ())).unwrap();
        other.join().unwrap();
        settle(&pool).completed
    });
}

#[test]
fn a_dropped_future_passes_its_permit_on() {
    explore(2, [(3, 1)], || {
        let (pool, busy) = saturated(fixed(array(1), 1));
        let woken = Latch::new(1);
        let mut first = Box::pin(pool.submit_async(|| ()));
        let mut second = pin!(pool.submit_async(|| ()));
        let (unheard, waker) = (Waker::noop(), waker_of(&woken));
        assert!((first.as_mut().poll(&mut Context::from_waker(unheard))).is_pending());
        assert!((second.as_mut().poll(&mut Context::from_waker(&waker))).is_pending());
        race();
        busy.open();
        drop(first);
        woken.wait();
        block_on(second).unwrap();
        let stats = settle(&pool);
        (stats.completed, stats.cancelled)
    });
}

/// The worker stays busy, so only the shutdown can end the wait.
#[test]
fn shutdown_wakes_the_waiters() {
    let blocking = |pool: &ThreadPool| pool.execute(|| ()).unwrap_err();
    let awaiting = |pool: &ThreadPool| block_on(pool.submit_async(|| ())).unwrap_err();
    for submit in [blocking, awaiting] {
        explore(3, [true], move || {
            let (pool, busy) = saturated(fixed(array(1), 1));
            let its_pool = Arc::clone(&pool);
            race();
            let closer = spawn(move || its_pool.shutdown());
            let reason = submit(&pool).reason();
            closer.join().unwrap();
            loom::skip_branch();
            busy.open();
            settle(&pool);
            reason == Reason::ShutDown
        });
    }
}

#[test]
fn a_cancelled_task_makes_room_for_a_waiter() {
    explore(3, [1], || {
        let pool = (fixed(linked(1), 1).policy(Block::forever()).build()).unwrap();
        let (busy, queued) = (occupy(&pool), pool.submit(|| ()).unwrap());
        race();
        let canceller = spawn(move || assert!(queued.cancel()));
        pool.execute(|| ()).unwrap();
        canceller.join().unwrap();
        loom::skip_branch();
        busy.open();
        settle(&pool).cancelled
    });
}

/// The outcome is whether the queued task was evicted before the worker reached it.
#[test]
fn eviction_against_the_worker() {
    explore(2, [0, 1], || {
        let (pool, busy) = saturated(fixed(array(1), 1));
        pool.set_policy(DiscardOldest);
        race();
        busy.open();
        run_one(&pool);
        settle(&pool).discarded
    });
}

/// The outcome is whether the newcomer was dropped before the worker made room for it.
#[test]
fn a_less_urgent_task_evicts_nothing() {
    explore(2, [0, 1], || {
        let pool = fixed(priority(1), 1).policy(DiscardOldest).build().unwrap();
        let busy = occupy(&pool);
        let urgent = pool.task().priority(1).submit(|| ()).unwrap();
        race();
        busy.open();
        pool.execute(|| ()).unwrap();
        urgent.join().unwrap();
        settle(&pool).discarded
    });
}
