//! Checks a custom [`WorkQueue`] or [`RejectionPolicy`] against its contract.
//!
//! Add this crate as a dev-dependency, and call one function in a test:
//!
//! ```
//! use poolsmith::{policy::DiscardOldest, queue::ArrayQueue};
//!
//! poolsmith_conformance::check_queue(|| ArrayQueue::new(16).unwrap()).unwrap();
//! poolsmith_conformance::check_policy(|| DiscardOldest).unwrap();
//! ```
//!
//! The rules go from single calls to whole pools under contention, and the first that is broken is
//! reported. The tasks differ in priority, tag and deadline. The rules leave a queue's order, and a
//! policy's choice of what to drop, to the part. A race can escape any one run, so a pass is evidence
//! and not proof.
//!
//! A queue may keep some slots for some tasks, as a quota for each tenant does. Its
//! [`room`](WorkQueue::room) must then count only the offers that succeed whatever the task.
#![forbid(unsafe_code)]

mod labels;
mod policy;
mod queue;
mod rule;
mod traffic;
mod witness;

use std::any::type_name;
use std::time::Duration;

use poolsmith::{RejectionPolicy, WorkQueue};

pub use rule::Violation;

/// Checks the queues that `make` returns. Each must be new, empty and of the same capacity.
///
/// A small capacity tests the most. Check a bounded and an unbounded form separately.
pub fn check_queue<Q: WorkQueue>(
    make: impl Fn() -> Q + Send + Sync + 'static,
) -> Result<(), Violation> {
    Checker::default().queue(make)
}

/// Checks the policies that `make` returns, on pools with each kind of shipped queue.
///
/// A policy that passes tasks on must keep whatever runs them alive for as long as it lives.
pub fn check_policy<P: RejectionPolicy>(
    make: impl Fn() -> P + Send + Sync + 'static,
) -> Result<(), Violation> {
    Checker::default().policy(make)
}

/// The checks with a time limit of your choice.
///
/// ```
/// use std::time::Duration;
/// use poolsmith_conformance::Checker;
///
/// let checker = Checker::with_patience(Duration::from_secs(600));
/// checker.policy(poolsmith::policy::Block::forever).unwrap();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Checker {
    patience: Duration,
}

/// Gives each rule 30 seconds.
impl Default for Checker {
    fn default() -> Self {
        Self::with_patience(Duration::from_secs(30))
    }
}

impl Checker {
    /// Reports a rule whose check takes longer than `patience` as a hang, and leaves its threads
    /// behind.
    pub fn with_patience(patience: Duration) -> Self {
        Self { patience }
    }

    /// See [`check_queue`].
    pub fn queue<Q: WorkQueue>(
        self,
        make: impl Fn() -> Q + Send + Sync + 'static,
    ) -> Result<(), Violation> {
        let make = move || Box::new(make()) as Box<dyn WorkQueue>;
        rule::check_all(type_name::<Q>(), queue::RULES, make, self.patience)
    }

    /// See [`check_policy`].
    pub fn policy<P: RejectionPolicy>(
        self,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Result<(), Violation> {
        let make = move || Box::new(make()) as Box<dyn RejectionPolicy>;
        rule::check_all(type_name::<P>(), policy::RULES, make, self.patience)
    }
}
