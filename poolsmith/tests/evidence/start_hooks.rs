//! Starts that fail beside other workers, and what a new thread inherits.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use poolsmith::policy::Block;
use poolsmith::{DefaultThreadFactory, ThreadFactory, ThreadPool, Worker, presets};

use crate::rigging::{Checkpoint, fail};
use crate::support::*;

thread_local!(static CONNECTED: Cell<bool> = const { Cell::new(false) });

/// Its threads connect, unless `fails` says so of their index.
fn connecting(fails: impl Fn(usize) -> bool + Send + Sync + 'static) -> DefaultThreadFactory {
    let factory = DefaultThreadFactory::new().on_stop(|_| assert!(CONNECTED.get()));
    factory.on_start(move |index| {
        if fails(index) {
            fail()
        } else {
            CONNECTED.set(true)
        }
    })
}

fn query() {
    assert!(CONNECTED.get());
}

watched_tests! {
    fn a_thread_whose_start_hook_panics_takes_no_task_and_is_counted_and_replaced() {
        for failing in [0, 1] {
            let factory = connecting(move |index| index == failing);
            let pool = presets::fixed(2).thread_factory(factory).build().unwrap();
            (0..1000).for_each(|_| _ = pool.execute(query).unwrap());
            assert!(pool.wait_idle(PATIENCE));
            eventually(|| pool.stats().threads == 2);
            assert_eq!(pool.stats().failed_starts, 1);
            assert_fates!(pool, completed: 1000, stray_panics: 1);
        }
    }

    fn a_prestarted_thread_that_fails_is_replaced_though_no_task_waits() {
        let pool = presets::fixed(2).thread_factory(connecting(|index| index < 3)).build().unwrap();
        pool.prestart();
        eventually(|| pool.stats().failed_starts == 3 && pool.stats().threads == 2);
    }

    fn while_starts_keep_failing_the_worker_that_lives_does_the_work_without_a_try_for_each_task() {
        let pool = presets::fixed(4).thread_factory(connecting(|index| index > 0)).build().unwrap();
        (0..5000).for_each(|_| run(&pool, query));
        let stats = finish(&pool);
        assert!(stats.completed == 5000 && stats.failed_starts < 1000, "{stats:?}");
    }

    fn after_shutdown_the_last_worker_stays_for_the_task_of_a_start_that_fails() {
        let connecting_slowly = Checkpoint::default();
        let inside = connecting_slowly.clone();
        let factory = connecting(move |index| index > 0 && (inside.pass(), true).1);
        let pool = presets::fixed(2).thread_factory(factory).build().unwrap();
        run(&pool, query);
        let second = pool.submit(query).unwrap();
        let hold = connecting_slowly.catch();
        pool.shutdown();
        eventually(|| pool.stats().threads == 1);
        drop(hold);
        second.join().unwrap();
        assert_eq!(finish(&pool).abandoned, 0);
    }

    fn a_failed_start_is_retried_while_a_task_or_a_submitter_waits_beside_a_busy_worker() {
        for queue in all_queues(1) {
            let broken = Arc::new(AtomicBool::new(false));
            let is_broken = Arc::clone(&broken);
            let factory = move |worker: Worker| match is_broken.load(SeqCst) {
                true => Err(io::Error::other("out of threads")),
                false => DefaultThreadFactory::new().spawn(worker),
            };
            let builder = ThreadPool::builder(queue, Block::forever()).threads(2);
            let pool = builder.thread_factory(factory).build().unwrap();
            let _hold = occupy(&pool);
            broken.store(true, SeqCst);
            std::thread::scope(|threads| {
                threads.spawn(|| run(&pool, || ()));
                eventually(|| pool.stats().failed_starts > 5);
                broken.store(false, SeqCst);
            });
        }
    }

    #[cfg(target_os = "linux")]
    fn workers_get_the_cpus_of_the_pools_builder_and_the_submitter_keeps_its_own() {
        use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
        let cpus = || sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
        let (all, mut one) = (cpus(), CpuSet::new());
        one.set((0..CpuSet::count()).find(|&cpu| all.is_set(cpu).unwrap()).unwrap()).unwrap();
        let pin = move || sched_setaffinity(nix::unistd::Pid::from_raw(0), &one).unwrap();
        let custom = |worker: Worker| std::thread::Builder::new().spawn(|| worker.run());
        let pinning = DefaultThreadFactory::new().on_start(move |_| pin());
        let builders = [
            presets::single(),
            presets::single().thread_factory(custom),
            presets::single().thread_factory(pinning),
        ];
        let pools = builders.map(|builder| builder.build().unwrap());
        pin();
        assert_eq!(pools.each_ref().map(|pool| run(pool, cpus)), [all, all, one]);
        assert_eq!(cpus(), one);
    }

    fn the_task_of_a_failed_start_hook_is_not_given_up_beside_a_worker_that_lives() {
        let builders = [presets::fixed(2), presets::cached()];
        let pools = builders.map(|it| it.thread_factory(connecting(|index| index > 0)).build().unwrap());
        let holds = pools.each_ref().map(occupy);
        let handles = pools.each_ref().map(|pool| pool.submit(query).unwrap());
        pools[0].shutdown();
        std::thread::sleep(Duration::from_millis(2300));
        drop(holds);
        handles.into_iter().for_each(|handle| handle.join().unwrap());
    }

    fn a_start_that_fails_as_the_last_worker_leaves_hands_that_one_its_task() {
        let (retry, is_late) = (Checkpoint::default(), Arc::new(AtomicBool::new(false)));
        let (inside, late) = (retry.clone(), Arc::clone(&is_late));
        let factory = connecting(move |index| (late.load(SeqCst).then(|| inside.pass()), index > 0).1);
        let pool = presets::fixed(2).thread_factory(factory).build().unwrap();
        let (busy, handle) = (occupy(&pool), pool.submit(query).unwrap());
        pool.shutdown();
        std::thread::sleep(Duration::from_millis(2300));
        is_late.store(true, SeqCst);
        let failing = retry.catch();
        drop(busy);
        eventually(|| pool.stats().threads == 1);
        drop(failing);
        handle.join().unwrap();
    }

    fn the_queue_is_not_given_up_beside_a_slow_start() {
        let slow = Checkpoint::default();
        let inside = slow.clone();
        let factory = connecting(move |index| index > 0 || (inside.pass(), false).1);
        let pool = presets::fixed(2).thread_factory(factory).build().unwrap();
        (0..10).for_each(|_| _ = pool.execute(query).unwrap());
        let hold = slow.catch();
        std::thread::sleep(Duration::from_millis(2300));
        drop(hold);
        assert_eq!(finish(&pool).completed, 10);
    }

    fn a_leaving_worker_frees_what_a_starting_one_waits_for() {
        let (give, take) = std::sync::mpsc::sync_channel(1);
        give.send(()).unwrap();
        let take = std::sync::Mutex::new(take);
        let factory = DefaultThreadFactory::new().on_start(move |_| take.lock().unwrap().recv().unwrap());
        let factory = factory.on_stop(move |_| give.send(()).unwrap());
        let pool = presets::fixed(2).thread_factory(factory).build().unwrap();
        (0..2).for_each(|_| _ = pool.execute(|| ()).unwrap());
        assert_fates!(pool, completed: 2);
    }

    fn shutdown_now_hands_back_a_task_that_waits_for_a_retry() {
        let pool = presets::single().thread_factory(connecting(|_| true)).build().unwrap();
        let handle = pool.submit(query).unwrap();
        // The task is out of reach during each try.
        eventually(|| !pool.shutdown_now().is_empty());
        assert_eq!((failure(handle.join()).as_str(), finish(&pool).drained), ("Dropped", 1));
    }

    fn the_error_of_a_start_hook_reaches_whoever_finds_no_worker_and_the_task_comes_back() {
        use std::error::Error;
        use std::io::{self, ErrorKind::ConnectionRefused};

        let connect = |index| if index < 2 { Err(io::Error::from(ConnectionRefused)) } else { Ok(()) };
        let factory = DefaultThreadFactory::new().try_on_start(connect);
        let pool = sized(linked(4), 1, 1).thread_factory(factory).build().unwrap();
        assert_eq!(pool.try_prestart().unwrap_err().kind(), ConnectionRefused);
        let rejected = pool.execute(|| ()).unwrap_err();
        assert_eq!(rejected.reason(), poolsmith::Reason::NoThread);
        let cause = rejected.source().and_then(|it| it.downcast_ref::<io::Error>());
        assert_eq!(cause.map(io::Error::kind), Some(ConnectionRefused));

        pool.execute_task(rejected.into_task()).unwrap();
        assert_eq!(pool.stats().failed_starts, 2);
        assert_fates!(pool, completed: 1, rejected: 1);
    }

    fn beside_a_worker_no_submitter_waits_for_a_start_hook_and_its_error_loses_no_task() {
        let release = Hold(Event::default());
        let released = release.0.clone();
        let factory = DefaultThreadFactory::new().try_on_start(move |index| {
            (index != 1).then_some(()).ok_or_else(|| released.wait()).map_err(|()| "down")
        });
        let pool = sized(linked(4), 2, 2).thread_factory(factory).build().unwrap();
        run(&pool, || ());
        let second = pool.submit(|| ()).unwrap();
        drop(release);
        second.join().unwrap();
        assert_eq!(pool.stats().failed_starts, 1);
        assert_fates!(pool, completed: 2);
    }

    fn a_panic_in_a_hook_that_can_fail_is_its_error() {
        let factory = DefaultThreadFactory::new().try_on_start(|_| -> Result<(), &str> { panic!("boom") });
        let pool = sized(linked(4), 1, 1).thread_factory(factory).build().unwrap();
        assert_eq!(pool.try_prestart().unwrap_err().to_string(), "the start hook panicked: boom");
        assert_fates!(pool, stray_panics: 1);
    }
}
