//! Offers a task whenever fewer than a set number are outstanding.
//!
//! Tasks here can be as short as a clock read, so all are counted but only some are timed.

use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, Thread};

use crossbeam_utils::CachePadded;

use super::ledger::{Ledger, Times};
use super::stage::{Driver, Stage, in_caller};

/// Timed tasks, over all producers, after which the gap between timed tasks doubles.
const SAMPLES_PER_STRIDE: usize = 4096;
/// Enough doublings for 2^32 times as many tasks.
const STRIDES: usize = 32;
/// A producer is woken once this much work has finished, so that it is not woken for every task.
const REFILL_NS: u64 = 200_000;

pub(super) struct ClosedLoop {
    lanes: Vec<Lane>,
    measuring: AtomicBool,
    stopped: AtomicBool,
}

/// One producer's share of the loop.
struct Lane {
    stage: &'static Stage,
    in_flight: u64,
    refill: u64,
    producer: OnceLock<Thread>,
    flow: CachePadded<Flow>,
    classes: Vec<ClassCounts>,
    samples: Vec<SampleSlot>,
}

#[derive(Default)]
struct Flow {
    /// Tasks that have met any fate.
    ended: AtomicU64,
    /// The value of `ended` that the producer waits for.
    wake_at: AtomicU64,
}

#[derive(Default)]
struct ClassCounts {
    /// Written by the producer alone, so apart from what workers write.
    offered: CachePadded<AtomicU64>,
    rejected: AtomicU64,
    /// Indexed by whether the task is measured.
    completed: [AtomicU64; 2],
    ran_in_caller: AtomicU64,
    failed: AtomicU64,
    /// Includes the rejected.
    dropped: AtomicU64,
    completed_before: AtomicU64,
    delivered: AtomicU64,
}

#[derive(Default)]
struct SampleSlot {
    index: AtomicU64,
    weight: AtomicU64,
    due: AtomicU64,
    started: AtomicU64,
    /// Stored last; zero unless the task was completed.
    finished: AtomicU64,
}

struct Ticket {
    lane: &'static Lane,
    sample: Option<&'static SampleSlot>,
    index: u32,
    measured: bool,
}

impl Ticket {
    fn run(self) {
        let Self {
            lane,
            sample,
            index,
            measured,
        } = self;
        mem::forget(self);
        let (stage, task) = (lane.stage, &lane.stage.spec.tasks[index as usize]);
        if let Some(sample) = sample {
            sample.started.store(stage.now(), Relaxed);
        }
        let counts = &lane.classes[usize::from(task.class)];
        if stage.works.perform(index as usize, task) {
            if let Some(sample) = sample {
                sample.finished.store(stage.now(), Release);
            }
            counts.completed[usize::from(measured)].fetch_add(1, Release);
            if measured && in_caller() {
                counts.ran_in_caller.fetch_add(1, Release);
            }
        } else if measured {
            counts.failed.fetch_add(1, Release);
        }
        lane.end_task();
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.measured {
            let class = self.lane.stage.spec.tasks[self.index as usize].class;
            self.lane.classes[usize::from(class)]
                .dropped
                .fetch_add(1, Release);
        }
        self.lane.end_task();
    }
}

impl Lane {
    fn end_task(&self) {
        // SeqCst here and in `wait_for_room`: either this sees the mark, or the producer the count.
        if self.flow.ended.fetch_add(1, SeqCst) + 1 == self.flow.wake_at.load(SeqCst) {
            self.wake();
        }
    }

    fn wake(&self) {
        if let Some(producer) = self.producer.get() {
            producer.unpark();
        }
    }

    /// Returns how many tasks may have been sent in all.
    fn wait_for_room(&self, sent: u64, stopped: &AtomicBool) -> u64 {
        let needed = sent + self.refill - self.in_flight;
        self.flow.wake_at.store(needed, SeqCst);
        loop {
            let ended = self.flow.ended.load(SeqCst);
            if ended >= needed || stopped.load(SeqCst) {
                return ended + self.in_flight;
            }
            thread::park();
        }
    }
}

impl ClassCounts {
    fn completed_so_far(&self) -> u64 {
        self.completed.iter().map(|count| count.load(Relaxed)).sum()
    }
}

impl ClosedLoop {
    pub(super) fn new(stage: &'static Stage, in_flight: usize) -> Self {
        let spec = &stage.spec;
        let total_ns: u128 = spec
            .tasks
            .iter()
            .map(|task| u128::from(task.service_ns))
            .sum();
        let mean_ns = (total_ns / spec.tasks.len().max(1) as u128) as u64;
        let lane = |producer| {
            let in_flight = ((in_flight + producer) / spec.producers) as u64;
            let samples = (SAMPLES_PER_STRIDE / spec.producers).max(64) * STRIDES;
            Lane {
                stage,
                in_flight,
                refill: (REFILL_NS / mean_ns.max(1)).min(in_flight / 2).max(1),
                producer: OnceLock::new(),
                flow: CachePadded::default(),
                classes: spec.works.iter().map(|_| ClassCounts::default()).collect(),
                samples: (0..samples).map(|_| SampleSlot::default()).collect(),
            }
        };
        Self {
            lanes: (0..spec.producers).map(lane).collect(),
            measuring: AtomicBool::new(spec.warmup.is_zero()),
            stopped: AtomicBool::new(false),
        }
    }

    fn classes(&self) -> impl Iterator<Item = &ClassCounts> {
        self.lanes.iter().flat_map(|lane| &lane.classes)
    }
}

/// Picks the tasks to time: all at first, then ever fewer, each weighted by those it stands for.
struct Sampler {
    slots: &'static [SampleSlot],
    used: usize,
    skip: u64,
}

impl Sampler {
    fn next(&mut self) -> Option<&'static SampleSlot> {
        if self.skip > 0 {
            self.skip -= 1;
            return None;
        }
        let slot = self.slots.get(self.used)?;
        // Odd, so that it does not keep step with the refills or the schedule's cycle.
        let stride = (2 << (self.used / (self.slots.len() / STRIDES))) - 1;
        slot.weight.store(stride, Relaxed);
        (self.used, self.skip) = (self.used + 1, stride - 1);
        Some(slot)
    }
}

impl Driver for ClosedLoop {
    fn produce(&'static self, producer: usize) {
        let lane = &self.lanes[producer];
        let (stage, tasks) = (lane.stage, &lane.stage.spec.tasks);
        lane.producer.get_or_init(thread::current);
        let mut sampler = Sampler {
            slots: &lane.samples,
            used: 0,
            skip: 0,
        };
        let mut allowed = lane.in_flight;
        let first = producer * tasks.len() / self.lanes.len();
        for (sent, (index, task)) in (0..).zip(tasks.iter().enumerate().cycle().skip(first)) {
            if sent == allowed {
                allowed = lane.wait_for_room(sent, &self.stopped);
            }
            if self.stopped.load(Relaxed) {
                return;
            }
            let counts = &lane.classes[usize::from(task.class)];
            let measured = self.measuring.load(Relaxed);
            let sample = measured.then(|| sampler.next()).flatten();
            if measured {
                counts
                    .offered
                    .store(counts.offered.load(Relaxed) + 1, Relaxed);
            }
            if let Some(sample) = sample {
                sample.index.store(index as u64, Relaxed);
                sample.due.store(stage.now(), Relaxed);
            }
            let ticket = Ticket {
                lane,
                sample,
                index: index as u32,
                measured,
            };
            if let Err(_refused) = stage.offer(task, move || ticket.run()) {
                counts.rejected.fetch_add(measured.into(), Release);
            }
        }
    }

    fn open_window(&self) {
        if !self.measuring.swap(true, Relaxed) {
            self.classes()
                .for_each(|c| c.completed_before.store(c.completed_so_far(), Relaxed));
        }
    }

    fn close_window(&self) {
        self.stopped.store(true, SeqCst);
        for class in self.classes() {
            let delivered = class.completed_so_far() - class.completed_before.load(Relaxed);
            class.delivered.store(delivered, Relaxed);
        }
        self.lanes.iter().for_each(Lane::wake);
    }

    fn record(&self, ledger: &mut Ledger<'_>) {
        for lane in &self.lanes {
            for (class, record) in lane.classes.iter().zip(&mut ledger.classes) {
                // Tasks may still be ending, so each count is read before those that include it.
                let ran_in_caller = class.ran_in_caller.load(Acquire);
                let completed = class.completed[1].load(Acquire);
                let failed = class.failed.load(Acquire);
                let dropped = class.dropped.load(Acquire);
                let rejected = class.rejected.load(Acquire).min(dropped);
                let offered = class.offered.load(Relaxed);
                let counts = &mut record.counts;
                counts.offered += offered;
                counts.completed += completed;
                counts.ran_in_caller += ran_in_caller;
                counts.failed += failed;
                counts.rejected += rejected;
                counts.discarded += dropped - rejected;
                counts.unfinished += offered - completed - failed - dropped;
                record.delivered += class.delivered.load(Relaxed);
            }
            for sample in &lane.samples {
                let finished = sample.finished.load(Acquire);
                if finished > 0 {
                    let (due, started) = (sample.due.load(Relaxed), sample.started.load(Relaxed));
                    let task = &lane.stage.spec.tasks[sample.index.load(Relaxed) as usize];
                    let (times, weight) = (
                        Times {
                            due,
                            started,
                            finished,
                        },
                        sample.weight.load(Relaxed),
                    );
                    ledger.completion(task.class.into(), times, weight);
                    ledger.sleep(task, times, weight);
                }
            }
        }
    }
}
