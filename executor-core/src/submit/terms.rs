//! What the one who waits for a task can do about it before it starts.

use crate::pool::{self, Context};
use crate::sync::Deadline;
use crate::task::cell::{CellRef, Claim, Ticket};
use crate::task::{JoinError, Key, PoolId, Task, TaskInfo, Wait};

/// What it takes, besides its cell, to run a task in the place of a worker.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) info: TaskInfo,
    pub(super) start_by: Deadline,
    pub(super) key: Option<Key>,
}

impl Terms {
    #[inline(always)]
    pub(super) fn task(self, ticket: Ticket) -> Task {
        Task::with_terms(ticket, self.info, self.start_by, self.key)
    }

    /// Takes a step toward the end of an unstarted task: it expires if it is late, and otherwise a
    /// `worker` of its pool helps. Returns false if there is nothing to do.
    pub(super) fn help(self, cell: &CellRef, worker: Option<&Context>) -> bool {
        if self.start_by.has_passed() {
            return revoke(cell, JoinError::Expired);
        }
        let Some(worker) = worker else {
            return false;
        };
        if self.fail_if_behind_caller(cell) {
            return true;
        }
        // Whoever stopped the pool may hold the task until this thread has ended.
        let handed_back = || pool::is_stopping() && cell.owner() == PoolId::NONE;
        worker.help(cell, self.info, self.key)
            || handed_back() && revoke(cell, JoinError::Cancelled)
    }

    /// For a caller that would wait for it without a limit.
    pub(super) fn fail_if_behind_caller(self, cell: &CellRef) -> bool {
        self.is_behind_caller(cell) && revoke(cell, JoinError::Deadlock)
    }

    /// Whether the task waits, or will wait, for a key that the calling thread holds.
    pub(super) fn is_behind_caller(self, cell: &CellRef) -> bool {
        let waits = |owner: &PoolId| matches!(owner.wait(), Some(Wait::Key | Wait::Time));
        let owner = || cell.owner_if_unclaimed().filter(waits);
        (self.key).is_some_and(|key| owner().is_some_and(|it| key.is_held_by_caller(it.pool())))
    }
}

/// Resolves the task with `error`, and says whether it had not started.
pub(super) fn revoke(cell: &CellRef, error: JoinError) -> bool {
    let claim = match error {
        JoinError::Expired => Claim::Expired,
        _ => Claim::Cancelled,
    };
    let claimed = cell.claim(claim);
    claimed
        .map(|(claimed, owner)| pool::revoke(cell, owner, claimed, error))
        .is_some()
}

/// Keeps the task from starting, or else interrupts it. Says whether it had not started.
pub(super) fn cancel(cell: &CellRef) -> bool {
    if cell.is_done() {
        return false;
    }
    let unstarted = revoke(cell, JoinError::Cancelled);
    if !unstarted {
        cell.interrupt();
    }
    unstarted
}
