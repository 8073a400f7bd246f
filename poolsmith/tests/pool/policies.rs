//! Every queue with every policy, and what a policy of one's own can do.

use std::error::Error;
use std::panic::catch_unwind;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::policy::{Abort, Block, CallerRuns, Discard, DiscardOldest};
use poolsmith::queue::{PriorityQueue, SynchronousQueue};
use poolsmith::{Admission, Reason, Rejected, RejectionPolicy, SaturatedPool, Task};

use crate::support::*;

fn all_policies() -> [Box<dyn RejectionPolicy>; 5] {
    [
        Box::new(Abort),
        Box::new(CallerRuns),
        Box::new(Discard),
        Box::new(DiscardOldest),
        Box::new(Block::forever()),
    ]
}

watched_tests! {
    fn abort_hands_the_task_back_unrun() {
        for queue in all_queues(2) {
            let ((pool, hold), log) = (full_pool(queue, Abort), Log::new());
            let rejected = pool
                .task()
                .priority(3)
                .tag(9)
                .execute(log.task("ran"))
                .unwrap_err();
            assert_eq!(rejected.reason(), Reason::Saturated);
            assert_eq!((rejected.task().priority(), rejected.task().tag()), (3, 9));
            let error: &(dyn Error + Send + Sync) = &rejected;
            assert_eq!(
                error.to_string(),
                "task rejected: every thread is busy and the queue is full"
            );
            drop(hold);
            assert_eq!((finish(&pool).rejected, log.entries()), (1, vec![]));
            rejected.into_task().run();
            assert_eq!(log.entries(), ["ran"]);
        }
    }

    fn caller_runs_runs_the_task_on_the_submitting_thread() {
        for queue in all_queues(2) {
            let filled = queue.capacity().limit() as u64 + 1;
            let (pool, hold) = full_pool(queue, CallerRuns);
            assert_eq!(pool.execute(|| ()).unwrap(), Admission::RanInCaller);
            assert_eq!(
                run(&pool, || thread::current().id()),
                thread::current().id()
            );
            assert_eq!(
                failure(pool.submit(|| panic!("boom")).unwrap().join()),
                r#"Panicked("boom")"#
            );
            assert_eq!(
                pool.execute(|| panic!("boom")).unwrap(),
                Admission::RanInCaller
            );
            drop(hold);
            assert_fates!(pool, completed: filled + 2, ran_in_caller: 2, panicked: 2);
        }
    }

    fn discard_drops_the_newcomer_and_resolves_its_handle() {
        for queue in all_queues(2) {
            let filled = queue.capacity().limit() as u64 + 1;
            let ((pool, hold), captured) = (full_pool(queue, Discard), Arc::new(()));
            let capture = Arc::clone(&captured);
            assert_eq!(
                pool.execute(move || drop(capture)).unwrap(),
                Admission::Discarded
            );
            assert_eq!(Arc::strong_count(&captured), 1);
            assert_eq!(failure(pool.submit(|| ()).unwrap().join()), "Discarded");
            drop(hold);
            assert_fates!(pool, completed: filled, discarded: 2);
        }
    }

    fn discard_oldest_drops_the_oldest_and_resolves_its_handle() {
        for queue in storing_queues(2) {
            let ((pool, hold), log) = (busy_pool(queue, DiscardOldest), Log::new());
            let oldest = pool.submit(log.task(0)).unwrap();
            for n in 1..4 {
                assert_eq!(pool.execute(log.task(n)).unwrap(), Admission::Accepted);
            }
            assert_eq!(failure(oldest.join()), "Discarded");
            drop(hold);
            assert_fates!(pool, completed: 3, discarded: 2);
            assert_eq!(log.entries(), [2, 3]);
        }
    }

    fn discard_oldest_drops_the_newcomer_of_a_hand_off() {
        let (pool, hold) = busy_pool(SynchronousQueue::new(), DiscardOldest);
        assert_eq!(pool.execute(|| ()).unwrap(), Admission::Discarded);
        drop(hold);
        assert_fates!(pool, completed: 1, discarded: 1);
    }

    fn discard_oldest_drops_the_oldest_of_the_least_urgent() {
        let (pool, hold) = busy_pool(PriorityQueue::bounded(3).unwrap(), DiscardOldest);
        let log = Log::new();
        for (name, priority, admission) in [
            ("urgent", 9, Admission::Accepted),
            ("first low", 1, Admission::Accepted),
            ("second low", 1, Admission::Accepted),
            ("lower still", 0, Admission::Discarded),
            ("third low", 1, Admission::Accepted),
            ("middling", 5, Admission::Accepted),
        ] {
            assert_eq!(
                pool.task()
                    .priority(priority)
                    .execute(log.task(name))
                    .unwrap(),
                admission
            );
        }
        drop(hold);
        assert_fates!(pool, completed: 4, discarded: 3);
        assert_eq!(log.entries(), ["urgent", "middling", "third low"]);
    }

    fn block_waits_for_room() {
        for queue in all_queues(2) {
            let filled = queue.capacity().limit() as u64 + 1;
            let (pool, hold) = full_pool(queue, Block::forever());
            thread::scope(|threads| {
                let blocked = threads.spawn(|| run(&pool, poolsmith::current_worker));
                eventually(|| pool.stats().attempts == filled + 1);
                thread::sleep(MOMENT);
                assert!(!blocked.is_finished());
                drop(hold);
                assert_eq!(blocked.join().unwrap(), Some(0));
            });
            assert_fates!(pool, completed: filled + 1);
        }
    }

    fn block_gives_up_at_its_limit() {
        for limit in [Duration::ZERO, MOMENT] {
            for queue in all_queues(1) {
                let (pool, hold) = full_pool(queue, Block::up_to(limit));
                let began = Instant::now();
                assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
                assert!(began.elapsed() >= limit);
                drop(hold);
                assert_eq!(finish(&pool).rejected, 1);
            }
        }
    }

    fn shutdown_wakes_blocked_submitters_and_hands_their_tasks_back() {
        for queue in all_queues(1) {
            let (pool, hold) = full_pool(queue, Block::forever());
            let attempts = pool.stats().attempts;
            thread::scope(|threads| {
                let blocked = [(); 3].map(|()| threads.spawn(|| pool.execute(|| ())));
                eventually(|| pool.stats().attempts == attempts + 3);
                thread::sleep(MOMENT);
                pool.shutdown();
                for submitter in blocked {
                    assert_eq!(
                        submitter.join().unwrap().unwrap_err().reason(),
                        Reason::ShutDown
                    );
                }
            });
            drop(hold);
            assert_fates!(pool, completed: attempts, rejected: 3);
        }
    }

    fn only_the_last_worker_that_would_block_on_its_own_pool_is_refused() {
        for workers in 1..=3 {
            let pool = sized(SynchronousQueue::new(), workers, workers).policy(Block::forever());
            let (pool, all_busy) = (
                Arc::new(pool.build().unwrap()),
                Arc::new(Barrier::new(workers)),
            );
            let submit_from_inside = |_| {
                let (own, all_busy) = (Arc::clone(&pool), Arc::clone(&all_busy));
                let task = move || {
                    all_busy.wait();
                    own.execute(|| ()).err().map(|rejected| rejected.reason())
                };
                pool.submit(task).unwrap()
            };
            let handles: Vec<_> = (0..workers).map(submit_from_inside).collect();
            let refusals = handles
                .into_iter()
                .filter_map(|handle| handle.join().unwrap());
            assert_eq!(Vec::from_iter(refusals), [Reason::Saturated]);
            assert_fates!(pool, completed: 2 * workers as u64 - 1, rejected: 1);
        }
    }

    fn the_try_forms_never_ask_the_policy() {
        for policy in all_policies() {
            let (pool, hold) = full_pool(linked(1), policy);
            assert_eq!(
                pool.try_execute(|| ()).unwrap_err().reason(),
                Reason::Saturated
            );
            assert_eq!(
                pool.try_submit(|| ()).unwrap_err().reason(),
                Reason::Saturated
            );
            drop(hold);
            assert_fates!(pool, completed: 2, rejected: 2);
        }
    }

    fn after_shutdown_no_policy_is_asked() {
        for (queue, policy) in
            (0..5).flat_map(|n| all_queues(1).into_iter().map(move |queue| (queue, n)))
        {
            let (pool, hold) = full_pool(queue, all_policies().into_iter().nth(policy).unwrap());
            let (accepted, log) = (pool.stats().attempts, Log::new());
            pool.shutdown();
            let rejected = pool.execute(log.task("late")).unwrap_err();
            assert_eq!(rejected.to_string(), "task rejected: the pool is shut down");
            assert_eq!(pool.submit(|| ()).unwrap_err().reason(), Reason::ShutDown);
            drop(hold);
            assert_fates!(pool, completed: accepted, rejected: 2);
            rejected.into_task().run();
            assert_eq!(log.entries(), ["late"]);
        }
    }

    fn every_task_has_one_fate_when_submitters_race_with_resize_and_shutdown_now() {
        for (queue, policy) in (0..4).flat_map(|n| all_policies().map(|policy| (n, policy))) {
            let builder = sized(all_queues(2).swap_remove(queue), 1, 2).policy(policy);
            let (pool, log) = (
                builder.keep_alive(Duration::ZERO).build().unwrap(),
                Log::new(),
            );
            let submit = |n| pool.execute(log.task(n)).err().map(Rejected::into_task);
            let handed_back: Vec<Task> = thread::scope(|threads| {
                let submitters = [0..100, 100..200].map(|range| {
                    threads.spawn(move || range.filter_map(submit).collect::<Vec<_>>())
                });
                eventually(|| pool.stats().attempts > 20);
                pool.resize(0, 1).unwrap();
                let drained = pool.shutdown_now();
                submitters
                    .into_iter()
                    .flat_map(|it| it.join().unwrap())
                    .chain(drained)
                    .collect()
            });
            let stats = finish(&pool);
            assert_eq!(
                (stats.attempts, stats.completed),
                (200, log.entries().len() as u64)
            );
            assert_eq!(stats.rejected + stats.drained, handed_back.len() as u64);
            handed_back.into_iter().for_each(Task::run);
            let distinct = std::collections::BTreeSet::from_iter(log.entries());
            assert_eq!(distinct.len() as u64 + stats.discarded, 200);
            assert_eq!(distinct.len(), log.entries().len());
        }
    }

    fn a_forwarded_task_keeps_its_handle_and_is_counted_by_both_pools() {
        let (overflow, overflow_hold) = busy_pool(linked(2), Abort);
        let overflow = Arc::new(overflow);
        let target = Arc::clone(&overflow);
        let (pool, hold) = full_pool(linked(1), move |task, _: &SaturatedPool<'_>| {
            target.execute_task(task)
        });

        let [forwarded, cancelled] = [1, 2].map(|n| pool.submit(move || n).unwrap());
        assert_eq!(pool.submit(|| 3).unwrap_err().reason(), Reason::Saturated);
        assert!(cancelled.cancel());
        drop(overflow_hold);
        assert_eq!(forwarded.join().unwrap(), 1);
        drop(hold);
        assert_fates!(pool, completed: 2, forwarded: 2, rejected: 1);
        assert_fates!(overflow, completed: 2, cancelled: 1, rejected: 1);
    }

    fn a_policy_sees_the_pool_and_is_counted_by_what_it_answers() {
        let policy = |task: Task, pool: &SaturatedPool<'_>| {
            assert_eq!((pool.stats().active, pool.stats().queued), (1, 1));
            match task.tag() {
                0 => pool.retry(task),
                1 => Ok(Admission::Discarded),
                2 => {
                    task.run();
                    Ok(Admission::RanInCaller)
                }
                3 => {
                    assert!(pool.evict_for(&task));
                    assert!(pool.evict_for(&task), "the place is still free");
                    pool.retry(task)
                }
                _ => panic!("the policy fails"),
            }
        };
        let (pool, hold) = full_pool(linked(1), policy);
        let execute = |tag| {
            pool.task()
                .tag(tag)
                .execute(|| ())
                .map_err(|it| it.reason())
        };
        assert_eq!(execute(0), Err(Reason::Saturated));
        assert_eq!(execute(1), Ok(Admission::Discarded));
        assert_eq!(execute(2), Ok(Admission::RanInCaller));
        assert_eq!(execute(3), Ok(Admission::Accepted));
        catch_unwind(|| execute(4)).unwrap_err();
        drop(hold);
        assert_fates!(pool, completed: 3, ran_in_caller: 1, rejected: 1, discarded: 3);
    }

    fn caller_runs_does_not_claim_to_have_run_a_task_that_expired() {
        let ((pool, hold), log) = (full_pool(linked(1), CallerRuns), Log::new());
        let late = pool.task().start_within(Duration::ZERO);
        assert_eq!(late.execute(log.task(())).unwrap(), Admission::Discarded);
        assert_eq!(failure(late.submit(log.task(())).unwrap().join()), "Expired");
        drop(hold);
        assert_fates!(pool, completed: 2, expired: 2);
        assert!(log.entries().is_empty());
    }
}
