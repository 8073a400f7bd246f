//! The order of a pool of one thread, and calls that a worker must finish itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;

use poolsmith::policy::Block;
use poolsmith::{Handle, Reason, ThreadPool, presets};

use crate::support::*;

type Job = Box<dyn FnOnce() + Send>;

/// Each way to submit a task and wait for it.
const WAITS: [fn(&ThreadPool, Job); 6] = [
    |pool, job| run(pool, job),
    |pool, job| pool.scope(|it| drop(it.execute(job))).unwrap(),
    |pool, job| pool.map([job], |job| job()).for_each(Result::unwrap),
    |pool, job| pool.invoke_all([job], FOREVER).remove(0).unwrap(),
    |pool, job| {
        let attempt = || {
            job();
            Ok::<_, ()>(())
        };
        pool.invoke_any([attempt], FOREVER).unwrap();
    },
    |pool, job| {
        let mut group = pool.group();
        group.submit(job).unwrap();
        group.next().unwrap().1.unwrap();
    },
];

watched_tests! {
    fn under_strict_order_a_task_that_is_waited_for_runs_after_those_ahead_of_it() {
        for wait in WAITS {
            for builder in [presets::single(), sized(linked(2), 1, 1).strict_order()] {
                let (pool, log) = (Arc::new(builder.build().unwrap()), Log::new());
                let inside = log.clone();
                run_inside(&pool, move |pool| {
                    pool.execute(inside.task("write")).unwrap();
                    wait(pool, Box::new(inside.task("read")));
                    assert_eq!(inside.entries(), ["write", "read"]);
                });
                assert_fates!(pool, completed: 3);
            }
        }
    }

    fn under_strict_order_a_task_that_finds_no_room_or_a_closed_pool_runs_after_those_ahead_too() {
        for (wait, closes) in WAITS[1..].iter().flat_map(|&it| [(it, false), (it, true)]) {
            let builder = sized(linked(2), 1, 1).policy(Block::forever()).strict_order();
            let (pool, log) = (Arc::new(builder.build().unwrap()), Log::new());
            let inside = log.clone();
            run_inside(&pool, move |pool| {
                (0..2).for_each(|n| pool.try_execute(inside.task(n)).unwrap());
                closes.then(|| pool.shutdown());
                wait(pool, Box::new(inside.task(2)));
            });
            assert_fates!(pool, completed: 4);
            assert_eq!(log.entries(), [0, 1, 2]);
        }
    }

    fn single_keeps_its_order_when_thousands_of_tasks_each_wait_for_another() {
        let (pool, log) = (Arc::new(presets::single().build().unwrap()), Log::new());
        let hold = occupy(&pool);
        for n in 0..5000 {
            let (own, log) = (Arc::clone(&pool), log.clone());
            let request = move || {
                own.execute(log.task(2 * n)).unwrap();
                run(&own, log.task(2 * n + 1));
            };
            pool.execute(request).unwrap();
        }
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        assert!(log.entries().into_iter().eq(0..10_000));
    }

    fn recursive_splitting_on_one_thread_needs_little_room() {
        let pool = Arc::new(sized(linked(256), 1, 1).build().unwrap());
        assert_eq!(run_inside(&pool, |pool| fibonacci(pool, 20)), 6765);
    }

    fn a_task_that_joins_the_one_that_it_runs_within_gets_an_error() {
        let pool = Arc::new(presets::single().build().unwrap());
        let (hold, own) = (occupy(&pool), Arc::clone(&pool));
        let first = pool.submit(move || run(&own, || ())).unwrap();
        let second = pool.submit(|| first.join()).unwrap();
        drop(hold);
        assert_eq!(failure(second.join().unwrap()), "Deadlock");

        let (send, receive) = mpsc::channel::<Handle<()>>();
        let (log, seen) = (Log::new(), Event::default());
        let (inside, told) = (log.clone(), seen.clone());
        let joins_itself = move || {
            inside.push(failure(receive.recv().unwrap().join()));
            told.set();
        };
        send.send(pool.submit(joins_itself).unwrap()).unwrap();
        seen.wait();
        assert_eq!(log.entries(), ["Deadlock"]);
    }

    fn a_workers_scope_runs_the_tasks_that_find_no_room() {
        for threads in [1, 2] {
            let pool = Arc::new(presets::fixed(threads).build().unwrap());
            let _busy = Vec::from_iter((1..threads).map(|_| occupy(&pool)));
            let ran = run_inside(&pool, |pool| {
                let ran = AtomicUsize::new(0);
                let task = || _ = ran.fetch_add(1, SeqCst);
                pool.scope(|scope| (0..100_000).for_each(|_| _ = scope.execute(task))).unwrap();
                ran.into_inner()
            });
            assert_eq!(ran, 100_000);
        }
    }

    fn after_shutdown_an_accepted_task_finishes_the_calls_that_wait_for_their_results() {
        for queue in all_queues(4) {
            let (pool, log) = (Arc::new(sized(queue, 2, 2).build().unwrap()), Log::new());
            let inside = log.clone();
            run_inside(&pool, move |pool| {
                pool.shutdown();
                (1..6).for_each(|n| WAITS[n](pool, Box::new(inside.task(n))));
                assert_eq!(pool.invoke_all([|| 7], PATIENCE).remove(0).unwrap(), 7);
                assert!(pool.invoke_any([never_succeeds], MOMENT).unwrap_err().timed_out);
                assert_eq!(pool.submit(|| ()).unwrap_err().reason(), Reason::ShutDown);
                pool.shutdown_now();
                assert_eq!(failure(pool.map([()], |()| ()).next().unwrap()), "Rejected(ShutDown)");
            });
            assert_eq!((finish(&pool).rejected, log.entries()), (2, vec![1, 2, 3, 4, 5]));
        }
    }

    fn a_task_that_runs_within_another_has_most_of_a_workers_stack() {
        #[inline(never)]
        fn use_stack() {
            std::hint::black_box(&mut [0_u8; 1_300_000]);
        }
        let pool = Arc::new(presets::single().build().unwrap());
        let hold = occupy(&pool);
        for _ in 0..1000 {
            let own = Arc::clone(&pool);
            pool.execute(move || _ = (use_stack(), run(&own, || ()))).unwrap();
        }
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        assert_fates!(pool, completed: 2001);
    }

    fn a_join_of_an_enclosing_task_is_found_beside_another_worker_too() {
        let pool = Arc::new(presets::single().threads(2).build().unwrap());
        let (_other, hold, own) = (occupy(&pool), occupy(&pool), Arc::clone(&pool));
        let resizes = move || (own.resize(1, 1), run(&own, || ()));
        let first = pool.submit(resizes).unwrap();
        let second = pool.submit(|| first.join()).unwrap();
        drop(hold);
        assert_eq!(failure(second.join().unwrap()), "Deadlock");
    }

    fn a_timed_call_after_shutdown_is_refused_rather_than_wait_for_the_tasks_ahead() {
        let pool = Arc::new(presets::single().build().unwrap());
        let (ahead, _, _hold) = held_task();
        let result = run_inside(&pool, |pool| {
            pool.execute(ahead).unwrap();
            pool.shutdown();
            pool.invoke_all([|| ()], PATIENCE).remove(0)
        });
        assert_eq!(failure(result), "Rejected(ShutDown)");
    }
}
