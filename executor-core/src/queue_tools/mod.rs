//! What the shipped queues are made of, for whoever writes a [`WorkQueue`](crate::WorkQueue).
//!
//! No queue needs any of it: a `Mutex` around a collection is correct too, and only slower.

mod lock;

use std::collections::VecDeque;

pub use lock::SpinLock;

pub use crate::sync::{Backoff, prefetch_for_write};
use crate::task::Task;

/// Moves the [spent](Task::is_spent) tasks from `tasks` to `spent`, and keeps the others in order.
/// This is the [purge](crate::WorkQueue::purge) of a queue that stores its tasks in a `VecDeque`.
pub fn take_spent(tasks: &mut VecDeque<Task>, spent: &mut Vec<Task>) {
    let before = spent.len();
    for _ in 0..tasks.len() {
        match tasks.pop_front() {
            Some(task) if task.is_spent() => spent.push(task),
            live => tasks.extend(live),
        }
    }
    // Memory follows the live tasks, however few of them are left.
    if tasks.capacity() > 4 * tasks.len() && spent.len() > before {
        tasks.shrink_to_fit();
    }
}
