//! A thread that makes random calls on a pool, in bursts of one kind.

use std::sync::Arc;

use fastrand::Rng;
use poolsmith::{Admission, Rejected, RunState, ThreadPool};

use crate::ledger::{Account, Promise, Slot};
use crate::ordered::Strand;
use crate::plan::{Ending, Plan};

/// The longest burst of any call but `execute` and a swarm.
const BURST: usize = 32;
/// The most futures that one thread has waiting at once.
const SWARM: usize = 400;

pub(crate) struct Report {
    pub(crate) account: Account,
    /// Tasks that it kept from starting.
    pub(crate) cancelled: u64,
    /// Others that a shutdown before their time, or their scope, may have cancelled.
    pub(crate) maybe_cancelled: u64,
    /// Tasks that `shutdown_now` handed to it.
    pub(crate) drained: u64,
    /// Tasks that it gave a deadline.
    pub(crate) with_deadline: u64,
}

pub(crate) struct Submitter<'a> {
    pub(crate) pool: &'a Arc<ThreadPool>,
    pub(crate) plan: &'a Plan,
    pub(crate) rng: Rng,
    pub(crate) report: Report,
    pub(crate) strands: [Arc<Strand>; 3],
}

impl<'a> Submitter<'a> {
    pub(crate) fn new(
        pool: &'a Arc<ThreadPool>,
        plan: &'a Plan,
        account: Account,
        rng: Rng,
    ) -> Self {
        let report = Report {
            account,
            cancelled: 0,
            maybe_cancelled: 0,
            drained: 0,
            with_deadline: 0,
        };
        Self {
            pool,
            plan,
            rng,
            report,
            strands: Default::default(),
        }
    }

    pub(crate) fn run(mut self, ends_pool: bool) -> Report {
        let slots = self.report.account.left();
        let spare = if ends_pool {
            self.rng.usize(..slots / 4)
        } else {
            0
        };
        while self.report.account.left() > spare + 2 * BURST && self.is_open() {
            self.burst();
        }
        match self.plan.ending {
            Ending::Shutdown if ends_pool => self.pool.shutdown(),
            Ending::ShutdownNow if ends_pool => {
                self.report.drained = self.pool.shutdown_now().len() as u64;
            }
            _ => {}
        }
        if self.report.account.left() >= 2 * BURST {
            self.burst();
        }
        self.report
    }

    fn is_open(&self) -> bool {
        self.pool.state() == RunState::Running
    }

    fn burst(&mut self) {
        let tasks = self.rng.usize(1..=BURST);
        match self.rng.u8(..22) {
            0 => self.submit_and_cancel(tasks),
            1 => self.submit_async(tasks),
            2 => self.scope(tasks),
            3 => self.with_deadlines(tasks),
            4 => self.nested_joins(tasks),
            5 => self.panic(),
            6 => self.tune(),
            7 if self.plan.allows_meetings() => self.meet(),
            8 => {
                let futures = self.rng.usize(1..=SWARM.min(self.report.account.left()));
                self.swarm(futures);
            }
            9 | 10 => self.keyed(tasks),
            11 => self.keyed_swarm(tasks),
            12 if !self.plan.allows_meetings() => self.nested_waits(tasks),
            13 => self.delayed(tasks),
            14 => self.cancelled_scope(tasks),
            _ => {
                let longest = (self.plan.tasks / 64).min(self.report.account.left());
                let tasks = self.rng.usize(1..=longest);
                self.execute(tasks);
            }
        }
    }

    pub(crate) fn open(&mut self) -> &'static Slot {
        self.report.account.open(Promise::Either)
    }

    pub(crate) fn note(&mut self, answer: Result<Admission, Rejected>) {
        self.report.account.amend(match answer {
            Ok(Admission::Accepted) if self.plan.may_drop_accepted() => Promise::Either,
            Ok(Admission::Accepted | Admission::RanInCaller) => Promise::Runs,
            Ok(Admission::Discarded) | Err(_) => Promise::NeverRuns,
        });
    }
}
