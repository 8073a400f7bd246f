//! Cores that the computing tasks share equally, none getting more than one.

use super::jobs::JobId;
use super::tournament::Tournament;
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
    /// Jobs by the bits of their marks, which order as positive floats do.
    marks: Tournament,
    due: Nanos,
}

impl Cores {
    pub(super) fn new(count: usize) -> Self {
        Self {
            count,
            progress: 0.0,
            updated: 0,
            slowdown: 1.0,
            marks: Tournament::new(),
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
        self.progress = match self.marks.len() {
            0 => 0.0,
            _ => self.progress + (now - self.updated) as i64 as f64 / self.slowdown,
        };
        self.marks
            .push(((self.progress + work as f64).to_bits(), 0), job);
        self.plan(now);
    }

    /// Removes the task that is due `now`.
    #[inline]
    pub(super) fn take(&mut self, now: Nanos) -> JobId {
        self.progress = self.progress.max(self.first_mark());
        let job = self.marks.pop();
        self.plan(now);
        job
    }

    #[inline]
    fn first_mark(&self) -> f64 {
        f64::from_bits(self.marks.first().0)
    }

    #[inline]
    fn plan(&mut self, now: Nanos) {
        let tasks = self.marks.len();
        (self.updated, self.slowdown) = (
            now,
            tasks.max(self.count) as u32 as f64 / self.count as u32 as f64,
        );
        let left = (self.first_mark() - self.progress) * self.slowdown;
        self.due = match tasks {
            0 => NEVER,
            _ => now.saturating_add(((left + 0.5) as i64).max(0).unsigned_abs()),
        };
    }
}
