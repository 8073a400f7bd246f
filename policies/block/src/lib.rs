//! A `poolsmith` rejection policy that waits for room.
#![forbid(unsafe_code)]

use std::time::Duration;

use poolsmith_core::{Admission, Rejected, RejectionPolicy, SaturatedPool, Task};

/// Blocks the submitter until there is room, which gives back-pressure and loses nothing.
///
/// Shutdown wakes the waiters and hands their tasks back. A worker that submits to its own pool is
/// refused when no other worker is left to make room. A task whose deadline passes meanwhile comes
/// back as [`Expired`](poolsmith_core::Reason::Expired).
///
/// ```
/// # use std::time::Duration;
/// use poolsmith::{Reason, ThreadPool, policy::Block, queue::ArrayQueue};
///
/// let policy = Block::up_to(Duration::from_millis(1));
/// let pool = ThreadPool::builder(ArrayQueue::new(1)?, policy).threads(1).build()?;
/// pool.execute(|| _ = poolsmith::sleep(Duration::MAX))?;
/// pool.execute(|| ())?;
///
/// assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
/// # pool.shutdown_now();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Block {
    limit: Duration,
}

impl Block {
    /// Waits as long as it takes.
    pub const fn forever() -> Self {
        Self::up_to(Duration::MAX)
    }

    /// Waits at most `limit`, then hands the task back as
    /// [`Saturated`](poolsmith_core::Reason::Saturated).
    pub const fn up_to(limit: Duration) -> Self {
        Self { limit }
    }
}

impl RejectionPolicy for Block {
    fn reject(&self, task: Task, pool: &SaturatedPool<'_>) -> Result<Admission, Rejected> {
        pool.wait_for_room(task, self.limit)
    }
}
