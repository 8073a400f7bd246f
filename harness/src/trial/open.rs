//! Offers each task at its time, whatever became of those before.
//!
//! Every task has a slot of its own, written with plain stores and added up afterwards.

use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

use super::ledger::{Fate, Ledger, Times};
use super::stage::{Driver, Stage, in_caller};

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
            (false, _) => Fate::Failed,
            (true, false) => Fate::Completed,
            (true, true) => Fate::RanInCaller,
        };
        slot.fate.store(fate as u8, Release);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let slot = &self.driver.slots[self.index];
        slot.left.store(self.driver.stage.now(), Relaxed);
        let _ = slot.fate.compare_exchange(
            Fate::Unfinished as u8,
            Fate::Discarded as u8,
            Release,
            Relaxed,
        );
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
            if let Err(_refused) = stage.offer(task, move || ticket.run()) {
                slot.fate.store(Fate::Rejected as u8, Release);
            }
            // A task that fell due after the last wake-up is late because of the pool, not the timer.
            let lag = woke.saturating_sub(task.due_ns);
            slot.lag.store(lag.try_into().unwrap_or(u32::MAX), Relaxed);
            let before = mem::replace(&mut now, stage.now());
            slot.held.store(now - before + 1, Release);
        }
    }

    fn record(&self, ledger: &mut Ledger<'_>) {
        // Workers may still be running; what they finish from here on is past the drain.
        let cutoff = self.stage.now();
        for (task, slot) in self.stage.spec.tasks.iter().zip(&self.slots) {
            let fate = Fate::ALL[usize::from(slot.fate.load(Acquire))];
            let (left, finished) = (slot.left.load(Relaxed), slot.finished.load(Relaxed));
            let fate = if left.max(finished) > cutoff {
                Fate::Unfinished
            } else {
                fate
            };
            let times = Times {
                due: task.due_ns,
                started: if left == 0 { u64::MAX } else { left },
                finished,
            };
            ledger.task(task, fate, times);
            if !ledger.is_measured(task) {
                continue;
            }
            if fate.is_completed() {
                ledger.sleep(task, times, 1);
            }
            if let Some(held) = slot.held.load(Acquire).checked_sub(1) {
                ledger.lag(slot.lag.load(Relaxed).into());
                ledger.held(held, 1);
            }
        }
        ledger.overflowed = self.overflowed.load(Relaxed);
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
             duration = '1s'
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
            design.order(Cell { load: 0, pool: 0 }, 1),
            Calibration::measure(),
        );
        let stage = Stage::new(spec, &harness).unwrap();
        let driver: &OpenLoop = Box::leak(Box::new(OpenLoop::new(stage, backlog_cap)));
        for producer in stage.start(driver).unwrap() {
            producer.join().unwrap();
        }
        let mut ledger = Ledger::new(&stage.spec, 0..stage.now());
        driver.record(&mut ledger);
        let counts = ledger.classes[0].counts;
        assert_eq!([counts.offered, counts.unfinished], [TASKS as u64; 2]);
        let submitted = driver
            .slots
            .iter()
            .filter(|slot| slot.held.load(Acquire) > 0);
        (submitted.count(), ledger.finish(1).saturated)
    }

    #[test]
    fn past_the_cap_on_the_backlog_the_rest_is_held_back_and_counted_as_unfinished() {
        assert_eq!(flood(1000), (BACKLOG_CHECK, true));
        assert_eq!(flood(TASKS), (TASKS, false));
    }
}
