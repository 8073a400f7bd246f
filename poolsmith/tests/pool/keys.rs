//! Order by key, through every way in which a task can end.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, Discard, DiscardOldest};
use poolsmith::queue::{PriorityQueue, SynchronousQueue};
use poolsmith::{Admission, Reason, SaturatedPool, Task, presets};

use crate::support::*;

#[derive(Default)]
struct Account {
    is_busy: AtomicBool,
    last: AtomicUsize,
    faults: AtomicUsize,
}

impl Account {
    fn visit(&self, number: usize) {
        let overlaps = self.is_busy.swap(true, SeqCst);
        thread::yield_now();
        let is_late = self.last.swap(number, SeqCst) >= number;
        self.faults
            .fetch_add(usize::from(overlaps || is_late), SeqCst);
        self.is_busy.store(false, SeqCst);
    }
}

watched_tests! {
    fn every_queue_and_policy_keeps_each_key_in_order_and_apart() {
        for policy in 0..every_policy().len() {
            for queue in every_queue(4) {
                let case = format!("{}, policy {policy}", queue.name());
                let policy = every_policy().into_iter().nth(policy).unwrap();
                let pool = sized(queue, 1, 3).policy(policy).build().unwrap();
                let accounts = Arc::new([(); 6].map(|()| Account::default()));
                // Each thread has three keys of its own.
                let submit = |first: usize| {
                    for number in 1..=150 {
                        let (accounts, key) = (Arc::clone(&accounts), first + number % 3);
                        let task = pool.task().key(key).priority(number as i32 % 7);
                        _ = task.execute(move || accounts[key].visit(number));
                    }
                };
                thread::scope(|threads| [0, 3].map(|first| _ = threads.spawn(move || submit(first))));
                assert!(pool.wait_idle(PATIENCE), "{case}");
                assert!(finish(&pool).completed > 0, "{case}");
                assert!(accounts.iter().all(|it| it.faults.load(SeqCst) == 0), "{case}");
            }
        }
    }

    fn tasks_behind_a_busy_key_hold_no_worker_and_other_keys_run_beside_each_other() {
        let pool = fixed(3);
        let hold = occupy_with(pool.task().key("busy"));
        (0..10).for_each(|_| _ = pool.task().key(String::from("busy")).execute(|| ()).unwrap());
        let barrier = Arc::new(Barrier::new(2));
        let meet = |key: u8| {
            let barrier = Arc::clone(&barrier);
            pool.task().key(key).submit(move || _ = barrier.wait()).unwrap()
        };
        [1, 2].map(meet).into_iter().for_each(|it| it.join().unwrap());
        let stats = pool.stats();
        assert_eq!((stats.queued, stats.waiting_for_key), (10, 10));
        drop(hold);
        assert_fates!(pool, completed: 13);
    }

    fn a_key_with_a_backlog_takes_turns_with_other_tasks_even_on_a_full_queue() {
        for queue in every_storing_queue(3) {
            let (pool, log) = (one_worker(queue, Abort), Log::new());
            let hold = occupy_with(pool.task().key(1));
            for entry in ["a", "b", "c"] {
                pool.task().key(1).execute(log.task(entry)).unwrap();
            }
            for entry in ["x", "y", "z"] {
                pool.execute(log.task(entry)).unwrap();
            }
            drop(hold);
            assert_fates!(pool, completed: 7);
            assert_eq!(log.entries(), ["x", "y", "z", "a", "b", "c"]);
        }
    }

    fn priority_does_not_reorder_a_key() {
        let ((pool, hold), log) = (busy_pool(PriorityQueue::unbounded(), Abort), Log::new());
        for priority in 0..5 {
            pool.task().key(1).priority(priority).execute(log.task(priority)).unwrap();
        }
        drop(hold);
        finish(&pool);
        assert_eq!(log.entries(), [0, 1, 2, 3, 4]);
    }

    fn the_capacity_bounds_what_waits_and_a_refused_task_comes_back_with_its_key() {
        for queue in every_storing_queue(4) {
            let (pool, log) = (sized(queue, 2, 2).build().unwrap(), Log::new());
            let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
            (0..4).for_each(|n| _ = keyed.execute(log.task(n)).unwrap());
            let refused = keyed.execute(log.task(4)).unwrap_err();
            assert_eq!(refused.reason(), Reason::Saturated);
            // It locks no other key out.
            pool.task().key(2).submit(|| ()).unwrap().join().unwrap();
            let task = pool.execute_task(refused.into_task()).unwrap_err().into_task();
            drop(hold);
            assert!(pool.wait_idle(PATIENCE));
            pool.execute_task(task).unwrap();
            assert_fates!(pool, completed: 7, rejected: 2);
            assert_eq!(log.entries(), [0, 1, 2, 3, 4]);
        }
    }

    fn a_hand_off_holds_nothing_for_a_key_and_the_key_is_free_before_the_result_shows() {
        let pool = sized(SynchronousQueue::new(), 2, 2).build().unwrap();
        let keyed = pool.task().key(1);
        (0..200).for_each(|_| keyed.submit(|| ()).unwrap().join().unwrap());
        let _hold = occupy_with(keyed);
        assert_eq!(keyed.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
    }

    fn panics_cancels_and_expiries_pass_the_key_on() {
        for queue in every_storing_queue(16) {
            let ((pool, hold), log) = (busy_pool(queue, Abort), Log::new());
            let (keyed, late) = (pool.task().key(1), pool.task().key(1).start_within(Duration::ZERO));
            let in_queue = keyed.submit(log.task(0)).unwrap();
            keyed.execute(|| panic!("boom")).unwrap();
            let held = keyed.submit(log.task(0)).unwrap();
            late.execute(log.task(0)).unwrap();
            keyed.execute(log.task(1)).unwrap();
            assert_eq!(failure(late.submit(log.task(0)).unwrap().join()), "Expired");
            keyed.execute(log.task(2)).unwrap();
            assert!(held.cancel() && in_queue.cancel());
            drop(hold);
            assert_fates!(pool, completed: 3, panicked: 1, cancelled: 2, expired: 2);
            assert_eq!(log.entries(), [1, 2]);
        }
    }

    fn a_cancelled_or_expired_task_behind_a_key_frees_its_slot_and_its_captures() {
        let (pool, captured) = (one_worker(linked(1), Abort), Arc::new(()));
        let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
        for _ in 0..100 {
            let copy = Arc::clone(&captured);
            assert!(keyed.submit(move || drop(copy)).unwrap().cancel());
            assert_eq!((Arc::strong_count(&captured), pool.stats().queued), (1, 0));
        }
        keyed.start_within(Duration::ZERO).execute(|| ()).unwrap();
        keyed.execute(|| ()).unwrap();
        drop(hold);
        assert_fates!(pool, completed: 2, cancelled: 100, expired: 1);
    }

    fn a_newcomer_evicts_the_oldest_that_waits_for_its_key() {
        let (pool, log) = (one_worker(linked(3), DiscardOldest), Log::new());
        let hold = occupy_with(pool.task().key(1));
        pool.execute(log.task(0)).unwrap();
        (1..=5).for_each(|n| _ = pool.task().key(1).execute(log.task(n)).unwrap());
        drop(hold);
        assert_fates!(pool, completed: 4, discarded: 3);
        assert_eq!(log.entries(), [0, 4, 5]);
    }

    fn evicting_the_first_of_a_key_passes_the_key_on_and_costs_no_other_task() {
        let ((pool, hold), log) = (busy_pool(linked(2), DiscardOldest), Log::new());
        (0..2).for_each(|n| _ = pool.task().key(1).execute(log.task(n)).unwrap());
        pool.task().key(2).execute(log.task(2)).unwrap();
        // More wait than the capacity, and still the oldest goes for each newcomer.
        assert_eq!(pool.execute(log.task(3)).unwrap(), Admission::Accepted);
        assert_eq!(pool.task().key(1).execute(log.task(4)).unwrap(), Admission::Accepted);
        drop(hold);
        assert_fates!(pool, completed: 4, discarded: 2);
        assert_eq!(log.entries(), [3, 1, 4]);
    }

    fn a_policy_that_drops_keeps_or_panics_strands_no_key() {
        let (pool, hold) = full_pool(linked(1), Discard);
        let keyed = pool.task().key(1);
        keyed.execute(|| ()).unwrap();
        pool.set_policy(|task: Task, _: &SaturatedPool<'_>| {
            std::mem::forget(task);
            Ok(Admission::Accepted)
        });
        keyed.execute(|| ()).unwrap();
        pool.set_policy(|_: Task, _: &SaturatedPool<'_>| panic!("boom"));
        let call = std::panic::AssertUnwindSafe(|| keyed.execute(|| ()));
        assert!(std::panic::catch_unwind(call).is_err());
        let _kept = keyed.try_execute(|| ()).unwrap_err();
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        keyed.submit(|| ()).unwrap().join().unwrap();
    }

    fn shutdown_now_hands_back_each_key_in_its_order() {
        let pool = one_worker(linked(8), Abort);
        let _hold = occupy_with(pool.task().key(0));
        for (tag, key) in (0..).zip([0, 1, 1, 0, 2]) {
            pool.task().key(key).tag(tag).execute(|| ()).unwrap();
        }
        assert!(pool.shutdown_now().iter().map(Task::tag).eq([1, 4, 0, 2, 3]));
        assert_eq!(pool.task().key(0).execute(|| ()).unwrap_err().reason(), Reason::ShutDown);
    }

    fn batch_calls_with_a_key_run_one_task_at_a_time() {
        let (pool, account) = (presets::fixed(4).build().unwrap(), Arc::new(Account::default()));
        let (keyed, its) = (pool.task().key(1), Arc::clone(&account));
        assert_eq!(keyed.map(1..=50, move |n| its.visit(n)).flatten().count(), 50);
        let account = &*account;
        keyed.scope(|scope| (51..99).for_each(|n| _ = scope.execute(move || account.visit(n)))).unwrap();
        assert_eq!((account.last.load(SeqCst), account.faults.load(SeqCst)), (98, 0));
    }

    fn a_task_that_another_pool_refuses_in_turn_keeps_its_place() {
        let (other, _other_hold) = full_pool(linked(1), Abort);
        let (spill, log) = (other.submitter(), Log::new());
        let policy = move |task: Task, pool: &SaturatedPool<'_>| {
            spill.execute_task(task).or_else(|refused| pool.retry(refused.into_task()))
        };
        let pool = sized(linked(1), 2, 2).policy(policy).build().unwrap();
        let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
        keyed.execute(log.task(0)).unwrap();
        // The other pool numbers its turns from 1 too.
        (0..5).for_each(|_| _ = keyed.execute(log.task(9)).unwrap_err());
        assert_eq!((pool.stats().waiting_for_key, log.entries().len()), (1, 0));
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        keyed.submit(log.task(1)).unwrap().join().unwrap();
        assert_eq!(log.entries(), [0, 1]);
    }

    fn the_destructor_of_an_expired_task_holds_up_no_other_key() {
        let (pool, (task, dropping, release)) = (fixed(2), held_task());
        pool.prestart();
        let (keyed, hold, mut task) = (pool.task().key(1), occupy_with(pool.task().key(1)), Some(task));
        let slow = OnDrop(move || task.take().unwrap()());
        keyed.start_within(Duration::ZERO).execute(|| drop(slow)).unwrap();
        keyed.execute(|| ()).unwrap();
        thread::sleep(MOMENT);
        drop(hold);
        dropping.wait();
        run(&pool, || ());
        drop(release);
    }
}
