//! Accepted tasks that the pool holds outside its queue: behind another of their key, or for want of
//! room.
//!
//! One lock covers them, and each moves into the queue under that lock. So a task is always in one of
//! the two, for whoever looks here first and at the queue second.

mod keys;
mod room;
mod stock;
mod strands;
mod tags;

use std::task::Waker;

use crossbeam_utils::CachePadded;

pub(crate) use keys::{Hold, Taken};
pub(crate) use strands::First;

use crate::backlog::{Expiry, is_worth_a_walk};
use crate::queue_tools::SpinLock;
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicBool, Deadline};
use crate::task::{PoolId, Task, TaskInfo, Wait};
use room::Ready;
use stock::Stock;
use strands::{Spares, Strands};
use tags::Tags;

/// What is left to do, under no lock, after held tasks have moved.
#[derive(Default)]
#[must_use]
pub(crate) struct Moved {
    /// A task entered the queue.
    pub(crate) queued: bool,
    /// One of them is the next to expire.
    pub(crate) expires_next: bool,
    /// A task with these labels no longer waits for its key, which leaves room for another.
    pub(crate) freed_slot: Option<TaskInfo>,
    /// Of a submitter whose turn has come.
    pub(crate) waker: Option<Waker>,
    /// It may be the last reference to a cell, which can hold a user's waker.
    pub(crate) ended: Option<First>,
    /// Tombstones and expired tasks, which have left.
    pub(crate) spent: Vec<Task>,
}

#[derive(Default)]
struct State {
    strands: Strands,
    spares: Spares,
    by_tag: Tags,
    ready: Ready,
    numbers: u64,
}

impl State {
    #[inline]
    fn next_number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }
}

/// What is written for each keyed task.
struct Busy {
    for_key: Stock,
    for_room: Stock,
    /// How many tasks [`Held::take_turn`] has held, which spares them another atomic addition.
    attempts: std::sync::atomic::AtomicU64,
    state: SpinLock<State>,
}

pub(crate) struct Held {
    pool: PoolId,
    busy: CachePadded<Busy>,
    /// Set before the offer that decides, so that whoever frees a slot after that one sees it.
    lacks_room: AtomicBool,
    expiry: Expiry,
}

impl Held {
    pub(crate) fn new(pool: PoolId) -> Self {
        Self {
            pool,
            busy: CachePadded::new(Busy {
                for_key: Stock::new(pool.waiting_for(Wait::Key)),
                for_room: Stock::new(pool.waiting_for(Wait::Room)),
                attempts: 0.into(),
                state: SpinLock::default(),
            }),
            lacks_room: AtomicBool::new(false),
            expiry: Expiry::new(),
        }
    }

    /// Whether a task waits for room.
    #[inline]
    pub(crate) fn lacks_room(&self) -> bool {
        self.lacks_room.load(SeqCst)
    }

    pub(crate) fn waiting_for_key(&self) -> usize {
        self.busy.for_key.live()
    }

    pub(crate) fn waiting_for_room(&self) -> usize {
        self.busy.for_room.live()
    }

    pub(crate) fn attempts(&self) -> u64 {
        self.busy.attempts.load(Relaxed)
    }

    pub(crate) fn is_empty(&self) -> bool {
        let _state = self.busy.state.lock();
        self.busy.for_key.len() + self.busy.for_room.len() == 0
    }

    /// When [`reclaim`](Self::reclaim) may next find expired tasks.
    pub(crate) fn next_expiry(&self) -> Deadline {
        self.expiry.next()
    }

    /// Counts a task that was cancelled here, and purges once such tasks pay for the walk.
    pub(crate) fn add_tombstone(&self, wait: Wait) -> Vec<Task> {
        match wait {
            Wait::Key => self.busy.for_key.add_tombstone(),
            _ => self.busy.for_room.add_tombstone(),
        }
        self.purge_if(|len, dead| 2 * dead >= len)
    }

    /// Removes the tasks that will never run, if a submitter who needs a slot may gain by it.
    pub(crate) fn reclaim(&self) -> Vec<Task> {
        if self.dead() == 0 && !self.expiry.next().has_passed() {
            return Vec::new();
        }
        self.purge_if(|len, dead| is_worth_a_walk(len, dead) || self.expiry.next().has_passed())
    }

    /// Removes every task. Those of one key are in their order.
    pub(crate) fn take_all(&self) -> Vec<Task> {
        self.extract(&mut self.busy.state.lock(), |_| true)
    }

    fn dead(&self) -> usize {
        self.busy.for_key.dead() + self.busy.for_room.dead()
    }

    fn purge_if(&self, due: impl Fn(usize, usize) -> bool) -> Vec<Task> {
        let state = &mut *self.busy.state.lock();
        let len = state.strands.by_key.len() + self.busy.for_key.len() + self.busy.for_room.len();
        match due(len, self.dead()) {
            true => self
                .expiry
                .purge(len, || self.extract(state, Task::is_spent)),
            false => Vec::new(),
        }
    }

    fn extract(&self, state: &mut State, leaves: impl Fn(&Task) -> bool) -> Vec<Task> {
        let mut tasks = state.ready.lanes.extract(&leaves);
        tasks
            .iter()
            .for_each(|task| _ = self.busy.for_room.leave(task, PoolId::NONE));
        self.publish_lack_of_room();
        for task in state.strands.extract(leaves) {
            self.stop_following(&mut state.by_tag, &task, PoolId::NONE);
            tasks.push(task);
        }
        tasks
    }
}
