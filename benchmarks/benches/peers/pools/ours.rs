//! Poolsmith, with the blocking policy and room for more timers than a case has.

use poolsmith::policy::Block;
use poolsmith::queue::{
    ArrayQueue, FairQueue, LinkedQueue, PriorityQueue, StealingQueue, SynchronousQueue,
};
use poolsmith::{ThreadPool, WorkQueue};

use super::services::{self, Offload};
use super::{Delayed, Pool, observed, submit_all};
use crate::case::{Case, Levels, Load, Observer, Queue};
use crate::job::{Job, Work};
use crate::trial::Items;

pub(super) fn build(case: &Case) -> Box<dyn Pool> {
    let pool = match case.queue {
        Queue::Array(capacity) => on(ArrayQueue::new(capacity).unwrap(), case),
        Queue::Linked(capacity) => on(LinkedQueue::bounded(capacity).unwrap(), case),
        Queue::Unbounded => on(LinkedQueue::unbounded(), case),
        Queue::HandOff => on(SynchronousQueue::new(), case),
        Queue::Priority(_, Some(capacity)) => on(PriorityQueue::bounded(capacity).unwrap(), case),
        Queue::Priority(_, None) => on(PriorityQueue::unbounded(), case),
        Queue::Fair(capacity) => on(FairQueue::bounded(capacity).unwrap(), case),
        Queue::Stealing(capacity) => on(
            StealingQueue::bounded(capacity.unwrap_or(usize::MAX)).unwrap(),
            case,
        ),
    };
    match (case.queue.levels(), case.load) {
        (Some(levels), _) => Box::new(Prioritised { pool, levels }),
        (_, Load::Keyed(keys)) => Box::new(Keyed(pool, keys)),
        (_, Load::Tenants(tags)) => Box::new(Tagged(pool, tags)),
        _ => services::fitted(case, pool, |pool| pool),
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
    let builder = match case.observer {
        Observer::Nothing => builder,
        Observer::Timing => builder.timing(),
        Observer::Metrics => {
            observed::install_exporter();
            builder.metrics()
        }
    };
    builder
        .threads(case.workers)
        .max_timers(2_000_000)
        .build()
        .unwrap()
}

impl Offload for ThreadPool {
    #[inline]
    fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.execute(f).unwrap();
    }

    fn submit_and_drop(&self, f: impl FnOnce() -> u64 + Send + 'static) {
        self.submit(f).unwrap();
    }

    async fn offload(&self, f: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.submit_async(f).await.unwrap().await.unwrap()
    }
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

    fn map_all(&self, jobs: Items, in_flight: usize) -> u64 {
        let results = self.map(jobs, Job::call);
        let results = if in_flight == 0 {
            results
        } else {
            results.in_flight(in_flight)
        };
        results.map(Result::unwrap).sum()
    }

    fn scope_all(&self, tasks: u32, work: Work) {
        let work = &work;
        let ended = self.scope(|scope| {
            for id in 0..tasks.into() {
                scope.execute(move || Job::new(id, *work).run()).unwrap();
            }
        });
        ended.unwrap();
    }

    fn fork_all(&'static self, depth: u32) -> u64 {
        fn leaves(pool: &'static ThreadPool, depth: u32) -> u64 {
            if depth == 0 {
                return 1;
            }
            Job::new(0, Work::Nothing).run();
            let left = pool.submit(move || leaves(pool, depth - 1)).unwrap();
            leaves(pool, depth - 1) + left.join().unwrap()
        }
        self.submit(move || leaves(self, depth))
            .unwrap()
            .join()
            .unwrap()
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
