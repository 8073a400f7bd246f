//! Plain threads that take boxed closures from a channel.

use std::thread;

use super::services::{self, Offload};
use super::{Pool, join_by_reply, submit_all};
use crate::case::Case;
use crate::job::Job;

pub(super) type Boxed = Box<dyn FnOnce() + Send>;

/// Results come back on crossbeam channels, whose receivers spin before they park.
pub(super) fn crossbeam(case: &Case) -> Box<dyn Pool> {
    services::by_hand(case, start_crossbeam(case), Crossbeam)
}

/// Results come back on one-shot channels, which are cheaper to make but park at once.
pub(super) fn crossbeam_oneshot(case: &Case) -> Box<dyn Pool> {
    services::by_hand(case, start_crossbeam(case), Oneshot)
}

pub(super) fn flume(case: &Case) -> Box<dyn Pool> {
    let capacity = case.queue.capacity();
    let (sender, receiver) = capacity.map_or_else(flume::unbounded, flume::bounded);
    start_workers(case, receiver);
    services::by_hand(case, sender, Oneshot)
}

impl Offload for crossbeam_channel::Sender<Boxed> {
    #[inline]
    fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.send(Box::new(f)).unwrap();
    }
}

impl Offload for flume::Sender<Boxed> {
    #[inline]
    fn spawn(&self, f: impl FnOnce() + Send + 'static) {
        self.send(Box::new(f)).unwrap();
    }
}

fn start_crossbeam(case: &Case) -> crossbeam_channel::Sender<Boxed> {
    use crossbeam_channel::{bounded, unbounded};
    let (sender, receiver) = case.queue.capacity().map_or_else(unbounded, bounded);
    start_workers(case, receiver);
    sender
}

fn start_workers(case: &Case, tasks: impl IntoIterator<Item = Boxed> + Clone + Send + 'static) {
    for _ in 0..case.workers {
        let tasks = tasks.clone();
        thread::spawn(move || tasks.into_iter().for_each(|task| task()));
    }
}

struct Crossbeam(crossbeam_channel::Sender<Boxed>);

impl Pool for Crossbeam {
    fn execute(&self, job: Job) {
        self.0.send(Box::new(move || job.run())).unwrap();
    }

    fn join_all(&self, tasks: u32) -> u64 {
        let replies = submit_all(tasks, |job| {
            let (sender, reply) = crossbeam_channel::bounded(1);
            let task = move || sender.send(job.call()).unwrap();
            self.0.send(Box::new(task)).unwrap();
            reply
        });
        replies.into_iter().map(|reply| reply.recv().unwrap()).sum()
    }
}

struct Oneshot<P>(P);

impl<P: Offload> Pool for Oneshot<P> {
    fn execute(&self, job: Job) {
        self.0.spawn(move || job.run());
    }

    fn join_all(&self, tasks: u32) -> u64 {
        join_by_reply(tasks, |request| self.0.spawn(|| request.answer()))
    }
}
