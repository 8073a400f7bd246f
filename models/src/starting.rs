//! Submitting against workers that are being started, or fail to be.

use std::io;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use poolsmith::{DefaultThreadFactory, Reason, ThreadFactory, Worker};
use poolsmith_core::model::AtomicUsize;

use crate::support::{Latch, array, explore, fixed, occupy, race, settle, spawn, terminated};

/// A factory that fails at its call number `failing`, counted from 0.
fn failing_at(failing: usize) -> impl ThreadFactory {
    let calls = AtomicUsize::new(0);
    move |worker: Worker| {
        if calls.fetch_add(1, SeqCst) == failing {
            return Err(io::Error::other("no thread"));
        }
        DefaultThreadFactory::new().spawn(worker)
    }
}

/// One submitter may queue its task on the strength of the worker that the other has reserved.
#[test]
fn submit_against_a_failing_start() {
    explore(2, [1, 2], || {
        let builder = fixed(array(2), 1).thread_factory(failing_at(0));
        let pool = Arc::new(builder.build().unwrap());
        let its_pool = Arc::clone(&pool);
        let submit = move || {
            let ran = Latch::new(1);
            match its_pool.execute(ran.opener()) {
                Ok(_) => ran.wait(),
                Err(rejected) => assert_eq!(rejected.reason(), Reason::NoThread),
            }
        };
        race();
        let other = spawn(submit.clone());
        submit();
        other.join().unwrap();
        settle(&pool).completed
    });
}

#[test]
fn submit_against_a_raised_core_size() {
    explore(2, [2], || {
        let pool = Arc::new(fixed(array(2), 1).build().unwrap());
        let (busy, its_pool) = (occupy(&pool), Arc::clone(&pool));
        race();
        let tuner = spawn(move || its_pool.resize(2, 2).unwrap());
        pool.execute(busy.opener()).unwrap();
        tuner.join().unwrap();
        busy.wait();
        settle(&pool).completed
    });
}

/// The task was accepted for a thread whose hook fails. The outcome is the worker that runs it.
#[test]
fn shutdown_against_a_failing_start_hook() {
    explore(1, [Some(1)], || {
        let hook = |index| _ = (index == 0).then(|| resume_unwind(Box::new(())));
        let factory = DefaultThreadFactory::new().on_start(hook);
        let pool = fixed(array(1), 1).thread_factory(factory).build().unwrap();
        race();
        let worker = pool.submit(poolsmith::current_worker).unwrap();
        pool.shutdown();
        assert_eq!(terminated(&pool).failed_starts, 1);
        worker.join().unwrap()
    });
}
