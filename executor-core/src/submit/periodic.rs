//! A task that runs again and again. Each run is a delayed task, which schedules the next as it leaves.

use std::sync::Arc;
use std::time::Duration;

use super::TaskBuilder;
use super::options::Options;
use super::terms::revoke;
use crate::pool::Shared;
use crate::stats::Event;
use crate::sync::{Deadline, Instant, Mutex};
use crate::task::cell::{CellRef, Watcher};
use crate::task::{JoinError, Rejected};

type Body = Box<dyn FnMut() + Send>;

/// A series of runs, from [`TaskBuilder::every`]. Dropping this lets the series go on.
#[derive(Clone)]
pub struct Periodic(Arc<Series>);

struct Series {
    pool: Arc<Shared>,
    options: Options,
    period: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Except while it runs.
    body: Option<Body>,
    next: Option<CellRef>,
    /// The first run has left, and has yet to learn whether it had been accepted.
    early: bool,
    is_accepted: bool,
    has_ended: bool,
    missed_ticks: u64,
    panics: u64,
}

impl TaskBuilder<'_> {
    /// Runs `f` at a fixed rate, until the series is [cancelled](Periodic::cancel) or the pool is shut
    /// down. The first run is one period away, unless [`after`](Self::after) or [`at`](Self::at) says
    /// otherwise.
    ///
    /// ```
    /// # use std::{sync::mpsc, time::Duration};
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// let ((beat, beats), mut count) = (mpsc::channel(), 0);
    /// let heartbeat = pool.task().every(Duration::from_millis(2), move || {
    ///     count += 1;
    ///     _ = beat.send(count);
    /// })?;
    /// assert!(beats.iter().take(3).eq([1, 2, 3]));
    /// heartbeat.cancel();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// Runs never overlap, and a tick that passes before the last run has ended is skipped. Each run
    /// is a task with these options and a fate of its own. The series outlasts a run that panics,
    /// expires or is evicted. See also [`fixed_delay`](Self::fixed_delay).
    pub fn every(
        self,
        period: Duration,
        f: impl FnMut() + Send + 'static,
    ) -> Result<Periodic, Rejected> {
        let series = Arc::new(Series {
            pool: self.pool.to_arc(),
            options: self.options,
            period,
            state: Mutex::new(State {
                body: Some(Box::new(f)),
                ..State::default()
            }),
        });
        let first = self.due().unwrap_or_else(|| Deadline::after(period));
        series.schedule(first, true)?;
        let mut state = series.state.lock();
        state.is_accepted = true;
        let has_left = state.early;
        drop(state);
        if has_left {
            series.follow(first);
        }
        Ok(Periodic(series))
    }
}

impl Periodic {
    /// Ends the series. A run that has started goes on, and the closure is dropped after it. Otherwise
    /// that is dropped before this returns.
    pub fn cancel(&self) {
        self.0.end();
    }

    /// Whether the series has ended, by [`cancel`](Self::cancel), with its pool, or because the timer
    /// could get no thread for its next run.
    pub fn is_finished(&self) -> bool {
        self.0.state.lock().has_ended || self.0.pool.is_closing()
    }

    /// The ticks that were skipped.
    pub fn missed_ticks(&self) -> u64 {
        self.0.state.lock().missed_ticks
    }

    /// The runs that panicked.
    pub fn panics(&self) -> u64 {
        self.0.state.lock().panics
    }
}

impl Series {
    fn schedule(self: &Arc<Self>, due: Deadline, is_first: bool) -> Result<(), Rejected> {
        let builder = TaskBuilder {
            pool: &self.pool,
            options: self.options,
        };
        let (series, tick) = (Arc::clone(self), Tick(Arc::clone(self), due));
        let (ticket, receiver) = builder.cell(move || series.run(), tick, Some(due));
        let task = builder.terms(builder.start_by(Some(due))).task(ticket);
        let mut state = self.state.lock();
        let has_ended = state.has_ended;
        let _last = (!has_ended).then(|| state.next.replace(receiver.cell().share()));
        drop(state);
        match (has_ended, is_first) {
            (true, _) => Ok(()),
            (_, true) => self.pool.delay(task, due).map(drop),
            // The series has its place among the timers already.
            (_, false) => self.pool.delay_within(task, due, usize::MAX).map(drop),
        }
    }

    fn run(&self) {
        let mut lent = Lent(self, self.state.lock().body.take());
        lent.1.iter_mut().for_each(|body| body());
    }

    /// Schedules the run after the one that was `due` then.
    fn follow(self: &Arc<Self>, due: Deadline) {
        if self.pool.is_closing() || self.state.lock().has_ended {
            return self.end();
        }
        let (now, period) = (Instant::now(), self.period.as_nanos());
        let late = due
            .instant()
            .map_or(Duration::ZERO, |due| now.saturating_duration_since(due));
        let next = match late
            .as_nanos()
            .checked_div(period)
            .filter(|_| !self.options.fixed_delay)
        {
            None => Deadline::after(self.period),
            Some(missed) => {
                if missed > 0 {
                    self.state.lock().missed_ticks += missed as u64;
                    self.pool.record(Event::MissedTicks(missed as u64));
                }
                due.later_by(Duration::from_nanos_u128(missed * period))
                    .later_by(self.period)
            }
        };
        if let Err(rejected) = self.schedule(next, false) {
            self.end();
            drop(rejected);
        }
    }

    fn end(&self) {
        let mut state = self.state.lock();
        state.has_ended = true;
        let (_body, next) = (state.body.take(), state.next.take());
        drop(state);
        next.inspect(|next| _ = revoke(next, JoinError::Cancelled));
    }
}

/// The closure while it runs. It goes back even after a panic, unless the series has ended.
struct Lent<'a>(&'a Series, Option<Body>);

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        if !state.has_ended {
            state.body = self.1.take();
        }
    }
}

/// Hears of the end of the run that was due then, however that came.
struct Tick(Arc<Series>, Deadline);

impl Watcher for Tick {
    fn failed(&self, error: &JoinError) {
        self.0.state.lock().panics += u64::from(error.is_panic());
    }

    fn done(&self) {
        let mut state = self.0.state.lock();
        // A cell holds its series, which must let go of it in turn.
        let (_ended, is_accepted) = (state.next.take(), state.is_accepted);
        state.early = !is_accepted;
        drop(state);
        if is_accepted {
            self.0.follow(self.1);
        }
    }
}

crate::debug::summarise!(Periodic, |it| { period: it.0.period, finished: it.is_finished() });
