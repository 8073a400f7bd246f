//! An ordered, lazy, parallel map that borrows.

use super::Scope;
use crate::pool::WhenFull;
use crate::submit::map::Window;
use crate::sync::Deadline;
use crate::task::JoinError;

/// The results of [`Scope::map`], in the order of the input.
///
/// Dropping it cancels the tasks in flight, which does not fail the scope.
#[must_use = "a map does nothing until it is iterated"]
pub struct ScopedMap<'scope, 'env, I, F, T> {
    scope: &'scope Scope<'scope, 'env>,
    window: Window<I, F, T>,
}

impl<'scope, 'env> Scope<'scope, 'env> {
    /// [`ThreadPool::map`](crate::ThreadPool::map) for items, a closure and results that borrow. After
    /// [`cancel`](Self::cancel) it yields no more.
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let (text, suffix) = (String::from("one two three"), String::from("e"));
    /// let stems = pool.scope(|scope| {
    ///     let stems = scope.map(text.split(' '), |word| word.trim_end_matches(&suffix));
    ///     stems.collect::<Result<Vec<_>, _>>()
    /// })??;
    /// assert_eq!(stems, ["on", "two", "thr"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn map<I, F, T>(&'scope self, items: I, f: F) -> ScopedMap<'scope, 'env, I::IntoIter, F, T>
    where
        I: IntoIterator<Item: Send + 'scope>,
        F: Fn(I::Item) -> T + Send + Sync + 'scope,
        T: Send + 'scope,
    {
        ScopedMap {
            scope: self,
            window: Window::new(self.options, items.into_iter(), f),
        }
    }
}

impl<I, F, T> ScopedMap<'_, '_, I, F, T> {
    /// See [`Map::in_flight`](crate::Map::in_flight).
    pub fn in_flight(mut self, items: usize) -> Self {
        self.window.resize(items);
        self
    }
}

impl<'scope, I, F, T> Iterator for ScopedMap<'scope, '_, I, F, T>
where
    I: Iterator<Item: Send + 'scope>,
    F: Fn(I::Item) -> T + Send + Sync + 'scope,
    T: Send + 'scope,
{
    type Item = Result<T, JoinError>;

    fn next(&mut self) -> Option<Self::Item> {
        let (scope, waits) = (self.scope, WhenFull::Wait(Deadline::NEVER));
        if scope.is_cancelled() {
            return None;
        }
        let next = self
            .window
            .next(|f, item| scope.send::<_, true>(move || (f(item), f), waits).0);
        next.filter(|it| !(it.as_ref().is_err_and(JoinError::is_cancelled) && scope.is_cancelled()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.window.size_hint().1)
    }
}

crate::debug::summarise!(ScopedMap<'scope, 'env, I, F, T>, |_| {});
