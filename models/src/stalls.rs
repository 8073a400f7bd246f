//! Workers that wait for their own pool, against each other.

use std::sync::Arc;

use poolsmith::ThreadPool;
use poolsmith::policy::Block;

use crate::support::{Latch, explore, fixed, linked, occupy, race, settle};

/// Has a worker wait as a group for a task that is queued behind it.
fn wait_as_a_group(pool: &Arc<ThreadPool>, go: &Latch) -> impl FnOnce() + Send + use<> {
    let (pool, wait) = (Arc::clone(pool), go.waiter());
    move || {
        wait();
        let mut group = pool.group();
        group.submit(|| ()).unwrap();
        group.next().unwrap().1.unwrap();
    }
}

/// One of the two is refused, and goes on to make room for the other.
#[test]
fn workers_that_block_on_their_own_pool_do_not_all_wait() {
    explore(2, [1], || {
        let builder = fixed(linked(1), 2).policy(Block::forever());
        let (pool, go, done) = (
            Arc::new(builder.build().unwrap()),
            Latch::new(1),
            Latch::new(2),
        );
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
    explore(2, [3], || {
        let pool = Arc::new(fixed(linked(1), 2).build().unwrap());
        let (go, started, done) = (Latch::new(1), Latch::new(1), Latch::new(1));
        let (start, wait) = (started.opener(), wait_as_a_group(&pool, &go));
        let grouper = pool.submit(move || (start(), wait())).unwrap();
        started.wait();
        let (wait, finish) = (go.waiter(), done.opener());
        let join = move || {
            wait();
            grouper.join().unwrap();
            finish();
        };
        pool.execute(join).unwrap();
        race();
        go.open();
        done.wait();
        settle(&pool).completed
    });
}

#[test]
fn a_stalled_worker_learns_that_the_other_has_left() {
    explore(2, [3], || {
        let pool = Arc::new(fixed(linked(1), 2).build().unwrap());
        let go = occupy(&pool);
        let grouper = pool.submit(wait_as_a_group(&pool, &go)).unwrap();
        pool.resize(1, 1).unwrap();
        race();
        go.open();
        grouper.join().unwrap();
        settle(&pool).completed
    });
}

/// The producer starts only after the joined task has ended, so the joiner is about to make room.
#[test]
fn nobody_gives_way_to_a_worker_whose_wait_has_ended() {
    explore(1, [0], || {
        let builder = fixed(linked(1), 2).policy(Block::forever());
        let pool = Arc::new(builder.build().unwrap());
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
