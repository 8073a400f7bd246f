use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{mem, thread};

use poolsmith::queue::{
    ArrayQueue, ConcurrentQueue, CrossbeamQueue, FairQueue, FlumeQueue, LinkedQueue, PriorityQueue,
    StealingQueue, SynchronousQueue,
};
use poolsmith::{Capacity, CapacityError, Task, WorkQueue};
use poolsmith_conformance::{Violation, check_queue};

use self::Flaw::*;
use crate::fails;

#[test]
fn the_shipped_queues_pass() -> Result<(), Violation> {
    for capacity in [1, 7] {
        check_queue(move || ArrayQueue::new(capacity).unwrap())?;
        check_queue(move || LinkedQueue::bounded(capacity).unwrap())?;
        check_queue(move || PriorityQueue::bounded(capacity).unwrap())?;
    }
    check_queue(LinkedQueue::unbounded)?;
    check_queue(PriorityQueue::unbounded)?;
    check_queue(SynchronousQueue::new)
}

#[test]
fn the_fair_queue_passes() -> Result<(), Violation> {
    for capacity in [1, 2, 7, 64] {
        check_queue(move || FairQueue::bounded(capacity).unwrap())?;
    }
    check_queue(|| FairQueue::bounded(7).unwrap().per_tag(3).weight(1, 4))?;
    check_queue(|| FairQueue::bounded(7).unwrap().per_tag(7))?;
    check_queue(FairQueue::unbounded)
}

#[test]
fn the_stealing_queue_passes() -> Result<(), Violation> {
    [1, 7, 700, usize::MAX]
        .into_iter()
        .try_for_each(|capacity| check_queue(move || StealingQueue::bounded(capacity).unwrap()))
}

#[test]
fn the_queues_on_other_libraries_pass() -> Result<(), Violation> {
    [1, 7, usize::MAX].into_iter().try_for_each(|capacity| {
        check_queue(move || CrossbeamQueue::new(capacity).unwrap())?;
        check_queue(move || FlumeQueue::new(capacity).unwrap())?;
        check_queue(move || ConcurrentQueue::new(capacity).unwrap())
    })
}

#[test]
fn a_stack_passes() -> Result<(), Violation> {
    check_queue(|| Stack::with(Flawless))
}

#[test]
fn a_queue_that_keeps_places_for_urgent_tasks_passes() -> Result<(), Violation> {
    check_queue(Reserving::default)
}

#[test]
fn broken_queues_fail() {
    #[rustfmt::skip] // Reads as a table.
    let broken = [
        (OneTooMany, "`offer` accepted a task with 4 tasks and a capacity of 4"),
        (DropsWhenFull, "a task that `offer` refused was dropped unrun"),
        (RunsTasks, "a task that `offer` accepted has run"),
        (PanicsWhenEmpty, "it panicked: no task"),
        (OverstatesRoom, "`room` is 8 with 0 tasks and a capacity of 4"),
        (UnderstatesRoom, "`room` was 0 while every kind of task was still accepted"),
        (ServesOneTag, "`poll` found nothing with 2 tasks left"),
        (WaitsForDeadline, "`poll` found nothing with 2 tasks left"),
        (DropsExpired, "like any other: `poll` found nothing with 1 tasks left"),
        (KeepsWorkers, "`worker_leaving` kept a worker that has no task"),
        (HandOffForgetsTask, "let a worker go after a task was accepted"),
        (EvictsTwo, "that it removes: `len` is 2 when it should hold 3"),
        (EvictsFromEmpty, "it panicked: no victim"),
        (PurgesAll, "`purge` removed a task that is not spent"),
        (PurgesOutsideLock, "from other threads: `is_empty` overlooked a task"),
        (GoesTooFar, "`offer_beyond` accepted a task beside 4, with 0 extra slots"),
        (IgnoresResize, "`set_capacity(1)` gave Ok(()), and the capacity is 4"),
        (ChecksOutsideLock, "offers were accepted for 4 slots"),
    ];
    for (flaw, words) in broken {
        fails(check_queue(move || Stack::with(flaw)), words);
    }
}

const SLOTS: usize = 4;

/// Keeps half of its slots for urgent tasks.
#[derive(Default)]
struct Reserving(Mutex<VecDeque<Task>>);

impl WorkQueue for Reserving {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let mut tasks = self.0.lock().unwrap();
        let is_urgent = task.priority() > 0;
        if tasks.len() >= if is_urgent { SLOTS } else { SLOTS / 2 } {
            return Err(task);
        }
        tasks.push_back(task);
        Ok(())
    }

    fn poll(&self) -> Option<Task> {
        self.0.lock().unwrap().pop_front()
    }

    fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    fn capacity(&self) -> Capacity {
        SLOTS.into()
    }

    fn room(&self) -> usize {
        (SLOTS / 2).saturating_sub(self.len())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    Flawless,
    OneTooMany,
    DropsWhenFull,
    RunsTasks,
    PanicsWhenEmpty,
    OverstatesRoom,
    UnderstatesRoom,
    ServesOneTag,
    WaitsForDeadline,
    DropsExpired,
    KeepsWorkers,
    HandOffForgetsTask,
    EvictsTwo,
    EvictsFromEmpty,
    PurgesAll,
    PurgesOutsideLock,
    GoesTooFar,
    IgnoresResize,
    ChecksOutsideLock,
}

/// Long enough for another thread to get in between.
const GAP: Duration = Duration::from_millis(2);

struct Stack {
    flaw: Flaw,
    tasks: Mutex<VecDeque<Task>>,
    free_workers: AtomicUsize,
}

impl Stack {
    fn with(flaw: Flaw) -> Self {
        let (tasks, free_workers) = Default::default();
        Self {
            flaw,
            tasks,
            free_workers,
        }
    }

    fn tasks(&self) -> MutexGuard<'_, VecDeque<Task>> {
        self.tasks.lock().unwrap()
    }

    fn take_worker(&self) -> bool {
        self.free_workers
            .fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1))
            .is_ok()
    }
}

fn is_due(task: &Task) -> Option<bool> {
    task.deadline().map(|deadline| deadline <= Instant::now())
}

impl WorkQueue for Stack {
    fn offer(&self, mut task: Task) -> Result<(), Task> {
        let mut tasks = self.tasks();
        let full = tasks.len() >= SLOTS;
        match self.flaw {
            OneTooMany if tasks.len() == SLOTS => {}
            DropsWhenFull if full => return Err(Task::new(|| ())),
            HandOffForgetsTask if !self.take_worker() => return Err(task),
            _ if full => return Err(task),
            RunsTasks => mem::replace(&mut task, Task::new(|| ())).run(),
            ChecksOutsideLock => {
                drop(tasks);
                thread::sleep(GAP);
                tasks = self.tasks();
            }
            _ => {}
        }
        tasks.push_back(task);
        Ok(())
    }

    fn poll(&self) -> Option<Task> {
        let mut tasks = self.tasks();
        let newest = tasks.iter().rposition(|task| match self.flaw {
            ServesOneTag => task.tag() == 0,
            WaitsForDeadline => is_due(task) != Some(false),
            _ => true,
        });
        assert!(newest.is_some() || self.flaw != PanicsWhenEmpty, "no task");
        let task = tasks.remove(newest?);
        task.filter(|task| self.flaw != DropsExpired || is_due(task) != Some(true))
    }

    fn len(&self) -> usize {
        self.tasks().len()
    }

    fn capacity(&self) -> Capacity {
        match self.flaw {
            HandOffForgetsTask => 0.into(),
            _ => SLOTS.into(),
        }
    }

    fn room(&self) -> usize {
        let free = SLOTS.saturating_sub(self.len());
        match self.flaw {
            HandOffForgetsTask => self.free_workers.load(SeqCst),
            OverstatesRoom => 2 * free,
            UnderstatesRoom => free / SLOTS,
            _ => free,
        }
    }

    fn evict(&self, _: &Task) -> Option<Task> {
        let oldest = || self.tasks().pop_front();
        match self.flaw {
            EvictsTwo => oldest().and(oldest()),
            EvictsFromEmpty => Some(oldest().expect("no victim")),
            _ => oldest(),
        }
    }

    fn purge(&self) -> Vec<Task> {
        match self.flaw {
            PurgesAll => self.tasks().drain(..).collect(),
            PurgesOutsideLock => {
                let tasks = mem::take(&mut *self.tasks());
                thread::sleep(GAP);
                self.tasks().extend(tasks);
                Vec::new()
            }
            _ => Vec::new(),
        }
    }

    fn offer_beyond(&self, task: Task, _: usize) -> Result<(), Task> {
        match self.flaw {
            GoesTooFar => self.tasks().push_back(task),
            _ => return Err(task),
        }
        Ok(())
    }

    fn set_capacity(&self, _: Capacity) -> Result<(), CapacityError> {
        (self.flaw == IgnoresResize)
            .then_some(())
            .ok_or(CapacityError::Fixed)
    }

    fn worker_available(&self) {
        self.free_workers.fetch_add(1, SeqCst);
    }

    fn worker_leaving(&self) -> bool {
        self.take_worker() || self.flaw != KeepsWorkers
    }
}
