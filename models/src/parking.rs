//! Submitting against workers that go to sleep, and the chain that wakes them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use poolsmith::{Capacity, Growth, Task, WorkQueue};

use crate::support::{
    Latch, STORING, array, asleep, explore, fixed, linked, race, run_one, settle, spawn,
};

#[test]
fn submit_against_a_parking_worker() {
    for queue in STORING {
        explore(3, [2], move || {
            let pool = fixed(queue(2), 1).build().unwrap();
            race();
            run_one(&pool);
            run_one(&pool);
            settle(&pool).completed
        });
    }
}

#[test]
fn submit_against_a_woken_worker() {
    for queue in STORING {
        explore(3, [2], move || {
            let pool = asleep(fixed(queue(2), 1));
            race();
            run_one(&pool);
            run_one(&pool);
            settle(&pool).completed
        });
    }
}

#[test]
fn a_woken_worker_wakes_the_next() {
    for (preemptions, workers) in [(2, 2), (1, 3)] {
        explore(preemptions, [workers as u64], move || {
            let pool = asleep(fixed(array(workers), workers));
            let meeting = Latch::new(workers);
            race();
            for _ in 0..workers {
                pool.execute(meeting.meeter()).unwrap();
            }
            meeting.wait();
            settle(&pool).completed
        });
    }
}

/// With two threads at most, the second worker is asleep, or is yet to be started.
#[test]
fn two_submitters_count_on_one_idle_worker() {
    for (growth, core) in [(Growth::QueueFirst, 2), (Growth::ThreadsFirst, 1)] {
        explore(2, [2], move || {
            let builder = fixed(linked(2), 2).core_threads(core).growth(growth);
            let (pool, meeting) = (Arc::new(asleep(builder)), Latch::new(2));
            let (its_pool, its_task) = (Arc::clone(&pool), meeting.meeter());
            race();
            let other = spawn(move || its_pool.execute(its_task).unwrap());
            pool.execute(meeting.meeter()).unwrap();
            meeting.wait();
            other.join().unwrap();
            settle(&pool).completed
        });
    }
}

/// One worker gets through a window of tasks in no time and is then held up. The other was woken
/// into that stream, so it watches, and submitters wake nobody.
#[test]
fn submit_against_a_worker_on_watch() {
    const WINDOW: u64 = 32;
    explore(2, [WINDOW + 2], || {
        let pool = asleep(fixed(linked(64), 2));
        let (held_up, ran) = (Latch::new(1), Latch::new(1));
        let (begin, wait) = (held_up.opener(), ran.waiter());
        for _ in 0..WINDOW {
            pool.execute(|| ()).unwrap();
        }
        let hold_up = move || {
            race();
            begin();
            wait();
        };
        pool.execute(hold_up).unwrap();
        held_up.wait();
        pool.execute(ran.opener()).unwrap();
        ran.wait();
        settle(&pool).completed
    });
}

#[test]
fn wait_idle_returns_after_the_last_task() {
    explore(3, [2], || {
        let pool = asleep(fixed(array(2), 1));
        race();
        pool.execute(|| ()).unwrap();
        pool.execute(|| ()).unwrap();
        assert!(pool.wait_idle(Duration::MAX));
        let completed = pool.stats().completed;
        settle(&pool);
        completed
    });
}

/// Holds a worker up at the end of its spin, and at its last look before it parks. At each it meets
/// the model twice: to say that it is there, and to go on.
struct Staged {
    queue: Box<dyn WorkQueue>,
    polls: AtomicUsize,
    meetings: [Latch; 4],
}

impl WorkQueue for Staged {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.queue.offer(task)
    }

    fn poll(&self) -> Option<Task> {
        let task = self.queue.poll();
        if self.polls.fetch_add(1, Relaxed) == 1 {
            self.meetings[..2].iter().for_each(|it| it.meeter()());
        }
        task
    }

    fn len(&self) -> usize {
        if poolsmith::current_worker().is_some() {
            self.meetings[2..].iter().for_each(|it| it.meeter()());
        }
        self.queue.len()
    }

    fn capacity(&self) -> Capacity {
        self.queue.capacity()
    }

    fn purge(&self) -> Vec<Task> {
        self.queue.purge()
    }
}

/// The submitter counts on a searcher that is about to park. The task is purged before that worker's
/// last look, so the worker has no more to say.
#[test]
fn wait_idle_returns_after_a_purge() {
    explore(2, [1], || {
        let meetings = [(); 4].map(|()| Latch::new(2));
        let [has_spun, parks, is_looking, looks] = meetings.each_ref().map(Latch::meeter);
        let (queue, polls) = (linked(1), AtomicUsize::new(0));
        let staged = Staged {
            queue,
            polls,
            meetings,
        };
        let pool = fixed(Box::new(staged), 1).build().unwrap();
        pool.prestart();
        has_spun();
        let handle = pool.submit(|| ()).unwrap();
        parks();
        is_looking();
        race();
        let canceller = spawn(move || (handle.cancel(), looks()));
        assert!(pool.wait_idle(Duration::MAX));
        canceller.join().unwrap();
        settle(&pool).cancelled
    });
}
