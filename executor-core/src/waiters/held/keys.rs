//! Taking a turn at a key, and ending it.
//!
//! A task takes its turn as it is submitted, and keeps it while its submitter waits for room. Whoever
//! has the task when it has run, or leaves the pool unrun, ends that turn. Doing so twice is harmless.

use std::collections::hash_map::Entry;
use std::task::Waker;

use super::strands::{Details, First, Follower, Strand};
use super::tags::Tags;
use super::{Held, Moved};
use crate::backlog::Backlog;
use crate::queue_tools::prefetch_for_write;
use crate::sync::Deadline;
use crate::sync::Ordering::Relaxed;
use crate::task::cell::CellRef;
use crate::task::{Key, PoolId, Task, Turn};

/// Where a new task went as it took its turn.
pub(crate) enum Taken {
    /// Into the queue, whose gate has counted it.
    Queued,
    /// Behind another of its key, and counted here. It may be the next held task to expire.
    Held { expires_next: bool },
    /// Nowhere, but it has its turn.
    Reserved(Task),
}

/// The answer to a task whose turn is reserved.
pub(crate) enum Hold {
    /// It is the first of its key, and is admitted like any task.
    First(Task),
    Held,
    NoRoom(Task),
}

impl Held {
    /// Gives a new task its turn, and admits it if it `may` and if that takes no waiting.
    #[inline]
    pub(crate) fn take_turn(
        &self,
        backlog: &Backlog,
        mut task: Task,
        (key, deadline): (Key, Deadline),
        may: bool,
    ) -> Taken {
        let first = First::of(&task);
        let state = &mut *self.busy.state.lock();
        let number = state.next_number();
        task.number(number);
        let followers = match state.strands.begin(Turn { key, number }) {
            Err(strand) => &mut state.spares.details_of(strand).followers,
            Ok(strand) => {
                if let Err(task) = backlog.offer_quickly(may, || task) {
                    return Taken::Reserved(task);
                }
                state.spares.set_first(strand, first);
                return Taken::Queued;
            }
        };
        if !(may
            && self.has_room(backlog, &state.by_tag, task.tag())
            && self.follows(backlog, &mut state.by_tag, &task))
        {
            followers.push_back((number, Follower::Reserved(None)));
            return Taken::Reserved(task);
        }
        followers.push_back((number, Follower::Accepted(task)));
        self.busy.attempts.store(self.attempts() + 1, Relaxed);
        Taken::Held {
            expires_next: self.expiry.note(deadline),
        }
    }

    /// Tries to hold a task whose turn is reserved. One that `replaces` another needs no room.
    pub(crate) fn hold(
        &self,
        backlog: &Backlog,
        (task, turn): (Task, Turn),
        replaces: bool,
    ) -> Hold {
        let mut guard = self.busy.state.lock();
        let state = &mut *guard;
        let Some(reserved) = state
            .strands
            .details(turn.key)
            .and_then(|it| it.follower(turn.number))
        else {
            return Hold::First(task);
        };
        let has_room = replaces || self.has_room(backlog, &state.by_tag, task.tag());
        if !(has_room && self.follows(backlog, &mut state.by_tag, &task)) {
            return Hold::NoRoom(task);
        }
        self.expiry.note(Deadline::at(task.deadline()));
        let _waker = std::mem::replace(reserved, Follower::Accepted(task));
        drop(guard);
        Hold::Held
    }

    /// The first of a key was admitted after [`hold`](Self::hold).
    pub(crate) fn admitted(&self, turn: Turn, first: First) {
        let state = &mut *self.busy.state.lock();
        if let Some(strand) = state
            .strands
            .by_key
            .get_mut(&turn.key)
            .filter(|it| it.number == turn.number)
        {
            state.spares.set_first(strand, Some(first));
        }
    }

    /// Takes in tasks that have come due. They were accepted long ago, so no bound applies.
    pub(crate) fn add_due(
        &self,
        backlog: &Backlog,
        due: impl Iterator<Item = Task>,
        moved: &mut Moved,
    ) {
        let state = &mut *self.busy.state.lock();
        for mut task in due {
            let number = state.next_number();
            task.number(number);
            match task.turn().map(|turn| state.strands.begin(turn)) {
                None => self.enqueue(&mut state.ready, backlog, task, moved),
                Some(Ok(strand)) => {
                    state.spares.set_first(strand, First::of(&task));
                    self.enqueue(&mut state.ready, backlog, task, moved);
                }
                Some(Err(strand)) if self.busy.for_key.enter(&task) => {
                    backlog
                        .shares_by_tag()
                        .then(|| state.by_tag.add_due(task.tag()));
                    moved.expires_next |= self.expiry.note(Deadline::at(task.deadline()));
                    (state.spares.details_of(strand).followers)
                        .push_back((number, Follower::Accepted(task)));
                }
                Some(Err(_)) => moved.spent.push(task),
            }
        }
    }

    #[inline]
    pub(crate) fn end_turn(&self, backlog: &Backlog, turn: Turn, moved: &mut Moved) {
        let state = &mut *self.busy.state.lock();
        let Entry::Occupied(mut entry) = state.strands.by_key.entry(turn.key) else {
            return;
        };
        let Strand { number, details } = entry.get_mut();
        if *number != turn.number {
            moved.waker = details.as_mut().and_then(|it| withdraw(it, turn.number));
            return;
        }
        if let Some(details) = details {
            details.shrink();
            if details.first.is_some() {
                moved.ended = details.first.take();
            }
            // The task is looked at where it lies, since copying it twice would stall the processor.
            while let Some((next, follower)) = details.followers.front() {
                let mut is_live = true;
                if let Follower::Accepted(task) = follower {
                    moved.freed_slot = Some(task.info());
                    is_live = self.stop_following(&mut state.by_tag, task, self.pool);
                    details.first = is_live.then(|| First::of(task)).flatten();
                }
                *number = *next;
                details
                    .followers
                    .get(2)
                    .inspect(|later| prefetch_for_write(*later));
                match details.followers.pop_front().expect("it has a front").1 {
                    Follower::Reserved(waker) => return moved.waker = waker,
                    Follower::Accepted(task) if is_live => {
                        return self.enqueue(&mut state.ready, backlog, task, moved);
                    }
                    Follower::Accepted(tombstone) => moved.spent.push(tombstone),
                }
            }
        }
        (entry.remove().details.into_iter()).for_each(|it| state.spares.keep(it));
        state.strands.shrink();
    }

    /// Whether it is the turn of a task that is reserved. If not, `waker` is woken when it is.
    pub(crate) fn is_first(&self, turn: Turn, mut waker: Option<Waker>) -> bool {
        let state = &mut *self.busy.state.lock();
        let follower = state
            .strands
            .details(turn.key)
            .and_then(|it| it.follower(turn.number));
        if let Some(Follower::Reserved(listed)) = follower {
            waker.is_some().then(|| std::mem::swap(listed, &mut waker));
            return false;
        }
        true
    }

    /// Has the first task of a key claimed where it waits. The claim gets a new turn, so that the
    /// tombstone ends nothing.
    pub(crate) fn claim_first<C>(
        &self,
        key: Key,
        claim: impl FnOnce(&CellRef) -> Option<C>,
    ) -> Option<(C, First, Turn)> {
        let state = &mut *self.busy.state.lock();
        let number = state.next_number();
        let strand = state.strands.by_key.get_mut(&key)?;
        let first = &mut strand.details.as_mut()?.first;
        let claimed = claim(&first.as_ref()?.cell)?;
        strand.number = number;
        Some((claimed, first.take()?, Turn { key, number }))
    }

    /// Removes the oldest task that waits for this key.
    pub(crate) fn evict(&self, key: Key) -> Option<Task> {
        let state = &mut *self.busy.state.lock();
        let details = state.strands.details(key)?;
        let Follower::Accepted(task) = details.remove(details.oldest()?)? else {
            return None;
        };
        self.stop_following(&mut state.by_tag, &task, PoolId::NONE);
        Some(task)
    }

    /// Whether the queue could hold one more task beside those that wait for a key.
    #[inline]
    fn has_room(&self, backlog: &Backlog, tags: &Tags, tag: u32) -> bool {
        let (queue, all) = (backlog.queue(), self.busy.for_key.live());
        match queue.capacity().limit() {
            _ if backlog.shares_by_tag() => {
                let (own, all) = tags.counts(tag, all);
                queue.has_room_beside(tag, own, all)
            }
            usize::MAX => true,
            limit => all + queue.len() < limit,
        }
    }

    /// Counts a new task as waiting for its key, unless it is too late for that.
    #[inline]
    fn follows(&self, backlog: &Backlog, tags: &mut Tags, task: &Task) -> bool {
        let follows = !backlog.is_closing() && self.busy.for_key.enter(task);
        if follows && backlog.shares_by_tag() {
            tags.add(task.tag());
        }
        follows
    }

    /// Returns false if the task is a tombstone.
    #[inline]
    pub(super) fn stop_following(&self, tags: &mut Tags, task: &Task, owner: PoolId) -> bool {
        tags.remove(task.tag());
        self.busy.for_key.leave(task, owner)
    }
}

/// Gives up a turn that was reserved and has not come, and returns its waker.
#[cold]
fn withdraw(details: &mut Details, number: u64) -> Option<Waker> {
    let Follower::Reserved(waker) = details.follower(number)? else {
        return None;
    };
    let waker = waker.take();
    details.remove(number);
    waker
}
