//! A handle to submit with.

use std::sync::Arc;

use super::TaskBuilder;
use crate::pool::{Shared, ThreadPool};

/// Submits to a pool that something else owns, from [`ThreadPool::submitter`].
///
/// It has every submitting call of the pool. It does not keep the pool open, and dropping it never
/// blocks. Once the pool is shut down or gone, it gives [`Reason::ShutDown`](crate::Reason::ShutDown).
///
/// ```
/// let pool = poolsmith::presets::fixed(2).build()?;
/// let (submitter, late) = (pool.submitter(), pool.submitter());
/// let doubled = pool.submit(move || submitter.map(1..=3, |n| 2 * n).flatten().sum::<u8>())?;
/// assert_eq!(doubled.join()?, 12);
///
/// drop(pool);
/// assert_eq!(late.execute(|| ()).unwrap_err().reason(), poolsmith::Reason::ShutDown);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Submitter(Arc<Shared>);

impl ThreadPool {
    /// A cloneable handle that submits to this pool, for tasks and other threads to keep.
    pub fn submitter(&self) -> Submitter {
        Submitter(Arc::clone(&self.shared))
    }
}

impl Submitter {
    /// See [`ThreadPool::task`].
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(&self.0)
    }
}

// As for the pool itself.
impl std::panic::UnwindSafe for Submitter {}
impl std::panic::RefUnwindSafe for Submitter {}

crate::debug::summarise!(Submitter, |it| { state: it.0.census().state });
