//! A scope's borrowing map, and its early exit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use poolsmith::Admission;
use poolsmith::policy::Abort;

use crate::support::*;

watched_tests! {
    fn a_scoped_map_borrows_keeps_its_order_and_waits_for_room() {
        for queue in every_queue(1) {
            let (pool, words) = (sized(queue, 2, 2).build().unwrap(), ["a"; 100].map(String::from));
            let pairs = pool.scope(|scope| {
                Vec::from_iter(scope.map(0..100, |n| (n, words[n].as_str())).map(Result::unwrap))
            });
            assert!(pairs.unwrap().into_iter().eq((0..100).map(|n| (n, "a"))));
        }
    }

    fn a_scoped_map_draws_only_its_window_and_dropping_it_is_no_failure() {
        let (pool, drawn) = (Arc::new(fixed(1)), Arc::new(AtomicUsize::new(0)));
        let counter = Arc::clone(&drawn);
        // On the only worker, what is drawn ahead is sure not to have started.
        let first = run_inside(&pool, move |pool| {
            let items = (0..).inspect(|_| _ = counter.fetch_add(1, SeqCst));
            pool.scope(|scope| scope.map(items, |n| n + 1).in_flight(5).next().unwrap().unwrap())
        });
        assert_eq!((first, drawn.load(SeqCst)), (Ok(1), 5));
        assert_fates!(pool, completed: 2, cancelled: 4);
    }

    fn cancelling_drops_the_unstarted_interrupts_the_running_and_keeps_the_value() {
        let (pool, started) = (one_worker(linked(8), Abort), Event::default());
        let value = pool.scope(|scope| {
            let running = scope.submit(|| {
                started.set();
                sleep_until_interrupted()
            });
            started.wait();
            (0..3).for_each(|_| _ = scope.execute(|| unreachable!()).unwrap());
            scope.cancel();
            assert_eq!(scope.execute(|| unreachable!()).unwrap(), Admission::Discarded);
            assert_eq!(scope.map(0.., |n: u8| n).count(), 0);
            running.unwrap().join().unwrap()
        });
        assert_eq!(value, Ok(true));
        assert_fates!(pool, completed: 1, cancelled: 4);
    }

    fn a_cancelled_scope_does_not_wait_for_a_worker() {
        let (pool, _hold) = busy_pool(linked(100), Abort);
        let cancelled = pool.scope(|scope| {
            (0..100).for_each(|_| _ = scope.execute(|| ()).unwrap());
            scope.cancel();
        });
        assert_eq!(cancelled, Ok(()));
    }

    fn the_first_real_failure_and_its_payload_outlast_a_cancel() {
        let pool = fixed(1);
        let error = pool.scope(|scope| {
            _ = scope.submit(|| std::panic::panic_any(7_u8)).unwrap().join();
            scope.execute(|| _ = sleep_until_interrupted()).unwrap();
            scope.execute(|| ()).unwrap();
            scope.cancel();
        });
        let error = error.unwrap_err();
        assert_eq!((error.panicked, error.unrun), (1, 0));
        assert_eq!(error.into_panic().unwrap().into_payload().downcast_ref(), Some(&7_u8));
    }

    fn a_task_whose_submitter_waits_as_the_scope_is_cancelled_never_starts() {
        let pool = one_worker(poolsmith::queue::SynchronousQueue::new(), poolsmith::policy::CallerRuns);
        let hold = occupy_with(pool.task().key(1));
        let ended = pool.task().key(1).scope(|scope| {
            std::thread::scope(|threads| {
                threads.spawn(|| scope.execute(|| unreachable!()).unwrap());
                eventually(|| pool.stats().attempts == 2);
                scope.cancel();
                drop(hold);
            });
        });
        assert_eq!(ended, Ok(()));
        assert_fates!(pool, completed: 1, cancelled: 1);
    }
}
