//! What a pool's handle and its workers share.

use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use crossbeam_utils::CachePadded;

use super::admission::Retirements;
use super::context::Member;
use super::control::{Control, Snapshot};
use super::gate::Gate;
use super::idle::Idle;
use super::pulse::Pulse;
use super::registry::PoolId;
use super::room::Room;
use super::stall::Stalled;
use super::stats::Ledger;
use super::threads::Threads;
use crate::builder::{AfterTask, BeforeTask};
use crate::observe::Observers;
use crate::settings::Sizes;
use crate::sync::{AtomicUsize, Mutex};
use crate::{Builder, Capacity, Growth, RejectionPolicy, ThreadFactory, WorkQueue};

/// The padded fields are written while tasks flow. The others are read for each task and written
/// rarely, so they stay in every core's cache.
pub(crate) struct Shared {
    pub(crate) id: PoolId,
    pub(super) me: Weak<Self>,
    pub(super) name: String,
    pub(super) queue: Box<dyn WorkQueue>,
    pub(super) policy: ArcSwap<Box<dyn RejectionPolicy>>,
    pub(super) factory: Box<dyn ThreadFactory>,
    pub(super) growth: Growth,
    pub(super) hands_off: bool,

    pub(super) before_task: Option<BeforeTask>,
    pub(super) after_task: Option<AfterTask>,
    pub(super) on_termination: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    pub(crate) observers: Option<Arc<Observers>>,

    pub(super) control: Control,
    /// Also serialises tuning.
    pub(super) keep_alive: Mutex<Duration>,
    pub(super) gate: Gate,
    pub(super) idle: CachePadded<Idle>,
    pub(super) pulse: CachePadded<Pulse>,
    pub(super) room: Room,
    pub(super) stalled: Arc<Mutex<Stalled>>,
    pub(super) retirements: Retirements,
    /// About how many spent tasks the queue holds.
    pub(super) spent: CachePadded<AtomicUsize>,
    pub(super) members: CachePadded<Mutex<Vec<Arc<Member>>>>,
    pub(super) threads: Threads,
    pub(super) ledger: Ledger,
}

impl Shared {
    pub(super) fn new(builder: Builder, sizes: Sizes) -> Arc<Self> {
        let observers = builder.observed.start(&builder.name);
        Arc::new_cyclic(|me| Self {
            id: PoolId::register(me.clone()),
            me: me.clone(),
            name: builder.name,
            hands_off: builder.queue.capacity() == Capacity::Bounded(0),
            queue: builder.queue,
            policy: ArcSwap::from_pointee(builder.policy),
            factory: builder.factory,
            growth: builder.growth,
            before_task: builder.before_task,
            after_task: builder.after_task,
            on_termination: Mutex::new(builder.on_termination),
            observers,
            control: Control::new(sizes, builder.allow_core_timeout),
            keep_alive: Mutex::new(builder.keep_alive),
            gate: Gate::new(),
            idle: CachePadded::default(),
            pulse: CachePadded::new(Pulse::new()),
            room: Room::default(),
            stalled: Arc::default(),
            retirements: Retirements::default(),
            spent: CachePadded::default(),
            members: CachePadded::default(),
            threads: Threads::default(),
            ledger: Ledger::new(),
        })
    }

    /// Below this many workers, no task should wait in the queue.
    #[inline]
    pub(super) fn floor(&self, control: Snapshot) -> usize {
        match self.growth {
            Growth::QueueFirst => control.core().max(1),
            Growth::ThreadsFirst => control.max(),
        }
    }

    #[inline]
    pub(super) fn is_below_floor(&self) -> bool {
        let control = self.control.load();
        control.workers() < self.floor(control)
    }

    /// Whether workers should leave the queue to the caller of `shutdown_now`. A hand-off has no
    /// backlog: what it holds already belongs to a worker.
    pub(super) fn forsakes_queue(&self, control: Snapshot) -> bool {
        control.state() >= super::RunState::Stop && !self.hands_off
    }

    pub(crate) fn max_threads(&self) -> usize {
        self.control.load().max()
    }

    /// The tasks that wait in the queue.
    pub(crate) fn queued(&self) -> usize {
        if self.hands_off { 0 } else { self.queue.len() }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.id.unregister();
    }
}
