//! An ordered, lazy, parallel map.

use std::collections::VecDeque;
use std::iter::Fuse;
use std::sync::Arc;

use super::{Handle, TaskBuilder};
use crate::sync::Deadline;
use crate::task::JoinError;

/// The results of [`ThreadPool::map`](crate::ThreadPool::map), in the order of the input.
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

impl<'pool> TaskBuilder<'pool> {
    /// [`ThreadPool::map`](crate::ThreadPool::map) with these options.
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
            in_flight: 4 * self.pool.census().max,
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

crate::debug::summarise!(Map<'pool, I, F, T>, |it| { in_flight: it.in_flight });
