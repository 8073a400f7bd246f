//! A pool's threads, so that none outlives its termination and none waits for its own end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use super::Affinity;
use crate::panic::contain;
use crate::sync::thread::{self, JoinHandle, Thread, ThreadId};
use crate::sync::{Backoff, Deadline, Mutex, Signal, thread_local};

#[derive(Default)]
struct State {
    handles: Vec<JoinHandle<()>>,
    /// Also counts the handles that are being joined.
    unjoined: usize,
    /// The calls of a factory that have yet to return a handle.
    spawning: usize,
    /// The threads that are inside the pool.
    present: HashMap<ThreadId, Thread>,
    terminated: bool,
}

impl State {
    /// Whether joining the thread would be quick.
    fn has_ended(&self, handle: &JoinHandle<()>) -> bool {
        handle.is_finished() && !self.present.contains_key(&handle.thread().id())
    }

    fn is_final(&self) -> bool {
        self.terminated && self.spawning == 0
    }
}

pub(crate) struct Roster {
    state: Mutex<State>,
    /// Of the thread that built the pool.
    pub(crate) affinity: Affinity,
    /// Notified of each change once the pool has terminated.
    pub(crate) ending: Signal,
}

/// Lists a thread as present until it is dropped.
pub(crate) struct Visit(Arc<Roster>, ThreadId);

impl Roster {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            affinity: Affinity::current(),
            ending: Signal::default(),
        })
    }

    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let result = change(&mut state);
        if state.terminated {
            drop(state);
            self.ending.notify();
        }
        result
    }

    /// Keeps the handle of the thread that `spawn`, which does not panic, starts.
    pub(crate) fn spawn(
        &self,
        spawn: impl FnOnce() -> io::Result<JoinHandle<()>>,
    ) -> io::Result<()> {
        self.change(|state| state.spawning += 1);
        let spawned = self.affinity.during(spawn).map(|handle| self.adopt(handle));
        self.change(|state| state.spawning -= 1);
        spawned
    }

    pub(crate) fn adopt(&self, handle: JoinHandle<()>) {
        let mut state = self.state.lock();
        state.handles.push(handle);
        state.unjoined += 1;
    }

    /// Lists the calling thread, unless it is listed.
    pub(crate) fn visit(self: &Arc<Self>) -> Option<Visit> {
        let (me, id) = (thread::current(), thread::current().id());
        let is_new = self.state.lock().present.insert(id, me).is_none();
        is_new.then(|| Visit(Arc::clone(self), id))
    }

    /// Lists the calling thread until it has dropped the thread-locals that it creates from now on.
    /// Those are dropped newest first, and after `JoinHandle::is_finished` has become true.
    pub(crate) fn stay_until_exit(self: &Arc<Self>) {
        thread_local!(static VISITS: RefCell<Vec<Visit>> = const { RefCell::new(Vec::new()) });
        VISITS.with(|visits| visits.borrow_mut().extend(self.visit()));
    }

    pub(crate) fn includes_current(&self) -> bool {
        let (me, state) = (thread::current().id(), self.state.lock());
        state.present.contains_key(&me) || state.handles.iter().any(|it| it.thread().id() == me)
    }

    /// Has the threads that sleep inside a task look for an interrupt.
    pub(crate) fn unpark_all(&self) {
        self.state.lock().present.values().for_each(Thread::unpark);
    }

    pub(crate) fn set_terminated(&self) {
        self.change(|state| state.terminated = true);
    }

    /// Whether the pool has terminated, and its threads have nothing left to do but to exit.
    pub(crate) fn is_deserted(&self) -> bool {
        let state = self.state.lock();
        state.is_final() && state.present.is_empty()
    }

    /// Joins the threads that have ended, once they are a fair share beside the `live` ones.
    pub(crate) fn reap(&self, live: usize) {
        let mut state = self.state.lock();
        if state.handles.len() > live + live / 4 {
            let handles = std::mem::take(&mut state.handles).into_iter();
            let (ended, running): (Vec<_>, _) = handles.partition(|it| state.has_ended(it));
            state.handles = running;
            drop(state);
            ended.into_iter().for_each(|handle| self.join(handle));
        }
    }

    fn join(&self, handle: JoinHandle<()>) {
        // A custom factory's own code may have panicked, and so may the panic's payload.
        contain(|| drop(handle.join()));
        self.state.lock().unjoined -= 1;
    }

    /// Waits for termination and then for every thread to be gone.
    pub(crate) fn join_all(&self, deadline: Deadline) -> bool {
        if !(self.ending).wait_until(deadline, || self.state.lock().is_final()) {
            return false;
        }
        let mut backoff = Backoff::new();
        loop {
            let mut state = self.state.lock();
            if state.unjoined == 0 {
                return true;
            }
            // Joining has no time limit, so under one only ended threads are joined.
            let is_joinable = |it| deadline.is_never() || state.has_ended(it);
            let joinable = state.handles.last().is_some_and(is_joinable);
            let handle = state.handles.pop_if(|_| joinable);
            drop(state);
            match handle {
                Some(handle) => self.join(handle),
                None if deadline.has_passed() => return false,
                None => backoff.pause(),
            }
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.change(|state| _ = state.present.remove(&self.1));
    }
}
