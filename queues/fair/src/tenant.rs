//! One tenant's tasks and account.

use std::collections::VecDeque;

use poolsmith_core::Task;

/// Nanoseconds of run time.
pub(crate) type Cost = u64;
/// Run time for each unit of weight, in 2⁻³² ns so that no weight rounds it to nothing.
pub(crate) type VirtualTime = u128;

/// A backlog with more slots than this shrinks when it is down to a sixteenth.
const SMALL: usize = 64;

/// Moves a running mean a quarter of the way to the latest value.
pub(crate) fn blend(mean: Option<Cost>, latest: Cost) -> Option<Cost> {
    Some(mean.map_or(latest, |mean| mean - mean / 4 + latest / 4))
}

/// The virtual time that a nanosecond costs a tenant of this weight, which is at least 1.
pub(crate) fn rate(weight: u32) -> u64 {
    (1 << 32) / u64::from(weight.max(1))
}

#[derive(Debug)]
pub(crate) struct Tenant {
    pub(crate) tasks: VecDeque<Task>,
    /// Where its next task starts.
    pub(crate) time: VirtualTime,
    rate: u64,
    /// What its tasks have lately taken.
    usual: Option<Cost>,
    /// What its running tasks were charged in advance.
    advance: Cost,
    running: u32,
    /// It is in the round or in the heap.
    pub(crate) is_listed: bool,
}

impl Tenant {
    pub(crate) fn new(weight: u32) -> Self {
        Self {
            tasks: VecDeque::new(),
            time: 0,
            rate: rate(weight),
            usual: None,
            advance: 0,
            running: 0,
            is_listed: false,
        }
    }

    /// Whether none of its tasks has ended.
    pub(crate) fn is_new(&self) -> bool {
        self.usual.is_none()
    }

    pub(crate) fn is_idle(&self) -> bool {
        !self.is_listed && self.running == 0
    }

    #[inline]
    pub(crate) fn take_oldest(&mut self) -> Option<Task> {
        if self.tasks.capacity() > SMALL.max(16 * self.tasks.len()) {
            self.tasks.shrink_to(SMALL.max(2 * self.tasks.len()));
        }
        self.tasks.pop_front()
    }

    /// Charges a task as it starts, or the tenant would get every worker that is free before the first
    /// has ended. Returns the charge.
    #[inline]
    pub(crate) fn charge(&mut self, usual_of_all: Cost) -> VirtualTime {
        let guess = self.usual.unwrap_or(usual_of_all).max(1);
        (self.advance, self.running) = (self.advance.saturating_add(guess), self.running + 1);
        self.time += self.price(guess);
        self.price(guess)
    }

    /// Replaces that guess with what the task took.
    #[inline]
    pub(crate) fn settle(&mut self, cost: Cost) {
        let guess = match self.running {
            0 | 1 => self.advance,
            running => self.advance / u64::from(running),
        };
        (self.advance, self.running) = (self.advance - guess, self.running.saturating_sub(1));
        self.time = (self.time + self.price(cost)).saturating_sub(self.price(guess));
        self.usual = blend(self.usual, cost);
    }

    #[inline]
    fn price(&self, cost: Cost) -> VirtualTime {
        VirtualTime::from(cost) * VirtualTime::from(self.rate)
    }
}
