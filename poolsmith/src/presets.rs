//! Three common pools, as builders that can be adjusted further.
//!
//! Unlike Java's, each is bounded in both tasks and threads. At its bound it makes the submitter
//! wait, so it loses nothing.
//!
//! ```
//! let pool = poolsmith::presets::fixed(4).name("images").build()?;
//! assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::policy::Block;
use crate::queue::{LinkedQueue, SynchronousQueue};
use crate::{Builder, ThreadPool};

const QUEUED: usize = 65_536;
const CACHED_THREADS: usize = 512;

/// `threads` threads behind a linked queue of at most 65,536 tasks.
pub fn fixed(threads: usize) -> Builder {
    let queue = LinkedQueue::bounded(QUEUED).expect("the capacity is not zero");
    ThreadPool::builder(queue, Block::forever()).threads(threads)
}

/// One thread, which runs tasks one at a time in the order of their arrival. A task that waits for
/// a later one first runs those in between.
pub fn single() -> Builder {
    fixed(1).strict_order()
}

/// A thread for each concurrent task, up to 512, with no queue. A thread leaves after a minute
/// without work. This suits tasks that block.
pub fn cached() -> Builder {
    ThreadPool::builder(SynchronousQueue::new(), Block::forever())
        .core_threads(0)
        .max_threads(CACHED_THREADS)
}
