//! Where a task goes, and the order in which queued tasks run.

use std::sync::{Arc, Barrier};
use std::time::Instant;

use poolsmith::policy::Abort;
use poolsmith::queue::{LinkedQueue, PriorityQueue, SynchronousQueue};
use poolsmith::{Admission, DefaultThreadFactory, Growth, Reason, current_worker};

use crate::support::*;

watched_tests! {
    fn the_order_is_core_then_queue_then_max_then_policy() {
        for queue in storing_queues(2) {
            let pool = sized(queue, 2, 3).build().unwrap();
            let mut holds = vec![occupy(&pool)];
            assert_eq!(gauges(&pool), (1, 1, 0));
            holds.push(occupy(&pool));
            assert_eq!(gauges(&pool), (2, 2, 0));
            for queued in 1..=2 {
                assert_eq!(pool.execute(|| ()).unwrap(), Admission::Accepted);
                assert_eq!(gauges(&pool), (2, 2, queued));
            }
            holds.push(occupy(&pool));
            assert_eq!(gauges(&pool), (3, 3, 2));
            assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
            drop(holds);
            assert_fates!(pool, attempts: 6, completed: 5, rejected: 1, peak_threads: 3);
        }
    }

    fn below_the_core_size_a_task_starts_a_worker_even_beside_an_idle_one() {
        let pool = fixed(3);
        for index in 0..3 {
            assert_eq!(run(&pool, current_worker), Some(index));
            assert!(pool.wait_idle(PATIENCE));
        }
        run(&pool, || ());
        assert_eq!(finish(&pool).peak_threads, 3);
    }

    fn a_pool_without_core_threads_starts_one_worker_for_its_queue() {
        for queue in storing_queues(4) {
            let pool = sized(queue, 0, 4).build().unwrap();
            let hold = occupy(&pool);
            fill(&pool);
            assert_eq!(gauges(&pool), (1, 1, 4));
            drop(hold);
            assert_fates!(pool, completed: 5, peak_threads: 1);
        }
    }

    fn threads_first_takes_an_idle_worker_then_a_new_one_then_the_queue() {
        for queue in storing_queues(1) {
            let pool = sized(queue, 2, 3)
                .growth(Growth::ThreadsFirst)
                .build()
                .unwrap();
            for _ in 0..100 {
                assert_eq!(run(&pool, current_worker), Some(0));
            }
            let holds = [(); 3].map(|()| occupy(&pool));
            assert_eq!(gauges(&pool), (3, 3, 0));
            pool.execute(|| ()).unwrap();
            assert_eq!(gauges(&pool), (3, 3, 1));
            assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
            drop(holds);
            assert_fates!(pool, completed: 104, rejected: 1, peak_threads: 3);
        }
    }

    fn tasks_that_meet_at_a_barrier_all_get_a_worker() {
        for (growth, core) in [(Growth::QueueFirst, 4), (Growth::ThreadsFirst, 0)] {
            for queue in all_queues(4) {
                let pool = sized(queue, core, 4).growth(growth).build().unwrap();
                for _ in 0..10 {
                    let barrier = Arc::new(Barrier::new(4));
                    let tasks = [(); 4].map(|()| Arc::clone(&barrier));
                    let handles = tasks.map(|it| pool.submit(move || it.wait()).unwrap());
                    handles
                        .into_iter()
                        .for_each(|handle| _ = handle.join().unwrap());
                }
                assert_fates!(pool, completed: 40, peak_threads: 4);
            }
        }
    }

    fn a_hand_off_never_keeps_a_task_for_later() {
        let pool = sized(SynchronousQueue::new(), 0, 2).build().unwrap();
        for _ in 0..3 {
            let holds = [occupy(&pool), occupy(&pool)];
            assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
            assert_eq!(gauges(&pool), (2, 2, 0));
            drop(holds);
            assert!(pool.wait_idle(PATIENCE));
        }
        assert_fates!(pool, completed: 6, rejected: 3);
    }

    fn a_worker_is_available_before_its_result_is_visible() {
        let pool = one_worker(SynchronousQueue::new(), Abort);
        (0..300).for_each(|n| assert_eq!(run(&pool, move || n), n));
        assert_fates!(pool, completed: 300);
    }

    fn prestart_starts_the_missing_core_threads_and_no_more() {
        let pool = sized(SynchronousQueue::new(), 3, 5).build().unwrap();
        let hold = occupy(&pool);
        assert_eq!([pool.prestart(), pool.prestart()], [2, 0]);
        assert_eq!(pool.stats().threads, 3);
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        drop([(); 3].map(|()| occupy(&pool)));
        assert_fates!(pool, completed: 4, peak_threads: 3);
        assert_eq!(pool.prestart(), 0);
    }

    fn a_long_backlog_of_equals_runs_in_order_of_arrival() {
        let mut queues = storing_queues(1500);
        queues.push(Box::new(LinkedQueue::unbounded()));
        queues.push(Box::new(PriorityQueue::unbounded()));
        for queue in queues {
            let ((pool, hold), log) = (busy_pool(queue, Abort), Log::new());
            (0..1500).for_each(|n| pool.try_execute(log.task(n)).unwrap());
            assert_eq!(pool.stats().queued, 1500);
            drop(hold);
            finish(&pool);
            assert_eq!(log.entries(), Vec::from_iter(0..1500));
        }
    }

    fn higher_priorities_run_first_and_equals_in_order_for_every_submitting_call() {
        let ((pool, hold), log) = (busy_pool(PriorityQueue::unbounded(), Abort), Log::new());
        for priority in [1, i32::MIN, i32::MAX, -1, 0] {
            let (options, task) = (pool.task().priority(priority), |n| log.task((priority, n)));
            options.execute(task(0)).unwrap();
            options.submit(task(1)).unwrap();
            options.try_execute(task(2)).unwrap();
            options.try_submit(task(3)).unwrap();
            pollster::block_on(options.submit_async(task(4))).unwrap();
        }
        pool.execute(log.task((0, 5))).unwrap();
        drop(hold);
        finish(&pool);

        let mut expected = log.entries();
        expected.sort_by_key(|&(priority, call)| (std::cmp::Reverse(priority), call));
        assert_eq!((log.entries(), expected.len()), (expected, 26));
    }

    fn closures_of_any_size_and_alignment_keep_their_captures() {
        #[derive(Clone, Copy)]
        #[repr(align(64))]
        struct Aligned(u8);
        fn check<const N: usize>(pool: &poolsmith::ThreadPool, log: &Log<usize>) {
            let (bytes, log) = ([1_u8; N], log.clone());
            pool.execute(move || log.push(bytes.iter().map(|&byte| usize::from(byte)).sum()))
                .unwrap();
        }
        let (pool, log) = (fixed(1), Log::new());
        [check::<0>, check::<32>, check::<33>, check::<4096>]
            .iter()
            .for_each(|check| check(&pool, &log));
        let (aligned, last) = (Aligned(7), log.clone());
        pool.execute(move || last.push({ aligned }.0.into()))
            .unwrap();
        finish(&pool);
        assert_eq!(log.entries(), [0, 32, 33, 4096, 7]);
    }

    fn threads_first_starts_no_thread_for_a_task_that_follows_a_result_at_once() {
        let builder = sized(linked(1), 1, 2).growth(Growth::ThreadsFirst);
        let (pool, (task, _, hold)) = (Arc::new(builder.build().unwrap()), held_task());
        let (mut first, own, ran) = (pool.submit(task).unwrap(), Arc::clone(&pool), Log::new());
        // The waker submits on the worker's own thread, the moment that the result is there.
        let log = ran.clone();
        assert!(poll_with(&mut first, move || _ = own.execute(log.task(()))).is_pending());
        drop(hold);
        eventually(|| !ran.entries().is_empty());
        assert_eq!(finish(&pool).peak_threads, 1);
    }

    fn prestart_waits_for_its_threads_where_admission_depends_on_them() {
        let threads_first = sized(linked(1), 1, 2).growth(Growth::ThreadsFirst);
        for builder in [sized(SynchronousQueue::new(), 1, 1), threads_first] {
            let (log, began) = (Log::new(), Instant::now());
            let ready = log.clone();
            let slow = DefaultThreadFactory::new().on_start(move |_| {
                std::thread::sleep(4 * MOMENT);
                ready.push(());
            });
            let pool = builder.thread_factory(slow).build().unwrap();
            pool.prestart();
            // It gives up after a second.
            assert!(log.entries().len() == 1 || began.elapsed().as_secs() > 0);
        }
    }
}
