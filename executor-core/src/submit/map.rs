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
    window: Window<I, F, T>,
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
            window: Window::new(self, items.into_iter(), f),
        }
    }
}

impl<I, F, T> Map<'_, I, F, T> {
    /// Sets how many items may be drawn ahead of the results taken, at least 1. The default is four
    /// for each thread that the pool may have.
    pub fn in_flight(mut self, items: usize) -> Self {
        self.window.resize(items);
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
        self.window.next(|f, item| {
            self.options
                .send_waiting(move || (f(item), f), Deadline::NEVER)
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.window.size_hint()
    }
}

crate::debug::summarise!(Map<'pool, I, F, T>, |it| { in_flight: it.window.size });

/// The items of a map, and the tasks that run ahead of its results.
pub(super) struct Window<I, F, T> {
    items: Fuse<I>,
    f: Arc<F>,
    /// Each task returns its reference to `f` for the next, so that no thread writes the count.
    returned: Option<Arc<F>>,
    tasks: VecDeque<Handle<(T, Arc<F>)>>,
    size: usize,
}

impl<I: Iterator, F, T> Window<I, F, T> {
    pub(super) fn new(options: TaskBuilder<'_>, items: I, f: F) -> Self {
        Self {
            items: items.fuse(),
            f: Arc::new(f),
            returned: None,
            tasks: VecDeque::new(),
            size: 4 * options.pool.census().max,
        }
    }

    pub(super) fn next(
        &mut self,
        mut send: impl FnMut(Arc<F>, I::Item) -> Handle<(T, Arc<F>)>,
    ) -> Option<Result<T, JoinError>> {
        let missing = self.size.saturating_sub(self.tasks.len());
        for item in self.items.by_ref().take(missing) {
            let f = self.returned.take().unwrap_or_else(|| Arc::clone(&self.f));
            self.tasks.push_back(send(f, item));
        }
        Some(self.tasks.pop_front()?.join().map(|(result, f)| {
            self.returned = Some(f);
            result
        }))
    }

    pub(super) fn size_hint(&self) -> (usize, Option<usize>) {
        let ((low, high), ahead) = (self.items.size_hint(), self.tasks.len());
        (
            low.saturating_add(ahead),
            high.and_then(|high| high.checked_add(ahead)),
        )
    }
}

impl<I, F, T> Window<I, F, T> {
    pub(super) fn resize(&mut self, size: usize) {
        self.size = size.max(1);
    }
}

impl<I, F, T> Drop for Window<I, F, T> {
    fn drop(&mut self) {
        self.tasks
            .iter()
            .rev()
            .for_each(|handle| _ = handle.cancel());
    }
}
