//! Held tasks that wait for room: those that have come due, and those whose key has come free.
//!
//! They were accepted, so no policy is asked. They go ahead of newcomers, in lanes like the line's.

use std::cmp::Reverse;

use super::{Held, Moved};
use crate::backlog::Backlog;
use crate::sync::Deadline;
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::task::{Task, TaskInfo};
use crate::waiters::lanes::Lanes;

#[derive(Default)]
pub(super) struct Ready {
    pub(super) lanes: Lanes<Task>,
    arrivals: u64,
}

impl Held {
    /// Moves tasks into the queue, after one with these labels has `left` it or after any other change.
    pub(crate) fn feed(&self, backlog: &Backlog, left: Option<TaskInfo>) -> Moved {
        let (ready, mut moved) = (&mut self.busy.state.lock().ready, Moved::default());
        ready.lanes.reopen(left);
        self.offer_ready(ready, backlog, &mut moved);
        moved
    }

    /// Removes the task that is next to get room, for a worker to run. It may be a tombstone.
    pub(crate) fn take_next(&self) -> Option<Task> {
        let ready = &mut self.busy.state.lock().ready;
        ready.lanes.reopen(None);
        let (rank, task) = ready.lanes.grant()?;
        ready.lanes.leave(task.info().into(), rank);
        self.busy.for_room.leave(&task, self.pool);
        self.publish_lack_of_room();
        Some(task)
    }

    /// Puts a task that the pool owns into the queue, or else behind those that wait for room.
    #[inline(always)]
    pub(super) fn enqueue(
        &self,
        ready: &mut Ready,
        backlog: &Backlog,
        task: Task,
        moved: &mut Moved,
    ) {
        if self.busy.for_room.len() > 0 {
            self.line_up(ready, backlog, task, moved);
        } else if let Err(task) = offer(backlog, task, moved) {
            self.line_up(ready, backlog, task, moved);
        }
    }

    #[cold]
    fn line_up(&self, ready: &mut Ready, backlog: &Backlog, task: Task, moved: &mut Moved) {
        if !self.busy.for_room.enter(&task) {
            return moved.spent.push(task);
        }
        moved.expires_next |= self.expiry.note(Deadline::at(task.deadline()));
        ready.arrivals += 1;
        let rank = (Reverse(backlog.queue().urgency(&task)), ready.arrivals);
        ready.lanes.join(task.info().into(), rank, task);
        self.publish_lack_of_room();
        self.offer_ready(ready, backlog, moved);
    }

    fn offer_ready(&self, ready: &mut Ready, backlog: &Backlog, moved: &mut Moved) {
        let (stock, queue) = (&self.busy.for_room, backlog.queue());
        while let Some((rank, task)) = ready.lanes.grant() {
            let labels = task.info().into();
            let refused = match stock.leave(&task, self.pool) {
                true => offer(backlog, task, moved).err(),
                false => Some(task),
            };
            match refused {
                Some(task) if stock.enter(&task) => {
                    let is_capped = queue.len() < queue.capacity().limit();
                    ready.lanes.rejoin(labels, rank, task, Some(is_capped));
                    if !is_capped {
                        break;
                    }
                }
                gone => {
                    ready.lanes.leave(labels, rank);
                    moved.spent.extend(gone);
                }
            }
        }
        self.publish_lack_of_room();
    }

    pub(super) fn publish_lack_of_room(&self) {
        let lacks_room = self.busy.for_room.len() > 0;
        if self.lacks_room.load(Relaxed) != lacks_room {
            self.lacks_room.store(lacks_room, SeqCst);
        }
    }
}

#[inline(always)]
fn offer(backlog: &Backlog, task: Task, moved: &mut Moved) -> Result<(), Task> {
    let deadline = Deadline::at(task.deadline());
    backlog.offer_accepted(task)?;
    moved.queued = true;
    moved.expires_next |= backlog.note_deadline(deadline);
    Ok(())
}
