//! A queue under test, whose every answer is held against what it was given.

use poolsmith::{Capacity, Task};

use super::Queue;
use crate::labels::{Labels, mixed};
use crate::rule::{Make, Verdict, ensure};
use crate::witness::{Fate, Witness};

/// A larger queue is filled only this far.
pub(super) const MOST: usize = 2000;
/// The free workers that a hand-off is told of.
const WORKERS: usize = 4;

/// A queue, and what it should hold.
pub(super) struct Subject {
    pub(super) queue: Queue,
    pub(super) len: usize,
    /// The workers that were announced, and have yet to poll or leave. A hand-off has as many slots.
    pub(super) workers: usize,
    /// Of the accepted tasks that must run when they come out.
    witnesses: Vec<Witness>,
    /// It keeps some slots for some tasks, as a quota does, so its room is less than its free slots.
    is_selective: bool,
}

impl Subject {
    pub(super) fn new(make: Make<'_, Queue>) -> Verdict<Self> {
        let queue = make();
        let subject = Self {
            is_selective: queue.shares_by_tag() || queue.room() < queue.capacity().limit(),
            queue,
            len: 0,
            workers: 0,
            witnesses: Vec::new(),
        };
        subject.measure()?;
        Ok(subject)
    }

    pub(super) fn filled(make: Make<'_, Queue>) -> Verdict<Self> {
        let mut subject = Self::new(make)?;
        subject.fill(mixed())?;
        Ok(subject)
    }

    pub(super) fn is_hand_off(&self) -> bool {
        self.queue.capacity() == Capacity::Bounded(0)
    }

    /// The most tasks that it may hold now.
    pub(super) fn slots(&self) -> usize {
        match self.queue.capacity().limit() {
            0 => self.workers,
            limit => limit,
        }
    }

    /// Gives a hand-off some slots.
    pub(super) fn announce_workers(&mut self) -> Verdict {
        while self.is_hand_off() && self.workers < WORKERS {
            self.queue.worker_available();
            self.workers += 1;
        }
        self.measure()
    }

    fn state(&self) -> String {
        match self.queue.capacity() {
            Capacity::Bounded(0) => format!("{} tasks for {} workers", self.len, self.workers),
            capacity => format!("{} tasks and a capacity of {capacity}", self.len),
        }
    }

    pub(super) fn measure(&self) -> Verdict {
        let (len, empty, held) = (self.queue.len(), self.queue.is_empty(), self.len);
        ensure!(
            len == held,
            "`len` is {len} when it should hold {held} tasks"
        );
        ensure!(
            empty == (held == 0),
            "`is_empty` is {empty} with {held} tasks"
        );
        let free = self.slots().saturating_sub(held).min(MOST);
        let least = match self.is_selective {
            true => usize::from(held == 0),
            false => free,
        };
        let room = self.queue.room();
        ensure!(
            (least..=free).contains(&room.min(MOST)),
            "`room` is {room} with {}",
            self.state()
        );
        Ok(())
    }

    /// Says whether the task was accepted, as it must be if there is room.
    pub(super) fn offer(&mut self, (task, witness): (Task, Witness)) -> Verdict<bool> {
        let room = self.queue.room();
        let refused = self.queue.offer(task).err();
        let (accepted, fate) = (refused.is_none(), witness.fate());
        let (answer, allowed) = match accepted {
            true => ("accepted", self.len < self.slots()),
            false => ("refused", room == 0),
        };
        ensure!(allowed, "`offer` {answer} a task with {}", self.state());
        ensure!(fate == Fate::Pending, "a task that `offer` {answer} {fate}");
        drop(refused);
        if accepted {
            self.went_in(witness);
        } else {
            let same = witness.fate() == Fate::Dropped;
            ensure!(same, "`offer` handed back another task");
        }
        self.measure()?;
        Ok(accepted)
    }

    /// Offers tasks until one is refused. Says whether any was accepted without room for it.
    pub(super) fn fill(&mut self, labels: impl Iterator<Item = Labels>) -> Verdict<bool> {
        self.announce_workers()?;
        let mut exceeded_room = false;
        for labels in labels.take(MOST) {
            let room = self.queue.room();
            if !self.offer(labels.task())? {
                break;
            }
            exceeded_room |= room == 0;
        }
        Ok(exceeded_room)
    }

    pub(super) fn went_in(&mut self, witness: Witness) {
        self.len += 1;
        self.witnesses.push(witness);
    }

    /// The task that went in at this turn is cancelled or expired, so it will come out but not run.
    pub(super) fn excuse(&mut self, turn: usize) {
        self.witnesses.remove(turn);
    }

    pub(super) fn came_out(&mut self, task: Task) -> Verdict {
        ensure!(self.len > 0, "a task came out that never went in");
        task.run();
        self.len -= 1;
        Ok(())
    }

    pub(super) fn polled(&mut self, task: Task) -> Verdict {
        self.workers = self.workers.saturating_sub(1);
        self.came_out(task)
    }

    pub(super) fn evict(&mut self, newcomer: Labels) -> Verdict {
        if let Some(victim) = self.queue.evict(&newcomer.task().0) {
            self.came_out(victim)?;
        }
        self.measure()
    }

    pub(super) fn purge(&mut self) -> Verdict {
        for task in self.queue.purge() {
            ensure!(task.is_spent(), "`purge` removed a task that is not spent");
            self.came_out(task)?;
        }
        self.measure()
    }

    pub(super) fn drain(&mut self) -> Verdict {
        while let Some(task) = self.queue.poll() {
            self.polled(task)?;
            self.measure()?;
        }
        let left = self.len;
        ensure!(left == 0, "`poll` found nothing with {left} tasks left");
        let fates = self.witnesses.drain(..).map(|it| it.fate());
        let lost = fates.filter(|&fate| fate != Fate::Ran).count();
        ensure!(lost == 0, "{lost} accepted tasks never came out");
        Ok(())
    }
}
