//! Workers that wait for their own pool, of which one must give up if all of them do.

use std::cell::Cell;
use std::rc::Rc;

use super::PoolId;
use super::context::{Context, current};
use crate::sync::Ordering::SeqCst;

/// A worker that waits for its own pool, and so makes no room in it.
pub(crate) struct Stall {
    context: Rc<Context>,
    counted: Cell<bool>,
}

/// Counts the calling thread as stalled, if it is a worker of `pool`.
pub(crate) fn stall_within(pool: PoolId) -> Option<Stall> {
    let context = current().filter(|context| context.pool.id == pool)?;
    context.pool.room.stalled.fetch_add(1, SeqCst);
    let counted = Cell::new(true);
    Some(Stall { context, counted })
}

impl Stall {
    /// For a worker that can give up: whether it must, because every worker is stalled. Of several
    /// that ask, one is told so.
    pub(crate) fn must_end(&self) -> bool {
        let pool = &self.context.pool;
        let last = |stalled: usize| (stalled >= pool.control.load().workers()).then(|| stalled - 1);
        let ends = pool.room.stalled.fetch_update(SeqCst, SeqCst, last).is_ok();
        self.counted.set(!ends);
        ends
    }

    /// For a worker that cannot give up: has the others check whether one of them must.
    pub(crate) fn persist(self) -> Self {
        let pool = &self.context.pool;
        if pool.room.stalled.load(SeqCst) >= pool.control.load().workers() {
            pool.recall_waiters();
        }
        self
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        if self.counted.get() {
            self.context.pool.room.stalled.fetch_sub(1, SeqCst);
        }
    }
}
