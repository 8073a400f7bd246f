//! The calls that the loads make on every Rust pool.

mod channels;
mod crates;
mod entrants;
mod heap;
mod keys;
mod ours;

use std::ops::Range;
use std::time::Duration;

use crate::job::{Job, Work, now};

pub(crate) use entrants::{
    BARE_CORES, ENTRANTS, Entrant, FORK_JOIN, OURS, REMOVING, Runtime, TEN_TENANTS, TWO_BUILDS,
};

pub(crate) trait Pool: Send + Sync {
    /// Hands over a job, waiting for room if the queue is bounded.
    fn execute(&self, job: Job);

    /// Executes a job for each id, at the price of one dynamic call for them all.
    fn execute_all(&self, ids: Range<u64>, work: Work) {
        for id in ids {
            self.execute(Job::new(id, work));
        }
    }

    /// Submits `tasks` tiny jobs, then joins them all and adds up their results.
    fn join_all(&self, _tasks: u32) -> u64 {
        unreachable!("no case asks this pool for results")
    }

    /// Has `callers` tasks of a tokio runtime on this thread await tiny jobs, one after another,
    /// until `deadline`. Returns how many they awaited.
    fn await_all(&'static self, _callers: u32, _deadline: u64) -> u64 {
        unreachable!("no case awaits this pool")
    }

    /// Schedules each job after its delay. The result cancels them all, and drops their handles.
    fn schedule_all(&self, _jobs: Delayed<'_>) -> Box<dyn FnOnce()> {
        unreachable!("no case asks this pool for timers")
    }
}

pub(crate) type Delayed<'a> = &'a mut dyn ExactSizeIterator<Item = (Duration, Job)>;

/// Calls between two looks at the clock.
const AWAITED_CHUNK: u64 = 16;

fn await_each<F: Future<Output = u64> + Send>(
    callers: u32,
    deadline: u64,
    offload: impl Fn(Job) -> F + Copy + Send + 'static,
) -> u64 {
    let caller = move || async move {
        let mut id = 0;
        while id == 0 || id % AWAITED_CHUNK != 0 || now() < deadline {
            let result = offload(Job::new(id, Work::Nothing)).await;
            assert_eq!(result, id, "a result is wrong");
            id += 1;
        }
        id
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async {
        let callers = tokio::task::JoinSet::from_iter((0..callers).map(|_| caller()));
        callers.join_all().await.into_iter().sum()
    })
}

/// [`Pool::await_all`] for a pool without handles, which must `execute` each closure.
fn await_by_reply(
    callers: u32,
    deadline: u64,
    execute: impl Fn(AsyncRequest) + Copy + Send + 'static,
) -> u64 {
    await_each(callers, deadline, move |job| {
        let (sender, reply) = tokio::sync::oneshot::channel();
        execute(AsyncRequest(job, sender));
        async { reply.await.unwrap() }
    })
}

/// A job, and where its result goes to be awaited.
struct AsyncRequest(Job, tokio::sync::oneshot::Sender<u64>);

impl AsyncRequest {
    #[inline]
    fn answer(self) {
        self.1.send(self.0.call()).unwrap();
    }
}

fn submit_all<H>(tasks: u32, submit: impl Fn(Job) -> H) -> Vec<H> {
    let job = |id| Job::new(u64::from(id), Work::Nothing);
    (0..tasks).map(job).map(submit).collect()
}

/// A job, and where its result goes.
struct Request(Job, oneshot::Sender<u64>);

impl Request {
    #[inline]
    fn answer(self) {
        self.1.send(self.0.call()).unwrap();
    }
}

/// [`Pool::join_all`] for a pool without handles, which must `execute` each request's answer.
fn join_by_reply(tasks: u32, execute: impl Fn(Request)) -> u64 {
    let replies = submit_all(tasks, |job| {
        let (sender, reply) = oneshot::channel();
        execute(Request(job, sender));
        reply
    });
    replies.into_iter().map(|reply| reply.recv().unwrap()).sum()
}
