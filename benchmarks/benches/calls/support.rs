//! The pools, tasks and timing loop that the benchmarks share.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use criterion::Bencher;
use poolsmith::policy::Block;
use poolsmith::queue::ArrayQueue;
use poolsmith::{Builder, ThreadPool, WorkQueue};

pub(crate) const WORKERS: usize = 2;
pub(crate) const CAPACITY: usize = 1024;

pub(crate) fn blocking(queue: impl WorkQueue) -> Builder {
    ThreadPool::builder(queue, Block::forever()).threads(WORKERS)
}

pub(crate) fn array() -> Builder {
    blocking(ArrayQueue::new(CAPACITY).unwrap())
}

/// A near-empty task that captures 24 bytes.
pub(crate) fn tiny(id: u64) -> impl FnOnce() -> u64 + Send + Copy {
    let data = [id; 3];
    move || black_box(data)[0]
}

pub(crate) fn tiny_unit(id: u64) -> impl FnOnce() + Send + Copy {
    let task = tiny(id);
    move || _ = task()
}

pub(crate) fn drain(pool: &ThreadPool) {
    assert!(pool.wait_idle(Duration::MAX));
}

/// Runs `f` while the only worker of `pool` is inside a task.
pub(crate) fn while_occupied<R>(pool: &ThreadPool, f: impl FnOnce() -> R) -> R {
    let barrier = Arc::new(Barrier::new(2));
    let inside = Arc::clone(&barrier);
    pool.execute(move || _ = (inside.wait(), inside.wait()))
        .unwrap();
    barrier.wait();
    let result = f();
    barrier.wait();
    result
}

/// Times one call of `submit` for each task, until the last task has run.
pub(crate) fn flood(bencher: &mut Bencher, pool: &ThreadPool, submit: impl Fn(u64)) {
    bencher.iter_custom(|tasks| {
        let start = Instant::now();
        (0..tasks).for_each(&submit);
        drain(pool);
        start.elapsed()
    });
}
