//! The thread pools of other crates, each at a fixed size.

use std::convert::Infallible;
use std::thread;
use std::time::Duration;

use qubit_executor::service::{ExecutorService, SubmissionError};
use qubit_thread_pool::FixedThreadPool;

use super::services::{self, Offload};
use super::{Delayed, Pool, join_by_reply, submit_all};
use crate::case::Case;
use crate::job::Job;
use crate::trial::Items;
use pariter::IteratorExt;

pub(super) fn tokio(case: &Case) -> Box<dyn Pool> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.max_blocking_threads(case.workers).build().unwrap();
    services::by_hand(case, runtime, |runtime| runtime)
}

impl Offload for tokio::runtime::Runtime {
    fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.spawn_blocking(f);
    }

    fn submit_and_drop(&self, f: impl FnOnce() -> u64 + Send + 'static) {
        self.spawn_blocking(f);
    }

    async fn offload(&self, f: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.spawn_blocking(f).await.unwrap()
    }
}

impl Pool for tokio::runtime::Runtime {
    fn execute(&self, job: Job) {
        self.spawn_blocking(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let handles = submit_all(tasks, |job| self.spawn_blocking(move || job.call()));
        super::join_in(self, handles)
    }
}

pub(super) fn pariter(case: &Case) -> Box<dyn Pool> {
    Box::new(Pariter(case.workers))
}

/// It starts so many threads for each map.
struct Pariter(usize);

impl Pool for Pariter {
    fn execute(&self, _: Job) {
        unreachable!("it only maps")
    }

    fn map_all(&self, jobs: Items, in_flight: usize) -> u64 {
        // Its own default is half of Poolsmith's.
        let size = if in_flight == 0 {
            4 * self.0
        } else {
            in_flight
        };
        let results =
            jobs.parallel_map_custom(|it| it.threads(self.0).buffer_size(size), Job::call);
        results.sum()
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
