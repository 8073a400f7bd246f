//! The thread pools of other crates, each at a fixed size.

use std::convert::Infallible;
use std::thread;
use std::time::Duration;

use qubit_executor::service::{ExecutorService, SubmissionError};
use qubit_thread_pool::FixedThreadPool;

use super::{Delayed, Pool, await_by_reply, await_each, join_by_reply, submit_all};
use crate::case::Case;
use crate::job::{Job, Work};

pub(super) fn rayon(case: &Case) -> Box<dyn Pool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(case.workers);
    Box::new(builder.build().unwrap())
}

impl Pool for rayon::ThreadPool {
    fn execute(&self, job: Job) {
        self.spawn(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        if tasks == 1 {
            // Rayon's own call for one result, which allocates nothing.
            let job = Job::new(0, Work::Nothing);
            return self.install(move || job.call());
        }
        join_by_reply(tasks, |request| self.spawn(|| request.answer()))
    }

    fn await_all(&'static self, callers: u32, deadline: u64) -> u64 {
        await_by_reply(callers, deadline, |request| self.spawn(|| request.answer()))
    }
}

pub(super) fn tokio(case: &Case) -> Box<dyn Pool> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    Box::new(builder.max_blocking_threads(case.workers).build().unwrap())
}

impl Pool for tokio::runtime::Runtime {
    fn execute(&self, job: Job) {
        self.spawn_blocking(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let handles = submit_all(tasks, |job| self.spawn_blocking(move || job.call()));
        // Through the handle, producers do not compete for the runtime's scheduler.
        self.handle().block_on(async {
            let mut sum = 0;
            for handle in handles {
                sum += handle.await.unwrap();
            }
            sum
        })
    }

    fn await_all(&'static self, callers: u32, deadline: u64) -> u64 {
        await_each(callers, deadline, move |job| async move {
            self.spawn_blocking(move || job.call()).await.unwrap()
        })
    }
}

pub(super) fn threadpool(case: &Case) -> Box<dyn Pool> {
    Box::new(threadpool::ThreadPool::new(case.workers))
}

impl Pool for threadpool::ThreadPool {
    fn execute(&self, job: Job) {
        self.execute(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        join_by_reply(tasks, |request| self.execute(|| request.answer()))
    }
}

pub(super) fn rusty_pool(case: &Case) -> Box<dyn Pool> {
    let (size, keep_alive) = (case.workers, Duration::from_secs(60));
    Box::new(rusty_pool::ThreadPool::new(size, size, keep_alive))
}

impl Pool for rusty_pool::ThreadPool {
    fn execute(&self, job: Job) {
        self.execute(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let handles = submit_all(tasks, |job| self.evaluate(move || job.call()));
        handles
            .into_iter()
            .map(|handle| handle.await_complete())
            .sum()
    }
}

pub(super) fn threadfin(case: &Case) -> Box<dyn Pool> {
    let builder = threadfin::builder().size(case.workers);
    Box::new(match case.queue.capacity() {
        Some(capacity) => builder.queue_limit(capacity).build(),
        None => builder.build(),
    })
}

impl Pool for threadfin::ThreadPool {
    fn execute(&self, job: Job) {
        self.execute(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let handles = submit_all(tasks, |job| self.execute(move || job.call()));
        handles.into_iter().map(threadfin::Task::join).sum()
    }
}

pub(super) fn qubit(case: &Case) -> Box<dyn Pool> {
    let builder = FixedThreadPool::builder().pool_size(case.workers);
    let builder = match case.queue.capacity() {
        Some(capacity) => builder.queue_capacity(capacity),
        None => builder.unbounded_queue(),
    };
    Box::new(builder.build().unwrap())
}

impl Pool for FixedThreadPool {
    fn execute(&self, job: Job) {
        let task = move || {
            job.run();
            Ok::<_, Infallible>(())
        };
        retry_while_saturated(|| self.submit(task));
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let handles = submit_all(tasks, |job| {
            retry_while_saturated(|| self.submit_callable(move || Ok::<_, Infallible>(job.call())))
        });
        handles
            .into_iter()
            .map(|handle| handle.get().unwrap())
            .sum()
    }
}

/// Qubit has no blocking call; its documentation leaves retrying to the caller.
fn retry_while_saturated<T>(submit: impl Fn() -> Result<T, SubmissionError>) -> T {
    loop {
        match submit() {
            Err(SubmissionError::Saturated) => thread::yield_now(),
            outcome => return outcome.unwrap(),
        }
    }
}

pub(super) fn scheduled(case: &Case) -> Box<dyn Pool> {
    Box::new(scheduled_thread_pool::ScheduledThreadPool::new(
        case.workers,
    ))
}

impl Pool for scheduled_thread_pool::ScheduledThreadPool {
    fn execute(&self, job: Job) {
        self.execute(move || job.run());
    }

    fn schedule_all(&self, jobs: Delayed<'_>) -> Box<dyn FnOnce()> {
        let handles =
            Vec::from_iter(jobs.map(|(delay, job)| self.execute_after(delay, move || job.run())));
        Box::new(|| handles.into_iter().for_each(|handle| handle.cancel()))
    }
}
