//! The stealing queue: its deques against idle workers, and its slots against its capacity.

use std::sync::Arc;

use poolsmith::Task;

use crate::support::{Latch, asleep, explore, fixed, race, settle, spawn, stealing};

#[test]
fn the_child_of_a_blocked_worker_is_stolen() {
    explore(1, [2], || {
        let (pool, stolen) = (asleep(fixed(stealing(2), 2)), Latch::new(1));
        let (submitter, open, wait) = (pool.submitter(), stolen.opener(), stolen.waiter());
        race();
        let parent = pool.submit(move || {
            submitter.execute(open).unwrap();
            wait();
        });
        parent.unwrap().join().unwrap();
        settle(&pool).completed
    });
}

/// A worker that is new to the queue offers while the free slots are counted. The outcome is who
/// got the one slot.
#[test]
fn a_recount_against_a_new_deque() {
    explore(3, [(false, true), (true, false)], || {
        let queue = Arc::new(stealing(1));
        let its_queue = Arc::clone(&queue);
        // The first deque is always locked, so the racing worker must have another.
        spawn({
            let queue = Arc::clone(&queue);
            move || queue.worker_started()
        })
        .join()
        .unwrap();
        // So that the count still has locks to take once it has seen which deques are in use.
        queue.offer(Task::new(|| ())).unwrap();
        queue.poll().unwrap();
        queue.purge();
        race();
        let worker = spawn(move || {
            its_queue.worker_started();
            its_queue.offer(Task::new(|| ())).is_ok()
        });
        queue.purge();
        let outside = queue.offer(Task::new(|| ())).is_ok();
        (outside, worker.join().unwrap())
    });
}
