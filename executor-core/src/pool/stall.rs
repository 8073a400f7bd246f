//! Workers that wait for their own pool. If all of them did, none would ever go on.
//!
//! So the last one to wait *gives way* if it can: a blocked one is refused, and a joiner with a deep
//! stack runs its task after all. If it cannot, it wakes one that can.
//!
//! A worker is listed only while it is parked with nothing to do, and its waker takes it off the
//! list, so that nobody gives way to a worker that only lacks a CPU.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::context::{Context, worker_of};
use super::{PoolId, Shared};
use crate::sync::Ordering::AcqRel;
use crate::sync::thread::Thread;
use crate::sync::{AtomicBool, Mutex};
use crate::wait::{self, Deadline};

/// The stalled workers by index, with the threads of those that can give way.
#[derive(Default)]
pub(super) struct Stalled(BTreeMap<usize, Option<Thread>>);

impl Stalled {
    fn lacks_one_of(&self, workers: usize) -> bool {
        self.0.len() + 1 >= workers
    }

    /// If all workers are stalled, wakes one that can give way. It then finds itself the last.
    fn review(&mut self, workers: usize) {
        if self.0.len() >= workers
            && let Some((_, Some(thread))) = self.0.extract_if(.., |_, it| it.is_some()).next()
        {
            thread.unpark();
        }
    }
}

impl Shared {
    /// After the count of workers has fallen.
    pub(super) fn review_stalls(&self) {
        self.stalled.lock().review(self.workers());
    }
}

struct Alarm {
    stalled: Arc<Mutex<Stalled>>,
    index: usize,
    thread: Thread,
    /// Woken since the worker last stalled.
    rung: AtomicBool,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        if !self.rung.swap(true, AcqRel) {
            self.stalled.lock().0.remove(&self.index);
        }
        // Also if it has rung before: the worker may since have parked without stalling.
        self.thread.unpark();
    }
}

/// How a thread waits for something of a pool. Unless it is a worker of that pool, it simply parks.
///
/// Leave the [`waker`](Self::waker) with what is awaited, look once more, and then park.
#[derive(Default)]
pub(crate) struct Stall(Option<(Rc<Context>, Arc<Alarm>)>);

impl Stall {
    pub(crate) fn within(pool: PoolId) -> Self {
        Self(worker_of(pool).map(|context| {
            let alarm = Arc::new(Alarm {
                stalled: Arc::clone(&context.pool.stalled),
                index: context.index,
                thread: context.member.thread.clone(),
                rung: AtomicBool::new(false),
            });
            (context, alarm)
        }))
    }

    pub(crate) fn waker(&self) -> Waker {
        let alarm = self.0.as_ref().map(|(_, alarm)| Arc::clone(alarm));
        alarm.map_or_else(wait::thread_waker, Waker::from)
    }

    /// Whether every other worker is stalled.
    pub(super) fn is_last(&self) -> bool {
        self.0.as_ref().is_some_and(|(context, alarm)| {
            alarm.stalled.lock().lacks_one_of(context.pool.workers())
        })
    }

    /// Parks once, at most until `deadline`.
    pub(crate) fn park(&self, deadline: Deadline) {
        self.try_park(deadline, false);
    }

    /// [`park`](Self::park) for a worker that can give way. Returns false instead if it must.
    #[must_use]
    pub(crate) fn park_unless_last(&self, deadline: Deadline) -> bool {
        self.try_park(deadline, true)
    }

    /// Parks until `done` holds or `deadline` passes, and says whether it holds.
    pub(crate) fn park_until(&self, deadline: Deadline, done: impl FnMut() -> bool) -> bool {
        deadline.repeat_until(done, || self.park(deadline))
    }

    fn try_park(&self, deadline: Deadline, can_give_way: bool) -> bool {
        let Some((context, alarm)) = &self.0 else {
            deadline.park();
            return true;
        };
        let mut stalled = alarm.stalled.lock();
        if alarm.rung.swap(false, AcqRel) {
            return true;
        }
        let workers = context.pool.workers();
        if can_give_way && stalled.lacks_one_of(workers) {
            return false;
        }
        let thread = can_give_way.then(|| alarm.thread.clone());
        stalled.0.insert(alarm.index, thread);
        stalled.review(workers);
        drop(stalled);

        deadline.park();
        alarm.stalled.lock().0.remove(&alarm.index);
        true
    }
}
