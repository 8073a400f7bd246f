//! The one wait for results, which handles, scopes and groups share: help, spin, park.

use std::rc::Rc;
use std::task::Waker;

use crate::pool::Context;
use crate::sync::{self, Deadline, Mutex, Parker};

pub(super) enum Help {
    Helped,
    /// There is nothing to do before this, unless the waker is woken.
    WaitUntil(Deadline),
}

pub(super) trait Awaited {
    /// Between two looks while spinning. A look takes a cache line from whoever is awaited.
    const PAUSES: u32;

    fn is_done(&mut self) -> bool;

    /// Has `waker` woken once, when it is worth looking again.
    fn register(&mut self, waker: Waker);

    /// Takes a step toward the end of the wait. Only a `worker` may run a task.
    fn help(&mut self, worker: Option<&Context>) -> Help;
}

/// Waits until `awaited` is done or `limit` passes, and says whether it is done. `worker` is the
/// calling thread, if that is a worker of the pool that it waits for.
pub(super) fn wait<A: Awaited>(
    worker: Option<Rc<Context>>,
    limit: Deadline,
    awaited: &mut A,
) -> bool {
    // A wait that ends by itself runs nothing, so that its limit holds, and stalls nobody for good.
    let worker = worker.filter(|_| limit.is_never());
    let mut parker = None;
    while !awaited.is_done() {
        if limit.has_passed() {
            return false;
        }
        let Help::WaitUntil(until) = awaited.help(worker.as_deref()) else {
            continue;
        };
        let look = || awaited.is_done().then_some(());
        match (&parker, &worker) {
            (None, _) => _ = sync::spin_until(A::PAUSES, false, look),
            (Some(parker), Some(worker)) => _ = worker.stall(parker, false, until),
            (Some(parker), None) => Parker::park(parker, until.earlier(limit)),
        }
        if !awaited.is_done() {
            awaited.register(parker.get_or_insert_with(Parker::new).waker());
        }
    }
    true
}

/// The waker of the one who waits for a scope or a group.
#[derive(Default)]
pub(super) struct WakerSlot(Mutex<Option<Waker>>);

impl WakerSlot {
    pub(super) fn register(&self, waker: Waker) {
        let _replaced = self.0.lock().replace(waker);
    }

    pub(super) fn wake(&self) {
        let waker = self.0.lock().take();
        waker.into_iter().for_each(Waker::wake);
    }
}
