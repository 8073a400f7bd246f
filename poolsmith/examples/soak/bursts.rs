//! The kinds of call that a submitter makes, each with what it can check at once.

use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use poolsmith::{Capacity, Handle, JoinError, Reason};

use crate::ledger::{Promise, Slot};
use crate::plan::{self, Queue};
use crate::submitter::Submitter;

impl Submitter<'_> {
    pub(crate) fn execute(&mut self, tasks: usize) {
        let options = self
            .pool
            .task()
            .priority(self.rng.i32(-2..=2))
            .tag(self.rng.u32(..4));
        for _ in 0..tasks {
            let token = self.open().token();
            self.note(options.execute(|| token.run()));
        }
    }

    pub(crate) fn panic(&mut self) {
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

    pub(crate) fn submit_and_cancel(&mut self, tasks: usize) {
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

    pub(crate) fn join_or_drop(&mut self, slot: &Slot, handle: Handle<()>) {
        match self.rng.u8(..8) {
            0 => check(slot, handle.join()),
            1 => check(slot, pollster::block_on(handle)),
            _ => drop(handle),
        }
    }

    /// Some futures are dropped while they wait for room.
    pub(crate) fn submit_async(&mut self, tasks: usize) {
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

    /// Many futures wait for room at once, and some of them expire there.
    pub(crate) fn swarm(&mut self, futures: usize) {
        let waiting = FuturesUnordered::new();
        for _ in 0..futures {
            let (slot, mut options) = (self.open(), self.pool.task());
            if self.rng.u8(..4) == 0 {
                options = options.start_within(Duration::from_micros(self.rng.u64(..2000)));
                self.report.with_deadline += 1;
            }
            let token = slot.token();
            let future = options
                .priority(self.rng.i32(-2..=2))
                .submit_async(|| token.run());
            waiting.push(async move { (slot, future.await.map_err(|it| it.reason())) });
        }
        for (slot, answer) in pollster::block_on(waiting.collect::<Vec<_>>()) {
            match answer {
                Ok(handle) => self.join_or_drop(slot, handle),
                Err(Reason::Expired | Reason::ShutDown) => assert!(slot.was_dropped()),
                Err(reason) => panic!("a future that waits for room was refused: {reason:?}"),
            }
        }
    }

    pub(crate) fn scope(&mut self, tasks: usize) {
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

    pub(crate) fn with_deadlines(&mut self, tasks: usize) {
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
    pub(crate) fn nested_joins(&mut self, tasks: usize) {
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
    pub(crate) fn meet(&mut self) {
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

    pub(crate) fn tune(&mut self) {
        let (pool, rng) = (self.pool, &mut self.rng);
        let resizable = matches!(
            self.plan.queue,
            Queue::Linked | Queue::Priority | Queue::Fair | Queue::Stealing
        );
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
pub(crate) fn check(slot: &Slot, result: Result<(), JoinError>) {
    let agrees = match result {
        Ok(()) | Err(JoinError::Panicked(_)) => slot.has_run(),
        Err(_) => slot.was_dropped(),
    };
    assert!(
        agrees,
        "the task's fate differs from its handle's: {result:?}"
    );
}
