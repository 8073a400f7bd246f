//! The components of a pool, and what each of them asks of the others.

use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use crossbeam_utils::CachePadded;

use super::builder::{Builder, Hooks};
use super::registry;
use super::settings::StartWithin;
use crate::backlog::Backlog;
use crate::idle::{Idle, Source};
use crate::parts::{RejectionPolicy, WorkQueue};
use crate::rules::{Census, RunState, Sizes};
use crate::stats::{Event, Level, Levels, Monitor, Stats};
use crate::sync::Ordering::SeqCst;
use crate::sync::{AtomicBool, AtomicUsize, Deadline, Mutex, Signal, cpus, thread};
use crate::task::{Incident, PoolId, Runner, TaskInfo, block};
use crate::threads::{Control, Retries, Roster};
use crate::waiters::{Alarm, Held, Line, Mode, Schedule, Slots, Stalls, Timer};

/// What is written while tasks flow is padded. The rest stays in every core's cache.
pub(crate) struct Shared {
    pub(crate) id: PoolId,
    me: Weak<Self>,
    pub(super) name: String,
    pub(super) factory_name: &'static str,
    pub(super) strict_order: bool,
    /// Also serialises tuning.
    pub(super) keep_alive: Mutex<Duration>,
    pub(crate) start_within: StartWithin,

    pub(super) policy: ArcSwapOption<Box<dyn RejectionPolicy>>,
    hooks: Mutex<Option<Arc<Hooks>>>,
    pub(super) on_termination: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    half_released: AtomicBool,

    pub(super) backlog: Backlog,
    pub(super) held: Held,
    pub(super) schedule: CachePadded<Schedule>,
    pub(super) max_timers: usize,
    pub(super) control: Control,
    pub(super) idle: CachePadded<Idle>,
    pub(super) line: Line,
    pub(super) stalls: Stalls,
    pub(super) timer: Timer,
    pub(super) expiry_alarm: CachePadded<Mutex<Option<Alarm>>>,
    pub(super) roster: Arc<Roster>,
    pub(super) retries: CachePadded<Retries>,
    pub(super) next_index: AtomicUsize,
    pub(crate) monitor: Monitor,
    /// Notified when a worker gets ready, parks or leaves, and when tasks leave without one.
    pub(super) changed: Signal,
}

impl Shared {
    pub(super) fn new(builder: Builder, sizes: Sizes) -> Arc<Self> {
        let (backlog, core_timeout) = (Backlog::new(builder.queue), builder.allow_core_timeout);
        let id = registry::next_id();
        let pool = Arc::new_cyclic(|me| Self {
            monitor: Monitor::new(builder.observed, &builder.name),
            factory_name: builder.hooks.factory.name(),
            id,
            me: me.clone(),
            name: builder.name,
            strict_order: builder.strict_order,
            keep_alive: Mutex::new(builder.keep_alive),
            start_within: StartWithin::new(builder.start_within),
            policy: ArcSwapOption::from_pointee(builder.policy),
            hooks: Mutex::new(Some(Arc::new(builder.hooks))),
            on_termination: Mutex::new(builder.on_termination),
            half_released: AtomicBool::new(false),
            control: Control::new(sizes, core_timeout, builder.growth, backlog.hands_off()),
            backlog,
            held: Held::new(id),
            schedule: CachePadded::new(Schedule::new(id)),
            max_timers: builder.max_timers,
            idle: CachePadded::default(),
            line: Line::default(),
            stalls: Stalls::default(),
            timer: Timer::default(),
            expiry_alarm: CachePadded::default(),
            roster: Roster::new(),
            retries: CachePadded::default(),
            next_index: AtomicUsize::new(0),
            changed: Signal::default(),
        });
        registry::register(&pool);
        pool.record(Event::Changed);
        pool
    }

    pub(crate) fn to_arc(&self) -> Arc<Self> {
        self.me.upgrade().expect("the caller holds the pool")
    }

    #[inline(always)]
    pub(crate) fn census(&self) -> Census {
        self.control.census()
    }

    #[inline]
    pub(super) fn queue(&self) -> &dyn WorkQueue {
        self.backlog.queue()
    }

    /// For a caller that is counted as a worker, so that the pool has not terminated.
    pub(super) fn hooks(&self) -> Arc<Hooks> {
        self.hooks.lock().clone().expect("the pool has a worker")
    }

    /// Called at termination and when the pool is dropped or detached. The second call drops the policy
    /// and the hooks, so that a [`Submitter`](crate::Submitter) keeps nothing alive that they captured.
    pub(super) fn release_user_code(&self) {
        if self.half_released.swap(true, SeqCst) {
            let released = (self.policy.swap(None), self.hooks.lock().take());
            self.contain(|| drop(released));
        }
    }

    #[inline(always)]
    pub(crate) fn record(&self, event: Event<'_>) {
        self.monitor.record(event, self);
    }

    /// Publishes what observers have held back.
    pub(super) fn flush(&self) {
        self.monitor.flush(self, Deadline::now());
    }

    /// The tasks that are due and wait to start.
    pub(super) fn queued(&self) -> usize {
        self.backlog.queued() + self.held.waiting_for_key() + self.held.waiting_for_room()
    }

    /// Whether no task waits to start. Held tasks come first, since they move into the queue.
    pub(super) fn is_drained(&self) -> bool {
        self.held.is_empty() && self.queue().is_empty()
    }

    pub(super) fn stats(&self) -> Stats {
        let quick_offers = self.backlog.quick_offers() + self.held.attempts();
        let (mut stats, threads) = (self.monitor.stats(), self.control.threads());
        (stats.threads, stats.peak_threads) = (threads, self.control.peak().max(threads));
        (stats.active, stats.queued) = (stats.active.min(threads), self.queued());
        (stats.waiting_for_key, stats.scheduled) =
            (self.held.waiting_for_key(), self.schedule.len());
        stats.attempts += quick_offers;
        stats.stray_panics += self.roster.ending.panics();
        stats
    }

    pub(super) fn contain(&self, f: impl FnOnce()) {
        (self as &dyn Runner).contain(f);
    }

    /// Tells everybody who may care of a change outside the flow of tasks: in the workers, the
    /// settings or the state, or tasks that have left the queue unrun.
    pub(super) fn refresh(&self) {
        self.slot_freed(None);
        self.refresh_but_line();
    }

    /// A task with these labels has left the queue, or something else may have made room.
    #[inline]
    pub(super) fn slot_freed(&self, left: Option<TaskInfo>) {
        self.feed(left);
        self.line.slot_freed(self, left);
    }

    pub(super) fn refresh_but_line(&self) {
        self.stalls.review(|| self.census().workers);
        self.record(Event::Changed);
        self.changed.notify();
        self.terminate_if_done();
    }

    /// Has the timer's thread call `action` at `deadline`, if it can be started.
    pub(super) fn at(
        &self,
        deadline: Deadline,
        action: impl FnOnce(&Self) + Send + 'static,
    ) -> Option<Alarm> {
        let pool = (!deadline.is_never()).then(|| self.to_arc())?;
        let action = Box::new(move || pool.contain(|| pool.without_blocking(|| action(&pool))));
        self.timer.set(deadline, action, |body| {
            let builder = thread::Builder::new().name("poolsmith-timer".to_owned());
            self.roster.affinity.during(|| builder.spawn(body))
        })
    }

    pub(super) fn wake_at(&self, deadline: Deadline, waker: &Waker) -> Option<Alarm> {
        let waker = (!deadline.is_never()).then(|| waker.clone())?;
        self.at(deadline, |_| waker.wake())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        registry::unregister(self.id);
        // A model may drop a pool when its own statics are gone.
        if !cfg!(loom) {
            block::free_spares();
        }
    }
}

/// The pool itself runs nothing. It hears of what happens to its tasks, on any thread.
impl Runner for Shared {
    fn pool(&self) -> PoolId {
        self.id
    }

    fn report(&self, incident: Incident) {
        match incident {
            Incident::Skipped(fate) => self.record(Event::Settled(fate)),
            Incident::TombstoneLeft => self.backlog.remove_tombstone(),
            Incident::TurnEnded(turn) => self.end_turn(turn, || self.summon_worker()),
            Incident::StrayPanic => self.record(Event::StrayPanic),
        }
    }
}

impl Levels for Shared {
    fn level(&self, level: Level) -> usize {
        // A pool that has ended adds nothing to the settings of others with its name.
        let setting = |value| value * usize::from(self.census().state < RunState::Tidying);
        match level {
            Level::Threads => self.control.threads(),
            Level::Queued => self.queued(),
            Level::Scheduled => self.schedule.len(),
            Level::CoreThreads => setting(self.census().core),
            Level::MaxThreads => setting(self.census().max),
            Level::Capacity => setting(self.queue().capacity().limit()),
        }
    }

    fn flush_after(&self, delay: Duration) -> bool {
        let alarm = self.at(Deadline::after(delay), Self::flush);
        alarm.map(Alarm::detach).is_some()
    }
}

impl Slots for Shared {
    fn free(&self) -> usize {
        let pool = self.census();
        let threads = pool.max.saturating_sub(pool.workers);
        self.backlog.free_slots().saturating_add(threads)
    }

    fn wake(&self, waker: Waker) {
        // A waker may poll at once, and so wake the next.
        crate::sync::with_stack(|| self.contain(|| waker.wake()));
    }
}

impl Source for Shared {
    #[inline]
    fn queue(&self) -> &dyn WorkQueue {
        self.backlog.queue()
    }

    fn census(&self) -> Census {
        self.control.census()
    }

    fn keep_alive(&self) -> Duration {
        *self.keep_alive.lock()
    }

    fn attend_to_queue(&self) {
        if self.is_unattended() && !self.queue().is_empty() {
            self.summon_worker();
            self.idle.unpark_more(|| self.queue().len());
        }
    }

    /// On a hand-off, waiting is the normal state.
    fn has_blocked_submitter(&self) -> bool {
        !self.backlog.hands_off() && self.line.mode() != Mode::Empty
    }

    fn has_work_to_steal(&self) -> bool {
        self.queue().has_work_to_steal() && self.census().workers < self.idle.workers() + cpus()
    }

    fn ran_dry(&self) {
        if self.line.mode() == Mode::Batching {
            self.refill();
        }
        // No task is left whose departure would give a capped lane its next try.
        self.slot_freed(None);
    }

    fn parking(&self) {
        block::hand_in();
        self.record(Event::Changed);
        self.changed.notify();
    }
}
