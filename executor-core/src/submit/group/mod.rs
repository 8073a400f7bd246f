//! Results in the order in which their tasks finish.

mod helping;
mod race;

use std::collections::BTreeMap;
use std::fmt;
use std::future::poll_fn;
use std::ops::ControlFlow::{self, Continue};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::handle::Watcher;
use crate::pool::WhenFull;
use crate::sync::Mutex;
use crate::wait::{self, Deadline, Spin};
use crate::{Handle, JoinError, Rejected, TaskBuilder, ThreadPool};
use race::Race;

/// Tasks whose results are taken in finishing order, from [`ThreadPool::group`].
///
/// Each result comes with the index that [`submit`](Self::submit) returned. Dropping the group
/// [cancels](Handle::cancel) the tasks whose results were not taken.
///
/// A worker of the pool that waits for a result while no other worker is free runs the oldest
/// unstarted task of the group itself, and sees no other result until that has ended. For tasks that
/// run until they are interrupted, use [`invoke_any`](ThreadPool::invoke_any) or a time limit.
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
    bell: Arc<Bell>,
    finished: flume::Receiver<usize>,
    pub(super) race: Arc<Race>,
}

/// The waker is kept out of the channel, which would call it under a lock that a panic poisons.
struct Bell {
    sender: flume::Sender<usize>,
    waker: Mutex<Option<Waker>>,
}

struct Announce {
    index: usize,
    bell: Arc<Bell>,
}

impl Watcher for Announce {
    fn done(&self) {
        // The group may be gone.
        _ = self.bell.sender.send(self.index);
        let waker = self.bell.waker.lock().take();
        waker.into_iter().for_each(Waker::wake);
    }
}

/// A task's index in its group, and its result.
type Finished<T> = (usize, Result<T, JoinError>);

impl ThreadPool {
    /// Begins a [`Group`] of tasks.
    pub fn group<T>(&self) -> Group<'_, T> {
        self.task().group()
    }
}

impl<'pool> TaskBuilder<'pool> {
    /// Begins a [`Group`] of tasks with these options.
    pub fn group<T>(self) -> Group<'pool, T> {
        let (sender, finished) = flume::unbounded();
        Group {
            options: self,
            pending: BTreeMap::new(),
            submitted: 0,
            helped: 0,
            bell: Arc::new(Bell {
                sender,
                waker: Mutex::default(),
            }),
            race: Arc::default(),
            finished,
        }
    }
}

impl<T: Send + 'static> Group<'_, T> {
    /// Submits a task as [`ThreadPool::submit`] does, and returns its index, counting from 0.
    pub fn submit(&mut self, f: impl FnOnce() -> T + Send + 'static) -> Result<usize, Rejected> {
        let watcher = self.next_watcher();
        let index = watcher.index;
        let (handle, admission) = self.options.send_watched(f, watcher, WhenFull::AskPolicy);
        admission?;
        self.pending.insert(index, handle);
        Ok(index)
    }

    /// Submits whatever the policy. The results that come while the task waits for room go to
    /// `meanwhile`, which can end the wait and so cancel the task.
    pub(super) fn submit_waiting<B>(
        &mut self,
        limit: Deadline,
        f: impl FnOnce() -> T + Send + 'static,
        mut meanwhile: impl FnMut(Finished<T>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (options, watcher) = (self.options.start_by(limit), self.next_watcher());
        let index = watcher.index;
        let (handle, waiter) = options.send_or_line_up(f, watcher);
        self.pending.insert(index, handle);
        let Some(mut waiter) = waiter else {
            return Continue(());
        };
        let (deadline, waker) = (options.deadline(), wait::thread_waker());
        let helps = limit.is_never() && options.pool.is_own_worker();
        loop {
            let handle = &self.pending[&index];
            match waiter.poll(&waker) {
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(it)) => _ = handle.revoke(JoinError::Rejected(it.reason())),
                Poll::Pending if deadline.has_passed() => _ = handle.revoke(JoinError::Expired),
                Poll::Pending => {
                    if let Poll::Ready(done) = self.poll_finished(&waker) {
                        self.take(done).into_iter().try_for_each(&mut meanwhile)?;
                    } else if !helps {
                        deadline.park();
                    } else if self.make_room(&mut waiter, index) {
                        return Continue(());
                    }
                    continue;
                }
            }
            return Continue(());
        }
    }

    fn next_watcher(&mut self) -> Announce {
        self.submitted += 1;
        Announce {
            index: self.submitted - 1,
            bell: Arc::clone(&self.bell),
        }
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
        while !self.is_empty() {
            let index = poll_fn(|context| self.poll_finished(context.waker())).await;
            if let Some(finished) = self.take(index) {
                return Some(finished);
            }
        }
        None
    }

    fn poll_finished(&self, waker: &Waker) -> Poll<usize> {
        let waker = waker.clone();
        let _replaced = self.bell.waker.lock().replace(waker);
        self.finished.try_recv().map_or(Poll::Pending, Poll::Ready)
    }

    pub(super) fn next_by(&mut self, deadline: Deadline) -> Option<Finished<T>> {
        while !self.is_empty() {
            let index = match deadline.remaining() {
                Some(left) => self.finished.recv_timeout(left).ok()?,
                None => self.wait()?,
            };
            if let Some(finished) = self.take(index) {
                return Some(finished);
            }
        }
        None
    }

    fn wait(&mut self) -> Option<usize> {
        if self.options.pool.is_own_worker() {
            return Some(self.wait_as_worker());
        }
        let look = || self.finished.try_recv().ok();
        look()
            .or_else(|| Spin::new().until(16, look))
            .or_else(|| self.finished.recv().ok())
    }

    /// A rejected task announces its end too, but is not pending.
    fn take(&mut self, index: usize) -> Option<Finished<T>> {
        Some((index, self.pending.remove(&index)?.join()))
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

impl<T> fmt::Debug for Group<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
