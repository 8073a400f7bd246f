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

use foldhash::HashMap;
use poolsmith_core::Task;
use poolsmith_core::queue_tools::take_spent;

use crate::tenant::{Cost, Tenant, VirtualTime, blend, rate};

/// Idle tenants are forgotten when there are this many tenants, and twice as many as the last time.
const FEW_TENANTS: usize = 16_384;

/// The run time by which a tenant may be ahead of another and still take turns with it.
const QUANTUM: Cost = 4000;

/// A tenant's time when it was listed, a number for ties, and its tag.
type Entry = Reverse<(VirtualTime, u64, u32)>;

#[derive(Debug, Default)]
pub(crate) struct Shares {
    tenants: HashMap<u32, Tenant>,
    /// A tenant with tasks is in one of these two. It is put right as it comes to the front, so that no
    /// other change has to find it.
    round: VecDeque<u32>,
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
    /// How many tenants were left after idle ones were last forgotten.
    remembered: usize,
    weights: HashMap<u32, u32>,
    greatest_weight: u32,
}

impl Shares {
    pub(crate) fn set_weight(&mut self, tag: u32, weight: u32) {
        self.weights.insert(tag, weight);
        self.greatest_weight = self.greatest_weight.max(weight);
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn len_of(&self, tag: u32) -> usize {
        self.tenants
            .get(&tag)
            .map_or(0, |tenant| tenant.tasks.len())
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
        if self.tenants.len() >= FEW_TENANTS.max(2 * self.remembered) {
            self.forget_idle();
        }
        let tag = task.tag();
        let new = || Tenant::new(self.weights.get(&tag).map_or(1, |weight| *weight));
        let tenant = self.tenants.entry(tag).or_insert_with(new);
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
            self.list(tag, time);
        }
        Ok(())
    }

    #[inline]
    fn list(&mut self, tag: u32, time: VirtualTime) {
        if time < self.horizon {
            return self.round.push_back(tag);
        }
        self.numbers += 1;
        self.later.push(Reverse((time, self.numbers, tag)));
    }

    fn listed(&self) -> usize {
        self.round.len() + self.later.len()
    }

    /// Returns the first tenant of the next round.
    fn begin_round(&mut self) -> Option<u32> {
        let Reverse((earliest, _, first)) = self.later.pop()?;
        self.horizon = earliest + VirtualTime::from(QUANTUM * rate(self.greatest_weight));
        while let Some(&Reverse((_, _, tag))) = self.later.peek().filter(|it| it.0.0 < self.horizon)
        {
            self.later.pop();
            self.round.push_back(tag);
        }
        Some(first)
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Task> {
        loop {
            let listed = self.listed() as VirtualTime;
            let tag = self.round.pop_front().or_else(|| self.begin_round())?;
            let tenant = self.tenants.get_mut(&tag).expect("a listed tenant is kept");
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
                self.list(tag, time);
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
        (self.tenants.get_mut(&tag).into_iter()).for_each(|tenant| tenant.settle(cost));
    }

    /// Takes the oldest task of the tenant with the most, which is the `newcomer` if none has more.
    pub(crate) fn evict(&mut self, newcomer: u32) -> Option<Task> {
        let (mut largest, listed) = ((self.len_of(newcomer), newcomer), self.listed());
        for at in (self.cursor..listed).chain(0..self.cursor.min(listed)) {
            if largest.0 >= self.longest {
                break;
            }
            let later = || self.later.as_slice()[at - self.round.len()].0.2;
            let tag = self.round.get(at).copied().unwrap_or_else(later);
            if self.len_of(tag) > largest.0 {
                (largest, self.cursor) = ((self.len_of(tag), tag), at);
            }
        }
        self.longest = largest.0;
        let victim = self.tenants.get_mut(&largest.1)?.take_oldest()?;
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
        let mut stays = |tag: &u32| {
            let tenant = self.tenants.get_mut(tag).expect("a listed tenant is kept");
            visit(tenant);
            tenant.is_listed = !tenant.tasks.is_empty();
            tenant.is_listed
        };
        self.round.retain(&mut stays);
        self.later.retain(|Reverse((.., tag))| stays(tag));
    }

    /// A tenant that is forgotten loses its debt, which is what its last tasks took.
    #[cold]
    fn forget_idle(&mut self) {
        self.tenants.retain(|_, tenant| !tenant.is_idle());
        self.remembered = self.tenants.len();
        self.tenants.shrink_to(FEW_TENANTS.max(2 * self.remembered));
        self.round.shrink_to(2 * self.remembered);
        self.later.shrink_to(2 * self.remembered);
    }
}
