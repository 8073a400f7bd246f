//! The first-in, first-out way in for tasks from outside the pool.

use std::collections::VecDeque;
use std::mem;

use poolsmith_core::Task;

use crate::deque::{Deque, Reserve};

/// Submitters fill the tail and workers empty the head, so the two meet only when that runs out.
#[derive(Debug, Default)]
pub(crate) struct Lane {
    /// Whoever needs both locks takes this one first.
    pub(crate) head: Deque,
    pub(crate) tail: Deque,
}

impl Lane {
    #[inline]
    pub(crate) fn poll(&self, reserve: &Reserve) -> Option<Task> {
        if !self.head.seems_filled() && !self.tail.seems_filled() {
            return None;
        }
        let mut head = self.head.lock();
        if head.tasks.is_empty() {
            mem::swap(&mut head.tasks, &mut self.tail.lock().tasks);
        }
        head.pop(reserve, VecDeque::pop_front)
    }
}
