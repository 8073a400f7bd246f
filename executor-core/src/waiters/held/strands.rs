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
/// The details of so many keys are kept for reuse, each with room for no more followers than this.
const SPARES: (usize, usize) = (256, 16);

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
///
/// It is small, since each one is written on the submitter's core and read on a worker's.
pub(super) struct Strand {
    /// The number of the first.
    pub(super) number: u64,
    pub(super) details: Option<Box<Details>>,
}

#[derive(Default)]
pub(super) struct Details {
    pub(super) first: Option<First>,
    /// By their numbers.
    pub(super) followers: VecDeque<(u64, Follower)>,
}

impl Details {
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

    #[inline]
    pub(super) fn shrink(&mut self) {
        if self.followers.capacity() > SMALL.max(16 * self.followers.len()) {
            self.followers
                .shrink_to(SMALL.max(2 * self.followers.len()));
        }
    }
}

#[derive(Default)]
#[expect(clippy::vec_box, reason = "the boxes are what is reused")]
pub(super) struct Spares(Vec<Box<Details>>);

impl Spares {
    #[inline]
    pub(super) fn details_of<'a>(&mut self, strand: &'a mut Strand) -> &'a mut Details {
        (strand.details).get_or_insert_with(|| self.0.pop().unwrap_or_default())
    }

    #[inline]
    pub(super) fn set_first(&mut self, strand: &mut Strand, first: Option<First>) {
        if first.is_some() {
            self.details_of(strand).first = first;
        }
    }

    /// Takes those of a key that has no task left.
    #[inline]
    pub(super) fn keep(&mut self, details: Box<Details>) {
        if self.0.len() < SPARES.0 && details.followers.capacity() <= SPARES.1 {
            self.0.push(details);
        }
    }
}

#[derive(Default)]
pub(super) struct Strands {
    pub(super) by_key: HashMap<Key, Strand>,
    /// Since the table last shrank. Its own `capacity` falls with removals, though its memory does not.
    peak: usize,
}

impl Strands {
    /// Makes `turn` the first of an idle key, or else returns the key's strand as the error.
    #[inline]
    pub(super) fn begin(&mut self, Turn { key, number }: Turn) -> Result<&mut Strand, &mut Strand> {
        self.peak = self.peak.max(self.by_key.len());
        match self.by_key.entry(key) {
            Entry::Occupied(busy) => Err(busy.into_mut()),
            Entry::Vacant(idle) => Ok(idle.insert(Strand {
                number,
                details: None,
            })),
        }
    }

    pub(super) fn details(&mut self, key: Key) -> Option<&mut Details> {
        self.by_key.get_mut(&key)?.details.as_deref_mut()
    }

    #[inline]
    pub(super) fn shrink(&mut self) {
        if self.peak > SMALL.max(16 * self.by_key.len()) {
            self.peak = self.by_key.len();
            self.by_key.shrink_to(SMALL.max(2 * self.peak));
        }
    }

    /// Removes the accepted followers that `leaves` picks, and returns them in order of submission.
    pub(super) fn extract(&mut self, leaves: impl Fn(&Task) -> bool) -> Vec<Task> {
        let mut left = Vec::new();
        for details in self.by_key.values_mut().flat_map(|it| &mut it.details) {
            for (number, follower) in std::mem::take(&mut details.followers) {
                match follower {
                    Follower::Accepted(task) if leaves(&task) => left.push((number, task)),
                    stays => details.followers.push_back((number, stays)),
                }
            }
        }
        left.sort_unstable_by_key(|it| it.0);
        left.into_iter().map(|it| it.1).collect()
    }
}
