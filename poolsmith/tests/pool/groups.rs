//! `invoke_all`, `invoke_any`, groups and `map`.

use std::cell::Cell;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::policy::{Abort, Discard};
use poolsmith::{JoinError, Reason, ThreadPool};

use crate::support::*;

fn values<T>(results: impl IntoIterator<Item = Result<T, JoinError>>) -> Vec<T> {
    results.into_iter().map(Result::unwrap).collect()
}

watched_tests! {
    fn invoke_all_and_map_keep_the_order_and_lose_nothing_whatever_the_policy() {
        for queue in all_queues(1) {
            let pool = sized(queue, 2, 2).policy(Discard).build().unwrap();
            let expected = Vec::from_iter(0..30);
            assert_eq!(
                values(pool.invoke_all((0..30).map(|n| move || n), FOREVER)),
                expected
            );
            assert_eq!(values(pool.map(0..30, |n| n)), expected);
            assert_fates!(pool, completed: 60);
        }
    }

    fn invoke_all_and_map_report_a_panic_in_its_place() {
        let (pool, divide) = (fixed(2), |n: u8| 6_u8.checked_div(n).expect("zero"));
        let expected = r#"[Ok(3), Err(Panicked("zero")), Ok(2)]"#;
        let all = pool.invoke_all([2, 0, 3].map(|n| move || divide(n)), PATIENCE);
        assert_eq!(format!("{all:?}"), expected);
        assert_eq!(
            format!("{:?}", Vec::from_iter(pool.map([2, 0, 3], divide))),
            expected
        );
    }

    fn invoke_all_cancels_what_is_running_queued_or_waiting_at_its_limit() {
        for limit in [Duration::ZERO, 4 * MOMENT] {
            let (pool, began) = (one_worker(linked(1), Abort), Instant::now());
            let results = pool.invoke_all([never_succeeds; 4], limit);
            assert!(began.elapsed() >= limit);
            assert_eq!(
                Vec::from_iter(results.into_iter().map(failure)),
                ["TimedOut"; 4]
            );
            assert_eq!(finish(&pool).attempts, 4);
        }
    }

    fn invoke_all_tells_a_tasks_own_deadline_from_the_limit() {
        let (pool, _hold) = busy_pool(linked(1), Abort);
        let mut results = pool
            .task()
            .start_within(MOMENT)
            .invoke_all([|| ()], PATIENCE);
        assert_eq!(failure(results.remove(0)), "Expired");
    }

    fn batch_calls_report_a_pool_that_is_shut_down() {
        let pool = fixed(1);
        pool.shutdown();
        assert_eq!(
            failure(pool.invoke_all([|| ()], FOREVER).remove(0)),
            "Rejected(ShutDown)"
        );
        assert_eq!(
            failure(pool.map(0..1, |n| n).next().unwrap()),
            "Rejected(ShutDown)"
        );
        let error = pool.invoke_any([never_succeeds], FOREVER).unwrap_err();
        assert_eq!(format!("{:?}", error.unfinished), "[Rejected(ShutDown)]");
        assert_fates!(pool, rejected: 3);
    }

    fn a_shutdown_refuses_the_task_of_a_batch_call_that_waits_for_room() {
        let (pool, _hold) = full_pool(linked(1), Abort);
        thread::scope(|threads| {
            let all = threads.spawn(|| pool.invoke_all([|| ()], FOREVER).remove(0));
            let any = threads.spawn(|| pool.invoke_any([never_succeeds], FOREVER).unwrap_err());
            eventually(|| pool.stats().attempts == 4);
            thread::sleep(MOMENT);
            pool.shutdown();
            assert_eq!(failure(all.join().unwrap()), "Rejected(ShutDown)");
            assert_eq!(format!("{:?}", any.join().unwrap().unfinished), "[Rejected(ShutDown)]");
        });
    }

    fn invoke_any_returns_the_first_success_and_cancels_the_others() {
        let pool = fixed(2);
        let attempts: [Attempt; 5] = [
            never_succeeds,
            || Err("no"),
            || panic!("boom"),
            || Ok(7),
            never_succeeds,
        ];
        assert_eq!(pool.invoke_any(attempts, FOREVER).unwrap(), 7);
        assert!(pool.wait_idle(PATIENCE));
    }

    fn invoke_any_returns_a_success_that_comes_while_it_waits_for_room() {
        let pool = Arc::new(one_worker(linked(1), Abort));
        let mut others = None;
        let attempts = (0..2).map(|n| {
            if n == 1 {
                // Other submitters take the queue, and the first place in line for it.
                let (task, _, hold) = held_task();
                pool.execute(task).unwrap();
                let mut ahead = Box::pin(pool.submit_async(|| ()));
                assert!(Wakes::new().poll(&mut ahead).is_pending());
                others = Some((ahead, hold));
            }
            let own = Arc::clone(&pool);
            move || {
                eventually(|| own.stats().attempts == 4);
                Ok::<_, ()>(n)
            }
        });
        assert_eq!(pool.invoke_any(attempts, FOREVER).unwrap(), 0);
    }

    fn invoke_any_lists_every_failure() {
        let pool = fixed(1);
        let attempts: [Attempt; 3] = [|| Err("first"), || panic!("boom"), || Err("second")];
        let error = pool.invoke_any(attempts, FOREVER).unwrap_err();
        assert_eq!(
            error.to_string(),
            "no task succeeded: 2 failed and 1 had no result"
        );
        assert_eq!(
            (error.timed_out, error.errors),
            (false, vec!["first", "second"])
        );
        assert!(
            !pool
                .invoke_any([never_succeeds; 0], FOREVER)
                .unwrap_err()
                .timed_out
        );
    }

    fn invoke_any_gives_up_at_its_limit() {
        for limit in [Duration::ZERO, MOMENT] {
            let (pool, began) = (one_worker(linked(1), Abort), Instant::now());
            let error = pool
                .invoke_any(std::iter::repeat(never_succeeds), limit)
                .unwrap_err();
            assert!(error.timed_out && began.elapsed() >= limit);
            assert!(
                error
                    .to_string()
                    .starts_with("no task succeeded in time: 0 failed")
            );
            finish(&pool);
        }
    }

    fn a_group_yields_in_finishing_order_to_blocking_timed_and_async_callers() {
        let pool = fixed(3);
        let mut group = pool.group();
        let [first, second, third] = [0, 1, 2].map(|index| {
            let (task, _, hold) = held_task();
            assert_eq!(group.submit(task).unwrap(), index);
            hold
        });
        assert!(
            group.next_timeout(Duration::ZERO).is_none() && group.next_timeout(MOMENT).is_none()
        );
        assert!(
            Wakes::new()
                .poll(&mut Box::pin(group.next_async()))
                .is_pending()
        );
        assert_eq!((group.len(), group.is_empty()), (3, false));
        drop(third);
        assert_eq!(group.next().unwrap().0, 2);
        drop(first);
        assert_eq!(group.next_timeout(FOREVER).unwrap().0, 0);
        drop(second);
        assert_eq!(pollster::block_on(group.next_async()).unwrap().0, 1);
        assert!(group.is_empty() && group.next().is_none());
        assert!(pollster::block_on(group.next_async()).is_none());
    }

    fn a_group_reports_discarded_tasks_and_leaves_out_rejected_ones() {
        let (pool, _hold) = full_pool(linked(1), Abort);
        let mut group = pool.group();
        assert_eq!(group.submit(|| ()).unwrap_err().reason(), Reason::Saturated);
        pool.set_policy(Discard);
        let index = group.submit(|| ()).unwrap();
        let results = group.map(|(index, result)| (index, failure(result)));
        assert_eq!(Vec::from_iter(results), [(index, "Discarded".to_owned())]);
    }

    fn dropping_a_group_cancels_its_tasks() {
        let pool = fixed(1);
        let (mut group, started) = (pool.group(), Event::default());
        for inside in vec![started.clone(); 3] {
            group.submit(move || (inside.set(), never_succeeds())).unwrap();
        }
        started.wait();
        drop(group);
        assert_fates!(pool, completed: 1, cancelled: 2);
    }

    fn the_only_worker_can_use_every_batch_call_on_its_own_pool() {
        fn batches(pool: &Arc<ThreadPool>) {
            assert_eq!(
                values(pool.invoke_all((0..4).map(|n| move || n), FOREVER)),
                [0, 1, 2, 3]
            );
            assert_eq!(values(pool.map(0..4, |n| n)), [0, 1, 2, 3]);
            let attempts: [Attempt; 3] = [|| Err("no"), || Err("no"), || Ok(7)];
            assert_eq!(pool.invoke_any(attempts, FOREVER).unwrap(), 7);
        }
        for queue in all_queues(2).into_iter().chain(storing_queues(64)) {
            let pool = Arc::new(one_worker(queue, Abort));
            run_inside(&pool, batches);
            finish(&pool);
        }
    }

    fn map_is_lazy_and_draws_no_more_than_it_may_have_in_flight() {
        for (in_flight, ahead) in [(None, 8), (Some(3), 3), (Some(0), 1)] {
            let (pool, drawn) = (fixed(2), Cell::new(0));
            let mut map = pool.map((0..100).inspect(|_| drawn.set(drawn.get() + 1)), |n| n);
            if let Some(items) = in_flight {
                map = map.in_flight(items);
            }
            assert_eq!(drawn.get(), 0);
            for taken in 0..5 {
                assert_eq!(map.size_hint(), (100 - taken, Some(100 - taken)));
                assert_eq!(map.next().unwrap().unwrap(), taken);
                assert_eq!(drawn.get(), taken + ahead);
            }
        }
    }

    fn dropping_a_map_cancels_what_is_in_flight() {
        let pool = fixed(1);
        let mut map = pool
            .map(0.., |n| n == 0 || sleep_until_interrupted())
            .in_flight(4);
        assert!(map.next().unwrap().unwrap());
        eventually(|| gauges(&pool) == (1, 1, 2));
        drop(map);
        assert_fates!(pool, completed: 2, cancelled: 2);
    }

    fn a_group_can_refuse_or_wait_for_room_without_blocking() {
        let (pool, hold) = full_pool(linked(1), poolsmith::policy::Block::forever());
        let mut group = pool.group();
        assert_eq!(group.try_submit(|| 0).unwrap_err().reason(), poolsmith::Reason::Saturated);
        assert!(Wakes::new().poll(&mut Box::pin(group.submit_async(|| 1))).is_pending());
        assert!(group.is_empty());
        drop(hold);
        let index = pollster::block_on(group.submit_async(|| 2)).unwrap();
        assert!(group.map(|(index, result)| (index, result.unwrap())).eq([(index, 2)]));
        assert_fates!(pool, completed: 3, rejected: 1, cancelled: 1);
    }
}
