//! The order of the line, and which waiters a free slot may be for.
//!
//! A queue may refuse a task although it has free slots, as one with a quota for each tag does. So
//! waiters with the same labels form a *lane*. A lane that was refused in that way is *capped*: it
//! gets a permit only when a task has left the queue, and that permit holds back no other lane.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use crate::task::TaskInfo;

/// What decides whether the pool takes a task that it has slots for.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Labels {
    pub(crate) info: TaskInfo,
    pub(crate) is_behind_key: bool,
}

impl From<TaskInfo> for Labels {
    #[inline]
    fn from(info: TaskInfo) -> Self {
        Self {
            info,
            is_behind_key: false,
        }
    }
}

/// A waiter's urgency and its number of arrival. Lower goes first.
pub(super) type Rank = (Reverse<i64>, u64);

struct Lane<W> {
    waiting: BTreeMap<Rank, W>,
    /// The waiters that were woken for a slot, and have not tried it yet.
    permits: usize,
    /// The most permits that a capped lane may hold.
    cap: Option<usize>,
}

impl<W> Lane<W> {
    fn reserved_slots(&self) -> usize {
        self.cap.map_or(self.permits, |_| 0)
    }

    fn next(&self) -> Option<Rank> {
        let first = self.waiting.first_key_value().map(|(rank, _)| *rank);
        first.filter(|_| self.cap.is_none_or(|cap| self.permits < cap))
    }
}

/// A waiter is a `W`: a waker, or a task. Those are user code, so these methods return them instead of
/// dropping them.
pub(super) struct Lanes<W> {
    lanes: BTreeMap<Labels, Lane<W>>,
    /// The next waiter of each lane that may have another permit.
    next: BTreeMap<Rank, Labels>,
    /// The lanes whose cap is zero.
    shut: BTreeSet<Labels>,
    /// The lane that last got a try for another's departure.
    last_tried: Labels,
    /// Those of the lanes that are not capped.
    permits: usize,
}

impl<W> Default for Lanes<W> {
    fn default() -> Self {
        Self {
            lanes: BTreeMap::new(),
            next: BTreeMap::new(),
            shut: BTreeSet::new(),
            last_tried: Labels::default(),
            permits: 0,
        }
    }
}

impl<W> Lanes<W> {
    /// Changes a lane, and then everything that is derived from it.
    fn change<R>(&mut self, labels: Labels, change: impl FnOnce(&mut Lane<W>) -> R) -> R {
        let lane = self.lanes.entry(labels).or_insert_with(|| Lane {
            waiting: BTreeMap::new(),
            permits: 0,
            cap: None,
        });
        let (next, permits) = (lane.next(), lane.reserved_slots());
        let result = change(lane);
        self.permits = self.permits + lane.reserved_slots() - permits;
        if lane.next() != next {
            next.and_then(|rank| self.next.remove(&rank));
            self.next.extend(lane.next().map(|rank| (rank, labels)));
        }
        self.shut.remove(&labels);
        if lane.waiting.is_empty() && lane.permits == 0 {
            self.lanes.remove(&labels);
        } else if lane.cap == Some(0) {
            self.shut.insert(labels);
        }
        result
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    pub(super) fn permits(&self) -> usize {
        self.permits
    }

    pub(super) fn join(&mut self, labels: Labels, rank: Rank, waiter: W) {
        self.change(labels, |lane| lane.waiting.insert(rank, waiter));
    }

    /// The waker of a waiter that has no permit.
    pub(super) fn waker(&mut self, labels: Labels, rank: Rank) -> Option<&mut W> {
        self.lanes.get_mut(&labels)?.waiting.get_mut(&rank)
    }

    /// Gives a permit to the first waiter that may have one.
    pub(super) fn grant(&mut self) -> Option<(Rank, W)> {
        let labels = *self.next.first_key_value()?.1;
        self.change(labels, |lane| {
            lane.permits += 1;
            lane.waiting.pop_first()
        })
    }

    /// Takes back a permit that was of no use. The waiter keeps its rank. The refusal may have shown
    /// whether its lane `is_capped`.
    pub(super) fn rejoin(
        &mut self,
        labels: Labels,
        rank: Rank,
        waiter: W,
        is_capped: Option<bool>,
    ) {
        self.change(labels, |lane| {
            lane.permits -= 1;
            lane.waiting.insert(rank, waiter);
            lane.cap = is_capped.map_or(lane.cap, |it| it.then_some(0));
        });
    }

    /// Returns the waiter's waker, unless it had a permit. Then the next of its lane may try too.
    pub(super) fn leave(&mut self, labels: Labels, rank: Rank) -> Option<W> {
        self.change(labels, |lane| {
            let waker = lane.waiting.remove(&rank);
            if waker.is_none() {
                lane.permits -= 1;
                lane.cap = lane.cap.map(|cap| cap.max(2) - 1);
            }
            waker
        })
    }

    /// The queue may take what it has refused. A task that has `left` makes room for one of its own
    /// lanes, and the other lanes take turns to try. After any other change they all try.
    pub(super) fn reopen(&mut self, left: Option<TaskInfo>) {
        let own = |info| {
            [false, true].map(|is_behind_key| Labels {
                info,
                is_behind_key,
            })
        };
        for labels in left.into_iter().flat_map(own) {
            if self.lanes.contains_key(&labels) {
                self.change(labels, |lane| lane.cap = lane.cap.map(|cap| cap + 1));
            }
        }
        for _ in 0..self.shut.len().min(left.map_or(usize::MAX, |_| 1)) {
            let after = self.shut.range((Excluded(self.last_tried), Unbounded));
            self.last_tried = *after.chain(&self.shut).next().expect("one is shut");
            self.change(self.last_tried, |lane| lane.cap = Some(1));
        }
    }

    /// Removes the waiters that `leaves` picks, and returns them in the order of the line.
    pub(super) fn extract(&mut self, leaves: impl Fn(&W) -> bool) -> Vec<W> {
        let mut left = Vec::new();
        for labels in Vec::from_iter(self.lanes.keys().copied()) {
            self.change(labels, |lane| {
                left.extend(lane.waiting.extract_if(.., |_, it| leaves(it)))
            });
        }
        left.sort_unstable_by_key(|it| it.0);
        left.into_iter().map(|it| it.1).collect()
    }

    pub(super) fn lift_caps(&mut self) {
        for labels in Vec::from_iter(self.lanes.keys().copied()) {
            self.change(labels, |lane| lane.cap = None);
        }
    }

    /// Whether one of `free` slots is left for a newcomer, after those that waiters have a right to.
    pub(super) fn leaves_slot_for(&self, labels: Labels, free: usize) -> bool {
        let lane = self.lanes.get(&labels);
        let (waiting, permits) = lane.map_or((0, 0), |it| (it.waiting.len(), it.permits));
        let is_within_cap = lane
            .and_then(|it| it.cap)
            .is_none_or(|cap| waiting + permits < cap);
        is_within_cap && free > self.permits + waiting
    }
}

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use super::*;

    fn tag(tag: u32) -> Labels {
        TaskInfo { priority: 0, tag }.into()
    }

    fn rank(number: u64) -> Rank {
        (Reverse(0), number)
    }

    /// Waiters with these tags, numbered from 0.
    fn lanes(tags: &[u32]) -> Lanes<Waker> {
        let mut lanes = Lanes::default();
        for (number, &it) in (0..).zip(tags) {
            lanes.join(tag(it), rank(number), Waker::noop().clone());
        }
        lanes
    }

    fn grant_all(lanes: &mut Lanes<Waker>) -> Vec<u64> {
        std::iter::from_fn(|| Some(lanes.grant()?.0.1)).collect()
    }

    #[test]
    fn permits_go_by_urgency_and_then_by_arrival_across_lanes() {
        let mut lanes = lanes(&[1, 2, 1, 3]);
        lanes.join(tag(2), (Reverse(5), 4), Waker::noop().clone());
        assert_eq!(grant_all(&mut lanes), [4, 0, 1, 2, 3]);
    }

    #[test]
    fn a_capped_lane_holds_back_only_its_own_and_gets_a_permit_for_each_of_its_tasks_that_leave() {
        let mut lanes = lanes(&[1, 1, 1, 2]);
        lanes.grant();
        lanes.rejoin(tag(1), rank(0), Waker::noop().clone(), Some(true));
        assert!(lanes.leaves_slot_for(tag(3), 1) && !lanes.leaves_slot_for(tag(1), 9));
        assert_eq!(grant_all(&mut lanes), [3]);
        (0..3).for_each(|_| lanes.reopen(Some(tag(2).info)));
        assert_eq!(grant_all(&mut lanes), [0]);
        lanes.reopen(Some(tag(1).info));
        assert_eq!(grant_all(&mut lanes), [1]);
    }

    #[test]
    fn capped_lanes_take_turns_to_try_and_their_tries_hold_back_nobody() {
        let mut lanes = lanes(&[1, 2, 3]);
        for number in grant_all(&mut lanes) {
            let labels = tag(number as u32 + 1);
            lanes.rejoin(labels, rank(number), Waker::noop().clone(), Some(true));
        }
        for number in 0..2 {
            lanes.reopen(Some(tag(9).info));
            assert_eq!(grant_all(&mut lanes), [number]);
        }
        assert!(lanes.leaves_slot_for(tag(9), 1) && !lanes.leaves_slot_for(tag(1), 9));
        lanes.reopen(Some(tag(1).info));
        assert!(lanes.leaves_slot_for(tag(1), 1));
    }

    #[test]
    fn nothing_is_left_when_all_have_left() {
        let mut lanes = lanes(&[1, 2]);
        lanes.grant();
        lanes.rejoin(tag(1), rank(0), Waker::noop().clone(), Some(true));
        lanes.grant();
        assert!(lanes.leave(tag(1), rank(0)).is_some() && lanes.leave(tag(2), rank(1)).is_none());
        assert!(lanes.is_empty() && lanes.next.is_empty() && lanes.shut.is_empty());
        assert_eq!(lanes.permits(), 0);
    }
}
