//! Tasks that expire in the queue, or while they wait for room.

use std::sync::Arc;
use std::time::{Duration, Instant};

use poolsmith::policy::{Abort, Block, DiscardOldest};
use poolsmith::{Admission, Config, JoinError, Reason, Rejected, Task, ThreadPool, Tuning};

use crate::support::*;

/// Queues a task that expires after `limit`, and returns what it has captured.
fn queue_expiring(pool: &ThreadPool, limit: Duration) -> Arc<()> {
    let captured = Arc::new(());
    let capture = Arc::clone(&captured);
    let options = pool.task().start_within(limit);
    options.try_execute(move || drop(capture)).unwrap();
    captured
}

#[track_caller]
fn assert_expired(rejected: Rejected) {
    let message = "task rejected: the task expired while it waited for room";
    assert_eq!(rejected.to_string(), message);
}

watched_tests! {
    fn the_pools_deadline_is_for_every_task_that_sets_none() {
        let builder = sized(linked(8), 1, 1).start_within(Duration::ZERO);
        let pool = builder.build().unwrap();
        let patient = pool.task().start_within(Duration::MAX);
        assert_eq!(patient.submit(|| 7).unwrap().join().unwrap(), 7);
        pool.execute(|| unreachable!()).unwrap();
        pool.execute_task(Task::new(|| unreachable!())).unwrap();
        let late = pool.submit(|| ()).unwrap().join();
        assert!(matches!(late, Err(JoinError::Expired)));
        assert_fates!(pool, completed: 1, expired: 3);
    }

    fn the_pools_deadline_is_set_and_changed_by_a_config() {
        let config = |limit: &str| {
            toml::from_str::<Config>(&format!("start_within = '{limit}'")).unwrap()
        };
        let pool = config("0s").build().unwrap();
        assert!(pool.submit(|| ()).unwrap().join().is_err());
        config("1h").apply_to(&pool).unwrap();
        assert_eq!(pool.settings().start_within, Some(Duration::from_hours(1)));
        assert_eq!(run(&pool, || 7), 7);
        let start_within = Some(Duration::MAX);
        pool.tune(Tuning { start_within, ..Tuning::default() }).unwrap();
        assert_eq!(pool.settings().start_within, None);
    }

    fn a_task_keeps_the_earlier_of_two_deadlines() {
        let [soon, later] = [1, 2].map(|hours| Instant::now() + Duration::from_hours(hours));
        for [first, second] in [[soon, later], [later, soon]] {
            let task = Task::new(|| ()).with_deadline(first).with_deadline(second);
            assert_eq!(task.deadline(), Some(soon));
        }
    }

    fn an_expired_task_gives_its_slot_and_its_captures_to_a_newcomer() {
        for capacity in [1, 3000] {
            for queue in storing_queues(capacity) {
                let (pool, hold) = busy_pool(queue, Abort);
                (1..capacity).for_each(|_| drop(queue_expiring(&pool, 10 * PATIENCE)));
                let captured = queue_expiring(&pool, Duration::ZERO);
                pool.execute(|| ()).unwrap();
                assert_eq!(Arc::strong_count(&captured), 1);
                assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
                drop(hold);
                assert_fates!(pool, completed: capacity as u64 + 1, expired: 1, rejected: 1);
            }
        }
    }

    fn each_task_gives_up_its_slot_in_turn_and_its_awaited_handle_hears_of_it() {
        let (pool, _hold) = busy_pool(linked(2), Abort);
        let within = |limit| pool.task().start_within(limit).submit(|| ()).unwrap();
        let (mut later, wakes) = (within(10 * MOMENT), Wakes::new());
        let is_pending = wakes.poll(&mut later).is_pending();
        within(Duration::ZERO);
        pool.execute(|| ()).unwrap();
        eventually(|| pool.execute(|| ()).is_ok());
        assert_eq!((pool.stats().expired, wakes.count()), (2, is_pending.into()));
    }

    fn discard_oldest_keeps_a_live_task_beside_an_expired_one() {
        for queue in storing_queues(2) {
            let (pool, hold) = busy_pool(queue, DiscardOldest);
            pool.execute(|| ()).unwrap();
            queue_expiring(&pool, Duration::ZERO);
            assert_eq!(pool.execute(|| ()).unwrap(), Admission::Accepted);
            drop(hold);
            assert_fates!(pool, completed: 3, expired: 1);
        }
    }

    fn a_submitter_that_is_already_waiting_gets_the_slot_of_a_task_that_expires() {
        let blocking = |pool: &ThreadPool| _ = pool.execute(|| ()).unwrap();
        let awaiting = |pool: &ThreadPool| drop(pollster::block_on(pool.submit_async(|| ())).unwrap());
        for submit in [blocking, awaiting] {
            for queue in storing_queues(2) {
                let (pool, hold) = busy_pool(queue, Block::forever());
                let captured = [2, 4].map(|moments| queue_expiring(&pool, moments * MOMENT));
                (0..2).for_each(|_| submit(&pool));
                eventually(|| captured.iter().all(|it| Arc::strong_count(it) == 1));
                drop(hold);
                assert_fates!(pool, completed: 3, expired: 2);
            }
        }
    }

    fn a_waiter_gets_the_slot_of_one_that_was_admitted_ahead_of_it_and_then_expired() {
        let (pool, _hold) = full_pool(linked(1), Abort);
        let (mut first, _) = waiter(pool.task().start_within(40 * MOMENT), || ());
        let (mut second, wakes) = waiter(pool.task(), || ());
        pool.set_queue_capacity(2).unwrap();
        _ = ready(&mut first);
        eventually(|| wakes.count() == 1);
        ready(&mut second).unwrap();
    }

    fn every_wait_for_room_ends_at_the_tasks_deadline_and_says_so() {
        for queue in all_queues(1) {
            let (pool, hold) = full_pool(queue, Block::forever());
            let (filled, soon) = (pool.stats().attempts, pool.task().start_within(MOMENT));
            assert_expired(soon.execute(|| ()).unwrap_err());
            assert_expired(pollster::block_on(soon.submit_async(|| ())).unwrap_err());
            assert_expired(soon.start_within(Duration::ZERO).execute(|| ()).unwrap_err());
            assert_eq!(failure(soon.map([()], |()| ()).next().unwrap()), "Expired");
            let error = soon.invoke_any([never_succeeds], FOREVER).unwrap_err();
            assert_eq!(format!("{:?}", error.unfinished), "[Expired]");
            drop(hold);
            assert_fates!(pool, completed: filled, expired: 5);
        }
    }

    fn a_destructor_that_submits_does_not_block_the_timer() {
        let (pool, _hold) = busy_pool(linked(1), Block::forever());
        let (submitter, answers) = (pool.submitter(), Log::new());
        let log = answers.clone();
        let resubmits = OnDrop(move || (0..2).for_each(|_| log.push(submitter.execute(|| ()).is_ok())));
        let queued = pool.task().start_within(60 * MOMENT);
        queued.execute(|| drop(resubmits)).unwrap();
        let _waiting = waiter(pool.task(), || ());
        eventually(|| answers.entries() == [true, false]);
    }
}
