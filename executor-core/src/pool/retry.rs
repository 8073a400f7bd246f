//! Trying a failed factory again for tasks that the pool has accepted, and giving them up.

use std::sync::Arc;
use std::time::Duration;

use super::admission::Turn;
use super::recruit::Recruit;
use super::{Fate, Shared};
use crate::sync::{Instant, Mutex, thread};
use crate::{JoinError, Task};

/// How long the pool retries the factory for tasks that it has already accepted.
const RETRY_FOR: Duration = Duration::from_secs(2);

impl Shared {
    /// Keeps trying the factory for a recruit that accepted tasks depend on. The waiting is done on
    /// a plain thread if one can be had.
    pub(super) fn retry_elsewhere(&self, recruit: Recruit) {
        let pool = self.me.upgrade().expect("the caller holds the pool");
        let recruit = Arc::new(Mutex::new(Some(recruit)));
        let retry = move || {
            let recruit = recruit.lock().take();
            recruit.into_iter().for_each(|recruit| pool.retry(recruit));
        };
        if thread::Builder::new().spawn(retry.clone()).is_err() {
            retry();
        }
    }

    fn retry(&self, mut recruit: Recruit) {
        loop {
            let failing_for = recruit
                .failing_since
                .get_or_insert_with(Instant::now)
                .elapsed();
            let control = self.control.load();
            let has_company = control.workers() > 1;
            if has_company {
                recruit.first = recruit
                    .first
                    .and_then(|task| self.offer(task, Turn::Granted).err());
            }
            let queue_needs_it =
                !has_company && self.serves_queue(control) && !self.queue.is_empty();
            if recruit.first.is_none() && !queue_needs_it {
                return self.release();
            }
            if failing_for > RETRY_FOR {
                return self.abandon(recruit.first, queue_needs_it);
            }
            thread::sleep((failing_for / 4).clamp(RETRY_FOR / 2000, RETRY_FOR / 20));
            match self.launch(recruit) {
                Ok(()) => return,
                Err((back, _)) => recruit = back,
            }
        }
    }

    /// The tasks are dropped last, since one of them may own the pool and wait for its end.
    fn abandon(&self, first: Option<Task>, queue_too: bool) {
        let queued = std::iter::from_fn(|| queue_too.then(|| self.queue.poll())?);
        let tasks: Vec<Task> = first.into_iter().chain(queued).collect();
        for task in &tasks {
            self.count_departure(task, Fate::Abandoned);
        }
        self.release();
        for task in tasks {
            self.dismiss(task, JoinError::Abandoned);
        }
    }
}
