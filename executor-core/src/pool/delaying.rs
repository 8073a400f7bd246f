//! Tasks that wait for their time. The timer's thread passes them on, and runs none.

use std::io;

use super::{Answer, Shared};
use crate::parts::Admission;
use crate::stats::Event;
use crate::sync::Deadline;
use crate::task::cell::CellRef;
use crate::task::{Fate, Reason, Rejected, Task};
use crate::waiters::{Alarm, Moved};

impl Shared {
    /// Accepts a task for later, and counts the attempt and any refusal.
    pub(crate) fn delay(&self, task: Task, due: Deadline) -> Answer {
        // Tasks that came due and are still held count too, or overload would have no bound.
        let for_key = self.held.waiting_for_key();
        let beyond = for_key.saturating_sub(self.queue().capacity().limit());
        let overdue = self.held.waiting_for_room() + beyond;
        self.delay_within(task, due, self.max_timers.saturating_sub(overdue))
    }

    /// [`delay`](Self::delay) while fewer than `limit` tasks are pending.
    #[inline]
    pub(crate) fn delay_within(&self, task: Task, due: Deadline, limit: usize) -> Answer {
        self.record(Event::Submitted);
        let added = self
            .schedule
            .add((task, due), limit, |at| self.set_alarm(at));
        let Err((reason, task)) = added else {
            self.record(Event::Scheduled);
            return Ok(Admission::Accepted);
        };
        self.count_unrun(&task, Fate::Rejected);
        Err(match reason {
            Reason::NoThread => {
                Rejected::no_thread(io::Error::other("the timer has no thread"), task)
            }
            _ => Rejected::new(reason, task),
        })
    }

    /// For a task that its handle has claimed before it was due.
    pub(super) fn unschedule(&self, cell: &CellRef) {
        // The handle still has the cell, so this drops nothing of the user's.
        self.schedule.remove(cell);
        self.record(Event::Scheduled);
        self.changed.notify();
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.backlog.is_closing()
    }

    fn set_alarm(&self, at: Deadline) -> Option<Alarm> {
        self.at(at, |pool| {
            let mut moved = Moved::default();
            let take = |due: &mut dyn Iterator<Item = Task>| {
                pool.held.add_due(&pool.backlog, due, &mut moved)
            };
            let tombstones = pool.schedule.fire(take, |at| pool.set_alarm(at));
            pool.came_due(moved);
            pool.contain(|| drop(tombstones));
        })
    }

    pub(super) fn came_due(&self, mut moved: Moved) {
        self.after_move(&mut moved, || self.summon_worker());
        self.grow_for_held();
        self.record(Event::Changed);
        self.changed.notify();
    }

    /// Refuses further delayed tasks. Those that are due go on, and the others are returned.
    pub(super) fn close_schedule(&self, moved: &mut Moved) -> Vec<Task> {
        self.schedule
            .close(|due| self.held.add_due(&self.backlog, due, moved))
    }
}
