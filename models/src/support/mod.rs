//! What the models share.

mod explore;
mod queues;
mod signals;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use poolsmith::policy::Abort;
use poolsmith::{Builder, Handle, Stats, Task, ThreadPool, WorkQueue, current_worker};

pub(crate) use explore::{explore, race, spawn};
pub(crate) use queues::{CAPPED, STORING, array, hand_off, linked, priority, quota, stealing};
pub(crate) use signals::{Latch, block_on, waker_of};

/// A wait this short may time out at any point. The default keep-alive never does.
pub(crate) const MOMENT: Duration = Duration::from_millis(1);

pub(crate) fn fixed(queue: Box<dyn WorkQueue>, threads: usize) -> Builder {
    ThreadPool::builder(queue, Abort).threads(threads)
}

/// Builds a pool whose core workers are all asleep.
pub(crate) fn asleep(builder: Builder) -> ThreadPool {
    let pool = builder.build().unwrap();
    pool.prestart();
    assert!(pool.wait_idle(Duration::MAX));
    pool
}

/// Builds a pool whose workers are idle, have yet to notice that their keep-alive is over, and may
/// all retire.
pub(crate) fn expiring(builder: Builder) -> ThreadPool {
    let pool = asleep(builder.allow_core_timeout(true));
    pool.set_keep_alive(MOMENT);
    pool
}

/// Keeps a worker busy until the returned latch is opened.
pub(crate) fn occupy(pool: &ThreadPool) -> Latch {
    let (started, release) = (Latch::new(1), Latch::new(1));
    let (start, wait) = (started.opener(), release.waiter());
    let task = move || {
        start();
        wait();
    };
    pool.execute(task).unwrap();
    started.wait();
    release
}

/// Submits a task, waits until it is running, and returns the index of its worker. That worker's way
/// back to idleness is still to come.
pub(crate) fn run_one(pool: &ThreadPool) -> usize {
    let (ran, worker) = (Latch::new(1), Arc::new(OnceLock::new()));
    let (open, its_worker) = (ran.opener(), Arc::clone(&worker));
    let task = move || {
        its_worker.get_or_init(current_worker);
        open();
    };
    pool.execute(task).unwrap();
    ran.wait();
    worker.get().unwrap().unwrap()
}

/// A task and its handle, outside any pool.
pub(crate) fn pair<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> (Task, Handle<T>) {
    let pool = fixed(array(1), 1).build().unwrap();
    let (busy, handle) = (occupy(&pool), pool.submit(f).unwrap());
    let task = pool.shutdown_now().pop().unwrap();
    busy.open();
    drop(pool);
    (task, handle)
}

/// Ends the race, ends the pool, and checks that each task met exactly one fate.
pub(crate) fn settle(pool: &ThreadPool) -> Stats {
    loom::skip_branch();
    pool.shutdown();
    terminated(pool)
}

/// Waits for a pool that was shut down, and checks that each task met exactly one fate.
pub(crate) fn terminated(pool: &ThreadPool) -> Stats {
    assert!(pool.await_termination(Duration::MAX));
    loom::skip_branch();
    let stats = pool.stats();
    assert_eq!(stats.attempts, stats.settled(), "{stats:?}");
    assert_eq!((stats.threads, stats.queued), (0, 0));
    stats
}
