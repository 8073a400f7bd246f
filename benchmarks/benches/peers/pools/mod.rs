//! The calls that the loads make on every Rust pool.

mod channels;
mod crates;
mod entrants;
mod heap;
mod keys;
mod observed;
mod ours;
mod services;
mod stealers;

use std::ops::Range;
use std::time::Duration;

use crate::job::{Job, Work, now};
use crate::trial::Items;

pub(crate) use entrants::{
    BARE_CORES, ENTRANTS, Entrant, FORK_JOIN, OURS, PAR_BRIDGE, PARITER, RAYON_SCOPE, REMOVING,
    Runtime, TEN_TENANTS, TWO_BUILDS,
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

    /// Maps the jobs to their results, and adds those up. 0 `in_flight` leaves that at its default.
    fn map_all(&self, _jobs: Items, _in_flight: usize) -> u64 {
        unreachable!("no case asks this pool for a map")
    }

    /// Runs so many jobs in one scope. They borrow their work.
    fn scope_all(&self, _tasks: u32, _work: Work) {
        unreachable!("no case asks this pool for a scope")
    }

    /// Counts the leaves of a binary tree by forking and joining, with one job for each fork.
    fn fork_all(&'static self, _depth: u32) -> u64 {
        unreachable!("no case asks this pool to fork")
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

fn join_in(runtime: &tokio::runtime::Runtime, handles: Vec<tokio::task::JoinHandle<u64>>) -> u64 {
    // Through the handle, producers do not compete for the runtime's scheduler.
    runtime.handle().block_on(async {
        let mut sum = 0;
        for handle in handles {
            sum += handle.await.unwrap();
        }
        sum
    })
}
