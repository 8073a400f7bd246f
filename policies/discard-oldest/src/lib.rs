//! A `poolsmith` rejection policy that drops a queued task for the new one.
#![forbid(unsafe_code)]

use poolsmith_core::{Admission, Reason, Rejected, RejectionPolicy, SaturatedPool, Task};

/// Drops a queued task to make room for the new one. Use it where fresh work is worth more.
///
/// The queue picks the victim: the oldest task, or the oldest of the least urgent. The new task is
/// dropped instead if it is less urgent still, or if there is no victim, as with a hand-off.
///
/// ```
/// # use std::time::Duration;
/// use poolsmith::{JoinError, ThreadPool, policy::DiscardOldest, queue::ArrayQueue};
///
/// let pool = ThreadPool::builder(ArrayQueue::new(1)?, DiscardOldest).threads(1).build()?;
/// pool.execute(|| _ = poolsmith::sleep(Duration::MAX))?;
/// let queued = pool.submit(|| ())?;
///
/// pool.execute(|| ())?;
/// assert!(matches!(queued.join(), Err(JoinError::Discarded)));
/// # pool.shutdown_now();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct DiscardOldest;

impl RejectionPolicy for DiscardOldest {
    fn reject(&self, mut task: Task, pool: &SaturatedPool<'_>) -> Result<Admission, Rejected> {
        // It goes round again only when another submitter took the slot that was made.
        loop {
            let evicted = pool.evict_for(&task);
            task = match pool.retry(task) {
                Err(rejected) if rejected.reason() == Reason::Saturated => rejected.into_task(),
                settled => return settled,
            };
            if !evicted {
                return Ok(pool.discard(task));
            }
        }
    }
}
