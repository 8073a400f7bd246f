//! Runs the real rejection policy, which is plain blocking code, on the simulated clock.
//!
//! Each producer calls it on a stack of its own. Whatever it asks of the pool suspends that stack, so
//! any number of producers can be in the middle of a call while simulated time passes.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use corosensei::{Coroutine, CoroutineResult, Yielder};
use poolsmith::{
    Admission, Rejected, RejectionPolicy, SaturatedPool, Saturation, Stats, Task, WorkQueue,
};

pub(super) type Verdict = Result<Admission, Rejected>;

/// What the policy wants.
pub(super) enum Request {
    /// To have this task admitted, waiting for room up to this long.
    Admit(Task, Option<Duration>),
    /// It has taken this task from the queue.
    Evicted(Task),
    Run(Task),
    Discard(Task),
    Stats,
    /// It has returned.
    Done(Verdict),
}

/// What it goes on with.
pub(super) enum Reply {
    /// A new call, for this task.
    Reject(Task),
    Verdict(Verdict),
    Stats(Box<Stats>),
}

/// One producer's calls of the policy.
pub(super) struct Caller(Coroutine<Reply, Request, ()>);

struct View<'a> {
    simulation: &'a Yielder<Reply, Request>,
    queue: &'a dyn WorkQueue,
    /// Whether the last call of `evict_for` spared the queue because it had room.
    spared: Cell<bool>,
}

impl Caller {
    pub(super) fn new(policy: Rc<dyn RejectionPolicy>, queue: Rc<dyn WorkQueue>) -> Self {
        Self(Coroutine::new(move |simulation, mut reply| {
            while let Reply::Reject(task) = reply {
                let view = View {
                    simulation,
                    queue: &*queue,
                    spared: Cell::new(false),
                };
                let verdict = policy.reject(task, &SaturatedPool::new("simulated", &view));
                reply = simulation.suspend(Request::Done(verdict));
            }
        }))
    }

    pub(super) fn resume(&mut self, reply: Reply) -> Request {
        match self.0.resume(reply) {
            CoroutineResult::Yield(request) => request,
            CoroutineResult::Return(()) => {
                unreachable!("after a call, only a new one is asked for")
            }
        }
    }
}

impl View<'_> {
    fn ask(&self, request: Request) -> Verdict {
        match self.simulation.suspend(request) {
            Reply::Verdict(verdict) => verdict,
            _ => unreachable!("a request about a task gets a verdict"),
        }
    }
}

impl Saturation for View<'_> {
    fn retry(&self, task: Task) -> Verdict {
        self.ask(Request::Admit(task, None))
    }

    fn wait_for_room(&self, task: Task, limit: Duration) -> Verdict {
        self.ask(Request::Admit(task, Some(limit)))
    }

    fn evict_for(&self, newcomer: &Task) -> bool {
        if !self.spared.take() && !self.queue.is_empty() && self.queue.room() > 0 {
            self.spared.set(true);
            return true;
        }
        (self.queue.evict(newcomer))
            .is_some_and(|victim| self.ask(Request::Evicted(victim)).is_ok())
    }

    fn run_in_caller(&self, task: Task) -> Admission {
        self.ask(Request::Run(task)).unwrap_or(Admission::Discarded)
    }

    fn discard(&self, task: Task) {
        _ = self.ask(Request::Discard(task));
    }

    fn stats(&self) -> Stats {
        match self.simulation.suspend(Request::Stats) {
            Reply::Stats(stats) => *stats,
            _ => unreachable!("a request for statistics gets them"),
        }
    }
}
