use std::any::Any;
use std::time::Duration;

use super::{Capacity, CapacityError};
use crate::task::Task;

/// Holds the tasks that wait for a worker, and decides their order.
///
/// A queue is only a data structure. The pool does all parking, waking and counting.
///
/// # Contract
///
/// - No method waits for room or for a task. Taking a short lock is fine.
/// - Every task that [`offer`](Self::offer) accepts comes out exactly once, from
///   [`poll`](Self::poll), [`evict`](Self::evict), [`purge`](Self::purge) or
///   [`take_back`](Self::take_back). The queue never runs or drops one, and never calls the pool.
/// - `offer`, `poll`, [`is_empty`](Self::is_empty) and [`room`](Self::room) synchronise with each
///   other through a lock or `SeqCst` atomics. The pool relies on this order to miss no wake-up.
///
/// A queue that breaks the contract can hang a pool, but cannot make it unsound.
///
/// # Example
///
/// A stack, which serves the newest task first:
///
/// ```
/// use std::sync::Mutex;
/// use poolsmith::{Capacity, Task, ThreadPool, WorkQueue, policy::Abort};
///
/// #[derive(Default)]
/// struct Stack(Mutex<Vec<Task>>);
///
/// impl WorkQueue for Stack {
///     fn offer(&self, task: Task) -> Result<(), Task> {
///         let mut tasks = self.0.lock().unwrap();
///         if tasks.len() == 100 {
///             return Err(task);
///         }
///         tasks.push(task);
///         Ok(())
///     }
///     fn poll(&self) -> Option<Task> {
///         self.0.lock().unwrap().pop()
///     }
///     fn len(&self) -> usize {
///         self.0.lock().unwrap().len()
///     }
///     fn capacity(&self) -> Capacity {
///         Capacity::Bounded(100)
///     }
/// }
///
/// let pool = ThreadPool::builder(Stack::default(), Abort).build()?;
/// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[auto_impl::auto_impl(Box)]
pub trait WorkQueue: Send + Sync + 'static {
    /// Stores the task, or hands it back if there is no room.
    fn offer(&self, task: Task) -> Result<(), Task>;

    /// Removes the task that should run next.
    fn poll(&self) -> Option<Task>;

    /// The number of tasks stored.
    fn len(&self) -> usize;

    /// The most tasks that may wait. Zero makes the queue a hand-off: it accepts a task only for a
    /// worker that is [available](Self::worker_available).
    fn capacity(&self) -> Capacity;

    /// Whether no task is stored.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many offers would succeed now, whatever the tasks.
    fn room(&self) -> usize {
        self.capacity().limit().saturating_sub(self.len())
    }

    /// Where a task stands among those that wait for room: higher goes first, and equals go in order
    /// of arrival. A queue that does not serve by arrival should rank them as it would serve them.
    fn urgency(&self, task: &Task) -> i64 {
        let _ = task;
        0
    }

    /// Removes the task that should give way to `newcomer`: the oldest, or the oldest of the least
    /// urgent. `None`, the default, says that the newcomer should go instead.
    fn evict(&self, newcomer: &Task) -> Option<Task> {
        let _ = newcomer;
        None
    }

    /// Removes the tasks that are [spent](Task::is_spent), so that their slots can be used again. It
    /// must ask each task. By default they keep their slots until a worker reaches them.
    fn purge(&self) -> Vec<Task> {
        Vec::new()
    }

    /// Like [`offer`](Self::offer), with the capacity higher by `extra`, which is how many stored
    /// tasks were cancelled. This spares a full queue one [`purge`](Self::purge) for each cancel. By
    /// default it refuses, and the pool purges.
    fn offer_beyond(&self, task: Task, extra: usize) -> Result<(), Task> {
        let _ = extra;
        Err(task)
    }

    /// Changes the capacity, keeping every stored task. By default it cannot change.
    ///
    /// A queue is a hand-off for life or never, so it must refuse a change to or from zero.
    fn set_capacity(&self, capacity: Capacity) -> Result<(), CapacityError> {
        let _ = capacity;
        Err(CapacityError::Fixed)
    }

    /// Whether it shares the workers or its slots among tags. The pool asks once, and only then
    /// spends the time to call [`ran`](Self::ran) and [`has_room_beside`](Self::has_room_beside).
    fn shares_by_tag(&self) -> bool {
        false
    }

    /// A task with this tag, which came from [`poll`](Self::poll), kept its worker for so long.
    fn ran(&self, tag: u32, elapsed: Duration) {
        let _ = (tag, elapsed);
    }

    /// Whether it would take a task with this tag if it also held `all` more tasks, `own` of them
    /// with that tag. They are the tasks that wait for their [key](crate::TaskBuilder::key).
    fn has_room_beside(&self, tag: u32, own: usize, all: usize) -> bool {
        let _ = (tag, own);
        self.len().saturating_add(all) < self.capacity().limit()
    }

    /// The calling thread has become a worker of the queue's pool. A queue that keeps tasks for each
    /// worker can note that in a thread-local.
    fn worker_started(&self) {}

    /// Whether the calling worker keeps tasks that another could take without getting in its way. If
    /// not, the pool leaves a stream of tiny tasks to the workers that are awake.
    fn has_work_to_steal(&self) -> bool {
        false
    }

    /// Removes a task that `is_awaited` by the calling worker, if that is quick. By default the worker
    /// takes only the closure, and the rest stays until it is polled or [purged](Self::purge).
    fn take_back(&self, is_awaited: &dyn Fn(&Task) -> bool) -> Option<Task> {
        let _ = is_awaited;
        None
    }

    /// For a hand-off: a worker has become free, and will poll until it gets one task.
    fn worker_available(&self) {}

    /// For a hand-off: a free worker asks to retire. Return false if a task was accepted for it.
    fn worker_leaving(&self) -> bool {
        true
    }

    /// The kind of queue, for messages and to match a configuration against a running pool.
    fn name(&self) -> &'static str {
        std::any::type_name::<Self>()
    }
}

/// Boxes a queue unless it is boxed already, since a second box would cost each task a second call.
pub(crate) fn boxed(queue: impl WorkQueue) -> Box<dyn WorkQueue> {
    let mut queue = Some(queue);
    let any: &mut dyn Any = &mut queue;
    any.downcast_mut()
        .and_then(Option::take)
        .unwrap_or_else(|| Box::new(queue.expect("only a boxed queue was taken")))
}
