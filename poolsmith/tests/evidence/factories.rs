//! Thread factories that fail, and then recover.

use std::error::Error;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};

use poolsmith::policy::{Abort, Block};
use poolsmith::{
    DefaultThreadFactory, Growth, JoinError, Reason, ThreadFactory, ThreadPool, WorkQueue, Worker,
};

use crate::rigging::{Checkpoint, fail};
use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Fails,
    Panics,
    DropsWorker,
}

const FAULTS: [Fault; 3] = [Fault::Fails, Fault::Panics, Fault::DropsWorker];

/// Suffers `fault` in each call for which `broken` says so.
fn faulty(fault: Fault, broken: impl Fn() -> bool + Send + Sync + 'static) -> impl ThreadFactory {
    move |worker: Worker| -> io::Result<JoinHandle<()>> {
        if !broken() {
            return Ok(thread::spawn(|| worker.run()));
        }
        match fault {
            Fault::Fails => return Err(io::Error::other("out of threads")),
            Fault::Panics => fail(),
            Fault::DropsWorker => drop(worker),
        }
        Ok(thread::spawn(|| ()))
    }
}

/// A pool, and the number of coming calls in which its factory suffers `fault`.
fn rigged(queue: impl WorkQueue, threads: usize, fault: Fault) -> (ThreadPool, Arc<AtomicUsize>) {
    let failures = Arc::new(AtomicUsize::new(0));
    let left = Arc::clone(&failures);
    let broken = move || {
        left.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1))
            .is_ok()
    };
    let builder = ThreadPool::builder(queue, Abort).threads(threads);
    (
        builder
            .thread_factory(faulty(fault, broken))
            .build()
            .unwrap(),
        failures,
    )
}

/// A pool in which the threads with these numbers stop at `setup` and then die without their worker.
fn dying(deaths: Range<usize>, setup: &Checkpoint) -> ThreadPool {
    let setup = setup.clone();
    let factory = move |worker: Worker| {
        let (setup, deaths) = (setup.clone(), deaths.clone());
        thread::Builder::new().spawn(move || {
            if deaths.contains(&worker.index()) {
                setup.pass();
                fail();
            }
            worker.run();
        })
    };
    let builder = ThreadPool::builder(linked(4), Abort).threads(1);
    builder.thread_factory(factory).build().unwrap()
}

watched_tests! {
    fn without_a_thread_the_task_comes_back_and_runs_after_recovery() {
        for fault in FAULTS {
            for queue in all_queues(2) {
                let (pool, failures) = rigged(queue, 2, fault);
                let log = Log::new();
                failures.store(1, SeqCst);
                let rejected = pool.execute(log.task(1)).unwrap_err();
                assert_eq!(rejected.reason(), Reason::NoThread, "{fault:?}");
                assert!(rejected.source().is_some());
                assert_eq!((pool.stats().threads, log.entries()), (0, vec![]));

                pool.execute_task(rejected.into_task()).unwrap();
                let stats = finish(&pool);
                assert_eq!((stats.rejected, log.entries()), (1, vec![1]));
            }
        }
    }

    fn with_a_live_worker_the_task_is_queued_until_the_queue_is_full() {
        for fault in FAULTS {
            for queue in storing_queues(1) {
                let (pool, failures) = rigged(queue, 2, fault);
                let hold = occupy(&pool);
                failures.store(usize::MAX, SeqCst);
                let queued = pool.submit(|| 7).unwrap();
                assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
                drop(hold);
                assert_eq!(queued.join().unwrap(), 7);
                finish(&pool);
            }
        }
    }

    fn after_recovery_the_pool_reaches_its_full_size() {
        for fault in FAULTS {
            let (pool, failures) = rigged(linked(4), 3, fault);
            failures.store(1, SeqCst);
            assert_eq!(pool.prestart(), 0);
            let barrier = Barrier::new(3);
            pool.scope(|scope| (0..3).for_each(|_| _ = scope.execute(|| _ = barrier.wait())))
                .unwrap();
            assert_eq!(finish(&pool).peak_threads, 3);
        }
    }

    fn a_pool_that_never_had_a_thread_terminates() {
        for fault in FAULTS {
            let (pool, failures) = rigged(linked(4), 1, fault);
            failures.store(usize::MAX, SeqCst);
            let scoped = pool.scope(|scope| drop(scope.execute(|| ())));
            assert_eq!(scoped.unwrap_err().unrun, 1);
            let awaited = pollster::block_on(pool.submit_async(|| ()));
            assert_eq!(awaited.unwrap_err().reason(), Reason::NoThread);
            let mapped = pool.map([()], |()| ()).next().unwrap();
            assert!(matches!(mapped, Err(JoinError::Rejected(Reason::NoThread))));
            assert_eq!(finish(&pool).rejected, 3);
        }
    }

    fn a_task_queued_behind_a_start_that_then_fails_still_runs() {
        for fault in FAULTS {
            let (starting, calls) = (Checkpoint::default(), AtomicUsize::new(0));
            let inside = starting.clone();
            let broken = move || {
                inside.pass();
                calls.fetch_add(1, SeqCst) < 3
            };
            let builder = ThreadPool::builder(linked(4), Abort).threads(1);
            let pool = builder.thread_factory(faulty(fault, broken)).build().unwrap();
            thread::scope(|threads| {
                let first = threads.spawn(|| pool.submit(|| ()));
                let hold = starting.catch();
                let second = pool.submit(|| 2).unwrap();
                drop(hold);
                assert_eq!(second.join().unwrap(), 2);
                if let Ok(first) = first.join().unwrap() {
                    first.join().unwrap();
                }
            });
            finish(&pool);
        }
    }

    fn accepted_tasks_outlive_threads_that_die_in_their_setup() {
        for shut_down in [false, true] {
            let setup = Checkpoint::default();
            let pool = dying(0..3, &setup);
            let handles = [1, 2].map(|n| pool.submit(move || n).unwrap());
            if shut_down {
                pool.shutdown();
            }
            drop(setup.catch());
            assert_eq!(handles.map(|it| it.join().unwrap()), [1, 2]);
            finish(&pool);
        }
    }

    fn accepted_tasks_are_abandoned_aloud_if_no_thread_ever_starts() {
        let setup = Checkpoint::default();
        let pool = dying(0..usize::MAX, &setup);
        let handles = [(); 2].map(|()| pool.submit(|| ()).unwrap());
        drop(setup.catch());
        for handle in handles {
            assert!(matches!(handle.join(), Err(JoinError::Abandoned)));
        }
        assert_eq!(finish(&pool).abandoned, 2);
    }

    fn the_task_of_a_thread_that_dies_goes_to_the_worker_that_lives() {
        let setup = Checkpoint::default();
        let pool = dying(1..usize::MAX, &setup);
        let hold = occupy(&pool);
        pool.resize(2, 2).unwrap();
        let handle = pool.submit(|| 7).unwrap();
        drop(setup.catch());
        eventually(|| gauges(&pool) == (1, 1, 1));
        drop(hold);
        assert_eq!(handle.join().unwrap(), 7);
    }

    fn the_queue_of_a_worker_that_lives_is_not_abandoned_with_the_task_that_finds_no_room() {
        let setup = Checkpoint::default();
        let pool = dying(1..usize::MAX, &setup);
        let hold = occupy(&pool);
        pool.resize(1, 2).unwrap();
        fill(&pool);
        let handle = pool.submit(|| ()).unwrap();
        drop(setup.catch());
        assert_eq!(failure(handle.join()), "Abandoned");
        drop(hold);
        assert_fates!(pool, completed: 5, abandoned: 1);
    }

    fn threads_first_accepts_no_task_that_has_no_thread_to_wait_for() {
        let builder = sized(linked(1), 0, 2).growth(Growth::ThreadsFirst);
        let pool = builder.thread_factory(faulty(Fault::Fails, || true)).build().unwrap();
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::NoThread);
    }

    fn a_stack_that_cannot_be_had_is_an_error() {
        let factory = DefaultThreadFactory::new().stack_size(usize::MAX / 4 * 3);
        let builder = ThreadPool::builder(linked(1), Block::forever());
        let pool = builder.thread_factory(factory).build().unwrap();
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::NoThread);
        finish(&pool);
    }

    fn racing_submitters_lose_nothing_to_a_factory_that_fails_every_other_time() {
        let growths = [Growth::QueueFirst, Growth::ThreadsFirst];
        for (fault, growth) in FAULTS.into_iter().zip(growths.into_iter().cycle()) {
            for queue in all_queues(2) {
                let calls = AtomicUsize::new(0);
                let pool = ThreadPool::builder(queue, Block::forever())
                    .core_threads(0)
                    .max_threads(3)
                    .keep_alive(std::time::Duration::ZERO)
                    .growth(growth)
                    .thread_factory(faulty(fault, move || calls.fetch_add(1, SeqCst).is_multiple_of(2)))
                    .build()
                    .unwrap();
                let submit = || {
                    let accepted = (0..20).filter_map(|_| pool.submit(|| ()).ok());
                    accepted.map(|handle| handle.join().unwrap()).count()
                };
                let ran = thread::scope(|threads| {
                    let other = threads.spawn(submit);
                    submit() + other.join().unwrap()
                });
                let stats = finish(&pool);
                assert_eq!((stats.completed, stats.attempts), (ran as u64, 40));
            }
        }
    }
}
