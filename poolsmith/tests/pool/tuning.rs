//! Changing a running pool.

use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, Block, Discard, DiscardOldest};
use poolsmith::queue::{ArrayQueue, SynchronousQueue};
use poolsmith::{Admission, BuildError, Capacity, CapacityError, Reason, Tuning, WorkQueue};

use crate::support::*;

watched_tests! {
    fn both_sizes_change_in_one_step_in_either_direction() {
        let pool = fixed(2);
        for (core, max) in [(10, 20), (0, 1), (32_768, 32_768), (1, 3)] {
            pool.resize(core, max).unwrap();
            let settings = pool.settings();
            assert_eq!((settings.core_threads, settings.max_threads), (core, max));
            assert_eq!(pool.stats().threads, 0);
        }
    }

    fn raising_the_core_size_starts_workers_for_what_is_queued() {
        for (core, expected) in [(2, (2, 2, 1)), (8, (3, 3, 0))] {
            let (pool, _hold) = busy_pool(linked(2), Abort);
            let _holds = [(); 2].map(|()| {
                let (task, _, hold) = held_task();
                pool.execute(task).unwrap();
                hold
            });
            pool.resize(1, 8).unwrap();
            assert_eq!(gauges(&pool), (1, 1, 2));
            pool.resize(core, 8).unwrap();
            eventually(|| (pool.stats().active, pool.stats().queued) == (expected.1, expected.2));
            assert!((expected.0..=core).contains(&pool.stats().threads));
        }
    }

    fn shrinking_a_queue_loses_nothing_even_under_discard_oldest() {
        for queue in flexible_queues(4) {
            let ((pool, hold), log) = (busy_pool(queue, DiscardOldest), Log::new());
            (0..4).for_each(|n| pool.try_execute(log.task(n)).unwrap());
            pool.set_queue_capacity(1).unwrap();
            assert_eq!(
                (pool.settings().capacity, pool.stats().queued),
                (Capacity::Bounded(1), 4)
            );
            assert_eq!(pool.execute(log.task(4)).unwrap(), Admission::Discarded);
            drop(hold);
            assert!(pool.wait_idle(PATIENCE));
            assert_eq!(log.entries(), [0, 1, 2, 3]);

            let _hold = occupy(&pool);
            pool.try_execute(|| ()).unwrap();
            assert_eq!(
                pool.try_execute(|| ()).unwrap_err().reason(),
                Reason::Saturated
            );
        }
    }

    fn growing_a_queue_wakes_blocked_submitters() {
        for queue in flexible_queues(1) {
            let (pool, _hold) = full_pool(queue, Block::forever());
            thread::scope(|threads| {
                (0..2).for_each(|_| _ = threads.spawn(|| pool.execute(|| ()).unwrap()));
                eventually(|| pool.stats().attempts == 4);
                thread::sleep(MOMENT);
                pool.set_queue_capacity(Capacity::Unbounded).unwrap();
            });
            assert_eq!(gauges(&pool), (1, 1, 3));
        }
    }

    fn the_policy_can_be_replaced() {
        let (pool, _hold) = full_pool(linked(1), Abort);
        pool.execute(|| ()).unwrap_err();
        pool.set_policy(Discard);
        assert_eq!(pool.execute(|| ()).unwrap(), Admission::Discarded);
    }

    fn a_refused_tuning_changes_nothing() {
        let queues: [Box<dyn WorkQueue>; 4] = [
            Box::new(ArrayQueue::new(1).unwrap()),
            Box::new(SynchronousQueue::new()),
            Box::new(linked(1)),
            Box::new(linked(1)),
        ];
        let refusals = [
            (Capacity::Bounded(2), CapacityError::Fixed.into()),
            (Capacity::Bounded(2), CapacityError::Fixed.into()),
            (Capacity::Bounded(0), CapacityError::Zero.into()),
            (
                Capacity::Unbounded,
                BuildError::UnreachableMax { core: 2, max: 3 },
            ),
        ];
        for (queue, (capacity, error)) in queues.into_iter().zip(refusals) {
            let (pool, _hold) = full_pool(queue, Abort);
            let before = pool.settings();
            let changes = Tuning {
                core_threads: Some(2),
                max_threads: Some(3),
                keep_alive: Some(Duration::ZERO),
                allow_core_timeout: Some(true),
                capacity: Some(capacity),
                policy: Some(Box::new(Discard)),
                start_within: Some(Duration::ZERO),
            };
            assert_eq!((pool.tune(changes), pool.settings()), (Err(error), before));
            assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
        }
    }
}
