//! When a worker leaves, and when it must not.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::queue::SynchronousQueue;
use poolsmith::{Growth, ThreadPool, current_worker};

use crate::support::*;

/// Grows the pool to `threads` workers, and lets them all go idle at once.
fn grow(pool: &ThreadPool, threads: usize) {
    let holds: Vec<_> = (0..threads).map(|_| occupy(pool)).collect();
    assert_eq!(pool.stats().threads, threads);
    drop(holds);
}

#[track_caller]
fn settles_at(pool: &ThreadPool, threads: usize) {
    eventually(|| pool.stats().threads <= threads);
    assert!(pool.wait_idle(PATIENCE));
    thread::sleep(MOMENT);
    assert_eq!(pool.stats().threads, threads);
}

watched_tests! {
    fn workers_that_time_out_together_stop_at_the_core_size() {
        for keep_alive in [Duration::ZERO, Duration::from_millis(1)] {
            for queue in all_queues(1) {
                let builder = sized(queue, 2, 6).growth(Growth::ThreadsFirst);
                let pool = builder.keep_alive(keep_alive).build().unwrap();
                grow(&pool, 6);
                settles_at(&pool, 2);
                assert_fates!(pool, completed: 6, peak_threads: 6);
            }
        }
    }

    fn a_spare_worker_stays_for_the_whole_keep_alive() {
        let keep_alive = Duration::from_millis(30);
        let pool = sized(SynchronousQueue::new(), 0, 1)
            .keep_alive(keep_alive)
            .build()
            .unwrap();
        run(&pool, || ());
        thread::sleep(2 * MOMENT);
        let last_work = run(&pool, Instant::now);
        eventually(|| pool.stats().threads == 0);
        assert!(last_work.elapsed() >= keep_alive);
    }

    fn core_time_out_empties_the_pool_and_a_new_worker_gets_a_new_index() {
        let pool = sized(linked(1), 2, 2)
            .keep_alive(MOMENT)
            .allow_core_timeout(true)
            .build()
            .unwrap();
        grow(&pool, 2);
        settles_at(&pool, 0);
        assert_eq!(run(&pool, current_worker), Some(2));
    }

    fn new_time_out_settings_reach_workers_that_are_already_idle() {
        let pool = sized(SynchronousQueue::new(), 1, 3)
            .keep_alive(FOREVER)
            .build()
            .unwrap();
        grow(&pool, 3);
        settles_at(&pool, 3);
        pool.set_keep_alive(Duration::ZERO);
        settles_at(&pool, 1);
        pool.set_allow_core_timeout(true);
        settles_at(&pool, 0);
        let settings = pool.settings();
        assert_eq!(
            (settings.keep_alive, settings.allow_core_timeout),
            (Duration::ZERO, true)
        );
    }

    fn the_last_worker_never_leaves_a_task_queued() {
        for queue in all_queues(1) {
            let pool = sized(queue, 0, 1)
                .keep_alive(Duration::ZERO)
                .build()
                .unwrap();
            (0..60).for_each(|_| run(&pool, || ()));
            assert_fates!(pool, completed: 60, peak_threads: 1);
        }
    }

    fn a_trickle_goes_to_the_most_recently_idle_worker() {
        let pool = fixed(4);
        grow(&pool, 4);
        let trickle = (0..20).map(|_| {
            assert!(pool.wait_idle(PATIENCE));
            run(&pool, current_worker)
        });
        assert_eq!(BTreeSet::from_iter(trickle).len(), 1);
    }

    fn workers_above_a_lowered_maximum_leave_between_tasks_despite_a_backlog() {
        let (pool, log) = (fixed(3), Log::new());
        let [stays, leaves, leaves_too] = [(); 3].map(|()| occupy(&pool));
        (0..5).for_each(|n| pool.try_execute(log.task(n)).unwrap());
        pool.resize(1, 1).unwrap();
        assert_eq!(gauges(&pool), (3, 3, 5));
        drop((leaves, leaves_too));
        eventually(|| gauges(&pool) == (1, 1, 5));
        drop(stays);
        assert_fates!(pool, completed: 8);
        assert_eq!(log.entries(), [0, 1, 2, 3, 4]);
    }

    fn idle_workers_leave_at_once_above_the_maximum_but_not_above_the_core_size() {
        for queue in all_queues(1) {
            let pool = sized(queue, 4, 4).keep_alive(FOREVER).build().unwrap();
            grow(&pool, 4);
            assert!(pool.wait_idle(PATIENCE));
            pool.resize(1, 2).unwrap();
            settles_at(&pool, 2);
            grow(&pool, 2);
        }
    }

    fn a_hand_off_worker_above_the_maximum_is_not_free_for_another_task() {
        let pool = Arc::new(sized(SynchronousQueue::new(), 0, 2).build().unwrap());
        let (_other, (task, started, hold)) = (occupy(&pool), held_task());
        let (mut last, admitted) = (pool.submit(task).unwrap(), Log::new());
        started.wait();
        pool.resize(0, 1).unwrap();
        // The waker submits on the worker's own thread, the moment that the result is there.
        let (own, log) = (Arc::clone(&pool), admitted.clone());
        let submit = move || log.push(own.try_execute(|| ()).is_ok());
        assert!(poll_with(&mut last, submit).is_pending());
        drop(hold);
        eventually(|| !admitted.entries().is_empty());
        assert_eq!((admitted.entries(), pool.stats().threads), (vec![false], 1));
    }
}
