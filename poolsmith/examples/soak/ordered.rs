//! The calls that put a task behind its key or its time, and those that end a scope early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use poolsmith::TaskBuilder;

use crate::bursts::check;
use crate::ledger::{Promise, Slot};
use crate::submitter::Submitter;

/// What the tasks of one key have seen of each other. Only one submitter has the key.
#[derive(Default)]
pub(crate) struct Strand {
    submitted: AtomicU64,
    last_run: AtomicU64,
    is_running: AtomicBool,
}

impl Strand {
    /// A task that must run alone, and after those that were made before it.
    fn task(self: &Arc<Self>, slot: &'static Slot) -> impl FnOnce() + Send + use<> {
        let (strand, token) = (Arc::clone(self), slot.token());
        let number = self.submitted.fetch_add(1, SeqCst) + 1;
        move || {
            assert!(
                !strand.is_running.swap(true, SeqCst),
                "two tasks of a key overlap"
            );
            assert!(
                strand.last_run.swap(number, SeqCst) < number,
                "a key is out of order"
            );
            token.run();
            strand.is_running.store(false, SeqCst);
        }
    }
}

impl<'a> Submitter<'a> {
    fn pick_key(&mut self) -> (TaskBuilder<'a>, Arc<Strand>) {
        let strand = &self.strands[self.rng.usize(..self.strands.len())];
        let options = self
            .pool
            .task()
            .priority(self.rng.i32(-2..=2))
            .tag(self.rng.u32(..4));
        (options.key(Arc::as_ptr(strand)), Arc::clone(strand))
    }

    pub(crate) fn keyed(&mut self, tasks: usize) {
        for _ in 0..tasks {
            let ((options, strand), slot) = (self.pick_key(), self.open());
            let task = strand.task(slot);
            match self.rng.u8(..8) {
                0 => {
                    self.report.with_deadline += 1;
                    _ = options
                        .start_within(Duration::from_micros(self.rng.u64(..200)))
                        .execute(task);
                }
                1 | 2 => {
                    let Ok(handle) = options.name("keyed").submit(task) else {
                        continue;
                    };
                    self.report.cancelled +=
                        u64::from(self.rng.bool() && handle.cancel_handle().cancel());
                    self.join_or_drop(slot, handle);
                }
                _ => self.note(options.execute(task)),
            }
        }
    }

    /// Futures wait for room with their turns taken.
    pub(crate) fn keyed_swarm(&mut self, tasks: usize) {
        let submit = |_| {
            let ((options, strand), slot) = (self.pick_key(), self.open());
            async move { options.submit_async(strand.task(slot)).await.is_ok() }
        };
        pollster::block_on(join_all((0..tasks).map(submit)));
    }

    /// A worker joins a task with a key that many share, or a delayed one.
    pub(crate) fn nested_waits(&mut self, tasks: usize) {
        for _ in 0..tasks.div_ceil(8) {
            let parent = self.open().token();
            let slot = self.report.account.open(Promise::Child);
            let (pool, choice) = (self.pool.submitter(), self.rng.u8(..4));
            self.report.maybe_cancelled += u64::from(choice == 0);
            _ = self.pool.execute(move || {
                parent.run();
                let (child, task) = (slot.token(), pool.task());
                let options = if choice == 0 {
                    task.after(Duration::from_micros(20))
                } else {
                    task.key(choice)
                };
                (options.submit(|| child.run()).into_iter()).for_each(|it| check(slot, it.join()));
            });
        }
    }

    pub(crate) fn delayed(&mut self, tasks: usize) {
        for _ in 0..tasks {
            let (slot, due) = (
                self.open(),
                Instant::now() + Duration::from_micros(self.rng.u64(..300)),
            );
            let (token, mut options) = (slot.token(), self.pool.task().tag(self.rng.u32(..4)));
            if self.rng.bool() {
                options = options.key(self.rng.u8(1..4));
            }
            let task = move || {
                assert!(Instant::now() >= due, "a task ran early");
                token.run();
            };
            let Ok(handle) = options.at(due).submit(task) else {
                continue;
            };
            if self.rng.u8(..4) == 0 && handle.cancel() {
                assert!(slot.was_dropped(), "a cancelled timer kept its captures");
                self.report.cancelled += 1;
            } else {
                self.report.maybe_cancelled += 1;
            }
            self.join_or_drop(slot, handle);
        }
    }

    pub(crate) fn cancelled_scope(&mut self, tasks: usize) {
        let slots = Vec::from_iter((0..tasks).map(|_| self.open()));
        let stop = self.rng.usize(..tasks);
        _ = self.pool.scope(|scope| {
            for (index, token) in slots.iter().map(|slot| slot.token()).enumerate() {
                _ = scope.execute(move || {
                    token.run();
                    (index == stop).then(|| scope.cancel());
                });
            }
        });
        assert!(
            slots.iter().all(|it| it.has_run() || it.was_dropped()),
            "a task outlived its scope"
        );
        self.report.maybe_cancelled += slots.iter().filter(|it| it.was_dropped()).count() as u64;
    }
}
