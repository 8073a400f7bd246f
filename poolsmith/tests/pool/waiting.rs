//! `submit_async`, polled by hand and under real runtimes.

use std::sync::Arc;
use std::thread;

use poolsmith::policy::{Abort, Block, CallerRuns};
use poolsmith::{Reason, SaturatedPool, Task, ThreadPool, current_worker};

use crate::support::*;

watched_tests! {
    fn it_waits_for_room_without_asking_the_policy() {
        for queue in all_queues(1) {
            let (pool, hold) = full_pool(queue, CallerRuns);
            let filled = pool.stats().attempts;
            let (mut future, wakes) = waiter(pool.task(), || assert_eq!(current_worker(), Some(0)));
            assert_eq!(wakes.count(), 0);
            drop(hold);
            eventually(|| wakes.count() == 1);
            ready(&mut future).unwrap().join().unwrap();
            assert_fates!(pool, completed: filled + 1);
        }
    }

    fn a_future_that_was_never_polled_submits_nothing() {
        let pool = fixed(1);
        drop(pool.submit_async(|| ()));
        assert_fates!(pool, attempts: 0);
    }

    fn waiters_are_served_in_order_and_newcomers_do_not_take_their_places() {
        for queue in all_queues(1) {
            let ((pool, hold), log) = (full_pool(queue, Abort), Log::new());
            let mut waiters = Vec::from_iter((0..4).map(|n| waiter(pool.task(), log.task(n))));
            drop(hold);
            while !waiters.is_empty() {
                let (mut first, wakes) = waiters.remove(0);
                eventually(|| wakes.count() == 1);
                assert!(pool.wait_idle(PATIENCE));
                assert_eq!(
                    pool.try_execute(|| ()).unwrap_err().reason(),
                    Reason::Saturated
                );
                for (later, wakes) in &mut waiters {
                    assert!(wakes.count() == 0 && wakes.poll(later).is_pending());
                }
                ready(&mut first).unwrap();
            }
            assert!(pool.wait_idle(PATIENCE));
            pool.try_execute(log.task(4)).unwrap();
            finish(&pool);
            assert_eq!(log.entries(), [0, 1, 2, 3, 4]);
        }
    }

    fn dropping_a_woken_future_passes_its_place_on() {
        for queue in all_queues(1) {
            let ((pool, hold), log) = (full_pool(queue, Abort), Log::new());
            let [(unwoken, _), (woken, first), (mut next, second)] =
                [0, 1, 2].map(|n| waiter(pool.task(), log.task(n)));
            drop((unwoken, hold));
            eventually(|| first.count() == 1);
            assert!(pool.wait_idle(PATIENCE));
            assert_eq!(second.count(), 0);
            drop(woken);
            assert_eq!(second.count(), 1);
            ready(&mut next).unwrap();
            assert_eq!((finish(&pool).cancelled, log.entries()), (2, vec![2]));
        }
    }

    fn polling_often_keeps_only_the_latest_waker() {
        let (pool, hold) = full_pool(linked(1), Abort);
        let ((mut future, first), latest) = (waiter(pool.task(), || ()), Wakes::new());
        (0..1000).for_each(|_| assert!(latest.poll(&mut future).is_pending()));
        assert_eq!(
            (Arc::strong_count(&first), Arc::strong_count(&latest)),
            (1, 2)
        );
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(
            (first.count(), latest.count(), pool.stats().attempts),
            (0, 1, 3)
        );
    }

    fn shutdown_wakes_every_waiter_and_hands_its_task_back() {
        let stops: [fn(&ThreadPool); 2] = [ThreadPool::shutdown, |pool| drop(pool.shutdown_now())];
        for stop in stops {
            let (pool, hold) = full_pool(linked(1), Abort);
            let waiters = [(); 3].map(|()| waiter(pool.task(), || ()));
            stop(&pool);
            for (mut future, wakes) in waiters {
                assert_eq!(wakes.count(), 1);
                assert_eq!(ready(&mut future).unwrap_err().reason(), Reason::ShutDown);
            }
            let late = pollster::block_on(pool.submit_async(|| ()));
            assert_eq!(late.unwrap_err().reason(), Reason::ShutDown);
            drop(hold);
            assert_eq!(finish(&pool).rejected, 4);
        }
    }

    fn a_waiter_gets_the_place_of_a_cancelled_task() {
        for queue in storing_queues(1) {
            let (pool, _hold) = busy_pool(queue, Abort);
            let queued = pool.submit(|| ()).unwrap();
            let (mut future, wakes) = waiter(pool.task(), || ());
            queued.cancel();
            assert_eq!(wakes.count(), 1);
            ready(&mut future).unwrap();
        }
    }

    fn a_larger_queue_admits_as_many_waiters_as_it_has_new_places() {
        for queue in flexible_queues(1) {
            let (pool, _hold) = full_pool(queue, Abort);
            let mut waiters = [(); 3].map(|()| waiter(pool.task(), || ()));
            pool.set_queue_capacity(3).unwrap();
            assert!(waiters[0].1.count() > 0 && waiters[1].1.count() > 0);
            let admitted = waiters
                .each_mut()
                .map(|(future, wakes)| wakes.poll(future).is_ready());
            assert_eq!((admitted, gauges(&pool)), ([true, true, false], (1, 1, 3)));
        }
    }

    fn a_higher_maximum_wakes_waiters() {
        for queue in all_queues(1) {
            let (pool, _hold) = full_pool(queue, Abort);
            let (mut future, wakes) = waiter(pool.task(), || ());
            pool.resize(1, 2).unwrap();
            assert_eq!(wakes.count(), 1);
            ready(&mut future).unwrap().join().unwrap();
        }
    }

    fn tokio_pollster_and_blocked_threads_share_one_small_pool() {
        async fn sum(pool: &ThreadPool) -> u64 {
            let mut sum = 0;
            for n in 1..=50 {
                sum += pool.submit_async(move || n).await.unwrap().await.unwrap();
            }
            sum
        }
        for queue in all_queues(1) {
            let pool = one_worker(queue, Block::forever());
            let tokio = tokio::runtime::Builder::new_current_thread()
                .build()
                .unwrap();
            thread::scope(|threads| {
                threads.spawn(|| assert_eq!(pollster::block_on(sum(&pool)), 1275));
                threads.spawn(|| (0..50).for_each(|_| _ = pool.execute(|| ()).unwrap()));
                assert_eq!(
                    tokio.block_on(async { tokio::join!(sum(&pool), sum(&pool)) }),
                    (1275, 1275)
                );
            });
            assert_fates!(pool, completed: 200);
        }
    }

    fn a_waiter_gets_a_place_that_a_policy_frees_and_does_not_use() {
        for runs in [false, true] {
            let (pool, _hold) = full_pool(linked(1), Abort);
            pool.set_policy(move |task: Task, pool: &SaturatedPool<'_>| {
                assert!(pool.evict_for(&task));
                Ok(if runs { pool.run_in_caller(task) } else { pool.discard(task) })
            });
            let (mut future, wakes) = waiter(pool.task(), || ());
            let seen = Arc::clone(&wakes);
            let woken_first = pool.submit(move || seen.count() == 1).unwrap();
            assert_eq!((woken_first.join().ok(), wakes.count()), (runs.then_some(true), 1));
            ready(&mut future).unwrap();
        }
    }

    fn a_newcomer_takes_the_places_that_no_waiter_has_a_right_to() {
        let (pool, _hold) = full_pool(linked(1), Abort);
        let (mut future, _) = waiter(pool.task(), || ());
        pool.set_queue_capacity(3).unwrap();
        assert_eq!([(); 2].map(|()| pool.try_execute(|| ()).is_ok()), [true, false]);
        ready(&mut future).unwrap();
    }
}
