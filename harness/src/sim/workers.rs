//! A task's run: it computes on the shared cores, and then waits on the back end.

use std::collections::VecDeque;

use poolsmith::Admission;

use super::agenda::Event;
use super::jobs::{JobId, Jobs};
use super::world::World;
use super::{NEVER, Nanos, Overheads};
use crate::trial::Fate;

/// Connections, which tasks get in the order in which they ask.
pub(super) struct Backend {
    free: usize,
    line: VecDeque<JobId>,
}

impl Backend {
    pub(super) fn new(connections: usize) -> Self {
        Self {
            free: connections,
            line: VecDeque::new(),
        }
    }

    /// Frees a connection, or returns the job that gets it.
    fn release(&mut self) -> Option<JobId> {
        let next = self.line.pop_front();
        self.free += usize::from(next.is_none());
        next
    }
}

impl World<'_> {
    /// A free worker takes the next task that has not expired, or parks.
    #[inline(always)]
    pub(super) fn poll(&mut self, has_slept: bool) {
        loop {
            let mut found = false;
            let id = Jobs::redeem(|| found = self.pool.poll());
            if !found {
                self.pool.park(self.agenda.now);
                return self.watch_keep_alive();
            }
            let started = self.known(id).is_some_and(|id| self.take(id, has_slept));
            if !started {
                self.pool.offer_services();
            }
            self.serve_line();
            if started {
                return;
            }
        }
    }

    /// Starts a job that came from the queue, which may want to hear how long it runs.
    #[inline(always)]
    fn take(&mut self, id: JobId, has_slept: bool) -> bool {
        self.jobs[id].was_queued = true;
        let started = self.start(id, has_slept);
        if !started {
            self.pool.ran(self.jobs[id].task.details.tag, 0);
        }
        started
    }

    /// A worker is done with a task.
    #[inline(always)]
    pub(super) fn free_worker(&mut self) {
        self.pool.offer_services();
        self.serve_line();
        self.poll(false);
    }

    /// Runs the job on a thread that is ready. False if it has expired instead.
    #[inline(always)]
    pub(super) fn start(&mut self, id: JobId, has_slept: bool) -> bool {
        let (job, now) = (&mut self.jobs[id], self.agenda.now);
        if job.deadline <= now {
            self.expire(id);
            return false;
        }
        job.started = now;
        let (cpu, wait) = job.task.parts_ns();
        let switching = self.kernel.switching(has_slept, wait);
        if self.measured.contains(&now) {
            self.cpu_ns += u128::from(cpu) + u128::from(switching);
        }
        if self.kernel.needs_core(cpu) {
            let stranded = self.kernel.stranded(&self.agenda.cores, cpu, wait);
            self.agenda
                .compute(id, cpu.saturating_add(switching + stranded));
        } else {
            self.wait(id, wait);
        }
        true
    }

    #[inline(always)]
    pub(super) fn computed(&mut self, id: JobId) {
        match self.jobs[id].task.parts_ns().1 {
            0 => self.finish(id),
            wait => self.wait(id, wait),
        }
    }

    /// Has the job wait, once it has a connection.
    #[inline(always)]
    fn wait(&mut self, id: JobId, wait: Nanos) {
        match &mut self.backend {
            _ if wait == 0 => return self.agenda.after(0, Event::Finished, id),
            Some(backend) if backend.free == 0 => return backend.line.push_back(id),
            Some(backend) => backend.free -= 1,
            None => {}
        }
        (self.agenda).after(
            wait.saturating_add(self.overheads.oversleep_ns),
            Event::Waited,
            id,
        );
    }

    /// The job's wait is over, and its thread has to run to end it.
    #[inline(always)]
    pub(super) fn waited(&mut self, id: JobId) {
        match self.kernel.lag(&self.agenda.cores) {
            0 => self.finish(id),
            lag => self.agenda.after(lag, Event::Finished, id),
        }
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, id: JobId) {
        let job = &self.jobs[id];
        let backend = self.backend.as_mut().filter(|_| job.task.parts_ns().1 > 0);
        let next = backend.and_then(Backend::release);
        if job.was_queued {
            self.pool
                .ran(job.task.details.tag, self.agenda.now - job.started);
        }
        if job.in_caller {
            let producer = job.producer;
            self.end(id, Fate::RanInCaller);
            self.resume(producer, Ok(Admission::RanInCaller));
        } else {
            self.end(id, Fate::Completed);
            self.free_worker();
        }
        // Only now, since this thread may have gone on to compute on the core that the next one wants.
        if let Some(next) = next {
            let Overheads {
                wake_ns,
                oversleep_ns,
                ..
            } = self.overheads;
            let late = self.kernel.lag(&self.agenda.cores) + wake_ns + oversleep_ns;
            let (_, wait) = self.jobs[next].task.parts_ns();
            self.agenda
                .after(wait.saturating_add(late), Event::Waited, next);
        }
    }

    #[inline(always)]
    pub(super) fn watch_keep_alive(&mut self) {
        let since = self.pool.spare_since();
        if since != NEVER && !self.watches_keep_alive {
            self.watches_keep_alive = true;
            let due = since.saturating_add(self.keep_alive).max(self.agenda.now);
            self.agenda.at(due, Event::Idled, 0);
        }
    }

    /// Lets the workers go that the pool can spare, and that have been idle for long enough.
    pub(super) fn retire(&mut self) {
        while self.pool.spare_since().saturating_add(self.keep_alive) <= self.agenda.now {
            self.pool.retire(self.agenda.now);
        }
        self.watches_keep_alive = false;
        self.watch_keep_alive();
    }
}
