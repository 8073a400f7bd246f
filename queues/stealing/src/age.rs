//! When a worker's deque is served from its old end.
//!
//! Newest first keeps a tree of tasks small, but a task that keeps submitting itself would bury the
//! others for ever. So now and then all tasks of the deque get their turn, oldest first. In a tree each
//! of those begins another descent, which doubles the deque, so a deque that has stayed long waits much
//! longer for its next round.

/// A deque is visited about once in so many polls of each worker.
pub(crate) const POLLS_PER_VISIT: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Age {
    /// Since the last round.
    visits: usize,
    /// The shortest that the deque was seen to be since then.
    shortest: usize,
    /// The tasks that are left of this round.
    left: usize,
}

impl Age {
    /// Begins a round if one is due.
    pub(crate) fn visit(&mut self, len: usize) {
        self.shortest = self.shortest.min(len);
        self.visits = if len == 0 || self.left > 0 {
            0
        } else {
            self.visits + 1
        };
        let polls = self.shortest * (4 * self.shortest).min(1024);
        if self.visits >= 2 + polls / POLLS_PER_VISIT {
            (self.visits, self.left) = (0, len);
        }
    }

    /// Whether a round is under way. If so, the caller takes the oldest task.
    #[inline]
    pub(crate) fn takes_oldest(&mut self, len: usize) -> bool {
        let left = self.left.min(len);
        if self.left > 0 {
            (self.left, self.shortest) = (left.saturating_sub(1), len);
        }
        left > 0
    }
}
