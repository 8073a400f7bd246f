//! A task's run: it computes on the shared cores, and then waits on the back end.

use std::collections::VecDeque;

use poolsmith::Admission;

use super::agenda::Event;
use super::jobs::{JobId, Jobs};
use super::world::World;
use super::{NEVER, Nanos};
use crate::trial::Fate;

// A real scheduler shares busy cores less well than equal shares would. These two figures give that
// its shape, and `Overheads::crowding_ns` its size. They are fitted to Linux on two cores.
/// A short task leaves at most this part of its own time unused.
const STRANDED_PART: u64 = 18;
/// A waking thread waits this many times as long as a core goes unused for it.
const LAG_IN_STRANDED: u64 = 4;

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
}

impl World<'_> {
    /// A free worker takes the next task that has not expired, or parks.
    #[inline]
    pub(super) fn poll(&mut self, has_slept: bool) {
        loop {
            let mut found = false;
            let id = Jobs::redeem(|| found = self.pool.poll());
            if !found {
                self.pool.park(self.agenda.now);
                return self.watch_keep_alive();
            }
            let started = self.known(id).is_some_and(|id| self.start(id, has_slept));
            if !started {
                self.pool.offer_services();
            }
            self.serve_line();
            if started {
                return;
            }
        }
    }

    /// A worker is done with a task.
    #[inline]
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
        // Its worker, its producer and its own wait may each have slept for it.
        let sleeps = u64::from(has_slept) + u64::from(self.producers_sleep) + u64::from(wait > 0);
        let switching = sleeps * self.overheads.switch_ns;
        if self.measured.contains(&now) {
            self.cpu_ns += u128::from(cpu) + u128::from(switching);
        }
        match cpu {
            0 => self.wait(id, wait),
            _ => {
                // It will want a core again after its wait.
                let stranded = self.stranded(cpu) * (1 + u64::from(wait > 0));
                self.agenda
                    .compute(id, cpu.saturating_add(switching + stranded));
            }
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

    /// The core time that goes unused if a task that computes for `cpu` wants a core now.
    #[inline]
    fn stranded(&self, cpu: Nanos) -> Nanos {
        match self.agenda.cores.are_busy() {
            true => self.overheads.crowding_ns.min(cpu / STRANDED_PART),
            false => 0,
        }
    }

    /// How long a thread that wakes now has to wait for a core, however little it has to do.
    #[inline]
    fn lag(&self) -> Nanos {
        LAG_IN_STRANDED * self.stranded(self.mean_cpu)
    }

    /// The job's wait is over, and its thread has to run to end it.
    #[inline(always)]
    pub(super) fn waited(&mut self, id: JobId) {
        match self.lag() {
            0 => self.finish(id),
            lag => self.agenda.after(lag, Event::Finished, id),
        }
    }

    #[inline]
    pub(super) fn finish(&mut self, id: JobId) {
        let (job, lag) = (&self.jobs[id], self.lag());
        if let Some(backend) = &mut self.backend
            && job.task.parts_ns().1 > 0
        {
            match backend.line.pop_front() {
                None => backend.free += 1,
                Some(next) => {
                    let overheads = lag + self.overheads.wake_ns + self.overheads.oversleep_ns;
                    let (_, wait) = self.jobs[next].task.parts_ns();
                    self.agenda
                        .after(wait.saturating_add(overheads), Event::Waited, next);
                }
            }
        }
        if job.in_caller {
            let producer = job.producer;
            self.end(id, Fate::RanInCaller);
            self.resume(producer, Ok(Admission::RanInCaller));
        } else {
            self.end(id, Fate::Completed);
            self.free_worker();
        }
    }

    #[inline]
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
