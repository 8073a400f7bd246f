//! Threads, futures and workers that wait for a task with a key.

use std::sync::Arc;
use std::thread;

use poolsmith::policy::{Abort, Block, CallerRuns};
use poolsmith::queue::SynchronousQueue;
use poolsmith::{Admission, Reason, RejectionPolicy, presets};

use crate::support::*;

watched_tests! {
    fn caller_runs_waits_for_its_turn_and_later_tasks_wait_for_it() {
        let (pool, log) = (one_worker(linked(1), CallerRuns), Log::new());
        let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
        let first = keyed.submit(log.task(0)).unwrap();
        thread::scope(|threads| {
            let caller = threads.spawn(|| keyed.execute(log.task(1)).unwrap());
            // The attempt is counted after the turn is taken.
            eventually(|| pool.stats().attempts == 3);
            thread::sleep(MOMENT);
            assert!(first.cancel());
            keyed.try_execute(log.task(2)).unwrap();
            assert_eq!(log.entries(), []);
            // The caller's task is the one that the pool must outlast.
            pool.shutdown();
            drop(hold);
            let ran = caller.join().unwrap();
            assert_eq!(ran, Admission::RanInCaller);
        });
        assert_fates!(pool, completed: 3, ran_in_caller: 1, cancelled: 1);
        assert_eq!(log.entries(), [1, 2]);
    }

    fn a_caller_that_waits_for_its_turn_gives_up_at_its_deadline() {
        let pool = one_worker(SynchronousQueue::new(), CallerRuns);
        let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
        assert_eq!(keyed.start_within(MOMENT).execute(|| ()).unwrap(), Admission::Discarded);
        drop(hold);
        keyed.submit(|| ()).unwrap().join().unwrap();
        assert_eq!(finish(&pool).expired, 1);
    }

    fn a_blocked_submitter_gets_the_slot_that_its_key_frees() {
        for queue in every_storing_queue(1) {
            let pool = one_worker(queue, Block::forever());
            let (keyed, first) = (pool.task().key(1), occupy_with(pool.task().key(1)));
            let (task, started, second) = held_task();
            keyed.execute(task).unwrap();
            thread::scope(|threads| {
                let blocked = threads.spawn(|| keyed.execute(|| ()).unwrap());
                eventually(|| pool.stats().attempts == 3);
                drop(first);
                started.wait();
                assert_eq!(blocked.join().unwrap(), Admission::Accepted);
            });
            drop(second);
            assert_fates!(pool, completed: 3);
        }
    }

    fn futures_keep_their_order_however_they_are_polled_and_hold_back_no_other_key() {
        let (pool, log) = (sized(linked(1), 2, 2).build().unwrap(), Log::new());
        let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
        keyed.execute(log.task(0)).unwrap();
        let mut waiters = Vec::from_iter((1..=4).map(|n| waiter(keyed, log.task(n)).0));
        for key in 2..5 {
            pool.task().key(key).try_submit(|| ()).unwrap().join().unwrap();
        }
        drop((waiters.remove(1), hold));
        waiters.reverse();
        pollster::block_on(futures_util::future::try_join_all(waiters)).unwrap();
        assert_fates!(pool, completed: 8, cancelled: 1);
        assert_eq!(log.entries(), [0, 1, 3, 4]);
    }

    fn a_waiter_gets_the_slot_of_a_task_that_expires_behind_its_key() {
        let pool = one_worker(linked(1), Block::forever());
        let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
        keyed.start_within(MOMENT).execute(|| ()).unwrap();
        keyed.execute(|| ()).unwrap();
        drop(hold);
        assert_fates!(pool, completed: 2, expired: 1);
    }

    fn a_keyed_task_is_refused_rather_than_wait_for_a_key() {
        let policies: [Box<dyn RejectionPolicy>; 2] = [Box::new(Block::forever()), Box::new(CallerRuns)];
        for policy in policies {
            let pool = sized(linked(1), 3, 3).policy(policy).build().unwrap();
            pool.prestart();
            let submitter = pool.submitter();
            let submit_twice = move || {
                let submit = || submitter.task().key(1).execute(|| ()).map_err(|it| it.reason());
                [submit(), submit()]
            };
            let answers = pool.task().key(1).submit(submit_twice).unwrap().join().unwrap();
            assert_eq!(answers, [Ok(Admission::Accepted), Err(Reason::Saturated)]);
            assert_fates!(pool, completed: 2, rejected: 1);
        }
    }

    fn a_joining_worker_runs_the_earlier_tasks_of_the_key_and_no_others() {
        let (pool, log) = (Arc::new(one_worker(linked(8), Abort)), Log::new());
        let inside = log.clone();
        run_inside(&pool, move |pool| {
            pool.execute(inside.task("other")).unwrap();
            let keyed = pool.task().key(1);
            let [_, second, _] = ["a", "b", "c"].map(|it| keyed.submit(inside.task(it)).unwrap());
            second.join().unwrap();
            inside.push("joined");
        });
        assert_fates!(pool, completed: 5);
        assert_eq!(log.entries(), ["a", "b", "joined", "other", "c"]);
    }

    fn the_only_worker_gets_past_an_earlier_task_that_has_no_handle() {
        for queue in every_storing_queue(8) {
            let (pool, log) = (Arc::new(one_worker(queue, Abort)), Log::new());
            let inside = log.clone();
            run_inside(&pool, move |pool| {
                let keyed = pool.task().key(1);
                keyed.execute(inside.task(0)).unwrap();
                keyed.submit(inside.task(1)).unwrap().join().unwrap();
                keyed.execute(inside.task(2)).unwrap();
                keyed.scope(|scope| _ = scope.execute(inside.task(3))).unwrap();
                keyed.execute(inside.task(4)).unwrap();
                let mut group = keyed.group();
                group.submit(inside.task(5)).unwrap();
                assert_eq!(group.count(), 1);
            });
            assert_fates!(pool, completed: 7);
            assert_eq!(log.entries(), [0, 1, 2, 3, 4, 5]);
        }
    }

    fn a_joining_worker_waits_for_the_task_that_holds_the_key() {
        let (pool, log) = (fixed(2), Log::new());
        let (hold, submitter) = (occupy_with(pool.task().key(1)), pool.submitter());
        let task = log.task("joined");
        let joiner = pool.submit(move || submitter.task().key(1).submit(task).unwrap().join());
        eventually(|| pool.stats().waiting_for_key == 1);
        thread::sleep(MOMENT);
        log.push("released");
        drop(hold);
        joiner.unwrap().join().unwrap().unwrap();
        assert_eq!(log.entries(), ["released", "joined"]);
    }

    fn a_task_that_waits_for_a_later_one_of_its_key_is_told_but_not_across_pools() {
        let (pool, other) = (presets::fixed(2).build().unwrap(), fixed(1));
        let (own, foreign) = (pool.submitter(), other.submitter());
        let task = move || {
            let keyed = own.task().key(1);
            assert_eq!(failure(keyed.submit(|| ()).unwrap().join()), "Deadlock");
            assert_eq!(keyed.scope(|scope| _ = scope.execute(|| ())).unwrap_err().unrun, 1);
            let [_, second] = [(); 2].map(|()| foreign.task().key(1).submit(|| ()).unwrap());
            second.join().unwrap();
        };
        pool.task().key(1).submit(task).unwrap().join().unwrap();
        assert_fates!(pool, completed: 2, cancelled: 1);
    }

    fn a_key_that_passes_on_wakes_a_few_of_its_waiters_and_not_all() {
        for queue in all_queues(2) {
            let pool = sized(queue, 2, 2).build().unwrap();
            let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
            while keyed.try_execute(|| ()).is_ok() {}
            let mut waiters = Vec::from_iter((0..100).map(|_| waiter(keyed, || ())));
            drop(hold);
            for (future, _) in &mut waiters[..50] {
                pollster::block_on(future).unwrap().join().unwrap();
            }
            assert!(pool.wait_idle(PATIENCE));
            assert!(waiters[60..].iter().all(|(_, wakes)| wakes.count() == 0), "{pool:?}");
        }
    }

    fn a_caller_that_runs_a_keyed_task_is_told_of_a_wait_for_its_own_key() {
        let (pool, hold) = busy_pool(linked(1), CallerRuns);
        let (own, queued) = (pool.submitter(), pool.submit(|| ()).unwrap());
        let task = move || {
            queued.cancel();
            let (keyed, mut group) = (own.task().key(1), own.task().key(1).group());
            group.submit(|| ()).unwrap();
            assert_eq!(failure(group.next().unwrap().1), "Deadlock");
            let attempts: [Attempt; 3] = [|| Ok(1); 3];
            assert_eq!(keyed.invoke_any(attempts, FOREVER).unwrap_err().unfinished.len(), 3);
            keyed.scope(|scope| _ = scope.execute(|| ()).unwrap()).unwrap_err().unrun
        };
        assert_eq!(pool.task().key(1).submit(task).unwrap().join().unwrap(), 1);
        drop(hold);
    }

    fn a_task_that_its_group_runs_after_shutdown_waits_for_its_turn() {
        let pool = sized(SynchronousQueue::new(), 2, 2).policy(Block::forever()).build().unwrap();
        let (hold, own, log) = (occupy_with(pool.task().key(1)), pool.submitter(), Log::new());
        let second = log.task("second");
        pool.execute(move || _ = own.task().key(1).group().submit(second).unwrap()).unwrap();
        eventually(|| pool.stats().attempts == 3);
        thread::sleep(MOMENT);
        pool.shutdown();
        thread::sleep(MOMENT);
        log.push("first");
        drop(hold);
        assert_fates!(pool, completed: 3);
        assert_eq!(log.entries(), ["first", "second"]);
    }

    fn the_last_worker_is_refused_rather_than_run_a_task_that_could_wait_for_its_turn() {
        let (pool, log) = (Arc::new(one_worker(linked(2), CallerRuns)), Log::new());
        let inside = log.clone();
        let answer = run_inside(&pool, move |pool| {
            let (own, later) = (pool.submitter(), inside.task("later"));
            let joiner = move || own.task().key(1).submit(later).unwrap().join().unwrap();
            pool.execute(joiner).unwrap();
            pool.task().key(1).execute(inside.task("first")).unwrap();
            pool.task().key(1).execute(inside.task("refused")).map_err(|it| it.reason())
        });
        assert_eq!(answer, Err(Reason::Saturated));
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(log.entries(), ["first", "later"]);
    }
}
