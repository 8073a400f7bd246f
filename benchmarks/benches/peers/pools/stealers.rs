//! The work-stealing pools of other crates, in each of the ways that their users call them.

use rayon::iter::{ParallelBridge, ParallelIterator};

use super::services::{self, Offload};
use super::{Pool, join_by_reply, submit_all};
use crate::case::Case;
use crate::job::{Job, Work};
use crate::trial::Items;

fn start_rayon(case: &Case) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(case.workers);
    builder.build().unwrap()
}

pub(super) fn rayon(case: &Case) -> Box<dyn Pool> {
    services::by_hand(case, start_rayon(case), |pool| pool)
}

impl Offload for rayon::ThreadPool {
    fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.spawn(f);
    }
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

    /// The results come in no order, and nothing bounds how many are in flight.
    fn map_all(&self, jobs: Items, _in_flight: usize) -> u64 {
        self.install(|| jobs.par_bridge().map(Job::call).sum())
    }

    fn fork_all(&'static self, depth: u32) -> u64 {
        fn leaves(depth: u32) -> u64 {
            if depth == 0 {
                return 1;
            }
            Job::new(0, Work::Nothing).run();
            let (left, right) = rayon::join(|| leaves(depth - 1), || leaves(depth - 1));
            left + right
        }
        self.install(|| leaves(depth))
    }
}

pub(super) fn rayon_scope(case: &Case) -> Box<dyn Pool> {
    Box::new(RayonScope(start_rayon(case)))
}

/// The body of a scope runs on a worker, so its tasks go to that worker's own deque.
struct RayonScope(rayon::ThreadPool);

impl Pool for RayonScope {
    /// Grows a whole tree in one scope.
    fn execute(&self, root: Job) {
        fn grow(scope: &rayon::Scope<'_>, job: Job, depth: u32) {
            for id in (0..2).filter(|_| depth > 0) {
                let child = Job::new(id, Work::Nothing);
                scope.spawn(move |scope| grow(scope, child, depth - 1));
            }
            job.run();
        }
        self.0
            .scope(|scope| grow(scope, Job::new(0, Work::Nothing), root.depth()));
    }

    fn scope_all(&self, tasks: u32, work: Work) {
        let work = &work;
        self.0.scope(|scope| {
            (0..tasks.into()).for_each(|id| scope.spawn(move |_| Job::new(id, *work).run()));
        });
    }
}

pub(super) fn tokio_workers(case: &Case) -> Box<dyn Pool> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(case.workers).build().unwrap();
    services::by_hand(case, TokioWorkers(runtime), |pool| pool)
}

/// A multi-thread runtime that is kept for work that does not wait.
struct TokioWorkers(tokio::runtime::Runtime);

impl Offload for TokioWorkers {
    fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.0.spawn(async { f() });
    }

    fn submit_and_drop(&self, f: impl FnOnce() -> u64 + Send + 'static) {
        self.0.spawn(async { f() });
    }

    async fn offload(&self, f: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.0.spawn(async { f() }).await.unwrap()
    }
}

impl Pool for TokioWorkers {
    fn execute(&self, job: Job) {
        self.spawn(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let handles = submit_all(tasks, |job| self.0.spawn(async move { job.call() }));
        super::join_in(&self.0, handles)
    }
}
