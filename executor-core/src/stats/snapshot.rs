//! The figures that a pool shows.

use super::Timing;

/// A pool's counters and gauges, from [`ThreadPool::stats`](crate::ThreadPool::stats).
///
/// The figures are read one after another while the pool works. At rest, `attempts` equals
/// [`settled`](Self::settled) plus `scheduled`. A cancelled or expired task is counted when it leaves
/// the queue.
///
/// ```
/// let pool = poolsmith::presets::fixed(2).build()?;
/// pool.submit(|| ())?.join()?;
/// pool.shutdown();
/// pool.execute(|| ()).unwrap_err();
///
/// let stats = pool.stats();
/// assert_eq!((stats.completed, stats.rejected), (1, 1));
/// assert_eq!(stats.attempts, stats.settled());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Workers, idle or not.
    pub threads: usize,
    /// The most workers that there have been.
    pub peak_threads: usize,
    /// Workers that are running a task.
    pub active: usize,
    /// Tasks that wait to start: in the queue, for their key, or for room after they came due.
    pub queued: usize,
    /// The part of `queued` that waits behind another task of its [key](crate::TaskBuilder::key).
    pub waiting_for_key: usize,
    /// [Delayed](crate::TaskBuilder::after) tasks that are not due yet. A periodic task is one.
    pub scheduled: usize,

    /// Tasks submitted, by any call and with any result.
    pub attempts: u64,
    /// Tasks that ran and returned.
    pub completed: u64,
    /// The part of `completed` that ran on the submitting thread because the pool was full.
    pub ran_in_caller: u64,
    /// Tasks that ran and panicked.
    pub panicked: u64,
    /// Tasks that were refused and handed back.
    pub rejected: u64,
    /// Tasks that the policy dropped, on arrival or from the queue.
    pub discarded: u64,
    /// Tasks that were cancelled before they started, or were not due at the shutdown.
    pub cancelled: u64,
    /// Tasks that did not start within their limit, in the queue or while they waited for room.
    pub expired: u64,
    /// Tasks that [`shutdown_now`](crate::ThreadPool::shutdown_now) handed back.
    pub drained: u64,
    /// Tasks that the policy passed on, such as to another pool.
    pub forwarded: u64,
    /// Accepted tasks that were dropped because no thread could be started.
    pub abandoned: u64,

    /// Runs of [periodic](crate::TaskBuilder::every) tasks that were skipped, because the run before
    /// them had not ended.
    pub missed_ticks: u64,
    /// Workers that got no thread, or whose thread failed before it could take a task.
    pub failed_starts: u64,
    /// Panics in hooks, factories, wakers, destructors and `metrics` recorders. They are not the
    /// fate of any task.
    pub stray_panics: u64,
    /// Wait and run times, if [switched on](crate::Builder::timing).
    pub timing: Option<Timing>,
}

impl Stats {
    /// The tasks that have met their fate, whichever it was.
    pub fn settled(&self) -> u64 {
        let ran = self.completed + self.panicked;
        let dropped = self.discarded + self.cancelled + self.expired + self.abandoned;
        ran + dropped + self.rejected + self.drained + self.forwarded
    }
}
