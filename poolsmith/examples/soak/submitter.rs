//! A thread that makes random calls on a pool, in bursts of one kind.

use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use poolsmith::{Admission, Capacity, Handle, JoinError, Rejected, RunState, ThreadPool};

use crate::ledger::{Account, Promise, Slot};
use crate::plan::{self, Ending, Plan, Queue};

/// The longest burst of any call but `execute`.
const BURST: usize = 32;

pub(crate) struct Report {
    pub(crate) account: Account,
    /// Tasks that it kept from starting.
    pub(crate) cancelled: u64,
    /// Tasks that `shutdown_now` handed to it.
    pub(crate) drained: u64,
    /// Tasks that it gave a deadline.
    pub(crate) with_deadline: u64,
}

pub(crate) struct Submitter<'a> {
    pool: &'a Arc<ThreadPool>,
    plan: &'a Plan,
    rng: Rng,
    report: Report,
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
            drained: 0,
            with_deadline: 0,
        };
        Self {
            pool,
            plan,
            rng,
            report,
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
        match self.rng.u8(..16) {
            0 => self.submit_and_cancel(tasks),
            1 => self.submit_async(tasks),
            2 => self.scope(tasks),
            3 => self.with_deadlines(tasks),
            4 => self.nested_joins(tasks),
            5 => self.panic(),
            6 => self.tune(),
            7 if self.plan.allows_meetings() => self.meet(),
            _ => {
                let longest = (self.plan.tasks / 64).min(self.report.account.left());
                let tasks = self.rng.usize(1..=longest);
                self.execute(tasks);
            }
        }
    }

    fn open(&mut self) -> &'static Slot {
        self.report.account.open(Promise::Either)
    }

    fn note(&mut self, answer: Result<Admission, Rejected>) {
        self.report.account.amend(match answer {
            Ok(Admission::Accepted) if self.plan.may_drop_accepted() => Promise::Either,
            Ok(Admission::Accepted | Admission::RanInCaller) => Promise::Runs,
            Ok(Admission::Discarded) | Err(_) => Promise::NeverRuns,
        });
    }

    fn execute(&mut self, tasks: usize) {
        let options = self.pool.task().priority(self.rng.i32(-2..=2));
        for _ in 0..tasks {
            let token = self.open().token();
            self.note(options.execute(|| token.run()));
        }
    }

    fn panic(&mut self) {
        let (slot, with_handle) = (self.open(), self.rng.bool());
        let token = slot.token();
        let task = || {
            token.run();
            resume_unwind(Box::new("on purpose"))
        };
        if !with_handle {
            self.note(self.pool.execute(task));
        } else if let Ok(handle) = self.pool.submit(task) {
            let result = handle.join();
            assert!(result.is_err(), "a panic was reported as a result");
            check(slot, result);
        }
    }

    fn submit_and_cancel(&mut self, tasks: usize) {
        let mut handles = Vec::new();
        for _ in 0..tasks {
            let slot = self.open();
            let token = slot.token();
            handles.extend(self.pool.submit(|| token.run()).map(|it| (slot, it)));
        }
        for (slot, handle) in handles {
            if self.rng.bool() && handle.cancel() {
                assert!(slot.was_dropped(), "a cancelled task kept its captures");
                self.report.cancelled += 1;
            }
            self.join_or_drop(slot, handle);
        }
    }

    fn join_or_drop(&mut self, slot: &Slot, handle: Handle<()>) {
        match self.rng.u8(..8) {
            0 => check(slot, handle.join()),
            1 => check(slot, pollster::block_on(handle)),
            _ => drop(handle),
        }
    }

    /// Some futures are dropped while they wait for room.
    fn submit_async(&mut self, tasks: usize) {
        for _ in 0..tasks {
            let (slot, patient) = (self.open(), self.rng.u8(..4) > 0);
            let token = slot.token();
            let mut future = pin!(self.pool.submit_async(|| token.run()));
            let answer =
                pollster::block_on(poll_fn(|context| match future.as_mut().poll(context) {
                    Poll::Pending if !patient => Poll::Ready(None),
                    poll => poll.map(Some),
                }));
            match answer {
                Some(Ok(handle)) => self.join_or_drop(slot, handle),
                Some(Err(_)) => self.report.account.amend(Promise::NeverRuns),
                None => {
                    self.report.account.amend(Promise::NeverRuns);
                    self.report.cancelled += 1;
                }
            }
        }
    }

    fn scope(&mut self, tasks: usize) {
        let mut cells: Vec<_> = (0..tasks).map(|_| (self.open(), false)).collect();
        let result = self.pool.scope(|scope| {
            for (slot, written) in &mut cells {
                let token = slot.token();
                _ = scope.execute(move || {
                    token.run();
                    *written = true;
                });
            }
        });
        for &(slot, written) in &cells {
            let ended = if written {
                slot.has_run()
            } else {
                slot.was_dropped()
            };
            assert!(ended, "a task outlived its scope");
        }
        let unrun = cells.iter().filter(|(_, written)| !written).count();
        assert_eq!(result.map_or_else(|error| error.unrun, |()| 0), unrun);
    }

    fn with_deadlines(&mut self, tasks: usize) {
        let limit = Duration::from_micros(self.rng.u64(..200));
        let options = self.pool.task().start_within(limit);
        self.report.with_deadline += tasks as u64;
        for _ in 0..tasks {
            let slot = self.open();
            let token = slot.token();
            if self.rng.bool() {
                _ = options.execute(|| token.run());
            } else if let Ok(handle) = options.submit(|| token.run()) {
                self.join_or_drop(slot, handle);
            }
        }
    }

    /// Each task submits another and waits for it, by its handle or in a scope.
    fn nested_joins(&mut self, tasks: usize) {
        for _ in 0..tasks.div_ceil(4) {
            let parent = self.open().token();
            let slot = self.report.account.open(Promise::Child);
            let (pool, scoped) = (Arc::clone(self.pool), self.rng.bool());
            _ = self.pool.execute(move || {
                parent.run();
                let child = slot.token();
                if scoped {
                    let result = pool.scope(|scope| _ = scope.execute(|| child.run()));
                    assert_eq!(result.is_ok(), slot.has_run(), "{result:?}");
                } else if let Ok(handle) = pool.submit(|| child.run()) {
                    check(slot, handle.join());
                }
            });
        }
    }

    /// Needs every core thread at once, so it hangs if one sleeps while a task is queued.
    fn meet(&mut self) {
        let threads = self.pool.settings().core_threads;
        let barrier = Arc::new(Barrier::new(threads));
        let submit = |_| {
            let (token, barrier) = (self.open().token(), Arc::clone(&barrier));
            let future = self.pool.task().priority(i32::MIN).submit_async(move || {
                token.run();
                barrier.wait();
            });
            pollster::block_on(future)
        };
        let handles: Vec<_> = (0..threads).flat_map(submit).collect();
        handles.into_iter().for_each(|it| it.join().unwrap());
    }

    fn tune(&mut self) {
        let (pool, rng) = (self.pool, &mut self.rng);
        let resizable = matches!(self.plan.queue, Queue::Linked | Queue::Priority);
        match (rng.u8(..8), self.plan.capacity) {
            (0, _) => pool.set_keep_alive(plan::keep_alive(rng)),
            (1, _) => pool.set_allow_core_timeout(rng.bool()),
            (2, _) => _ = pool.prestart(),
            // A lull lets workers park and retire just as the next burst comes.
            (3, _) => thread::sleep(Duration::from_micros(rng.u64(..100))),
            (4, Capacity::Bounded(limit)) if resizable => {
                let capacity = rng.usize(limit.div_ceil(2)..=2 * limit);
                pool.set_queue_capacity(capacity).unwrap();
            }
            _ => {
                let (core, max) = self.plan.sizes(rng);
                pool.resize(core, max).unwrap();
            }
        }
    }
}

/// A handle must tell the truth about its task, which has ended by then.
fn check(slot: &Slot, result: Result<(), JoinError>) {
    let agrees = match result {
        Ok(()) | Err(JoinError::Panicked(_)) => slot.has_run(),
        Err(_) => slot.was_dropped(),
    };
    assert!(
        agrees,
        "the task's fate differs from its handle's: {result:?}"
    );
}
