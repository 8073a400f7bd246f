//! A task's options.

use std::hash::Hash;
use std::time::Duration;

use crate::pool::Shared;
use crate::sync::{Deadline, Instant};
use crate::task::{Key, TaskInfo};

/// The options of one task, from [`ThreadPool::task`](crate::ThreadPool::task).
///
/// ```
/// use std::time::Duration;
/// use poolsmith::{ThreadPool, policy::Abort, queue::PriorityQueue};
///
/// let pool = ThreadPool::builder(PriorityQueue::unbounded(), Abort).build()?;
/// let quote = pool.task().priority(5).start_within(Duration::from_secs(60)).submit(|| 42)?;
/// assert_eq!(quote.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct TaskBuilder<'pool> {
    pub(super) pool: &'pool Shared,
    pub(super) options: Options,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub(super) info: TaskInfo,
    pub(super) start_within: Option<Duration>,
    pub(super) name: Option<&'static str>,
    pub(super) key: Option<Key>,
    pub(super) due: Option<Due>,
    pub(super) fixed_delay: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Due {
    /// From the submitting call.
    After(Duration),
    At(Deadline),
}

impl Due {
    #[inline]
    pub(super) fn time(self) -> Deadline {
        match self {
            Self::After(delay) => Deadline::after(delay),
            Self::At(time) => time,
        }
    }
}

impl<'pool> TaskBuilder<'pool> {
    #[inline]
    pub(super) fn new(pool: &'pool Shared) -> Self {
        let options = Options::default();
        Self { pool, options }
    }

    /// Whether the calling thread is within a task that has the same key.
    pub(super) fn has_callers_key(self) -> bool {
        (self.options.key).is_some_and(|key| key.is_held_by_caller(self.pool.id))
    }

    /// Sets how urgent the task is, for a queue that orders by it. Higher runs first, and the
    /// default is 0.
    #[inline]
    pub fn priority(mut self, priority: i32) -> Self {
        self.options.info.priority = priority;
        self
    }

    /// Labels the task, such as with its tenant, for the fair queue and for custom parts and hooks.
    #[inline]
    pub fn tag(mut self, tag: u32) -> Self {
        self.options.info.tag = tag;
        self
    }

    /// Names the task for [`ThreadPool::running`](crate::ThreadPool::running) and the
    /// [shutdown report](crate::ShutdownReport::running).
    #[inline]
    pub fn name(mut self, name: &'static str) -> Self {
        self.options.name = Some(name);
        self
    }

    /// Drops the task unrun if it has not started this long after it was submitted, or was
    /// [due](Self::after).
    ///
    /// Its slot then goes to whoever needs it, and its handle resolves as
    /// [`JoinError::Expired`](crate::JoinError::Expired). A blocking join returns at the deadline. An
    /// awaited handle may resolve only when a worker reaches the task. A wait for room ends at the
    /// deadline, with [`Reason::Expired`](crate::Reason::Expired).
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::single().build()?;
    /// pool.execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    ///
    /// let late = pool.task().start_within(Duration::from_millis(1)).submit(|| ())?;
    /// assert!(matches!(late.join(), Err(poolsmith::JoinError::Expired)));
    /// # pool.shutdown_now();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn start_within(mut self, limit: Duration) -> Self {
        self.options.start_within = Some(limit);
        self
    }

    /// Runs the task after every earlier one with this key has ended, and before any later one starts.
    /// Tasks with other keys run beside it.
    ///
    /// ```
    /// # use std::sync::{Arc, Mutex};
    /// let pool = poolsmith::presets::fixed(4).build()?;
    /// let entries = Arc::new(Mutex::new(Vec::new()));
    /// for amount in 0..100 {
    ///     let entries = Arc::clone(&entries);
    ///     pool.task().key("account 7").execute(move || entries.lock().unwrap().push(amount))?;
    /// }
    /// drop(pool);
    /// assert!(entries.lock().unwrap().iter().copied().eq(0..100));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// - A task whose key is busy holds no worker. It is accepted if the queue could hold it beside the
    ///   others that wait for a key, so never on a hand-off. Otherwise the policy decides, as for a
    ///   full queue. When its turn comes it joins the queue, behind what is there.
    /// - A submitter that waits for room, or to run the task itself, keeps the task's place. But a
    ///   keyed task is refused rather than block like that behind a key, as two could block each other.
    /// - A worker that joins the task first runs the earlier ones of the key. It cannot pick one
    ///   without a handle out of the queue. If every other worker waits too, it then runs what is
    ///   queued, as under [strict order](crate::Builder::strict_order).
    /// - Keys are like locks: two keyed tasks that each join a task of the other's key deadlock.
    /// - A delayed task takes its place when it is due.
    ///
    /// The pool keeps a 64-bit hash of the key, with a random seed, and only while the key is busy.
    /// Keys that hash alike, as a `String` and its `&str` do, are the same key.
    #[inline]
    pub fn key(mut self, key: impl Hash) -> Self {
        self.options.key = Some(Key::of(key));
        self
    }

    /// Runs the task no earlier than this long after it is submitted.
    ///
    /// ```
    /// # use std::time::{Duration, Instant};
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let (began, delay) = (Instant::now(), Duration::from_millis(5));
    /// assert!(pool.task().after(delay).submit(Instant::now)?.join()? >= began + delay);
    ///
    /// let reminder = pool.task().after(Duration::from_secs(3600)).submit(|| println!("late"))?;
    /// assert!(reminder.cancel());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// - The call returns at once. It is refused only after a shutdown, beyond
    ///   [`max_timers`](crate::Builder::max_timers), or if the timer can get no thread.
    /// - A task that is due and finds the pool full waits for room, ahead of submitters and whatever
    ///   the policy. Tasks that are due together go in the order of submission.
    /// - [`shutdown`](crate::ThreadPool::shutdown) cancels what is not due, and
    ///   [`shutdown_now`](crate::ThreadPool::shutdown_now) hands it back. A task that is handed back has
    ///   lost its delay.
    #[inline]
    pub fn after(mut self, delay: Duration) -> Self {
        self.options.due = Some(Due::After(delay));
        self
    }

    /// Runs the task no earlier than `time`, which may have passed. See [`after`](Self::after).
    ///
    /// ```
    /// # use std::time::{Duration, Instant};
    /// # let pool = poolsmith::presets::fixed(2).build()?;
    /// let noon = Instant::now() + Duration::from_millis(5);
    /// assert!(pool.task().at(noon).submit(Instant::now)?.join()? >= noon);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn at(mut self, time: Instant) -> Self {
        self.options.due = Some(Due::At(Deadline::at(Some(time))));
        self
    }

    /// Has [`every`](Self::every) count each period from the end of the run before it.
    #[inline]
    pub fn fixed_delay(mut self) -> Self {
        self.options.fixed_delay = true;
        self
    }
}

crate::debug::summarise!(TaskBuilder<'pool>, |it| {
    priority: it.options.info.priority, tag: it.options.info.tag, name: it.options.name,
    start_within: it.options.start_within
});
