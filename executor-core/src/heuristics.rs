//! The constants that trade one kind of speed for another, each with the case that it serves.
//!
//! Any value is correct. The cases are rows of the peer benchmark, which get slower without them.

use std::time::Duration;

/// The longest spin: about what it costs to park a thread and unpark it. Serves `round-trip`.
pub(crate) const SPIN_LIMIT: Duration = Duration::from_micros(30);
/// Pauses between two offers of the CPU to a thread that shares it. Serves `busy`. Also the most
/// between two looks at a stream of tasks, which serves `tokio`.
pub(crate) const PAUSES_PER_YIELD: u32 = 64;
/// A yield that takes longer than this has run another thread. Serves `busy` and `array-16`.
pub(crate) const LONE_YIELD: Duration = Duration::from_nanos(1200);
/// The most waits that a thread sits out after spinning in vain. Serves `trickle`.
pub(crate) const MOST_SKIPPED_SPINS: u8 = 31;

/// A worker times its tasks in windows of this many, so that it seldom reads the clock.
pub(crate) const WINDOW: usize = 32;
/// A worker that gets through a window in this time, and also finds the queue empty, needs no help.
/// Serves `hand-off` and `join-all` with spare workers.
pub(crate) const KEEPING_UP: Duration = Duration::from_micros(2 * WINDOW as u64);
/// How often the watching worker checks that the others still keep up.
pub(crate) const WATCH_INTERVAL: Duration = Duration::from_micros(50);
/// A worker that gets through a window in this time spends most of it on the queue, and so lets
/// [`BATCH`] tasks pile up. Serves `bounded` and `unbounded`.
pub(crate) const QUEUE_BOUND: Duration = Duration::from_nanos(200 * WINDOW as u64);
/// A submitter queues about one tiny task in each pause.
pub(crate) const BATCH: usize = 256;
/// Twice the most windows that a worker sits out after a pause in which too few did. Serves `tokio`,
/// `keys` and `recursive`.
pub(crate) const MOST_SKIPPED_PAUSES: u32 = 255;

/// The longest that blocked threads wait for half of the queue rather than for one slot, and that
/// newcomers may pass them. Serves `bounded` and `blocked`.
pub(crate) const BATCHING: Duration = Duration::from_millis(1);

/// A purge walks the queue. It is always worth this many steps for each task that it removes.
pub(crate) const STEPS_PER_PURGED_TASK: usize = 64;
/// Each further step puts off the next purge for expired tasks by this long, about ten times what
/// the step takes.
pub(crate) const REST_PER_STEP: Duration = Duration::from_nanos(200);

/// A worker notes the start of each task while its tasks take this long, a hundred readings of the
/// clock. Otherwise it leaves out up to [`MOST_UNTIMED`] in a row. Serves `bounded` and `unbounded`.
pub(crate) const WORTH_TIMING: Duration = Duration::from_micros(3);
/// The docs of [`Running`](crate::Running) give this number.
pub(crate) const MOST_UNTIMED: u32 = 63;

/// Freed blocks go from one thread to another so many at a time. Serves `large` and `dropped`.
pub(crate) const BLOCKS_PER_BATCH: usize = if cfg!(loom) { 2 } else { 64 };
/// Whoever uses a block prefetches the one that comes so many later. Serves the same.
pub(crate) const BLOCKS_AHEAD: usize = 4;
/// What the process keeps of unused blocks, beside those of each thread. The guide gives this number.
pub(crate) const DEPOT_BYTES: usize = 640 << 10;

/// A thread that has more events than this in a [`PUBLISHING`] period reports them to `metrics` in
/// batches. Serves `observed` and `json`.
#[cfg(feature = "metrics")]
pub(crate) const EVENTS_AT_ONCE: u32 = 256;
/// The longest that such a batch waits. The docs of `Builder::metrics` give this number.
#[cfg(feature = "metrics")]
pub(crate) const PUBLISHING: Duration = Duration::from_millis(10);
