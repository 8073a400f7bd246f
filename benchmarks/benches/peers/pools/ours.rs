//! Poolsmith, with the blocking policy and room for more timers than a case has.

use poolsmith::policy::Block;
use poolsmith::queue::{ArrayQueue, FairQueue, LinkedQueue, PriorityQueue, SynchronousQueue};
use poolsmith::{ThreadPool, WorkQueue};

use super::{Delayed, Pool, await_each, submit_all};
use crate::case::{Case, Levels, Load, Queue};
use crate::job::Job;

pub(super) fn build(case: &Case) -> Box<dyn Pool> {
    let pool = match case.queue {
        Queue::Array(capacity) => on(ArrayQueue::new(capacity).unwrap(), case),
        Queue::Linked(capacity) => on(LinkedQueue::bounded(capacity).unwrap(), case),
        Queue::Unbounded => on(LinkedQueue::unbounded(), case),
        Queue::HandOff => on(SynchronousQueue::new(), case),
        Queue::Priority(_, Some(capacity)) => on(PriorityQueue::bounded(capacity).unwrap(), case),
        Queue::Priority(_, None) => on(PriorityQueue::unbounded(), case),
        Queue::Fair(capacity) => on(FairQueue::bounded(capacity).unwrap(), case),
    };
    match (case.queue.levels(), case.load) {
        (Some(levels), _) => Box::new(Prioritised { pool, levels }),
        (_, Load::Keyed(keys)) => Box::new(Keyed(pool, keys)),
        (_, Load::Tenants(tags)) => Box::new(Tagged(pool, tags)),
        _ => Box::new(pool),
    }
}

pub(super) fn with_ten_tenants(case: &Case) -> Box<dyn Pool> {
    let load = Load::Tenants(10);
    build(&Case {
        load,
        ..case.clone()
    })
}

fn on(queue: impl WorkQueue, case: &Case) -> ThreadPool {
    let builder = ThreadPool::builder(queue, Block::forever());
    builder
        .threads(case.workers)
        .max_timers(2_000_000)
        .build()
        .unwrap()
}

impl Pool for ThreadPool {
    fn execute(&self, job: Job) {
        self.execute(move || job.run()).unwrap();
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let handles = submit_all(tasks, |job| self.submit(move || job.call()).unwrap());
        handles
            .into_iter()
            .map(|handle| handle.join().unwrap())
            .sum()
    }

    fn await_all(&'static self, callers: u32, deadline: u64) -> u64 {
        await_each(callers, deadline, move |job| async move {
            let handle = self.submit_async(move || job.call()).await.unwrap();
            handle.await.unwrap()
        })
    }

    fn schedule_all(&self, jobs: Delayed<'_>) -> Box<dyn FnOnce()> {
        let schedule =
            |(delay, job): (_, Job)| self.task().after(delay).submit(move || job.run()).unwrap();
        let handles = Vec::from_iter(jobs.map(schedule));
        Box::new(|| handles.into_iter().for_each(|handle| _ = handle.cancel()))
    }
}

struct Keyed(ThreadPool, u32);

impl Pool for Keyed {
    fn execute(&self, job: Job) {
        self.0
            .task()
            .key(job.one_of(self.1))
            .execute(move || job.run())
            .unwrap();
    }
}

struct Tagged(ThreadPool, u32);

impl Pool for Tagged {
    fn execute(&self, job: Job) {
        self.0
            .task()
            .tag(job.one_of(self.1))
            .execute(move || job.run())
            .unwrap();
    }
}

struct Prioritised {
    pool: ThreadPool,
    levels: Levels,
}

impl Pool for Prioritised {
    fn execute(&self, job: Job) {
        let task = self.pool.task().priority(job.priority(self.levels));
        task.execute(move || job.run()).unwrap();
    }
}
