//! An ordered, lazy, parallel map.

use std::collections::VecDeque;
use std::fmt;
use std::iter::Fuse;
use std::sync::Arc;

use crate::wait::Deadline;
use crate::{Handle, JoinError, TaskBuilder, ThreadPool};

/// The results of [`ThreadPool::map`], in the order of the input.
///
/// Dropping it [cancels](Handle::cancel) the tasks in flight.
#[must_use = "a map does nothing until it is iterated"]
pub struct Map<'pool, I, F, T> {
    options: TaskBuilder<'pool>,
    items: Fuse<I>,
    f: Arc<F>,
    window: VecDeque<Handle<T>>,
    in_flight: usize,
}

impl ThreadPool {
    /// Applies `f` to each item on the pool, and yields the results in order.
    ///
    /// Items are drawn as results are taken, so memory stays bounded and the input may be endless.
    /// The tasks wait for room, whatever the policy.
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let squares = pool.map(1_u64.., |n| n * n).in_flight(8);
    /// assert_eq!(squares.take(3).collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn map<I, F, T>(&self, items: I, f: F) -> Map<'_, I::IntoIter, F, T>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        self.task().map(items, f)
    }
}

impl<'pool> TaskBuilder<'pool> {
    /// [`ThreadPool::map`] with these options.
    pub fn map<I, F, T>(self, items: I, f: F) -> Map<'pool, I::IntoIter, F, T>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        Map {
            options: self,
            items: items.into_iter().fuse(),
            f: Arc::new(f),
            window: VecDeque::new(),
            in_flight: 4 * self.pool.max_threads(),
        }
    }
}

impl<I, F, T> Map<'_, I, F, T> {
    /// Sets how many items may be drawn ahead of the results taken, at least 1. The default is four
    /// for each thread that the pool may have.
    pub fn in_flight(mut self, items: usize) -> Self {
        self.in_flight = items.max(1);
        self
    }
}

impl<I, F, T> Iterator for Map<'_, I, F, T>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
    type Item = Result<T, JoinError>;

    fn next(&mut self) -> Option<Self::Item> {
        let missing = self.in_flight.saturating_sub(self.window.len());
        for item in self.items.by_ref().take(missing) {
            let f = Arc::clone(&self.f);
            self.window
                .push_back(self.options.send_waiting(move || f(item), Deadline::NEVER));
        }
        self.window.pop_front().map(Handle::join)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (low, high) = self.items.size_hint();
        let ahead = self.window.len();
        (
            low.saturating_add(ahead),
            high.and_then(|high| high.checked_add(ahead)),
        )
    }
}

impl<I, F, T> Drop for Map<'_, I, F, T> {
    fn drop(&mut self) {
        self.window
            .iter()
            .rev()
            .for_each(|handle| _ = handle.cancel());
    }
}

impl<I, F, T> fmt::Debug for Map<'_, I, F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map")
            .field("in_flight", &self.in_flight)
            .finish_non_exhaustive()
    }
}
