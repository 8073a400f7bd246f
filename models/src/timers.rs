//! Delayed and periodic tasks.

use std::sync::Arc;
use std::time::Duration;

use crate::support::{
    Latch, MOMENT, array, asleep, explore, fixed, hand_off, occupy, quota, race, settle, spawn,
    terminated,
};

const HOUR: Duration = Duration::from_hours(1);

#[test]
fn an_earlier_task_wakes_the_timer() {
    explore(2, [(1, 1)], || {
        let (pool, ran) = (asleep(fixed(array(1), 1)), Latch::new(1));
        pool.task().after(HOUR).execute(|| ()).unwrap();
        race();
        pool.task().after(MOMENT).execute(ran.opener()).unwrap();
        ran.wait();
        let stats = settle(&pool);
        (stats.completed, stats.cancelled)
    });
}

#[test]
fn a_due_task_gets_the_slot_that_comes_free() {
    explore(2, [3], || {
        let (pool, ran) = (fixed(quota(1), 1).build().unwrap(), Latch::new(1));
        let busy = occupy(&pool);
        pool.execute(|| ()).unwrap();
        race();
        pool.task()
            .after(Duration::ZERO)
            .execute(ran.opener())
            .unwrap();
        busy.open();
        ran.wait();
        settle(&pool).completed
    });
}

#[test]
fn a_due_task_gets_the_worker_that_comes_free() {
    explore(2, [2], || {
        let (pool, ran) = (fixed(hand_off(), 1).build().unwrap(), Latch::new(1));
        let busy = occupy(&pool);
        race();
        pool.task()
            .after(Duration::ZERO)
            .execute(ran.opener())
            .unwrap();
        busy.open();
        ran.wait();
        settle(&pool).completed
    });
}

/// The task is the pool's for a moment, before the hand-off refuses it. The only worker must not take
/// that for a sign that another has it.
#[test]
fn the_only_worker_joins_a_task_that_comes_due_on_a_hand_off() {
    explore(1, [2], || {
        let (pool, joined) = (fixed(hand_off(), 1).build().unwrap(), Latch::new(1));
        let (submitter, has_joined) = (pool.submitter(), joined.opener());
        let joiner = move || {
            race();
            submitter
                .task()
                .after(Duration::ZERO)
                .submit(|| ())
                .unwrap()
                .join()
                .unwrap();
            loom::skip_branch();
            has_joined();
        };
        pool.execute(joiner).unwrap();
        joined.wait();
        settle(&pool).completed
    });
}

#[test]
fn a_cancel_against_the_task_coming_due() {
    explore(2, [false, true], || {
        let pool = asleep(fixed(array(1), 1));
        race();
        let task = pool.task().after(MOMENT).submit(|| ()).unwrap();
        let cancelled = task.cancel();
        assert_eq!(task.join().is_err(), cancelled);
        let stats = settle(&pool);
        assert_eq!((stats.cancelled, stats.scheduled), (cancelled.into(), 0));
        cancelled
    });
}

/// The outcome is how many tasks ran, were refused, and were cancelled or handed back.
#[test]
fn a_delayed_task_against_both_shutdowns() {
    for is_abrupt in [false, true] {
        explore(1, [[1, 0, 0], [0, 1, 0], [0, 0, 1]], move || {
            let pool = Arc::new(asleep(fixed(array(1), 1)));
            let its_pool = Arc::clone(&pool);
            race();
            let closer = spawn(move || match is_abrupt {
                true => drop(its_pool.shutdown_now()),
                false => its_pool.shutdown(),
            });
            _ = pool.task().after(MOMENT).execute(|| ());
            closer.join().unwrap();
            let stats = terminated(&pool);
            [
                stats.completed,
                stats.rejected,
                stats.cancelled + stats.drained,
            ]
        });
    }
}

/// The first run is due at once, and the second never. The outcome is whether the first ran.
#[test]
fn a_series_ends_whenever_it_is_cancelled() {
    explore(2, [false, true], || {
        let (pool, captured) = (asleep(fixed(array(1), 1)), Arc::new(()));
        let copy = Arc::clone(&captured);
        race();
        let series = pool
            .task()
            .after(Duration::ZERO)
            .every(HOUR, move || _ = &copy);
        series.unwrap().cancel();
        assert!(pool.wait_idle(Duration::MAX));
        assert_eq!(
            (pool.stats().scheduled, Arc::strong_count(&captured)),
            (0, 1)
        );
        settle(&pool).completed == 1
    });
}
