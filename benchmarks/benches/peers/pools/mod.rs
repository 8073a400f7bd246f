//! The calls that the loads make on every Rust pool.

mod channels;
mod crates;
mod entrants;
mod heap;
mod ours;

use std::ops::Range;

use crate::job::{Job, Work};

pub(crate) use entrants::{BARE_CORES, ENTRANTS, Entrant, FORK_JOIN, OURS, Runtime};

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
