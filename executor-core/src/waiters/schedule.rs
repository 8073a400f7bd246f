//! The tasks that are not due yet.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::time::Duration;

use super::Alarm;
use super::stock::Stock;
use crate::sync::{Deadline, Instant, Mutex};
use crate::task::{PoolId, Reason, Task, Wait};

/// The most tasks that come due under one hold of the lock, so that the first of a crowd starts soon.
const BATCH: usize = 256;
/// A heap with more slots than this shrinks when it is down to a quarter.
const SMALL: usize = 1024;

/// Nanoseconds from the origin.
type Time = u64;
const NEVER: Time = Time::MAX;

struct Entry {
    /// When it is due, and then its number.
    rank: (Time, u64),
    task: Task,
}

/// The earliest is the greatest.
impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank)
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for Entry {}

#[derive(Default)]
struct State {
    heap: BinaryHeap<Entry>,
    numbers: u64,
    /// It rings no later than the first task is due.
    alarm: Option<(Time, Alarm)>,
    closed: bool,
}

impl State {
    fn first(&self) -> Time {
        self.heap.peek().map_or(NEVER, |first| first.rank.0)
    }

    fn shrink(&mut self) {
        if self.heap.capacity() > SMALL.max(4 * self.heap.len()) {
            self.heap.shrink_to(2 * self.heap.len());
        }
    }
}

/// Whoever takes tasks that are due does so under the schedule's lock. That keeps their order, and
/// lets none be in transit when the schedule closes.
pub(crate) struct Schedule {
    pool: PoolId,
    origin: Instant,
    stock: Stock,
    state: Mutex<State>,
}

impl Schedule {
    pub(crate) fn new(pool: PoolId) -> Self {
        Self {
            pool,
            origin: Instant::now(),
            stock: Stock::new(pool.waiting_for(Wait::Time)),
            state: Mutex::default(),
        }
    }

    fn time(&self, at: Deadline) -> Time {
        let since = at
            .instant()
            .map(|at| at.saturating_duration_since(self.origin));
        since
            .and_then(|it| it.as_nanos().try_into().ok())
            .unwrap_or(NEVER)
    }

    fn deadline(&self, time: Time) -> Deadline {
        let at = || self.origin.checked_add(Duration::from_nanos(time));
        Deadline::at((time != NEVER).then(at).flatten())
    }

    pub(crate) fn len(&self) -> usize {
        self.stock.live()
    }

    /// No task is due before this.
    pub(crate) fn next(&self) -> Deadline {
        self.deadline(self.state.lock().first())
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
        if self.stock.live() >= limit {
            return Err((Reason::TooManyTimers, task));
        }
        if time < state.alarm.as_ref().map_or(NEVER, |alarm| alarm.0) {
            match set_alarm(due) {
                Some(alarm) => state.alarm = Some((time, alarm)),
                None => return Err((Reason::NoThread, task)),
            }
        }
        if !self.stock.enter(&task) {
            // Its series was cancelled this moment.
            return Err((Reason::ShutDown, task));
        }
        state.numbers += 1;
        let rank = (time, state.numbers);
        state.heap.push(Entry { rank, task });
        Ok(())
    }

    /// Gives `take` some of the tasks that are due, and sets the next alarm. Returns the tombstones
    /// among them.
    pub(crate) fn fire(
        &self,
        take: impl FnOnce(&mut dyn Iterator<Item = Task>),
        set_alarm: impl FnOnce(Deadline) -> Option<Alarm>,
    ) -> Vec<Task> {
        let state = &mut *self.state.lock();
        let tombstones = self.take_due(state, BATCH, take);
        state.shrink();
        let first = state.first();
        state.alarm = set_alarm(self.deadline(first)).map(|alarm| (first, alarm));
        tombstones
    }

    /// Gives `take` all tasks that are due, and returns the others in their order.
    pub(crate) fn close(&self, take: impl FnOnce(&mut dyn Iterator<Item = Task>)) -> Vec<Task> {
        let state = &mut *self.state.lock();
        (state.closed, state.alarm) = (true, None);
        if state.heap.is_empty() {
            return Vec::new();
        }
        let tombstones = self.take_due(state, usize::MAX, take);
        let mut entries = std::mem::take(&mut state.heap).into_vec();
        entries.sort_unstable_by_key(|entry| entry.rank);
        let leave = |Entry { task, .. }| {
            self.stock.leave(&task, PoolId::NONE);
            task
        };
        entries.into_iter().map(leave).chain(tombstones).collect()
    }

    fn take_due(
        &self,
        state: &mut State,
        most: usize,
        take: impl FnOnce(&mut dyn Iterator<Item = Task>),
    ) -> Vec<Task> {
        let (now, mut tombstones) = (self.time(Deadline::now()), Vec::new());
        let next = || {
            state
                .heap
                .peek_mut()
                .filter(|first| first.rank.0 <= now)
                .map(PeekMut::pop)
        };
        take(
            &mut std::iter::from_fn(next)
                .take(most)
                .filter_map(|Entry { task, .. }| {
                    if self.stock.leave(&task, self.pool) {
                        return Some(task);
                    }
                    tombstones.push(task);
                    None
                }),
        );
        tombstones
    }

    /// Counts a task that was cancelled here, and removes such tasks once they are half of all.
    #[inline]
    pub(crate) fn add_tombstone(&self) -> Vec<Task> {
        self.stock.add_tombstone();
        if self.is_half_dead() {
            self.purge()
        } else {
            Vec::new()
        }
    }

    #[inline]
    fn is_half_dead(&self) -> bool {
        2 * self.stock.dead() >= self.stock.len().max(1)
    }

    fn purge(&self) -> Vec<Task> {
        let (state, mut tombstones) = (&mut *self.state.lock(), Vec::new());
        // Another thread may have purged meanwhile.
        if self.is_half_dead() {
            let mut entries = std::mem::take(&mut state.heap).into_vec();
            let leaves =
                |it: &mut Entry| it.task.is_tombstone() && !self.stock.leave(&it.task, self.pool);
            tombstones.extend(entries.extract_if(.., leaves).map(|it| it.task));
            state.heap = entries.into();
            state.shrink();
            state.alarm.take_if(|_| state.heap.is_empty());
        }
        tombstones
    }
}
