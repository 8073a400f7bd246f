//! Offers each task at its time, whatever became of those before.
//!
//! Every task has a slot of its own, written with plain stores and added up afterwards.

use std::mem;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

use super::backlog::Backlog;
use super::ledger::{Ledger, Times};
use super::stage::{Driver, Stage, in_caller};
use crate::schedule::nanos;

const UNFINISHED: u8 = 0;
const COMPLETED: u8 = 1;
const RAN_IN_CALLER: u8 = 2;
const FAILED: u8 = 3;
const DISCARDED: u8 = 4;
const REJECTED: u8 = 5;

/// Tasks between looks at the size of the backlog.
const BACKLOG_CHECK: usize = 1 << 16;

#[derive(Default)]
struct Slot {
    /// When the task left the backlog, to run or to be dropped; zero until then.
    left: AtomicU64,
    finished: AtomicU64,
    /// Time in the submitting call, plus one; zero if that never returned.
    held: AtomicU64,
    lag: AtomicU32,
    /// Stored last, so that whoever sees a fate sees its times.
    fate: AtomicU8,
}

pub(super) struct OpenLoop {
    stage: &'static Stage,
    slots: Vec<Slot>,
    /// Queued tasks past which no more are offered.
    backlog_cap: usize,
    overflowed: AtomicBool,
}

/// A task on its way. If the pool drops it unrun, it says so.
struct Ticket {
    driver: &'static OpenLoop,
    index: usize,
}

impl Ticket {
    fn run(self) {
        let (stage, index) = (self.driver.stage, self.index);
        let slot = &self.driver.slots[index];
        mem::forget(self);
        slot.left.store(stage.now(), Relaxed);
        let succeeded = stage.works.perform(index, &stage.spec.tasks[index]);
        slot.finished.store(stage.now(), Relaxed);
        let fate = match (succeeded, in_caller()) {
            (false, _) => FAILED,
            (true, false) => COMPLETED,
            (true, true) => RAN_IN_CALLER,
        };
        slot.fate.store(fate, Release);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let slot = &self.driver.slots[self.index];
        slot.left.store(self.driver.stage.now(), Relaxed);
        let _ = slot
            .fate
            .compare_exchange(UNFINISHED, DISCARDED, Release, Relaxed);
    }
}

impl OpenLoop {
    pub(super) fn new(stage: &'static Stage, backlog_cap: usize) -> Self {
        let slots = stage.spec.tasks.iter().map(|_| Slot::default()).collect();
        Self {
            stage,
            slots,
            backlog_cap,
            overflowed: AtomicBool::new(false),
        }
    }
}

impl Driver for OpenLoop {
    fn produce(&'static self, producer: usize) {
        let stage = self.stage;
        let mine = stage
            .spec
            .tasks
            .iter()
            .enumerate()
            .skip(producer)
            .step_by(stage.spec.producers);
        let mut now = stage.now();
        let mut woke = now;
        for (index, task) in mine {
            if now < task.due_ns {
                woke = stage.sleep_until(task.due_ns);
                now = woke;
            }
            if index % BACKLOG_CHECK == 0 && stage.pool.stats().queued > self.backlog_cap {
                self.overflowed.store(true, Relaxed);
            }
            if self.overflowed.load(Relaxed) {
                return;
            }
            let slot = &self.slots[index];
            let ticket = Ticket {
                driver: self,
                index,
            };
            if let Err(_refused) = stage.offer(task.priority, move || ticket.run()) {
                slot.fate.store(REJECTED, Release);
            }
            // A task that fell due after the last wake-up is late because of the pool, not the timer.
            let lag = woke.saturating_sub(task.due_ns);
            slot.lag.store(lag.try_into().unwrap_or(u32::MAX), Relaxed);
            let before = mem::replace(&mut now, stage.now());
            slot.held.store(now - before + 1, Release);
        }
    }

    fn record(&self, window: Range<u64>, ledger: &mut Ledger<'_>) {
        let spec = &self.stage.spec;
        // Workers may still be running; what they finish from here on is past the drain.
        let cutoff = self.stage.now();
        let mut backlog = Backlog::new(nanos(spec.warmup)..nanos(spec.end));
        for (task, slot) in spec.tasks.iter().zip(&self.slots) {
            let fate = slot.fate.load(Acquire);
            let (left, finished) = (slot.left.load(Relaxed), slot.finished.load(Relaxed));
            let fate = if left.max(finished) > cutoff {
                UNFINISHED
            } else {
                fate
            };
            backlog.add(task.due_ns..if left == 0 { u64::MAX } else { left });
            let completed = matches!(fate, COMPLETED | RAN_IN_CALLER);
            let class = &mut ledger.classes[usize::from(task.class)];
            class.delivered += u64::from(completed && window.contains(&finished));
            if task.due_ns < nanos(spec.warmup) {
                continue;
            }
            let counts = &mut class.counts;
            counts.offered += 1;
            counts.ran_in_caller += u64::from(fate == RAN_IN_CALLER);
            *match fate {
                COMPLETED | RAN_IN_CALLER => &mut counts.completed,
                FAILED => &mut counts.failed,
                DISCARDED => &mut counts.discarded,
                REJECTED => &mut counts.rejected,
                _ => &mut counts.unfinished,
            } += 1;
            if completed {
                ledger.completion(
                    task,
                    Times {
                        due: task.due_ns,
                        started: left,
                        finished,
                    },
                    1,
                );
            }
            if let Some(held) = slot.held.load(Acquire).checked_sub(1) {
                ledger.submission(slot.lag.load(Relaxed).into(), held);
            }
        }
        let offered = ledger
            .classes
            .iter()
            .map(|class| class.counts.offered)
            .sum();
        ledger.saturated = self.overflowed.load(Relaxed) || backlog.keeps_growing(offered);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Harness;
    use crate::plan::{Cell, Experiment, Source};
    use crate::trial::{Calibration, Spec};

    const TASKS: usize = BACKLOG_CHECK + 1000;

    /// Offers one burst to a pool whose only thread never ends a task. That backlog is level, so
    /// only the cap can make it saturated. Returns the tasks that the pool got, and the verdict.
    fn flood(backlog_cap: usize) -> (usize, bool) {
        let plan = format!(
            "warmup = '0s'
             pool = {{ queue = 'linked', capacity = 'unbounded', threads = 1 }}
             [[workload]]
             arrivals = 'bursts'
             burst = {TASKS}
             rate = {TASKS}
             service = 'constant'
             mean = '1day'"
        );
        let (plan, harness) = (Source::built_in(&plan).plan().unwrap(), Harness::default());
        let design = Experiment::new(plan, &harness).unwrap().design;
        let spec = Spec::new(
            &design,
            Cell { load: 0, pool: 0 },
            1,
            Calibration::measure(),
        );
        let stage = Stage::new(spec, &harness).unwrap();
        let driver: &OpenLoop = Box::leak(Box::new(OpenLoop::new(stage, backlog_cap)));
        for producer in stage.start(driver).unwrap() {
            producer.join().unwrap();
        }
        let mut ledger = Ledger::new(&stage.spec);
        driver.record(0..stage.now(), &mut ledger);
        let counts = ledger.classes[0].counts;
        assert_eq!([counts.offered, counts.unfinished], [TASKS as u64; 2]);
        let submitted = driver
            .slots
            .iter()
            .filter(|slot| slot.held.load(Acquire) > 0);
        (submitted.count(), ledger.saturated)
    }

    #[test]
    fn past_the_cap_on_the_backlog_the_rest_is_held_back_and_counted_as_unfinished() {
        assert_eq!(flood(1000), (BACKLOG_CHECK, true));
        assert_eq!(flood(TASKS), (TASKS, false));
    }
}
