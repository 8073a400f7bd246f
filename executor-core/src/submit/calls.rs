//! The calls that submit work, which a pool and its submitters both have.

use std::time::Duration;

use super::{Group, Handle, InvokeAnyError, Map, Scope, ScopeError, Submitter, TaskBuilder};
use crate::parts::Admission;
use crate::pool::ThreadPool;
use crate::task::{JoinError, Rejected, Task};

/// Each call is that of a [`TaskBuilder`] with no options. Its generics stand in square brackets, and
/// the builder's method after `=` if it has another name.
macro_rules! calls {
    ($(
        $(#[$doc:meta])*
        fn $name:ident[$($generics:tt)*]($($argument:ident: $type:ty),*) -> $result:ty $(= $method:ident)?;
    )*) => {
        impl ThreadPool {$(
            $(#[$doc])*
            #[inline]
            pub fn $name<$($generics)*>(&self, $($argument: $type),*) -> $result {
                call!(self.task(), [$($method)? $name], $($argument),*)
            }
        )*}

        impl Submitter {$(
            #[doc = concat!("See [`ThreadPool::", stringify!($name), "`].")]
            #[inline]
            pub fn $name<$($generics)*>(&self, $($argument: $type),*) -> $result {
                call!(self.task(), [$($method)? $name], $($argument),*)
            }
        )*}
    };
}

macro_rules! call {
    ($builder:expr, [$method:ident $($_name:ident)?], $($argument:ident),*) => {
        $builder.$method($($argument),*)
    };
}

impl ThreadPool {
    /// Begins a task with options, such as a priority or a deadline.
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(&self.shared)
    }
}

calls! {
    /// Runs `f` on the pool. If the pool is saturated, the [policy](crate::RejectionPolicy) decides.
    ///
    /// A panic in `f` is counted and shown to the [hook](crate::Builder::after_task), and the worker
    /// lives on.
    fn execute[](f: impl FnOnce() + Send + 'static) -> Result<Admission, Rejected> = execute_plain;

    /// Like [`execute`](Self::execute), with a [`Handle`] to the result.
    fn submit[T: Send + 'static](f: impl FnOnce() -> T + Send + 'static)
        -> Result<Handle<T>, Rejected>;

    /// Like [`execute`](Self::execute), but a saturated pool refuses without asking the policy.
    ///
    /// ```
    /// # use std::time::Duration;
    /// use poolsmith::{Reason, ThreadPool, policy::Block, queue::SynchronousQueue};
    ///
    /// let pool = ThreadPool::builder(SynchronousQueue::new(), Block::forever()).threads(1).build()?;
    /// pool.try_execute(|| _ = poolsmith::sleep(Duration::MAX))?;
    /// assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), Reason::Saturated);
    /// # pool.shutdown_now();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn try_execute[](f: impl FnOnce() + Send + 'static) -> Result<(), Rejected> = try_execute_plain;

    /// Like [`submit`](Self::submit), but a saturated pool refuses without asking the policy.
    fn try_submit[T: Send + 'static](f: impl FnOnce() -> T + Send + 'static)
        -> Result<Handle<T>, Rejected>;

    /// Submits `f` as soon as there is room, under any async runtime.
    ///
    /// The policy is not asked, so the task never runs on the event loop and the loop never blocks.
    /// Waiters are served as the queue would serve them. Dropping the future before it is ready
    /// cancels the task and passes its slot on.
    ///
    /// ```
    /// # let pool = poolsmith::presets::fixed(2).build()?;
    /// # pollster::block_on(async {
    /// let handle = pool.submit_async(|| 6 * 7).await?;
    /// assert_eq!(handle.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn submit_async[T: Send + 'static](f: impl FnOnce() -> T + Send + 'static)
        -> impl Future<Output = Result<Handle<T>, Rejected>> + Send = submit_async_plain;

    /// Submits a task that this or another pool handed back. It keeps its options and its handle.
    ///
    /// A [spent](Task::is_spent) task has nothing left to run, and is answered with `Discarded`.
    fn execute_task[](task: Task) -> Result<Admission, Rejected>;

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
    fn map[
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static
    ](items: I, f: F) -> Map<'_, I::IntoIter, F, T>;

    /// Runs every task and returns their results in the order given.
    ///
    /// The tasks wait for room, whatever the policy. When `limit` passes, the unstarted ones expire
    /// and the running ones are [interrupted](crate::interrupted). The results of both are
    /// [`JoinError::TimedOut`].
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let results = pool.invoke_all((1..=3).map(|n| move || n * n), Duration::MAX);
    /// let squares: Result<Vec<_>, _> = results.into_iter().collect();
    /// assert_eq!(squares?, [1, 4, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn invoke_all[T: Send + 'static](
        tasks: impl IntoIterator<Item = impl FnOnce() -> T + Send + 'static>,
        limit: Duration
    ) -> Vec<Result<T, JoinError>>;

    /// Runs the tasks until one returns `Ok`, returns that value and [cancels](Handle::cancel) the
    /// others. The tasks wait for room, whatever the policy.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let attempts = ["ten", "10", "x"].map(|text| move || text.parse::<u8>());
    /// assert_eq!(pool.invoke_any(attempts, Duration::from_secs(60))?, 10);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn invoke_any[T: Send + 'static, E: Send + 'static](
        tasks: impl IntoIterator<Item = impl FnOnce() -> Result<T, E> + Send + 'static>,
        limit: Duration
    ) -> Result<T, InvokeAnyError<E>>;

    /// Begins a [`Group`] of tasks.
    fn group[T]() -> Group<'_, T>;

    /// Runs `body`, which may submit tasks that borrow from the caller, and waits for those tasks.
    ///
    /// The result is an error if any task panicked or did not run, even one whose handle was
    /// joined. If `body` panics, the panic goes on once the tasks have ended. A worker that opens a
    /// scope runs its unstarted tasks itself, so scopes can nest. It also runs those that would
    /// otherwise wait for room.
    ///
    /// ```
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let mut numbers = [1, 2, 3, 4];
    /// pool.scope(|scope| {
    ///     for half in numbers.chunks_mut(2) {
    ///         // A rejection also fails the scope.
    ///         _ = scope.execute(|| half.reverse());
    ///     }
    /// })?;
    /// assert_eq!(numbers, [2, 1, 4, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn scope['env, R](
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R
    ) -> Result<R, ScopeError>;
}
