//! Start-time fair queueing, with each task's cost measured after it has run.
//!
//! Each tenant has a virtual time, which its run time advances, and the earliest goes next. The queue's
//! own virtual time follows the tasks that start. A tenant that returns begins no earlier than that.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::time::Duration;

use foldhash::HashMap;
use poolsmith_core::Task;
use poolsmith_core::queue_tools::take_spent;

use crate::tenant::{Cost, Tenant, VirtualTime, blend};

/// Idle tenants are forgotten when there are this many tenants, and twice as many as the last time.
const FEW_TENANTS: usize = 16_384;

/// A tenant that may have tasks. It was listed at this time, and then by this number.
type Entry = Reverse<(VirtualTime, u64, u32)>;

#[derive(Debug, Default)]
pub(crate) struct Shares {
    tenants: HashMap<u32, Tenant>,
    /// An entry is put right as it comes to the top, so that no other change has to find it.
    heap: BinaryHeap<Entry>,
    now: VirtualTime,
    numbers: u64,
    len: usize,
    /// No tenant has more tasks.
    longest: usize,
    /// Where in the heap the search for such a tenant last ended.
    cursor: usize,
    /// What all tasks have lately taken, which is the guess for a new tenant.
    usual: Option<Cost>,
    /// How many tenants were left after idle ones were last forgotten.
    remembered: usize,
    weights: HashMap<u32, u32>,
}

impl Shares {
    pub(crate) fn set_weight(&mut self, tag: u32, weight: u32) {
        self.weights.insert(tag, weight);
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
            self.numbers += 1;
            self.heap.push(Reverse((tenant.time, self.numbers, tag)));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Task> {
        loop {
            let listed = self.heap.len() as VirtualTime;
            let mut first = self.heap.peek_mut()?;
            let Reverse((listed_at, _, tag)) = *first;
            let tenant = self.tenants.get_mut(&tag).expect("a listed tenant is kept");
            // A tenant whose tasks took longer than guessed goes back in line.
            let task = (tenant.time <= listed_at)
                .then(|| tenant.take_oldest())
                .flatten();
            if task.is_some() {
                self.len -= 1;
                self.now = self.now.max(tenant.time);
                let charge = tenant.charge(self.usual);
                if tenant.is_new() && tenant.tasks.is_empty() && listed > 1 {
                    // Time must pass even if each task is a new tenant's, or the old ones would starve.
                    self.now += VirtualTime::from(
                        u64::try_from(charge).unwrap_or(u64::MAX) / listed as u64,
                    );
                }
            }
            if tenant.tasks.is_empty() {
                tenant.is_listed = false;
                PeekMut::pop(first);
            } else {
                self.numbers += 1;
                *first = Reverse((tenant.time, self.numbers, tag));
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
        let (mut largest, entries) = ((self.len_of(newcomer), newcomer), self.heap.as_slice());
        for at in (self.cursor..entries.len()).chain(0..self.cursor.min(entries.len())) {
            if largest.0 >= self.longest {
                break;
            }
            let Reverse((.., tag)) = entries[at];
            if self.len_of(tag) > largest.0 {
                (largest, self.cursor) = ((self.len_of(tag), tag), at);
            }
        }
        self.longest = largest.0;
        let victim = self.tenants.get_mut(&largest.1)?.take_oldest()?;
        self.len -= 1;
        if self.heap.len() > 2 * self.len {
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
        self.heap.retain(|Reverse((.., tag))| {
            let tenant = self.tenants.get_mut(tag).expect("a listed tenant is kept");
            visit(tenant);
            tenant.is_listed = !tenant.tasks.is_empty();
            tenant.is_listed
        });
    }

    /// A tenant that is forgotten loses its debt, which is what its last tasks took.
    #[cold]
    fn forget_idle(&mut self) {
        self.tenants.retain(|_, tenant| !tenant.is_idle());
        self.remembered = self.tenants.len();
        self.tenants.shrink_to(FEW_TENANTS.max(2 * self.remembered));
        self.heap.shrink_to(2 * self.remembered);
    }
}
