//! Submitting against workers that retire, after a keep-alive or above a lowered maximum.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use poolsmith::{DefaultThreadFactory, Growth};

use crate::support::{
    Latch, MOMENT, STORING, array, asleep, expiring, explore, fixed, race, run_one, settle,
};

/// The outcome is the worker that ran the task: the old one, or its successor.
#[test]
fn submit_against_the_last_worker_retiring() {
    for queue in STORING {
        explore(2, [0, 1], move || {
            let pool = expiring(fixed(queue(1), 1));
            race();
            let worker = run_one(&pool);
            assert_eq!(settle(&pool).peak_threads, 1);
            worker
        });
    }
}

#[test]
fn workers_that_time_out_together_leave_the_core() {
    explore(2, [1], || {
        let (meeting, one_left) = (Latch::new(3), Latch::new(1));
        let leaving = one_left.clone();
        let builder = fixed(array(2), 2).core_threads(1).keep_alive(MOMENT);
        let pool = (builder.growth(Growth::ThreadsFirst))
            .thread_factory(DefaultThreadFactory::new().on_stop(move |_| leaving.open()))
            .build()
            .unwrap();
        pool.execute(meeting.meeter()).unwrap();
        pool.execute(meeting.meeter()).unwrap();
        race();
        meeting.open();
        one_left.wait();
        assert!(pool.wait_idle(Duration::MAX));
        let threads = pool.stats().threads;
        settle(&pool);
        threads
    });
}

#[test]
fn submit_against_a_worker_above_the_maximum() {
    explore(2, [1], || {
        let pool = asleep(fixed(array(2), 2));
        race();
        pool.resize(1, 1).unwrap();
        run_one(&pool);
        settle(&pool).completed
    });
}

/// The first task may be queued just as the worker leaves. The second then finds no worker.
#[test]
fn a_pool_of_one_thread_keeps_its_order_as_the_worker_retires() {
    explore(2, [vec![0, 1]], || {
        let (pool, order) = (
            expiring(fixed(array(2), 1)),
            Arc::new(Mutex::new(Vec::new())),
        );
        race();
        for number in 0..2 {
            let order = Arc::clone(&order);
            pool.execute(move || order.lock().unwrap().push(number))
                .unwrap();
        }
        settle(&pool);
        order.lock().unwrap().clone()
    });
}
