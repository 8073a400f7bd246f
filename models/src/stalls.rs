//! Workers that wait for their own pool, against each other.

use std::sync::Arc;

use poolsmith::ThreadPool;
use poolsmith::policy::Block;

use crate::support::{Latch, explore, fixed, linked, occupy, race, settle};

/// Two workers behind one slot, whose submitters wait for room.
fn blocking_pair() -> Arc<ThreadPool> {
    let builder = fixed(linked(1), 2).policy(Block::forever());
    Arc::new(builder.build().unwrap())
}

/// One of the two is refused, and goes on to make room for the other.
#[test]
fn workers_that_block_on_their_own_pool_do_not_all_wait() {
    explore(2, [1], || {
        let (pool, go, done) = (blocking_pair(), Latch::new(1), Latch::new(2));
        for _ in 0..2 {
            let (its_pool, go, done) = (Arc::clone(&pool), go.clone(), done.clone());
            let submit = move || {
                go.wait();
                _ = its_pool.execute(|| ());
                done.open();
            };
            pool.execute(submit).unwrap();
        }
        pool.execute(|| ()).unwrap();
        race();
        go.open();
        done.wait();
        settle(&pool).rejected
    });
}

/// The joiner cannot give way, so if it stalls last it must wake the worker that can.
#[test]
fn a_joiner_wakes_the_worker_that_can_give_way() {
    explore(2, [1], || {
        let pool = blocking_pair();
        let (go, started, done) = (Latch::new(1), Latch::new(1), Latch::new(1));
        let (its_pool, start, wait) = (Arc::clone(&pool), started.opener(), go.waiter());
        let submit = move || {
            start();
            wait();
            _ = its_pool.execute(|| ());
        };
        let blocked = pool.submit(submit).unwrap();
        started.wait();
        let (wait, finish) = (go.waiter(), done.opener());
        let join = move || {
            wait();
            blocked.join().unwrap();
            finish();
        };
        pool.execute(join).unwrap();
        pool.execute(|| ()).unwrap();
        race();
        go.open();
        done.wait();
        settle(&pool).rejected
    });
}

/// The producer starts only after the joined task has ended, so the joiner is about to make room.
#[test]
fn nobody_gives_way_to_a_worker_whose_wait_has_ended() {
    explore(1, [0], || {
        let pool = blocking_pair();
        let (go, started, done) = (Latch::new(1), Latch::new(1), Latch::new(1));
        let (start, wait) = (started.opener(), go.waiter());
        let joined = pool.submit(move || (start(), wait())).unwrap();
        started.wait();
        pool.execute(move || _ = joined.join()).unwrap();
        let (its_pool, finish) = (Arc::clone(&pool), done.opener());
        let produce = move || {
            (0..2).for_each(|_| _ = its_pool.execute(|| ()));
            finish();
        };
        pool.execute(produce).unwrap();
        race();
        go.open();
        done.wait();
        settle(&pool).rejected
    });
}

/// The other worker is above the maximum, so it leaves without making room.
#[test]
fn a_blocked_worker_learns_that_the_other_has_left() {
    explore(2, [1], || {
        let (pool, go, done) = (blocking_pair(), Latch::new(1), Latch::new(1));
        let (its_pool, wait, finish) = (Arc::clone(&pool), go.waiter(), done.opener());
        let submit = move || {
            wait();
            _ = its_pool.execute(|| ());
            finish();
        };
        pool.execute(submit).unwrap();
        let busy = occupy(&pool);
        pool.execute(|| ()).unwrap();
        pool.resize(1, 1).unwrap();
        race();
        go.open();
        busy.open();
        done.wait();
        settle(&pool).rejected
    });
}
