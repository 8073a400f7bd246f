//! The stealing queue: it keeps the bound, strands nothing and starves nobody.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, CallerRuns, DiscardOldest};
use poolsmith::{JoinError, Submitter, ThreadPool};

use crate::support::*;

fn unbounded(threads: usize) -> ThreadPool {
    sized(stealing(usize::MAX), threads, threads)
        .build()
        .unwrap()
}

/// Executes a binary tree of tasks, and calls `visit` in each.
fn grow(pool: Submitter, depth: u32, visit: Arc<dyn Fn() + Send + Sync>) {
    visit();
    for _ in (0..2).filter(|_| depth > 0) {
        let (inner, visit) = (pool.clone(), Arc::clone(&visit));
        pool.execute(move || grow(inner, depth - 1, visit)).unwrap();
    }
}

/// Keeps a worker busy with tasks of its own, each of which submits the next, until `stop` is set.
fn go_round(pool: Submitter, stop: Arc<AtomicBool>) {
    let inner = pool.clone();
    if !stop.load(SeqCst) {
        pool.execute(move || go_round(inner, stop)).unwrap();
    }
}

watched_tests! {
    fn a_worker_takes_its_own_newest_task_and_a_lanes_oldest() {
        let (pool, log) = (unbounded(1), Log::new());
        let (submitter, inner) = (pool.submitter(), log.clone());
        let hold = occupy(&pool);
        pool.execute(move || (0..3).for_each(|n| _ = submitter.execute(inner.task(n)).unwrap())).unwrap();
        (3..6).for_each(|n| _ = pool.execute(log.task(n)).unwrap());
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(log.entries(), [2, 1, 0, 3, 4, 5]);
    }

    fn a_large_tree_takes_few_slots() {
        let (pool, most) = (Arc::new(unbounded(1)), Arc::new(AtomicUsize::new(0)));
        let (its_pool, its_most) = (Arc::downgrade(&pool), Arc::clone(&most));
        let visit = move || _ = its_most.fetch_max(its_pool.upgrade().unwrap().stats().queued, SeqCst);
        let submitter = pool.submitter();
        pool.execute(move || grow(submitter, 14, Arc::new(visit))).unwrap();
        assert!(pool.wait_idle(PATIENCE));
        assert_fates!(pool, completed: (2 << 14) - 1);
        assert!(most.load(SeqCst) < 200, "{most:?} of 16,384 leaves waited at once");
    }

    fn a_tree_that_overflows_the_queue_loses_nothing_under_caller_runs() {
        let pool = sized(stealing(3), 4, 4).policy(CallerRuns).build().unwrap();
        grow(pool.submitter(), 10, Arc::new(|| ()));
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(finish(&pool).completed, (2 << 10) - 2);
    }

    fn the_children_of_a_blocked_worker_all_start() {
        let (pool, barrier) = (unbounded(40), Arc::new(Barrier::new(40)));
        pool.prestart();
        let submitter = pool.submitter();
        run(&pool, move || {
            for barrier in vec![Arc::clone(&barrier); 39] {
                submitter.execute(move || _ = barrier.wait()).unwrap();
            }
            barrier.wait();
        });
    }

    fn a_worker_with_endless_work_of_its_own_starves_no_task() {
        let (pool, stop) = (unbounded(2), Arc::new(AtomicBool::new(false)));
        let (submitter, its_stop, [buried, stranded]) = (pool.submitter(), Arc::clone(&stop), [(); 2].map(|()| Event::default()));
        let (blocked, its_buried) = (Arc::new(Barrier::new(2)), buried.clone());
        let (its_blocked, its_stranded, other) = (Arc::clone(&blocked), stranded.clone(), pool.submitter());
        let blocker = pool.submit(move || {
            its_blocked.wait();
            let child = its_stranded.clone();
            other.execute(move || child.set()).unwrap();
            its_stranded.wait();
        });
        pool.execute(move || {
            submitter.execute(move || its_buried.set()).unwrap();
            go_round(submitter, its_stop);
            blocked.wait();
        })
        .unwrap();
        thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(|| run(&pool, || ()))));
        buried.wait();
        blocker.unwrap().join().unwrap();
        stop.store(true, SeqCst);
        assert!(pool.wait_idle(PATIENCE));
    }

    fn a_loop_that_submits_jobs_and_then_itself_buries_none_of_them() {
        fn step(pool: Submitter, steps: usize, waiting: Arc<AtomicUsize>) {
            for waiting in vec![Arc::clone(&waiting); 3] {
                assert!(waiting.fetch_add(1, SeqCst) < 3000, "the jobs pile up");
                pool.execute(move || _ = waiting.fetch_sub(1, SeqCst)).unwrap();
            }
            let inner = pool.clone();
            if steps > 1 {
                pool.execute(move || step(inner, steps - 1, waiting)).unwrap();
            }
        }
        let pool = unbounded(1);
        step(pool.submitter(), 20_000, Arc::default());
        assert!(pool.wait_idle(PATIENCE));
        assert_fates!(pool, completed: 79_999);
    }

    fn a_busy_key_takes_turns_with_another() {
        let (pool, log) = (unbounded(1), Log::new());
        let hold = occupy(&pool);
        for key in [1, 1, 1, 2, 2, 2] {
            pool.task().key(key).execute(log.task(key)).unwrap();
        }
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        let log = log.entries();
        assert!(log.len() == 6 && log[..3] != [1, 1, 1] && log[3..] != [1, 1, 1], "{log:?}");
    }

    fn the_capacity_is_exact_though_other_threads_hold_free_slots() {
        let (pool, _hold) = busy_pool(stealing(1000), Abort);
        thread::scope(|threads| {
            (0..40).for_each(|_| _ = threads.spawn(|| pool.try_execute(|| ()).unwrap()));
        });
        while pool.try_execute(|| ()).is_ok() {}
        assert_eq!(pool.stats().queued, 1000);
        pool.set_queue_capacity(1003).unwrap();
        while pool.try_execute(|| ()).is_ok() {}
        assert_eq!(pool.stats().queued, 1003);
    }

    fn a_lowered_capacity_holds_for_a_workers_own_deque() {
        let pool = Arc::new(one_worker(stealing(10), Abort));
        let queued = run_inside(&pool, |pool| {
            let handles = Vec::from_iter((0..10).map(|_| pool.submit(|| ()).unwrap()));
            pool.set_queue_capacity(4).unwrap();
            handles.into_iter().rev().take(3).for_each(|it| it.join().unwrap());
            (pool.try_execute(|| ()).is_err(), pool.stats().queued)
        });
        assert_eq!(queued, (true, 7));
    }

    fn dead_tasks_give_up_their_slots_and_the_oldest_gives_way() {
        let (pool, _hold) = busy_pool(stealing(2), DiscardOldest);
        let late = pool.task().start_within(Duration::ZERO).submit(|| ()).unwrap();
        assert!(pool.submit(|| ()).unwrap().cancel());
        let [oldest, newer] = [(); 2].map(|()| pool.try_submit(|| ()).unwrap());
        pool.execute(|| ()).unwrap();
        assert!(matches!(late.join(), Err(JoinError::Expired)));
        assert!(matches!(oldest.join(), Err(JoinError::Discarded)));
        assert!(!newer.is_finished());
    }

    fn forking_and_joining_gives_each_task_one_fate() {
        for threads in [1, 2, 5] {
            let pool = Arc::new(unbounded(threads));
            assert_eq!(run_inside(&pool, |pool| fibonacci(pool, 16)), 987);
            let stats = finish(&pool);
            assert_eq!((stats.completed, stats.queued), (stats.attempts, 0));
        }
    }
}
