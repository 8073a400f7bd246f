//! The tasks that are not due yet.

mod heap;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::Alarm;
use crate::sync::{Deadline, Instant, Mutex};
use crate::task::cell::CellRef;
use crate::task::{PoolId, Reason, Task, Wait};
use heap::{Heap, Time};

/// The most tasks that come due under one hold of the lock, so that the first of a crowd starts soon.
const BATCH: usize = 256;
const NEVER: Time = Time::MAX;

#[derive(Default)]
struct State {
    heap: Heap,
    /// It rings no later than the first task is due.
    alarm: Option<(Time, Alarm)>,
    closed: bool,
}

/// Whoever takes tasks that are due does so under the schedule's lock. That keeps their order, and
/// lets none be in transit when the schedule closes.
pub(crate) struct Schedule {
    pool: PoolId,
    origin: Instant,
    /// Written under the lock.
    len: AtomicUsize,
    state: Mutex<State>,
}

impl Schedule {
    pub(crate) fn new(pool: PoolId) -> Self {
        Self {
            pool,
            origin: Instant::now(),
            len: AtomicUsize::new(0),
            state: Mutex::default(),
        }
    }

    #[inline]
    fn time(&self, at: Deadline) -> Time {
        let since = at
            .instant()
            .map(|at| at.saturating_duration_since(self.origin));
        since
            .and_then(|it| it.as_nanos().try_into().ok())
            .unwrap_or(NEVER)
    }

    fn deadline(&self, time: Option<Time>) -> Deadline {
        let since = time.filter(|time| *time != NEVER).map(Duration::from_nanos);
        Deadline::at(since.and_then(|since| self.origin.checked_add(since)))
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// No task is due before this.
    pub(crate) fn next(&self) -> Deadline {
        self.deadline(self.state.lock().heap.first())
    }

    /// Stores a new task unless `limit` are pending. `set_alarm` is to have [`fire`](Self::fire) called.
    #[inline]
    pub(crate) fn add(
        &self,
        (task, due): (Task, Deadline),
        limit: usize,
        set_alarm: impl FnOnce(Deadline) -> Option<Alarm>,
    ) -> Result<(), (Reason, Task)> {
        let (time, state) = (self.time(due), &mut *self.state.lock());
        if state.closed {
            return Err((Reason::ShutDown, task));
        }
        if state.heap.len() >= limit {
            return Err((Reason::TooManyTimers, task));
        }
        if time < state.alarm.as_ref().map_or(NEVER, |alarm| alarm.0) {
            match set_alarm(due) {
                Some(alarm) => state.alarm = Some((time, alarm)),
                None => return Err((Reason::NoThread, task)),
            }
        }
        if task.move_to(self.pool.waiting_for(Wait::Time)).is_some() {
            // Its series was cancelled this moment.
            return Err((Reason::ShutDown, task));
        }
        state.heap.push(time, task);
        self.len.store(state.heap.len(), Relaxed);
        Ok(())
    }

    /// Removes what is left of a task that was cancelled here, unless it has come due since.
    #[inline]
    pub(crate) fn remove(&self, cell: &CellRef) -> Option<Task> {
        let state = &mut *self.state.lock();
        let tombstone = state.heap.remove(cell);
        self.len.store(state.heap.len(), Relaxed);
        tombstone
    }

    /// Gives `take` some of the tasks that are due, and sets the next alarm. Returns the tombstones
    /// among them.
    pub(crate) fn fire(
        &self,
        take: impl FnOnce(&mut dyn Iterator<Item = Task>),
        set_alarm: impl FnOnce(Deadline) -> Option<Alarm>,
    ) -> Vec<Task> {
        let state = &mut *self.state.lock();
        let tombstones = self.take_due(&mut state.heap, BATCH, take);
        self.len.store(state.heap.len(), Relaxed);
        let first = state.heap.first();
        state.alarm = first.zip(set_alarm(self.deadline(first)));
        tombstones
    }

    /// Gives `take` all tasks that are due, and returns the others in their order.
    pub(crate) fn close(&self, take: impl FnOnce(&mut dyn Iterator<Item = Task>)) -> Vec<Task> {
        let state = &mut *self.state.lock();
        (state.closed, state.alarm) = (true, None);
        if state.heap.len() == 0 {
            return Vec::new();
        }
        let tombstones = self.take_due(&mut state.heap, usize::MAX, take);
        self.len.store(0, Relaxed);
        let undue = std::mem::take(&mut state.heap).into_tasks();
        undue.chain(tombstones).collect()
    }

    fn take_due(
        &self,
        heap: &mut Heap,
        most: usize,
        take: impl FnOnce(&mut dyn Iterator<Item = Task>),
    ) -> Vec<Task> {
        let (now, mut tombstones) = (self.time(Deadline::now()), Vec::new());
        let live = |task: Task| match task.move_to(self.pool) {
            None => Some(task),
            Some(_) => {
                tombstones.push(task);
                None
            }
        };
        take(
            &mut std::iter::from_fn(|| heap.pop_due(now))
                .take(most)
                .filter_map(live),
        );
        tombstones
    }
}
