//! Results in the order in which their tasks finish.

mod race;

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

pub(super) use race::Race;

use super::sending::admitted;
use super::wait::{Awaited, Help, WakerSlot, wait};
use super::{Handle, TaskBuilder};
use crate::pool::{Caller, Context, WhenFull, worker_of};
use crate::sync::Deadline;
use crate::task::cell::Watcher;
use crate::task::{JoinError, Rejected};

/// Tasks whose results are taken in finishing order, from [`ThreadPool::group`](crate::ThreadPool::group).
///
/// Each result comes with the index that [`submit`](Self::submit) returned. Dropping the group
/// [cancels](Handle::cancel) the tasks whose results were not taken.
///
/// A worker of the pool that waits for a result while no other worker is free runs the oldest
/// unstarted task of the group itself, and sees no other result until that has ended. For tasks that
/// run until they are interrupted, use [`invoke_any`](crate::ThreadPool::invoke_any) or a time limit.
///
/// ```
/// let pool = poolsmith::presets::fixed(2).build()?;
/// let mut squares = pool.group();
/// for n in 0..10_usize {
///     squares.submit(move || n * n)?;
/// }
/// for (index, square) in squares {
///     assert_eq!(square?, index * index);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Group<'pool, T> {
    options: TaskBuilder<'pool>,
    pending: BTreeMap<usize, Handle<T>>,
    submitted: usize,
    /// The tasks below this index are not for this thread to run.
    helped: usize,
    mailbox: Arc<Mailbox>,
    finished: flume::Receiver<usize>,
    /// A task that has finished, and is the next to be taken.
    next: Option<usize>,
}

/// The waker is kept out of the channel, which would call it under a lock that a panic poisons.
struct Mailbox {
    sender: flume::Sender<usize>,
    waker: WakerSlot,
}

struct Announce {
    index: usize,
    mailbox: Arc<Mailbox>,
}

impl Watcher for Announce {
    fn done(&self) {
        // The group may be gone.
        _ = self.mailbox.sender.send(self.index);
        self.mailbox.waker.wake();
    }
}

/// A task's index in its group, and its result.
type Finished<T> = (usize, Result<T, JoinError>);

impl<'pool> TaskBuilder<'pool> {
    /// Begins a [`Group`] of tasks with these options.
    pub fn group<T>(self) -> Group<'pool, T> {
        let ((sender, finished), waker) = (flume::unbounded(), WakerSlot::default());
        Group {
            options: self,
            pending: BTreeMap::new(),
            submitted: 0,
            helped: 0,
            mailbox: Arc::new(Mailbox { sender, waker }),
            finished,
            next: None,
        }
    }
}

impl<T: Send + 'static> Group<'_, T> {
    /// Submits a task as [`ThreadPool::submit`](crate::ThreadPool::submit) does, and returns its index, counting from 0.
    ///
    /// A worker of the pool runs the task itself where it would be refused after waiting for room, or
    /// after [`shutdown`](crate::ThreadPool::shutdown).
    pub fn submit(&mut self, f: impl FnOnce() -> T + Send + 'static) -> Result<usize, Rejected> {
        self.send(f, WhenFull::AskPolicy(Caller::Group))
    }

    /// [`submit`](Self::submit), but a saturated pool refuses without asking the policy.
    pub fn try_submit(
        &mut self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<usize, Rejected> {
        self.send(f, WhenFull::Refuse)
    }

    /// Submits a task as [`ThreadPool::submit_async`](crate::ThreadPool::submit_async) does, and
    /// returns its index.
    ///
    /// ```
    /// # let pool = poolsmith::presets::fixed(2).build()?;
    /// # pollster::block_on(async {
    /// let (mut squares, mut sum) = (pool.group(), 0);
    /// squares.try_submit(|| 3 * 3)?;
    /// squares.submit_async(|| 4 * 4).await?;
    /// while let Some((_, square)) = squares.next_async().await {
    ///     sum += square?;
    /// }
    /// assert_eq!(sum, 25);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn submit_async(
        &mut self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> Result<usize, Rejected> {
        let watcher = self.next_watcher();
        let index = watcher.index;
        let options = self.options;
        let handle = admitted(|| options.send_or_line_up(f, watcher, Deadline::NEVER)).await?;
        self.pending.insert(index, handle);
        Ok(index)
    }

    fn send(
        &mut self,
        f: impl FnOnce() -> T + Send + 'static,
        when_full: WhenFull,
    ) -> Result<usize, Rejected> {
        let watcher = self.next_watcher();
        let index = watcher.index;
        let (handle, admission) = self.options.send_watched(f, watcher, when_full);
        admission?;
        self.pending.insert(index, handle);
        Ok(index)
    }
}

impl<T> Group<'_, T> {
    /// The number of results not taken yet.
    pub fn len(&self) -> usize {
        self.pending.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// The next result, or `None` if the group [is empty](Self::is_empty) or `limit` passes.
    pub fn next_timeout(&mut self, limit: Duration) -> Option<Finished<T>> {
        self.next_by(Deadline::after(limit))
    }

    /// The next result, or `None` if the group is empty. Dropping the future loses no result.
    ///
    /// ```
    /// # let pool = poolsmith::presets::fixed(2).build()?;
    /// let mut group = pool.group();
    /// group.submit(|| 42)?;
    /// # pollster::block_on(async {
    /// while let Some((index, result)) = group.next_async().await {
    ///     assert_eq!((index, result?), (0, 42));
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn next_async(&mut self) -> Option<Finished<T>> {
        let poll = poll_fn(|context| {
            self.register(context.waker().clone());
            match self.is_done() {
                true => Poll::Ready(self.take_next()),
                false => Poll::Pending,
            }
        });
        poll.await
    }

    fn next_by(&mut self, limit: Deadline) -> Option<Finished<T>> {
        self.fail_behind_caller(limit);
        wait(worker_of(self.options.pool.id), limit, self);
        self.take_next()
    }

    /// Ends a task that a wait until `limit` would never see end, because the caller holds its key.
    fn fail_behind_caller(&self, limit: Deadline) {
        if limit.is_never() && self.options.has_callers_key() {
            (self.pending.values().take(1))
                .for_each(|it| _ = it.terms.fail_if_behind_caller(it.cell()));
        }
    }

    fn take_next(&mut self) -> Option<Finished<T>> {
        let index = self.next.take()?;
        Some((index, self.pending.remove(&index)?.join()))
    }

    fn next_watcher(&mut self) -> Announce {
        self.submitted += 1;
        Announce {
            index: self.submitted - 1,
            mailbox: Arc::clone(&self.mailbox),
        }
    }

    /// The first task below `end` that `worker` could run, now or once the pool holds it no longer.
    fn oldest_unstarted(&mut self, worker: &Context, end: usize) -> Option<usize> {
        for (&index, handle) in self.pending.range(self.helped..end.max(self.helped)) {
            if worker.can_help(handle.cell()) {
                return Some(index);
            }
            // This ends a task that is late, or that a stopped pool has handed back.
            handle.help(Some(worker));
            self.helped = index + 1;
        }
        None
    }
}

impl<T> Awaited for Group<'_, T> {
    const PAUSES: u32 = 16;

    fn is_done(&mut self) -> bool {
        // A rejected task announces its end too, but is not pending.
        let is_pending = |index: &usize| self.pending.contains_key(index);
        self.next = (self.next).or_else(|| self.finished.try_iter().find(is_pending));
        self.next.is_some() || self.is_empty()
    }

    fn register(&mut self, waker: Waker) {
        self.mailbox.waker.register(waker);
    }

    fn help(&mut self, worker: Option<&Context>) -> Help {
        let oldest = worker.and_then(|it| self.oldest_unstarted(it, self.submitted));
        let Some((worker, index)) = worker.zip(oldest) else {
            return Help::WaitUntil(Deadline::NEVER);
        };
        // A worker that runs a task sees no other result meanwhile, so a free worker comes first.
        let help = || self.pending[&index].help_or_wait(worker);
        worker
            .head_start_on(self.pending[&index].cell())
            .map_or_else(help, Help::WaitUntil)
    }
}

/// Waits for each next result, and ends when the group is empty.
impl<T> Iterator for Group<'_, T> {
    type Item = Finished<T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_by(Deadline::NEVER)
    }
}

impl<T> Drop for Group<'_, T> {
    fn drop(&mut self) {
        // From the back, so that a worker freed by an interrupt finds nothing of the group to start.
        self.pending
            .values()
            .rev()
            .for_each(|handle| _ = handle.cancel());
    }
}

crate::debug::summarise!(Group<'pool, T>, |it| { len: it.len() });
