//! Tasks that leave the pool unrun, and the places of tasks that their handles have spent.
//!
//! A task's fate is counted when it leaves the pool, by whoever holds it then. A cancelled task is
//! therefore counted when its place is reclaimed, or when a worker reaches it.

use super::{Fate, PoolId, Shared};
use crate::handle::{Claim, Claimed};
use crate::panic::contain;
use crate::sync::Ordering::SeqCst;
use crate::task::Runner;
use crate::{JoinError, Task};

/// A queue of up to this many tasks is purged for a single place.
const SHORT_QUEUE: usize = 2048;
/// A longer one is purged when one in this many of its tasks is spent, so that the walk costs each
/// of them little.
const SPENT_SHARE: usize = 64;

/// Resolves a claimed task with `error`, and tells the pool that is left with its place.
pub(crate) fn revoke(home: PoolId, claimed: Claimed, error: JoinError) {
    match home.find() {
        Some(pool) => {
            pool.note_spent();
            claimed.fail(error, &*pool);
        }
        None => claimed.fail(error, &()),
    }
}

impl Shared {
    /// Counts a task that leaves unrun, as `fate` unless its handle got there first.
    pub(super) fn count_departure(&self, task: &Task, fate: Fate) {
        self.skipped(task.move_to(PoolId::NONE).map_or(Some(fate), Claim::fate));
    }

    /// Drops a task that has been counted, and resolves its handle with `error`.
    pub(super) fn dismiss(&self, task: Task, error: JoinError) {
        if let Some(ticket) = task.ticket() {
            ticket.dismiss(error, self);
        }
        if !contain(|| drop(task)) {
            self.stray_panic();
        }
    }

    pub(super) fn dispose(&self, task: Task, fate: Fate, error: JoinError) {
        self.count_departure(&task, fate);
        self.dismiss(task, error);
    }

    /// A purge walks the queue, so it waits until it pays or until somebody needs the place.
    pub(super) fn note_spent(&self) {
        let spent = self.spent.fetch_add(1, SeqCst) + 1;
        if self.room.has_waiters() || spent * 2 >= self.queue.len() {
            self.reclaim();
        }
    }

    fn is_worth_purging(&self) -> bool {
        let spent = self.spent.load(SeqCst);
        spent > 0 && self.queue.len() <= SHORT_QUEUE.max(spent.saturating_mul(SPENT_SHARE))
    }

    /// Frees the places of spent tasks, and says whether it found any.
    pub(super) fn reclaim(&self) -> bool {
        if !self.is_worth_purging() || self.spent.swap(0, SeqCst) == 0 {
            return false;
        }
        let purged = self.queue.purge();
        let any = !purged.is_empty();
        for task in purged {
            self.dispose(task, Fate::Discarded, JoinError::Discarded);
        }
        if any {
            self.announce_room();
            self.publish_gauges();
            if self.workers() == 0 {
                self.after_departure();
            }
        }
        any
    }
}

/// The pool itself runs nothing. It hears of the tasks that are dismissed, on any thread.
impl Runner for Shared {
    fn skipped(&self, fate: Option<Fate>) {
        fate.into_iter().for_each(|fate| self.count(fate));
    }

    fn stray_panic(&self) {
        self.ledger.count_stray_panic();
    }
}
