//! The part of the queue that submitters write: full segments, and the one being filled.

use std::collections::VecDeque;
use std::mem;

use poolsmith_core::Task;
use poolsmith_core::queue_tools::{prefetch_for_write, take_spent};

pub(crate) type Segment = VecDeque<Task>;

/// Tasks in an ordinary segment, which takes 28 KiB.
pub(crate) const SEGMENT: usize = 512;
/// Tasks that a submitter queues in the time that a cache line takes to arrive.
const LOOK_AHEAD: usize = 16;
/// Ordinary segments kept for reuse. Any more go back to the allocator.
const SPARES: usize = 64;
/// Past this backlog, each segment adds a quarter. An allocator returns blocks of that size to the
/// system when they are freed, where it would keep small ones.
const DEEP: usize = 256 * SEGMENT;

#[derive(Debug, Default)]
#[repr(C)] // What each offer touches comes first, on the cache line of the lock.
pub(crate) struct Chain {
    open: Segment,
    len: usize,
    /// At least the length of the segment that the workers hold, which only shrinks.
    pub(crate) handed_over: usize,
    sealed: VecDeque<Segment>,
    spares: Vec<Segment>,
}

impl Chain {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn push(&mut self, task: Task) {
        if self.open.len() == self.open.capacity() {
            self.extend();
        }
        let slot: *const Task = self.open.push_back_mut(task);
        prefetch_for_write(slot.wrapping_add(LOOK_AHEAD));
        self.len += 1;
    }

    #[cold]
    fn extend(&mut self) {
        let next = match self.spares.pop() {
            Some(spare) => spare,
            None if self.len < DEEP => Segment::with_capacity(SEGMENT),
            None => Segment::with_capacity(self.len / 4),
        };
        let full = mem::replace(&mut self.open, next);
        if !full.is_empty() {
            self.sealed.push_back(full);
        }
    }

    /// Swaps the workers' `emptied` segment for the oldest one. Returns a segment to be freed.
    pub(crate) fn hand_over(&mut self, emptied: &mut Segment) -> Option<Segment> {
        let (oldest, was_open) = match self.sealed.pop_front() {
            Some(sealed) => (sealed, false),
            None => (mem::take(&mut self.open), true),
        };
        self.len -= oldest.len();
        self.handed_over = oldest.len();
        let emptied = mem::replace(emptied, oldest);
        if emptied.capacity() != SEGMENT || !was_open && self.spares.len() == SPARES {
            return Some(emptied);
        }
        if was_open {
            self.open = emptied;
        } else {
            self.spares.push(emptied);
        }
        None
    }

    pub(crate) fn purge(&mut self) -> Vec<Task> {
        let mut spent = Vec::new();
        for segment in self.sealed.iter_mut().chain([&mut self.open]) {
            take_spent(segment, &mut spent);
        }
        self.sealed.retain(|segment| !segment.is_empty());
        self.len -= spent.len();
        spent
    }
}
