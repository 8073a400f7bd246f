//! One simulated trial: its state, and the loop that takes it from event to event.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use poolsmith::{Admission, RejectionPolicy, Stats};

use super::agenda::{Agenda, Event};
use super::jobs::Jobs;
use super::kernel::Kernel;
use super::line::Waiter;
use super::pool::Pool;
use super::producers::Producer;
use super::workers::Backend;
use super::{NEVER, Nanos, Overheads, Simulator, Witness};
use crate::os;
use crate::plan::Order;
use crate::schedule::{PlannedTask, Stream, nanos};
use crate::trial::{Fate, Ledger, Measurement, Sample, Spec, Times, TrialError};

/// Samples of queue depth and threads while tasks arrive.
const SAMPLES: u64 = 50;
/// Requests are added up this many at a time. Between events, which the processor cannot predict, it
/// would have to wait for each one's arithmetic.
pub(super) const BATCH: usize = 256;

pub(super) struct World<'a> {
    pub order: Order<'a>,
    pub spec: &'a Spec,
    pub overheads: Overheads,
    pub kernel: Kernel,
    pub agenda: Agenda,
    pub jobs: Jobs,

    // Of the clients.
    pub tasks: Stream<'a>,
    pub requests: u64,
    pub longest_service: Nanos,
    pub end_ns: Nanos,
    pub timeout: Nanos,
    /// The producers of a closed loop's requests that were refused at once. Each waits for room.
    pub turned_away: VecDeque<u16>,

    // Of the producers.
    pub producers: Vec<Producer>,
    pub policy: Rc<dyn RejectionPolicy>,
    pub line: VecDeque<Waiter>,
    pub start_within: Nanos,
    /// No queued task has an earlier deadline.
    pub next_expiry: Nanos,
    pub expiry_alarm: Nanos,

    // Of the workers.
    pub pool: Pool,
    pub backend: Option<Backend>,
    pub keep_alive: Nanos,
    pub watches_keep_alive: bool,

    // What is found.
    pub ledger: Ledger<'a>,
    /// Requests that the ledger has yet to hear of.
    pub ended: Vec<(PlannedTask, Fate, Times)>,
    pub witness: Option<Witness<'a>>,
    /// Of attempts, for a policy that asks.
    pub counts: Stats,
    pub measured: Range<Nanos>,
    pub cpu_ns: u128,
    held_calls: u64,
    timeline: Vec<Sample>,
    next_sample: Nanos,
    interrupted: &'a AtomicBool,
    /// What a part did that cannot be simulated.
    pub flaw: Option<&'static str>,
}

impl<'a> World<'a> {
    pub(super) fn new(
        simulator: &'a Simulator<'a>,
        order: Order<'a>,
        spec: &'a Spec,
        tasks: Stream<'a>,
        witness: Option<Witness<'a>>,
    ) -> Result<Self, TrialError> {
        let invalid = |error: poolsmith::ConfigError| TrialError::Unsimulable(error.to_string());
        let queue = spec.pool.queue_from(simulator.parts).map_err(invalid)?;
        let policy = spec.pool.policy_from(simulator.parts).map_err(invalid)?;
        let (load, overheads) = (order.load, simulator.overheads);
        let limit = |time: Option<Duration>| time.map_or(NEVER, nanos);
        let real = |time: Duration| time.div_f64(spec.speedup);
        let measured = nanos(spec.warmup)..if spec.measures_drain {
            NEVER
        } else {
            nanos(spec.end)
        };
        let cores = load.cores.unwrap_or_else(os::cores);
        Ok(Self {
            order,
            spec,
            overheads,
            kernel: Kernel::new(overheads, order, cores),
            agenda: Agenda::new(cores),
            jobs: Jobs::new(),
            tasks,
            requests: 0,
            longest_service: 0,
            end_ns: nanos(spec.end),
            timeout: limit(load.clients.timeout.map(|time| real(time.get()))),
            turned_away: VecDeque::new(),
            producers: (0..spec.producers).map(|_| Producer::default()).collect(),
            policy: policy.into(),
            line: VecDeque::new(),
            start_within: limit(spec.pool.start_within),
            next_expiry: NEVER,
            expiry_alarm: 0,
            pool: Pool::new(queue, order.pool),
            backend: spec.backend.map(Backend::new),
            keep_alive: limit(spec.pool.keep_alive),
            watches_keep_alive: false,
            ledger: Ledger::new(spec, measured.clone()),
            ended: Vec::with_capacity(BATCH),
            witness,
            counts: Stats::default(),
            measured,
            cpu_ns: 0,
            held_calls: 0,
            timeline: Vec::new(),
            next_sample: 0,
            interrupted: simulator.interrupted,
            flaw: None,
        })
    }

    pub(super) fn run(mut self) -> Result<Measurement, TrialError> {
        self.watch_keep_alive();
        let producers = self.spec.producers;
        let mut turns = (0..producers as u16).cycle();
        if let Some(in_flight) = self.spec.in_flight {
            (turns.take(in_flight)).for_each(|producer| self.request_another(producer, 0));
            self.advance(self.end_ns)?;
        } else {
            while let Some((task, producer)) = self.tasks.next().zip(turns.next()) {
                while self.step(task.due_ns) {}
                self.pass_time(task.due_ns);
                self.arrive(&task, producer);
                if self.requests.is_multiple_of(BATCH as u64) {
                    self.check()?;
                }
            }
        }
        let drain = (self.spec).drain_for(self.order, Duration::from_nanos(self.longest_service));
        let cutoff = self.end_ns.saturating_add(nanos(drain));
        self.advance(cutoff)?;
        Ok(self.finish_trial(cutoff))
    }

    /// Takes the events up to `limit`, while there are jobs.
    fn advance(&mut self, limit: Nanos) -> Result<(), TrialError> {
        while self.jobs.len() > 0 && self.step(limit) {
            self.check()?;
        }
        self.check()
    }

    /// Takes the next event, unless that comes after `limit`.
    #[inline(always)]
    fn step(&mut self, limit: Nanos) -> bool {
        let Some((event, subject)) = self.agenda.next(limit) else {
            return false;
        };
        self.pass_time(self.agenda.now);
        match event {
            Event::Computed => self.computed(subject),
            Event::Waited => self.waited(subject),
            Event::Woke => {
                self.pool.woke();
                self.poll(true);
            }
            _ => self.take_rare(event, subject),
        }
        true
    }

    #[inline(never)]
    fn take_rare(&mut self, event: Event, subject: u32) {
        match event {
            Event::Finished => self.finish(subject),
            Event::Started if !self.start(subject, true) => self.free_worker(),
            Event::Resumed => self.resume(subject as u16, Ok(Admission::Accepted)),
            Event::Expiry => self.serve_line(),
            Event::GaveUp => self.give_up(subject as u16),
            Event::Behind => self.catch_up(subject as u16),
            Event::TimedOut => self.time_out(subject),
            Event::Sent => self.send(subject),
            Event::Idled => self.retire(),
            Event::Started | Event::Computed | Event::Waited | Event::Woke => {}
        }
    }

    #[inline]
    fn pass_time(&mut self, now: Nanos) {
        self.agenda.now = now;
        if self.next_sample < now {
            self.sample();
        }
    }

    /// Notes the pool's levels at the even times since the last event.
    #[cold]
    fn sample(&mut self) {
        let stats = self.pool.stats();
        while self.next_sample < self.agenda.now {
            let micros = (self.next_sample as f64 * self.spec.speedup / 1e3) as u64;
            self.timeline
                .push(Sample(micros, stats.queued, stats.threads));
            // A long drain is sampled ever more thinly.
            let interval = (self.end_ns.max(self.next_sample) / SAMPLES).max(1_000_000);
            self.next_sample = self.next_sample.saturating_add(interval);
        }
    }

    fn check(&self) -> Result<(), TrialError> {
        match self.flaw {
            Some(flaw) => Err(TrialError::Unsimulable(flaw.into())),
            None if self.interrupted.load(Relaxed) => Err(TrialError::Interrupted),
            None => Ok(()),
        }
    }

    /// A call that began at `since` has held its producer until now.
    pub(super) fn note_held(&mut self, since: Nanos) {
        if self.measured.contains(&since) {
            self.held_calls += 1;
            self.ledger.held(self.agenda.now - since, 1);
        }
    }

    pub(super) fn stats(&self) -> Stats {
        let (mut stats, levels) = (self.counts.clone(), self.pool.stats());
        (stats.threads, stats.peak_threads) = (levels.threads, levels.peak_threads);
        (stats.active, stats.queued) = (levels.active, levels.queued);
        stats
    }

    fn finish_trial(mut self, cutoff: Nanos) -> Measurement {
        let unfinished = self.jobs.awaited();
        let ended = if unfinished.is_empty() {
            self.agenda.now.max(self.end_ns)
        } else {
            cutoff
        };
        unfinished
            .into_iter()
            .for_each(|id| self.record(id, Fate::Unfinished));
        self.add_up();
        let calls = self
            .ledger
            .classes
            .iter()
            .map(|it| it.counts.offered + it.counts.retried);
        self.ledger
            .held(0, calls.sum::<u64>().saturating_sub(self.held_calls));
        Measurement {
            cpu_us: Some(self.cpu_ns as f64 / 1e3),
            peak_threads: self.pool.peak_threads,
            peak_queued: self.pool.peak_queued,
            timeline: self.timeline,
            ..(self.ledger).finish(self.measured.end.min(ended) - self.measured.start)
        }
    }
}
