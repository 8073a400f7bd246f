//! A worker that runs the task that it waits for, so that tasks can wait for tasks.

use std::rc::Rc;
use std::time::Duration;

use super::context::{Context, current, worker_of};
use super::{Fate, Shared};
use crate::handle::CellRef;
use crate::sync::Ordering::SeqCst;
use crate::task::Runner;
use crate::wait::Deadline;
use crate::{JoinError, Outcome, Task, TaskInfo};

/// Past this many tasks on its stack, a joiner leaves the next one to another worker if it can.
const DEEP: usize = 128;
/// How long a worker leaves a task to a free one before it looks again.
const HEAD_START: Duration = Duration::from_millis(1);

/// A worker that runs a task within the one that waits for it.
struct Helper<'a>(&'a Context, TaskInfo);

impl Runner for Helper<'_> {
    fn starting(&self) {
        self.0.depth.update(|depth| depth + 1);
        self.0.before(self.1);
    }

    fn finished(&self, outcome: Outcome<'_>) {
        self.0.after(self.1, outcome);
        self.0.depth.update(|depth| depth - 1);
    }

    fn skipped(&self, fate: Option<Fate>) {
        self.0.pool.skipped(fate);
    }

    fn stray_panic(&self) {
        self.0.pool.stray_panic();
    }
}

/// The calling thread as a worker that helps. A task that was handed off has a worker already.
fn helper() -> Option<Rc<Context>> {
    current().filter(|context| !context.pool.hands_off)
}

/// Whether [`run_if_own`] would run the task.
pub(crate) fn is_own(cell: &CellRef) -> bool {
    helper().is_some_and(|context| cell.is_unclaimed_in(context.pool.id))
}

/// Runs an unstarted task on the calling thread, if that is a worker of the pool that holds it.
pub(crate) fn run_if_own(cell: &CellRef, task: TaskInfo) -> bool {
    let Some(context) = helper() else {
        return false;
    };
    let Some(claimed) = cell.claim_within(context.pool.id) else {
        return false;
    };
    context.pool.note_spent();
    claimed.run(&Helper(&context, task));
    true
}

/// Whether the calling thread is a worker whose stack holds many tasks.
pub(crate) fn is_deep() -> bool {
    current().is_some_and(|context| context.depth.get() >= DEEP)
}

impl Shared {
    /// Until when a worker should wait rather than run a task itself, because another is free or
    /// has just taken the last task. `None` if there is no such worker.
    pub(crate) fn head_start(&self) -> Option<Deadline> {
        let is_coming = self.idle.workers() > 0
            || self.threads.starting.load(SeqCst) > 0
            || !self.hands_off && self.queue.is_empty();
        is_coming.then(|| Deadline::after(HEAD_START))
    }

    /// Ends a wait for room that brought none. A worker of the pool runs the task like any other.
    /// Another thread stops waiting only when the task is late.
    pub(super) fn run_here(&self, task: Task) {
        let info = task.info();
        match worker_of(self.id) {
            Some(context) => self.run_nested(task, &Helper(&context, info)),
            None => self.dispose(task, Fate::Expired, JoinError::Expired),
        }
    }
}
