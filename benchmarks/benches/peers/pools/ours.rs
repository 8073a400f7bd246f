//! Poolsmith, with default settings and the blocking policy.

use poolsmith::policy::Block;
use poolsmith::queue::{ArrayQueue, LinkedQueue, PriorityQueue, SynchronousQueue};
use poolsmith::{ThreadPool, WorkQueue};

use super::{Pool, await_each, submit_all};
use crate::case::{Case, Levels, Queue};
use crate::job::Job;

pub(super) fn build(case: &Case) -> Box<dyn Pool> {
    let pool = match case.queue {
        Queue::Array(capacity) => on(ArrayQueue::new(capacity).unwrap(), case),
        Queue::Linked(capacity) => on(LinkedQueue::bounded(capacity).unwrap(), case),
        Queue::Unbounded => on(LinkedQueue::unbounded(), case),
        Queue::HandOff => on(SynchronousQueue::new(), case),
        Queue::Priority(_, Some(capacity)) => on(PriorityQueue::bounded(capacity).unwrap(), case),
        Queue::Priority(_, None) => on(PriorityQueue::unbounded(), case),
    };
    match case.queue.levels() {
        Some(levels) => Box::new(Prioritised { pool, levels }),
        None => Box::new(pool),
    }
}

fn on(queue: impl WorkQueue, case: &Case) -> ThreadPool {
    let builder = ThreadPool::builder(queue, Block::forever());
    builder.threads(case.workers).build().unwrap()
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
