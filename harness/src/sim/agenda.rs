//! The simulated clock, and what is due to happen.

use std::collections::VecDeque;

use super::cores::Cores;
use super::jobs::JobId;
use super::tournament::Tournament;
use super::{NEVER, Nanos};

/// Of events at one moment, those listed first come first. So a thread or a slot that comes free is
/// there for whoever needs it at that moment, and an attempt that ends at its time-out is in time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub(super) enum Event {
    /// A task has done its computing.
    Computed,
    /// A task has nothing left to do.
    Finished,
    /// A task has done its waiting.
    Waited,
    /// A thread that was started for a task is ready.
    Started,
    /// A parked worker, or one started for the queue, is ready to poll.
    Woke,
    /// A producer that was admitted from the line runs again.
    Resumed,
    /// A queued task's deadline passes while producers wait.
    Expiry,
    /// A producer's wait for room may be over.
    GaveUp,
    /// A producer that was held may have tasks to catch up on.
    Behind,
    /// A client's time-out may have passed.
    TimedOut,
    /// A client sends an attempt.
    Sent,
    /// A parked worker's keep-alive may be over.
    Idled,
}

const EVENTS: [Event; 12] = {
    use Event::*;
    [
        Computed, Finished, Waited, Started, Woke, Resumed, Expiry, GaveUp, Behind, TimedOut, Sent,
        Idled,
    ]
};

const SERIAL_BITS: u32 = 28;

pub(super) struct Agenda {
    pub now: Nanos,
    pub cores: Cores,
    /// Subjects by their time, and then by their event above their serial.
    timers: Tournament,
    /// Keeps like events of one moment in the order in which they were planned.
    serial: u32,
    /// Waking always takes as long, so these are in order as they come.
    wake_ups: VecDeque<Nanos>,
}

impl Agenda {
    pub(super) fn new(cores: usize) -> Self {
        Self {
            now: 0,
            cores: Cores::new(cores),
            timers: Tournament::new(),
            serial: 0,
            wake_ups: VecDeque::new(),
        }
    }

    /// `subject` is a job or a producer, if the event has one.
    #[inline(always)]
    pub(super) fn at(&mut self, time: Nanos, event: Event, subject: u32) {
        if time != NEVER {
            self.serial = (self.serial + 1) % (1 << SERIAL_BITS);
            self.timers
                .push((time, (event as u32) << SERIAL_BITS | self.serial), subject);
        }
    }

    #[inline(always)]
    pub(super) fn after(&mut self, delay: Nanos, event: Event, subject: u32) {
        self.at(self.now.saturating_add(delay), event, subject);
    }

    /// `delay` must be the same each time.
    #[inline]
    pub(super) fn wake_after(&mut self, delay: Nanos) {
        self.wake_ups.push_back(self.now + delay);
    }

    #[inline]
    pub(super) fn compute(&mut self, job: JobId, work: Nanos) {
        self.cores.add(self.now, job, work);
    }

    /// Moves the clock to the next event and returns that, unless it comes after `limit`.
    #[inline(always)]
    pub(super) fn next(&mut self, limit: Nanos) -> Option<(Event, u32)> {
        let (timer_due, tie_break) = self.timers.first();
        let wake_due = self.wake_ups.front().map_or(NEVER, |it| *it);
        let due = timer_due.min(wake_due).min(self.cores.due());
        if due > limit || due == NEVER {
            return None;
        }
        self.now = due;
        if due == self.cores.due() {
            return Some((Event::Computed, self.cores.take(due)));
        }
        let event = (tie_break >> SERIAL_BITS) as u8;
        if due == timer_due && (due != wake_due || event < Event::Woke as u8) {
            return Some((EVENTS[usize::from(event)], self.timers.pop()));
        }
        self.wake_ups.pop_front();
        Some((Event::Woke, 0))
    }
}
