//! A heap of tasks from which a cancelled one is removed at once. Its cell knows where it is.

use crate::task::Task;
use crate::task::cell::CellRef;

/// Half the levels of a binary heap, each of which is a cache miss in a large one.
const CHILDREN: usize = 4;
/// A heap with more slots than this shrinks when it is down to a quarter.
const SMALL: usize = 1024;

/// Nanoseconds from the schedule's origin.
pub(super) type Time = u64;

struct Entry {
    /// When it is due, and then its number.
    rank: (Time, u64),
    task: Task,
}

#[derive(Default)]
pub(super) struct Heap {
    entries: Vec<Entry>,
    numbers: u64,
}

impl Heap {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn first(&self) -> Option<Time> {
        self.entries.first().map(|first| first.rank.0)
    }

    #[inline]
    pub(super) fn push(&mut self, time: Time, task: Task) {
        self.numbers += 1;
        let rank = (time, self.numbers);
        self.entries.push(Entry { rank, task });
        self.settle(self.entries.len() - 1);
    }

    pub(super) fn pop_due(&mut self, now: Time) -> Option<Task> {
        self.first()
            .filter(|first| *first <= now)
            .map(|_| self.remove_at(0))
    }

    /// Removes the task of this cell, if it is still here.
    #[inline]
    pub(super) fn remove(&mut self, cell: &CellRef) -> Option<Task> {
        let at = cell.position();
        self.entries
            .get(at)?
            .task
            .ticket()?
            .0
            .is(cell)
            .then(|| self.remove_at(at))
    }

    /// The earliest comes first.
    pub(super) fn into_tasks(mut self) -> impl Iterator<Item = Task> {
        self.entries.sort_unstable_by_key(|entry| entry.rank);
        self.entries.into_iter().map(|entry| entry.task)
    }

    #[inline]
    fn remove_at(&mut self, at: usize) -> Task {
        let task = self.entries.swap_remove(at).task;
        if at < self.entries.len() {
            self.settle(at);
        }
        if self.entries.capacity() > SMALL.max(4 * self.entries.len()) {
            self.entries.shrink_to(2 * self.entries.len());
        }
        task
    }

    /// Moves the one entry that may be out of order up or down to its place.
    fn settle(&mut self, mut at: usize) {
        let (entries, rank) = (&mut self.entries[..], |entries: &[Entry], at: usize| {
            entries[at].rank
        });
        loop {
            let parent = at.saturating_sub(1) / CHILDREN;
            let children = CHILDREN * at + 1..entries.len().min(CHILDREN * (at + 1) + 1);
            let earliest = || children.min_by_key(|child| rank(entries, *child));
            let next = match rank(entries, parent) > rank(entries, at) {
                true => Some(parent),
                false => earliest().filter(|child| rank(entries, *child) < rank(entries, at)),
            };
            next.inspect(|next| entries.swap(at, *next));
            entries[at]
                .task
                .ticket()
                .inspect(|ticket| ticket.0.set_position(at));
            let Some(next) = next else { return };
            at = next;
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::sync::Deadline;
    use crate::task::{PoolId, TaskInfo, cell};

    #[test]
    fn it_agrees_with_a_sorted_set_through_pushes_pops_and_removals() {
        let (mut heap, mut sorted, mut cells) = (Heap::default(), BTreeSet::new(), Vec::new());
        for tag in 0..5000_u32 {
            let time = Time::from(tag.wrapping_mul(0x9E37_79B1) >> 24);
            let (ticket, _) = cell::new(|| (), (), PoolId::NONE);
            cells.push((ticket.0.share(), time));
            heap.push(
                time,
                Task::of(ticket, TaskInfo { priority: 0, tag }, Deadline::NEVER),
            );
            sorted.insert((time, tag));
            let earlier = tag.wrapping_mul(0x85EB_CA6B) % (tag + 1);
            let (cell, time) = &cells[earlier as usize];
            let (found, expected) = match tag % 5 {
                0 => (heap.pop_due(Time::MAX), sorted.pop_first()),
                1 | 2 => (heap.remove(cell), sorted.take(&(*time, earlier))),
                _ => continue,
            };
            assert_eq!(found.map(|it| it.tag()), expected.map(|it| it.1));
        }
        let rest = std::iter::from_fn(|| heap.pop_due(Time::MAX));
        assert!(rest.map(|it| it.tag()).eq(sorted.iter().map(|it| it.1)));
    }
}
