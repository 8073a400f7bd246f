//! Order by key. The tasks of a key share a cell that is not atomic, so loom fails a run in which two
//! of them overlap, or one does not see what the last has written.

use std::sync::Arc;

use poolsmith::policy::{Block, CallerRuns};
use poolsmith::{Admission, ThreadPool};

use crate::support::{
    Latch, STORING, array, asleep, explore, fixed, hand_off, linked, occupy, quota, race, settle,
    spawn, terminated,
};

/// The numbers of the tasks that have run. Loom sees no lock here, and so orders nothing by it.
#[derive(Clone, Default)]
struct Entries(Arc<(std::sync::Mutex<Vec<u8>>, Witness)>);

#[derive(Default)]
struct Witness(std::sync::Mutex<loom::cell::UnsafeCell<()>>);

impl Entries {
    fn task(&self, number: u8) -> impl FnOnce() + Send + use<> {
        let entries = self.clone();
        move || {
            entries.0.1.0.lock().unwrap().with_mut(|_| ());
            entries.0.0.lock().unwrap().push(number);
        }
    }

    fn all(&self) -> Vec<u8> {
        self.0.0.lock().unwrap().clone()
    }
}

/// Starts task 0 of key 1, which ends when the returned latch is opened.
fn hold_key(pool: &ThreadPool, entries: &Entries) -> Latch {
    let (started, release) = (Latch::new(1), Latch::new(1));
    let (start, wait, note) = (started.opener(), release.waiter(), entries.task(0));
    pool.task()
        .key(1)
        .execute(|| [start(), wait(), note()][0])
        .unwrap();
    started.wait();
    release
}

#[test]
fn a_task_arrives_as_its_key_comes_free() {
    for queue in STORING {
        explore(1, [vec![0, 1]], move || {
            let (pool, entries) = (asleep(fixed(queue(2), 2)), Entries::default());
            let busy = hold_key(&pool, &entries);
            race();
            busy.open();
            pool.task()
                .key(1)
                .submit(entries.task(1))
                .unwrap()
                .join()
                .unwrap();
            settle(&pool);
            entries.all()
        });
    }
}

/// One worker finds the queue full as it passes the key on, and the other frees the slot.
#[test]
fn the_next_task_of_a_key_gets_a_slot_that_comes_free() {
    explore(2, [vec![0, 1]], || {
        let (pool, entries) = (fixed(quota(1), 2).build().unwrap(), Entries::default());
        let (key, other, met) = (hold_key(&pool, &entries), occupy(&pool), Latch::new(2));
        let (note, meet) = (entries.task(1), met.meeter());
        pool.task().key(1).execute(|| [note(), meet()][0]).unwrap();
        pool.execute(met.meeter()).unwrap();
        race();
        key.open();
        other.open();
        met.wait();
        settle(&pool);
        entries.all()
    });
}

#[test]
fn a_cancel_against_the_key_passing_on() {
    explore(1, [vec![0, 1, 2], vec![0, 2]], || {
        let (pool, entries) = (fixed(linked(2), 1).build().unwrap(), Entries::default());
        let busy = hold_key(&pool, &entries);
        let [first, second] = [1, 2].map(|n| pool.task().key(1).submit(entries.task(n)).unwrap());
        race();
        busy.open();
        let cancelled = first.cancel();
        second.join().unwrap();
        assert_eq!(settle(&pool).cancelled, cancelled.into());
        entries.all()
    });
}

/// The pool has no other worker that the submitter's end of the turn could rely on.
#[test]
fn a_caller_waits_for_its_turn() {
    explore(2, [false, true], || {
        let (pool, entries) = (
            fixed(hand_off(), 1).policy(CallerRuns).build().unwrap(),
            Entries::default(),
        );
        let busy = hold_key(&pool, &entries);
        race();
        busy.open();
        let admission = pool.task().key(1).execute(entries.task(1)).unwrap();
        settle(&pool);
        assert_eq!(entries.all(), [0, 1]);
        admission == Admission::RanInCaller
    });
}

/// The submitter is refused beside a free slot of the queue. The second task keeps the worker busy.
#[test]
fn a_blocked_submitter_hears_that_its_key_has_passed_on() {
    explore(2, [3], || {
        let pool = fixed(array(1), 1).policy(Block::forever()).build().unwrap();
        let (busy, admitted) = (hold_key(&pool, &Entries::default()), Latch::new(1));
        pool.task().key(1).execute(admitted.waiter()).unwrap();
        race();
        busy.open();
        pool.task().key(1).execute(|| ()).unwrap();
        admitted.open();
        settle(&pool).completed
    });
}

/// The second worker comes free as the first joins the later of two tasks.
#[test]
fn a_joining_worker_against_the_one_that_takes_the_first_task() {
    explore(1, [vec![1, 2]], || {
        let (pool, entries) = (fixed(quota(4), 2).build().unwrap(), Entries::default());
        let (other, submitter) = (occupy(&pool), pool.submitter());
        let (tasks, joined) = ([1, 2].map(|n| entries.task(n)), Latch::new(1));
        let has_joined = joined.opener();
        let joiner = move || {
            let [_, second] = tasks.map(|task| submitter.task().key(1).submit(task).unwrap());
            race();
            other.open();
            second.join().unwrap();
            loom::skip_branch();
            has_joined();
        };
        pool.execute(joiner).unwrap();
        joined.wait();
        settle(&pool);
        entries.all()
    });
}

/// The outcome is how many tasks ran.
#[test]
fn the_key_passes_on_against_both_shutdowns() {
    for (is_abrupt, outcomes) in [(false, vec![2]), (true, vec![1, 2])] {
        explore(2, outcomes, move || {
            let (pool, entries) = (fixed(array(1), 1).build().unwrap(), Entries::default());
            let busy = hold_key(&pool, &entries);
            pool.task().key(1).execute(entries.task(1)).unwrap();
            race();
            busy.open();
            let drained = if is_abrupt {
                pool.shutdown_now().len()
            } else {
                0
            };
            pool.shutdown();
            assert_eq!(terminated(&pool).completed as usize + drained, 2);
            entries.all().len()
        });
    }
}

/// A purge takes the first task of a key from the queue, and the last worker finds that empty.
#[test]
fn the_pool_outlasts_a_task_behind_a_purged_one() {
    explore(2, [1], || {
        let pool = Arc::new(fixed(array(2), 1).build().unwrap());
        let (busy, entries) = (occupy(&pool), Entries::default());
        let first = pool.task().key(1).submit(|| ()).unwrap();
        pool.task().key(1).execute(entries.task(1)).unwrap();
        pool.shutdown();
        race();
        let canceller = spawn(move || first.cancel());
        busy.open();
        terminated(&pool);
        canceller.join().unwrap();
        entries.all().len()
    });
}
