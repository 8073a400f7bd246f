//! The places of cancelled tasks: when they are given back, and what that costs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use poolsmith::policy::{Abort, DiscardOldest};
use poolsmith::queue::{ArrayQueue, LinkedQueue};
use poolsmith::{Capacity, Handle, Reason, Task, ThreadPool, WorkQueue};

use crate::support::*;

/// Counts the tasks that its purges walk past.
struct Counting(LinkedQueue, Arc<AtomicUsize>);

impl WorkQueue for Counting {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.0.offer(task)
    }
    fn poll(&self) -> Option<Task> {
        self.0.poll()
    }
    fn len(&self) -> usize {
        self.0.len()
    }
    fn capacity(&self) -> Capacity {
        self.0.capacity()
    }
    fn purge(&self) -> Vec<Task> {
        self.1.fetch_add(self.len(), SeqCst);
        self.0.purge()
    }
}

/// A busy pool whose queue is full of these handles' tasks, and the count of its walks.
fn backlog(tasks: usize) -> (ThreadPool, Hold, Vec<Handle<()>>, Arc<AtomicUsize>) {
    let walked = Arc::default();
    let (pool, hold) = busy_pool(Counting(linked(tasks), Arc::clone(&walked)), Abort);
    let handles = (0..tasks).map(|_| pool.submit(|| ()).unwrap()).collect();
    (pool, hold, handles, walked)
}

watched_tests! {
    fn cancelled_tasks_do_not_keep_live_work_out() {
        for capacity in [3, 100, 1200] {
            for queue in storing_queues(capacity) {
                let ((pool, hold), log) = (busy_pool(queue, Abort), Log::new());
                let handles: Vec<_> = (0..capacity)
                    .map(|n| pool.submit(log.task(n)).unwrap())
                    .collect();
                for (cancelled, newcomer) in [(1, capacity), (capacity - 1, capacity + 1)] {
                    assert!(handles[cancelled].cancel());
                    pool.execute(log.task(newcomer)).unwrap();
                    assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
                }
                drop(hold);
                assert_fates!(pool, completed: capacity as u64 + 1, cancelled: 2, rejected: 2);
                let live = (0..capacity + 2).filter(|&n| n != 1 && n != capacity - 1);
                assert_eq!(log.entries(), Vec::from_iter(live));
            }
        }
    }

    fn a_cancelled_task_that_gives_way_is_not_counted_as_discarded() {
        let (pool, hold) = busy_pool(ArrayQueue::new(1).unwrap(), DiscardOldest);
        assert!(pool.submit(|| ()).unwrap().cancel());
        pool.execute(|| ()).unwrap();
        drop(hold);
        assert_fates!(pool, completed: 2, cancelled: 1);
    }

    fn while_nobody_needs_a_place_the_queue_is_purged_when_half_of_it_is_cancelled() {
        let (pool, _hold, handles, walked) = backlog(100);
        handles[..49].iter().for_each(|handle| assert!(handle.cancel()));
        assert_eq!((pool.stats().queued, walked.load(SeqCst)), (100, 0));
        handles[49].cancel();
        assert_eq!((pool.stats().queued, walked.load(SeqCst)), (50, 100));
    }

    fn a_long_queue_is_not_walked_for_each_place_that_is_needed() {
        let (pool, _hold, handles, walked) = backlog(6400);
        for (purges, hundred) in handles.chunks(100).take(3).enumerate() {
            for handle in hundred {
                assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), Reason::Saturated);
                handle.cancel();
            }
            hundred.iter().for_each(|_| pool.try_execute(|| ()).unwrap());
            assert_eq!(walked.load(SeqCst), 6400 * (purges + 1));
        }
    }
}
