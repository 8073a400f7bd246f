//! What a worker does while it waits for a group of its own pool.

use std::task::Poll;

use super::Group;
use crate::pool::{Stall, Waiter};
use crate::wait::Deadline;

impl<T> Group<'_, T> {
    /// Returns the index of the next task to finish.
    pub(super) fn wait_as_worker(&mut self) -> usize {
        let stall = Stall::within(self.options.pool.id);
        let waker = stall.waker();
        loop {
            if let Poll::Ready(index) = self.poll_finished(&waker) {
                return index;
            }
            match self.oldest_unstarted() {
                Some(index) if self.takes_on(index) => _ = self.pending[&index].help(),
                Some(_) => {}
                None => stall.park(Deadline::NEVER),
            }
        }
    }

    /// One step of a worker whose task `index` finds no room. Returns true if it has run that task.
    pub(super) fn make_room(&mut self, waiter: &mut Waiter<'_>, index: usize) -> bool {
        let next = self.oldest_unstarted().unwrap_or(index);
        if !self.takes_on(next) {
            return false;
        }
        waiter.leave_line();
        if next == index {
            waiter.run_here();
        } else {
            self.pending[&next].help();
        }
        next == index
    }

    fn oldest_unstarted(&mut self) -> Option<usize> {
        for (&index, handle) in self.pending.range(self.helped..) {
            if handle.can_help() {
                return Some(index);
            }
            // This ends a task that is late, or that a stopped pool has handed back.
            handle.help();
            self.helped = index + 1;
        }
        None
    }

    /// Whether this worker should run the task now. If not, it has waited a moment instead: a worker
    /// that runs a task sees no other result meanwhile, so a free worker comes first.
    fn takes_on(&self, index: usize) -> bool {
        match self.options.pool.head_start() {
            Some(end) => end.park(),
            None if self.race.enter(&self.pending[&index]) => return true,
            // The winner is about to announce itself.
            None => Deadline::NEVER.park(),
        }
        false
    }
}
