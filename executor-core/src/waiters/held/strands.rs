//! The order of each busy key.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::task::Waker;

use foldhash::HashMap;

use crate::sync::Deadline;
use crate::task::cell::CellRef;
use crate::task::{Key, Task, TaskInfo, Turn};

/// A table or a strand with more slots than this shrinks when it is down to a sixteenth.
const SMALL: usize = 1024;

/// What a joining worker needs to run the first task of a key while that is in the queue.
pub(crate) struct First {
    pub(crate) cell: CellRef,
    pub(crate) info: TaskInfo,
    pub(crate) start_by: Deadline,
}

impl First {
    /// Only a task with a handle can be taken from within the queue.
    #[inline]
    pub(crate) fn of(task: &Task) -> Option<Self> {
        Some(Self {
            cell: task.ticket()?.0.share(),
            info: task.info(),
            start_by: Deadline::at(task.deadline()),
        })
    }
}

pub(super) enum Follower {
    Accepted(Task),
    /// Its submitter still has the task, and waits for room or to run it.
    Reserved(Option<Waker>),
}

/// The tasks of one key. The first is wherever a task without a key could be, and no other is.
pub(super) struct Strand {
    /// The number of the first.
    pub(super) number: u64,
    pub(super) first: Option<First>,
    /// By their numbers.
    followers: VecDeque<(u64, Follower)>,
}

impl Strand {
    #[inline]
    pub(super) fn follow(&mut self, number: u64, follower: Follower) {
        self.followers.push_back((number, follower));
    }

    fn position(&self, number: u64) -> Option<usize> {
        self.followers.binary_search_by_key(&number, |it| it.0).ok()
    }

    pub(super) fn follower(&mut self, number: u64) -> Option<&mut Follower> {
        self.position(number).map(|at| &mut self.followers[at].1)
    }

    pub(super) fn remove(&mut self, number: u64) -> Option<Follower> {
        Some(self.followers.remove(self.position(number)?)?.1)
    }

    /// The number of the oldest follower that was accepted and could still run.
    pub(super) fn oldest(&self) -> Option<u64> {
        let is_live =
            |it: &Follower| matches!(it, Follower::Accepted(task) if !task.is_tombstone());
        self.followers
            .iter()
            .find(|it| is_live(&it.1))
            .map(|it| it.0)
    }

    /// Makes the next follower the first.
    #[inline]
    pub(super) fn advance(&mut self) -> Option<Follower> {
        let (number, follower) = self.followers.pop_front()?;
        if self.followers.capacity() > SMALL.max(16 * self.followers.len()) {
            self.followers
                .shrink_to(SMALL.max(2 * self.followers.len()));
        }
        self.number = number;
        Some(follower)
    }
}

#[derive(Default)]
pub(super) struct Strands {
    by_key: HashMap<Key, Strand>,
    /// Since the table last shrank. Its own `capacity` falls with removals, though its memory does not.
    peak: usize,
}

impl Strands {
    pub(super) fn len(&self) -> usize {
        self.by_key.len()
    }

    /// Makes `turn` the first of an idle key, or else returns the key's strand as the error.
    #[inline]
    pub(super) fn begin(&mut self, turn: Turn) -> Result<&mut Strand, &mut Strand> {
        match self.by_key.entry(turn.key) {
            Entry::Occupied(busy) => Err(busy.into_mut()),
            Entry::Vacant(idle) => Ok(idle.insert(Strand {
                number: turn.number,
                first: None,
                followers: VecDeque::new(),
            })),
        }
    }

    #[inline]
    pub(super) fn get(&mut self, key: Key) -> Option<&mut Strand> {
        self.by_key.get_mut(&key)
    }

    #[inline]
    pub(super) fn end(&mut self, key: Key) {
        self.peak = self.peak.max(self.by_key.len());
        self.by_key.remove(&key);
        if self.peak > SMALL.max(16 * self.by_key.len()) {
            self.peak = self.by_key.len();
            self.by_key.shrink_to(SMALL.max(2 * self.peak));
        }
    }

    /// Removes the accepted followers that `leaves` picks, and returns them in order of submission.
    pub(super) fn extract(&mut self, leaves: impl Fn(&Task) -> bool) -> Vec<Task> {
        let mut left = Vec::new();
        for strand in self.by_key.values_mut() {
            for (number, follower) in std::mem::take(&mut strand.followers) {
                match follower {
                    Follower::Accepted(task) if leaves(&task) => left.push((number, task)),
                    stays => strand.follow(number, stays),
                }
            }
        }
        left.sort_unstable_by_key(|it| it.0);
        left.into_iter().map(|it| it.1).collect()
    }
}
