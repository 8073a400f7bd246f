//! Blocks that one thread frees and another uses again. A batch has two of them here.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use poolsmith::Task;
use poolsmith_core::model::UnsafeCell;

use crate::support::{explore, race, spawn};

/// A task that is too large to be stored inline. It checks what it captured, which loom tracks.
fn large(id: usize, sum: &Arc<AtomicUsize>) -> Task {
    let (words, tracked, sum) = ([id; 16], UnsafeCell::new(id), Arc::clone(sum));
    Task::new(move || {
        tracked.with_mut(|_| assert_eq!(words, [id; 16]));
        sum.fetch_add(id, Relaxed);
    })
}

#[test]
fn a_batch_is_handed_in_as_another_thread_needs_blocks() {
    explore(3, [21], || {
        let sum = Arc::new(AtomicUsize::new(0));
        let first = spawn({
            let sum = Arc::clone(&sum);
            move || [1, 2, 3].map(|id| large(id, &sum))
        });
        let first = first.join().unwrap();
        race();
        let worker = spawn(|| first.into_iter().for_each(Task::run));
        let second = [4, 5, 6].map(|id| large(id, &sum));
        second.into_iter().for_each(Task::run);
        worker.join().unwrap();
        sum.load(Relaxed)
    });
}
