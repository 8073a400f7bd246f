//! Tasks that leave the pool unrun.
//!
//! A task's fate is counted when it leaves the pool, by whoever holds it then. A cancelled task is
//! therefore counted when its tombstone is purged, or when a worker reaches that. Outside the queue
//! the handle counts at once.

use super::{Shared, registry};
use crate::stats::Event;
use crate::task::cell::{CellRef, Claim, Claimed};
use crate::task::{Fate, Incident, JoinError, PoolId, Runner, Task, Wait};
use crate::waiters::Mode;

/// Resolves a claimed task with `error`, and tells the pool that is left with its tombstone.
pub(crate) fn revoke(cell: &CellRef, owner: PoolId, claimed: Claimed, error: JoinError) {
    let Some(pool) = registry::find(owner.pool()) else {
        return claimed.fail(error, &());
    };
    if owner.wait().is_some() {
        let is_late = matches!(error, JoinError::Expired);
        pool.record(Event::Settled(if is_late {
            Fate::Expired
        } else {
            Fate::Cancelled
        }));
    }
    // The handle comes first, since a destructor in the purge may wait for it.
    claimed.fail(error, &*pool);
    match owner.wait() {
        Some(Wait::Time) => pool.unschedule(cell),
        _ => pool.add_tombstone(owner),
    }
}

impl Shared {
    /// Counts a task that leaves unrun, as `fate` unless its handle got there first, and ends its turn.
    pub(super) fn count_unrun(&self, task: &Task, fate: Fate) {
        if let Some(fate) = self.backlog.release(task).map_or(Some(fate), Claim::fate) {
            self.record(Event::Settled(fate));
        }
        (task.turn().into_iter()).for_each(|turn| self.report(Incident::TurnEnded(turn)));
    }

    /// Drops a task that has been counted, and resolves its handle.
    pub(super) fn dismiss(&self, task: Task, fate: Fate) {
        if let Some(ticket) = task.ticket() {
            ticket.dismiss(JoinError::of(fate), self);
        }
        self.contain(|| drop(task));
    }

    pub(super) fn dispose(&self, task: Task, fate: Fate) {
        self.count_unrun(&task, fate);
        self.dismiss(task, fate);
    }

    /// Counts the attempt too.
    pub(crate) fn cancel_unsubmitted(&self, task: Task) {
        self.record(Event::Submitted);
        self.dispose(task, Fate::Cancelled);
    }

    /// Counts all of the tasks, calls `announce`, and then drops them. One of them may own the pool
    /// and wait for its end.
    pub(super) fn dispose_all(&self, tasks: Vec<Task>, fate: Fate, announce: impl FnOnce()) {
        tasks.iter().for_each(|task| self.count_unrun(task, fate));
        announce();
        tasks.into_iter().for_each(|task| self.dismiss(task, fate));
    }

    /// Counts the tombstone that a claim has left where the task's `owner` says.
    #[inline]
    pub(super) fn add_tombstone(&self, owner: PoolId) {
        match owner.wait() {
            None => self.add_queued_tombstone(),
            Some(wait) => {
                let purged = self.held.add_tombstone(wait);
                self.dispose_all(purged, Fate::Expired, || self.refresh());
            }
        }
    }

    fn add_queued_tombstone(&self) {
        let purged = self.backlog.add_tombstone();
        if purged.is_empty() {
            self.slot_freed(None);
        }
        self.dispose_purged(purged);
    }

    /// Frees the slots of tasks that will never run, for a submitter that needs one. Says whether any
    /// of them was held outside the queue.
    pub(super) fn reclaim(&self) -> bool {
        let (mut purged, held) = (self.backlog.reclaim(), self.held.reclaim());
        let any_held = !held.is_empty();
        purged.extend(held);
        self.dispose_purged(purged);
        any_held
    }

    fn dispose_purged(&self, purged: Vec<Task>) {
        // Any purge may have moved the next expiry, or hidden it from the alarm for a moment.
        self.watch_expiry();
        if !purged.is_empty() {
            self.dispose_all(purged, Fate::Expired, || self.refresh());
        }
    }

    /// While anybody waits for room, has the timer reclaim the slot of the next task to expire.
    pub(super) fn watch_expiry(&self) {
        let next = self.backlog.next_expiry().earlier(self.held.next_expiry());
        if next.is_never() || self.line.mode() == Mode::Empty {
            return;
        }
        let mut alarm = self.expiry_alarm.lock();
        if !alarm.as_ref().is_some_and(|it| it.rings_by(next)) {
            *alarm = self.at(next, |pool| {
                pool.expiry_alarm.lock().take();
                pool.reclaim();
            });
        }
    }
}
