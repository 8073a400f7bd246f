//! The operating system's own refusal to start a thread.
//!
//! A limit belongs to a whole process, so each test runs again in a child that sets one on itself.

use std::error::Error;
use std::process::Command;
use std::time::Duration;
use std::{env, io, thread};

use nix::sys::resource::{Resource::RLIMIT_NPROC, getrlimit, setrlimit};
use nix::unistd::{Uid, setuid};
use poolsmith::policy::Abort;
use poolsmith::{Reason, ThreadPool};

use crate::rigging::{Call, Checkpoint, Staged};
use crate::support::*;

const IN_CHILD: &str = "POOLSMITH_TEST_CHILD";
const NOBODY: Uid = Uid::from_raw(65_534);

/// Runs `test` in a child process. Call it on the test's own thread, which bears the test's name.
fn in_child(test: fn()) {
    if env::var_os(IN_CHILD).is_some() {
        // The limit does not bind root.
        if Uid::current().is_root() {
            setuid(NOBODY).expect("root can become another user");
        }
        return watched(test);
    }
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(IN_CHILD, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

/// No thread can start until the result is dropped, however many the user has elsewhere.
fn forbid_threads() -> impl Sized {
    let (soft, hard) = getrlimit(RLIMIT_NPROC).unwrap();
    setrlimit(RLIMIT_NPROC, 0, hard).unwrap();
    assert!(thread::Builder::new().spawn(|| ()).is_err());
    OnDrop(move || setrlimit(RLIMIT_NPROC, soft, hard).unwrap())
}

#[test]
fn at_the_limit_the_task_comes_back_with_the_systems_error() {
    in_child(|| {
        for queue in all_queues(2) {
            let pool = ThreadPool::builder(queue, Abort).build().unwrap();
            let limit = forbid_threads();
            let rejected = pool.execute(|| ()).unwrap_err();
            let cause = rejected.source().unwrap().downcast_ref::<io::Error>();
            assert_eq!(rejected.reason(), Reason::NoThread);
            assert_eq!(cause.unwrap().kind(), io::ErrorKind::WouldBlock);

            drop(limit);
            pool.execute_task(rejected.into_task()).unwrap();
            assert_eq!(finish(&pool).completed, 1);
        }
    });
}

#[test]
fn at_the_limit_the_threads_that_exist_do_all_the_work() {
    in_child(|| {
        for queue in storing_queues(8) {
            let pool = ThreadPool::builder(queue, Abort)
                .threads(4)
                .build()
                .unwrap();
            let hold = occupy(&pool);
            let _limit = forbid_threads();
            (0..8).for_each(|_| _ = pool.execute(|| ()).unwrap());
            drop(hold);
            assert_eq!(finish(&pool).completed, 9);
        }
    });
}

#[test]
fn at_the_limit_the_last_worker_stays_for_a_task_that_came_as_it_left() {
    in_child(|| {
        let (queue, leaving) = (Staged::new(linked(1)), Checkpoint::default());
        let inside = leaving.clone();
        queue.before(Call::WorkerLeaving, move |_| inside.pass());
        let builder = ThreadPool::builder(queue, Abort).core_threads(0);
        let pool = builder.keep_alive(Duration::ZERO).build().unwrap();
        pool.execute(|| ()).unwrap();

        let hold = leaving.catch();
        let _limit = forbid_threads();
        let late = pool.submit(|| 7).unwrap();
        drop(hold);
        assert_eq!(late.join().unwrap(), 7);
        finish(&pool);
    });
}

/// Where the system allows every thread, this shows only that they start.
#[test]
#[ignore = "starts some 13,000 threads, which takes seconds and a large share of the machine"]
fn the_largest_pool_stops_starting_threads_before_the_process_runs_out_of_memory_maps() {
    watched(|| {
        let pool = poolsmith::presets::fixed(poolsmith::MAX_THREADS)
            .build()
            .unwrap();
        let started = pool.prestart();
        assert!(started > 1000 && pool.wait_idle(PATIENCE));
        assert_eq!(run(&pool, || 7), 7);
        assert_eq!(finish(&pool).peak_threads.min(started), started);
    });
}
