//! Cores that the computing tasks share equally, none getting more than one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::jobs::JobId;
use super::{NEVER, Nanos};

/// All tasks advance at one speed, so one number tracks them: the work that each has had since the
/// cores were last idle. A task ends when that reaches its mark.
pub(super) struct Cores {
    count: usize,
    progress: f64,
    /// When `progress` was right.
    updated: Nanos,
    /// Time for each unit of progress since then.
    slowdown: f64,
    /// Marks, as their bits, above the jobs that have them. Positive floats order as their bits do.
    marks: BinaryHeap<Reverse<u128>>,
    due: Nanos,
}

impl Cores {
    pub(super) fn new(count: usize) -> Self {
        Self {
            count,
            progress: 0.0,
            updated: 0,
            slowdown: 1.0,
            marks: BinaryHeap::new(),
            due: NEVER,
        }
    }

    /// When the next task will have done its computing, if no other starts.
    #[inline]
    pub(super) fn due(&self) -> Nanos {
        self.due
    }

    #[inline]
    pub(super) fn are_busy(&self) -> bool {
        self.marks.len() >= self.count
    }

    #[inline]
    pub(super) fn add(&mut self, now: Nanos, job: JobId, work: Nanos) {
        self.progress = match self.marks.is_empty() {
            true => 0.0,
            false => self.progress + (now - self.updated) as i64 as f64 / self.slowdown,
        };
        let mark = self.progress + work as f64;
        self.marks
            .push(Reverse(u128::from(mark.to_bits()) << 64 | u128::from(job)));
        self.plan(now);
    }

    /// Removes the task that is due `now`.
    #[inline]
    pub(super) fn take(&mut self, now: Nanos) -> JobId {
        let Reverse(first) = self.marks.pop().expect("a task is due");
        self.progress = self.progress.max(mark_of(first));
        self.plan(now);
        first as JobId
    }

    #[inline]
    fn plan(&mut self, now: Nanos) {
        self.updated = now;
        self.slowdown = match self.marks.len() {
            tasks if tasks <= self.count => 1.0,
            tasks => tasks as f64 / self.count as f64,
        };
        self.due = self.marks.peek().map_or(NEVER, |first| {
            let left = (mark_of(first.0) - self.progress) * self.slowdown;
            now.saturating_add(((left + 0.5) as i64).max(0).unsigned_abs())
        });
    }
}

#[inline]
fn mark_of(entry: u128) -> f64 {
    f64::from_bits((entry >> 64) as u64)
}
