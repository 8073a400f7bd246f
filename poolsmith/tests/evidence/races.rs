//! Races that are staged step by step, so that they happen in every run.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, DiscardOldest};
use poolsmith::queue::PriorityQueue;
use poolsmith::{Admission, RunState, Task, WorkQueue};

use crate::rigging::{Call, Checkpoint, Staged};
use crate::support::*;

watched_tests! {
    fn an_urgent_task_that_loses_a_freed_place_still_evicts_a_lesser_one() {
        for moment in [Call::Room, Call::Evict] {
            let queue = Staged::new(PriorityQueue::bounded(1).unwrap());
            let (pool, _hold) = full_pool(queue.clone(), DiscardOldest);
            // A worker frees the place as the policy looks, and another submitter takes it.
            queue.before(moment, |queue| drop(queue.poll()));
            queue.before(Call::Offer, |queue| queue.offer(Task::new(|| ())).unwrap());
            let urgent = pool.task().priority(9).execute(|| ());
            assert_eq!(urgent.unwrap(), Admission::Accepted);
        }
    }

    fn a_stopped_pool_ends_though_a_worker_joins_a_task_that_was_handed_back() {
        let pool = Arc::new(poolsmith::ThreadPool::builder(linked(1), Abort).threads(1).build().unwrap());
        let submitted = Checkpoint::default();
        let (own, inside) = (Arc::clone(&pool), submitted.clone());
        let parent = pool.submit(move || {
            let child = own.submit(|| ()).unwrap();
            inside.pass();
            child.join()
        });
        let hold = submitted.catch();
        let unrun = pool.shutdown_now();
        drop(hold);
        assert!(pool.await_termination(PATIENCE));
        assert!(parent.unwrap().join().unwrap().is_err());
        drop(unrun);
    }

    fn nothing_is_evicted_from_a_queue_that_has_room_again() {
        let queue = Staged::new(linked(2));
        let (pool, _hold) = full_pool(queue.clone(), DiscardOldest);
        queue.before(Call::Room, |queue| drop(queue.poll()));
        assert_eq!(pool.execute(|| ()).unwrap(), Admission::Accepted);
        assert_eq!((pool.stats().discarded, pool.stats().queued), (0, 2));
    }

    fn a_task_that_is_offered_after_the_last_worker_has_left_gets_a_new_one() {
        let queue = Staged::new(linked(1));
        let pool = Arc::new(sized(queue.clone(), 0, 1).build().unwrap());
        run(&pool, || ());
        let own = Arc::clone(&pool);
        queue.before(Call::Offer, move |_| {
            own.set_keep_alive(Duration::ZERO);
            eventually(|| own.stats().threads == 0);
            thread::sleep(MOMENT);
        });
        run(&pool, || ());
    }

    fn a_worker_that_loses_a_task_to_another_stays_for_its_keep_alive() {
        let (queue, taken) = (Staged::new(linked(1)), Event::default());
        let pool = sized(queue.clone(), 0, 1).build().unwrap();
        let (hold, told) = (occupy(&pool), taken.clone());
        // The task comes as the worker lies down, and is gone when it looks again.
        queue.before(Call::IsEmpty, |queue| queue.offer(Task::new(|| ())).unwrap());
        queue.before(Call::IsEmpty, move |queue| {
            queue.poll();
            told.set();
        });
        drop(hold);
        taken.wait();
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(pool.stats().threads, 1);
    }

    fn a_stopped_pool_keeps_its_queue_for_the_caller_however_slow_that_is() {
        let queue = Staged::new(linked(2));
        let pool = Arc::new(one_worker(queue.clone(), Abort));
        let (_running, own) = (sleeper(&pool), Arc::clone(&pool));
        fill(&pool);
        // The interrupted worker has left, and looked at the queue, before anything is drained.
        queue.before(Call::Poll, move |_| {
            eventually(|| own.stats().threads == 0);
            thread::sleep(MOMENT);
            assert_eq!(own.state(), RunState::Stop);
        });
        assert_eq!(pool.shutdown_now().len(), 2);
        assert_fates!(pool, completed: 1, drained: 2);
    }

    fn a_queue_without_a_name_goes_by_its_type() {
        let name = one_worker(Staged::new(linked(1)), Abort).settings().queue;
        assert!(name.starts_with("evidence::rigging::Staged<"), "{name}");
    }
}
