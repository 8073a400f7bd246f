//! The slots of cancelled tasks: when they are given back, and what that costs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use poolsmith::policy::{Abort, DiscardOldest};
use poolsmith::queue::ArrayQueue;
use poolsmith::{Capacity, Handle, Reason, Task, ThreadPool, WorkQueue};

use crate::support::*;

/// Counts the tasks that its purges walk past.
struct Counting {
    queue: Box<dyn WorkQueue>,
    walked: Arc<AtomicUsize>,
    goes_beyond: bool,
}

impl WorkQueue for Counting {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.queue.offer(task)
    }
    fn poll(&self) -> Option<Task> {
        self.queue.poll()
    }
    fn len(&self) -> usize {
        self.queue.len()
    }
    fn capacity(&self) -> Capacity {
        self.queue.capacity()
    }
    fn offer_beyond(&self, task: Task, extra: usize) -> Result<(), Task> {
        self.queue
            .offer_beyond(task, if self.goes_beyond { extra } else { 0 })
    }
    fn purge(&self) -> Vec<Task> {
        self.walked.fetch_add(self.len(), SeqCst);
        self.queue.purge()
    }
}

/// A busy pool whose queue is full of these handles' tasks, and the count of its walks.
fn backlog(
    queue: Box<dyn WorkQueue>,
    goes_beyond: bool,
) -> (ThreadPool, Hold, Vec<Handle<()>>, Arc<AtomicUsize>) {
    let (tasks, walks) = (queue.capacity().limit(), Arc::default());
    let walked = Arc::clone(&walks);
    let (pool, hold) = busy_pool(
        Counting {
            queue,
            walked,
            goes_beyond,
        },
        Abort,
    );
    let handles = (0..tasks).map(|_| pool.submit(|| ()).unwrap()).collect();
    (pool, hold, handles, walks)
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

    fn while_nobody_needs_a_slot_the_queue_is_purged_when_half_of_it_is_cancelled() {
        let (pool, _hold, handles, walked) = backlog(Box::new(linked(100)), true);
        handles[..49].iter().for_each(|handle| assert!(handle.cancel()));
        assert_eq!((pool.stats().queued, walked.load(SeqCst)), (100, 0));
        handles[49].cancel();
        assert_eq!((pool.stats().queued, walked.load(SeqCst)), (50, 100));
    }

    fn a_long_queue_that_cannot_go_beyond_its_capacity_is_not_walked_for_each_slot_that_is_needed() {
        let (pool, _hold, handles, walked) = backlog(Box::new(linked(6400)), false);
        for (purges, hundred) in handles.chunks(100).take(3).enumerate() {
            for handle in hundred {
                assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), Reason::Saturated);
                handle.cancel();
            }
            hundred.iter().for_each(|_| pool.try_execute(|| ()).unwrap());
            assert_eq!(walked.load(SeqCst), 6400 * (purges + 1));
        }
    }

    fn on_a_full_queue_each_cancel_frees_one_slot_for_a_few_steps_of_walking() {
        for capacity in [64, 2048, 10_000] {
            for queue in storing_queues(capacity) {
                let (pool, _hold, mut handles, walked) = backlog(queue, true);
                let mut random = fastrand::Rng::with_seed(1);
                for _ in 0..20_000 {
                    let handle = &mut handles[random.usize(..capacity)];
                    assert!(handle.cancel());
                    *handle = pool.submit(|| ()).unwrap();
                    assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
                    assert_eq!(pool.stats().queued, capacity);
                }
                assert!(walked.load(SeqCst) <= 4 * 20_000, "{walked:?}");
            }
        }
    }
}
