//! Cooperative interrupts.
//!
//! No flag belongs to a thread: an interrupt is the pool's `Stop` state or a bit in the running
//! task's own cell. That is why one cannot leak into the next task.

use std::time::Duration;

use crate::sync::Deadline;
use crate::task::cell::{Header, running};

/// The running task was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the task was interrupted")]
pub struct Interrupted;

/// Its kind is `Other`, because loops such as `read_exact` try again after `ErrorKind::Interrupted`,
/// and an interrupt lasts.
///
/// ```
/// # use std::{io, time::Duration};
/// fn poll_device() -> io::Result<()> {
///     poolsmith::sleep(Duration::MAX)?;
///     Ok(())
/// }
/// # let pool = poolsmith::presets::single().build()?;
/// let polling = pool.submit(poll_device)?;
/// pool.shutdown_now();
/// assert!(polling.join()?.unwrap_err().downcast::<poolsmith::Interrupted>().is_ok());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl From<Interrupted> for std::io::Error {
    fn from(interrupted: Interrupted) -> Self {
        Self::other(interrupted)
    }
}

/// Whether the running task was asked to stop, by [`Handle::cancel`](crate::Handle::cancel) or
/// [`ThreadPool::shutdown_now`](crate::ThreadPool::shutdown_now). Asking does not clear it.
///
/// ```
/// let pool = poolsmith::presets::single().build()?;
/// let search = pool.submit(|| (0u64..).find(|_| poolsmith::interrupted()))?;
/// pool.shutdown_now();
/// assert!(search.join()?.is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn interrupted() -> bool {
    running::find(|cell| Some(cell.is_some_and(Header::is_interrupted))) == Some(true)
        || super::is_stopping()
}

/// Sleeps for `duration`, or until the running task is [`interrupted`].
///
/// ```
/// # use std::time::Duration;
/// let pool = poolsmith::presets::single().build()?;
/// let nap = pool.submit(|| poolsmith::sleep(Duration::from_secs(3600)))?;
/// pool.shutdown_now();
/// assert_eq!(nap.join()?, Err(poolsmith::Interrupted));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn sleep(duration: Duration) -> Result<(), Interrupted> {
    running::find(|cell| Some(cell.map(Header::unpark_on_interrupt)));
    if Deadline::after(duration).park_until(interrupted) {
        Err(Interrupted)
    } else {
        Ok(())
    }
}
