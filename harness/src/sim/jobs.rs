//! The attempts that are under way, and the real tasks that stand for them in the queue and the policy.

use std::cell::Cell;
use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

use poolsmith::Task;

use super::{NEVER, Nanos};
use crate::schedule::{PlannedTask, nanos};

pub(super) type JobId = u32;

/// One attempt at a request.
#[derive(Clone, Copy)]
pub(super) struct Job {
    /// It is due when the request first arrived.
    pub task: PlannedTask,
    /// The request's place in the schedule.
    pub request: u64,
    pub producer: u16,
    /// The attempts before this one.
    pub retry: u8,
    /// False once the client has given up on it, and after it has ended.
    pub is_awaited: bool,
    pub in_caller: bool,
    pub was_queued: bool,
    pub timeout: Nanos,
    pub deadline: Nanos,
    pub started: Nanos,
}

pub(super) struct Jobs {
    jobs: Vec<Job>,
    free: Vec<JobId>,
    /// The simulated clock's zero. It is far ahead, so that no task expires by the real clock.
    origin: Instant,
}

/// All that a stand-in task holds. It says which job it was as it is dropped.
struct Ticket(JobId);

thread_local!(static LAST_DROPPED: Cell<Option<JobId>> = const { Cell::new(None) });

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        LAST_DROPPED.set(Some(self.0));
    }
}

impl Job {
    #[inline]
    pub(super) fn new(task: PlannedTask, request: u64, producer: u16) -> Self {
        Self {
            task,
            request,
            producer,
            retry: 0,
            is_awaited: true,
            in_caller: false,
            was_queued: false,
            timeout: NEVER,
            deadline: NEVER,
            started: NEVER,
        }
    }
}

impl Jobs {
    pub(super) fn new() -> Self {
        Self {
            jobs: Vec::new(),
            free: Vec::new(),
            origin: Instant::now() + Duration::from_hours(24 * 365),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.jobs.len() - self.free.len()
    }

    #[inline(always)]
    pub(super) fn add(&mut self, job: Job) -> JobId {
        let Some(id) = self.free.pop() else {
            self.jobs.push(job);
            return (self.jobs.len() - 1) as JobId;
        };
        self[id] = job;
        id
    }

    /// The job can be read until the next is added.
    #[inline]
    pub(super) fn remove(&mut self, id: JobId) {
        self[id].is_awaited = false;
        self.free.push(id);
    }

    pub(super) fn awaited(&self) -> Vec<JobId> {
        (0..self.jobs.len() as JobId)
            .filter(|id| self[*id].is_awaited)
            .collect()
    }

    /// A task with the job's priority, tag and deadline.
    #[inline(always)]
    pub(super) fn task(&self, id: JobId) -> Task {
        let (job, ticket) = (&self[id], Ticket(id));
        let task = Task::new(move || drop(ticket));
        let task = task
            .with_priority(job.task.priority)
            .with_tag(job.task.details.tag);
        match job.deadline {
            NEVER => task,
            deadline => task.with_deadline(self.instant(deadline)),
        }
    }

    /// Says which job stood behind the task that `end` drops. `None` if a part made it up.
    #[inline(always)]
    pub(super) fn redeem(end: impl FnOnce()) -> Option<JobId> {
        LAST_DROPPED.set(None);
        end();
        LAST_DROPPED.get()
    }

    pub(super) fn instant(&self, time: Nanos) -> Instant {
        self.origin + Duration::from_nanos(time)
    }

    pub(super) fn time(&self, instant: Option<Instant>) -> Nanos {
        instant.map_or(NEVER, |instant| nanos(instant - self.origin))
    }
}

impl Index<JobId> for Jobs {
    type Output = Job;

    #[inline]
    fn index(&self, id: JobId) -> &Job {
        &self.jobs[id as usize]
    }
}

impl IndexMut<JobId> for Jobs {
    #[inline]
    fn index_mut(&mut self, id: JobId) -> &mut Job {
        &mut self.jobs[id as usize]
    }
}
