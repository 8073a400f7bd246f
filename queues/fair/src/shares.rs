//! Start-time fair queueing, with each task's cost measured after it has run.
//!
//! Each tenant has a virtual time, which its run time advances, and the earliest goes next. The queue's
//! own virtual time follows the tasks that start. A tenant that returns begins no earlier than that.
//!
//! Keeping thousands of tenants in order would cost more than a tiny task. So those within a quantum of
//! the earliest form a *round* and simply take turns, and only the others are in a heap.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use poolsmith_core::Task;
use poolsmith_core::queue_tools::{prefetch_for_write, take_spent};

use crate::tenant::{Cost, Tenant, VirtualTime, blend, rate};
use crate::tenants::{Slot, Tenants};

/// The run time by which a tenant may be ahead of another and still take turns with it.
const QUANTUM: Cost = 4000;

/// A tenant's time when it was listed, a number for ties, and its slot.
type Entry = Reverse<(VirtualTime, u64, Slot)>;

#[derive(Debug, Default)]
pub(crate) struct Shares {
    tenants: Tenants,
    /// A tenant with tasks is in one of these two. It is put right as it comes to the front, so that no
    /// other change has to find it.
    round: VecDeque<Slot>,
    later: BinaryHeap<Entry>,
    /// The round is for the times before this.
    horizon: VirtualTime,
    now: VirtualTime,
    numbers: u64,
    len: usize,
    /// No tenant has more tasks.
    longest: usize,
    /// Where among the listed tenants the search for such a tenant last ended.
    cursor: usize,
    /// What all tasks have lately taken, which is the guess for a new tenant.
    usual: Option<Cost>,
    greatest_weight: u32,
}

impl Shares {
    pub(crate) fn set_weight(&mut self, tag: u32, weight: u32) {
        self.tenants.weights.insert(tag, weight);
        self.greatest_weight = self.greatest_weight.max(weight);
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn len_of(&self, tag: u32) -> usize {
        self.tenants
            .find(tag)
            .map_or(0, |slot| self.tenants[slot].tasks.len())
    }

    pub(crate) fn longest_at_most(&self) -> usize {
        self.longest.min(self.len)
    }

    /// Stores the task if it `fits`, given how many tasks its tenant has and how many all have.
    #[inline]
    pub(crate) fn push_if(
        &mut self,
        task: Task,
        fits: impl FnOnce(usize, usize) -> bool,
    ) -> Result<(), Task> {
        let slot = self
            .tenants
            .find(task.tag())
            .unwrap_or_else(|| self.tenants.add(task.tag()));
        let tenant = &mut self.tenants[slot];
        if !fits(tenant.tasks.len(), self.len) {
            return Err(task);
        }
        if tenant.tasks.is_empty() {
            tenant.time = tenant.time.max(self.now);
            tenant.tasks.reserve_exact(1);
        }
        tenant.tasks.push_back(task);
        self.longest = self.longest.min(self.len).max(tenant.tasks.len());
        self.len += 1;
        if !std::mem::replace(&mut tenant.is_listed, true) {
            let time = tenant.time;
            self.list(slot, time);
        }
        Ok(())
    }

    #[inline]
    fn list(&mut self, slot: Slot, time: VirtualTime) {
        if time < self.horizon {
            return self.round.push_back(slot);
        }
        self.numbers += 1;
        self.later.push(Reverse((time, self.numbers, slot)));
    }

    fn listed(&self) -> usize {
        self.round.len() + self.later.len()
    }

    /// With many tenants, each one and its oldest task would be a cache miss.
    #[inline]
    fn look_ahead(&self) {
        if let Some((next, later)) = self.round.get(1).zip(self.round.get(3)) {
            (self.tenants[*next].tasks.front()).inspect(|task| prefetch_for_write(*task));
            let later = &self.tenants[*later];
            prefetch_for_write(&later.tasks);
            prefetch_for_write(&later.time);
        }
    }

    /// Returns the first tenant of the next round.
    fn begin_round(&mut self) -> Option<Slot> {
        let Reverse((earliest, _, first)) = self.later.pop()?;
        self.horizon = earliest + VirtualTime::from(QUANTUM * rate(self.greatest_weight));
        while let Some(&Reverse((_, _, slot))) =
            self.later.peek().filter(|it| it.0.0 < self.horizon)
        {
            self.later.pop();
            self.round.push_back(slot);
        }
        Some(first)
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Task> {
        loop {
            let listed = self.listed() as VirtualTime;
            let slot = self.round.pop_front().or_else(|| self.begin_round())?;
            self.look_ahead();
            let tenant = &mut self.tenants[slot];
            // Its tasks may have taken longer than guessed.
            let task = (tenant.time < self.horizon)
                .then(|| tenant.take_oldest())
                .flatten();
            if task.is_some() {
                self.len -= 1;
                self.now = self.now.max(tenant.time);
                let charge = tenant.charge(self.usual.unwrap_or(QUANTUM));
                if tenant.is_new() && tenant.tasks.is_empty() && listed > 1 {
                    // Time must pass even if each task is a new tenant's, or the old ones would starve.
                    self.now += charge / listed;
                }
            }
            tenant.is_listed = !tenant.tasks.is_empty();
            if tenant.is_listed {
                let time = tenant.time;
                self.list(slot, time);
            }
            if task.is_some() {
                return task;
            }
        }
    }

    #[inline]
    pub(crate) fn settle(&mut self, tag: u32, elapsed: Duration) {
        let cost = elapsed.as_nanos().try_into().unwrap_or(Cost::MAX);
        self.usual = blend(self.usual, cost);
        if let Some(slot) = self.tenants.find(tag) {
            self.tenants[slot].settle(cost);
            if self.len == 0 {
                // Nobody is waiting, so nobody is owed anything.
                self.now = self.now.max(self.tenants[slot].time);
            }
        }
    }

    /// Takes the oldest task of the tenant with the most, which is the `newcomer` if none has more.
    pub(crate) fn evict(&mut self, newcomer: u32) -> Option<Task> {
        let (mut largest, listed) = (
            (self.len_of(newcomer), self.tenants.find(newcomer)),
            self.listed(),
        );
        for at in (self.cursor..listed).chain(0..self.cursor.min(listed)) {
            if largest.0 >= self.longest {
                break;
            }
            let later = || self.later.as_slice()[at - self.round.len()].0.2;
            let slot = self.round.get(at).copied().unwrap_or_else(later);
            if self.tenants[slot].tasks.len() > largest.0 {
                (largest, self.cursor) = ((self.tenants[slot].tasks.len(), Some(slot)), at);
            }
        }
        self.longest = largest.0;
        let victim = self.tenants[largest.1?].take_oldest()?;
        self.len -= 1;
        if listed > 2 * self.len {
            self.unlist_empty(|_| ());
        }
        Some(victim)
    }

    pub(crate) fn purge(&mut self) -> Vec<Task> {
        let mut spent = Vec::new();
        self.unlist_empty(|tenant| take_spent(&mut tenant.tasks, &mut spent));
        self.len -= spent.len();
        spent
    }

    /// Shows `visit` each listed tenant first.
    fn unlist_empty(&mut self, mut visit: impl FnMut(&mut Tenant)) {
        let mut stays = |slot: &Slot| {
            let tenant = &mut self.tenants[*slot];
            visit(tenant);
            tenant.is_listed = !tenant.tasks.is_empty();
            tenant.is_listed
        };
        self.round.retain(&mut stays);
        self.later.retain(|Reverse((.., slot))| stays(slot));
    }
}
