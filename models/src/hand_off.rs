//! The credits of the synchronous queue.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use poolsmith::{Capacity, Task, WorkQueue};
use poolsmith_core::model::{AtomicUsize, Instant};

use crate::support::{
    Latch, MOMENT, array, asleep, expiring, explore, fixed, hand_off, occupy, race, run_one,
    settle, spawn,
};

#[test]
fn a_worker_is_free_before_its_result_is_visible() {
    explore(2, [2], || {
        let pool = fixed(hand_off(), 1).build().unwrap();
        race();
        pool.submit(|| ()).unwrap().join().unwrap();
        run_one(&pool);
        settle(&pool).completed
    });
}

#[test]
fn one_credit_admits_one_task() {
    explore(2, [(false, true), (true, false)], || {
        let (pool, both_tried) = (Arc::new(asleep(fixed(hand_off(), 1))), Latch::new(2));
        let its_pool = Arc::clone(&pool);
        let submit = move || {
            let accepted = its_pool.execute(both_tried.waiter()).is_ok();
            both_tried.open();
            accepted
        };
        race();
        let other = spawn(submit.clone());
        let accepted = (submit(), other.join().unwrap());
        settle(&pool);
        accepted
    });
}

/// The task goes to the old worker or to its successor, and is never refused between the two.
#[test]
fn a_retiring_worker_causes_no_refusal() {
    explore(2, [0, 1], || {
        let pool = expiring(fixed(hand_off(), 1));
        race();
        let worker = run_one(&pool);
        settle(&pool);
        worker
    });
}

/// The core worker stays busy, so the task needs the spare one or its successor.
#[test]
fn a_worker_does_not_retire_from_its_task() {
    explore(2, [1, 2], || {
        let pool = fixed(hand_off(), 2).core_threads(1).build().unwrap();
        let busy = occupy(&pool);
        run_one(&pool);
        pool.set_keep_alive(MOMENT);
        race();
        let worker = run_one(&pool);
        loom::skip_branch();
        busy.open();
        settle(&pool);
        worker
    });
}

/// If the joining worker ran the first task itself, the idle one would still be spoken for.
#[test]
fn a_worker_that_submits_and_waits_is_not_refused() {
    explore(1, [3], || {
        let pool = Arc::new(asleep(fixed(hand_off(), 2)));
        let (its_pool, done) = (Arc::clone(&pool), Latch::new(1));
        let last = done.opener();
        race();
        let submit_twice = move || {
            its_pool.submit(|| ()).unwrap().join().unwrap();
            its_pool.execute(last).unwrap();
        };
        pool.execute(submit_twice).unwrap();
        done.wait();
        settle(&pool).completed
    });
}

/// A hand-off whose submitter, having taken the credit, is held up until the worker has spent 10 ms
/// trying to retire.
struct HeldUp {
    queue: Box<dyn WorkQueue>,
    credits: AtomicUsize,
    attempts: AtomicUsize,
    began: OnceLock<Instant>,
    go_on: Latch,
}

impl HeldUp {
    fn take_credit(&self) -> bool {
        let take = |credits: usize| credits.checked_sub(1);
        self.credits.fetch_update(SeqCst, SeqCst, take).is_ok()
    }
}

impl WorkQueue for HeldUp {
    fn offer(&self, task: Task) -> Result<(), Task> {
        if !self.take_credit() {
            return Err(task);
        }
        self.go_on.wait();
        self.queue.offer(task)
    }

    fn poll(&self) -> Option<Task> {
        self.queue.poll()
    }

    fn len(&self) -> usize {
        self.queue.len()
    }

    fn capacity(&self) -> Capacity {
        0.into()
    }

    fn worker_available(&self) {
        self.credits.fetch_add(1, SeqCst);
    }

    fn worker_leaving(&self) -> bool {
        assert!(self.attempts.fetch_add(1, SeqCst) < 100, "it never sleeps");
        if self.began.get_or_init(Instant::now).elapsed() > 10 * MOMENT {
            self.go_on.open();
        }
        self.take_credit()
    }
}

/// The outcome is the worker that ran the task.
#[test]
fn a_worker_that_cannot_retire_sleeps_between_its_attempts() {
    explore(1, [0, 1], || {
        let queue = HeldUp {
            queue: array(1),
            credits: AtomicUsize::new(0),
            attempts: AtomicUsize::new(0),
            began: OnceLock::new(),
            go_on: Latch::new(1),
        };
        let pool = expiring(fixed(Box::new(queue), 1));
        race();
        let worker = run_one(&pool);
        settle(&pool);
        worker
    });
}
