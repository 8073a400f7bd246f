//! Who in the line is woken: permits, lanes that a quota has capped, and slots that expire.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};

use poolsmith::policy::Block;
use poolsmith_core::model::thread;

use crate::support::{
    CAPPED, Latch, MOMENT, array, block_on, explore, fixed, occupy, quota, race, settle, spawn,
};

/// Polls a future that must take a place in the line.
fn line_up(future: Pin<&mut impl Future>, waker: &Waker) {
    assert!(future.poll(&mut Context::from_waker(waker)).is_pending());
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// The tuner counts the one free slot, which the first future then fills. The outcome is whether the
/// second was woken all the same.
#[test]
fn a_slot_that_was_filled_meanwhile_wakes_nobody() {
    explore(1, [false], || {
        let pool = Arc::new(fixed(array(1), 1).build().unwrap());
        let (busy, finish, its_pool) = (occupy(&pool), Latch::new(1), Arc::clone(&pool));
        pool.execute(finish.waiter()).unwrap();
        let woken = Arc::<Woken>::default();
        let mut first = pin!(pool.submit_async(|| ()));
        let mut second = Box::pin(pool.submit_async(|| ()));
        line_up(first.as_mut(), Waker::noop());
        line_up(second.as_mut(), &Arc::clone(&woken).into());
        race();
        busy.open();
        let tuner = spawn(move || its_pool.set_allow_core_timeout(false));
        block_on(first).unwrap();
        tuner.join().unwrap();
        let was_woken = woken.0.load(Relaxed);
        loom::skip_branch();
        drop(second);
        finish.open();
        settle(&pool);
        was_woken
    });
}

/// The task that fills the quota leaves as the waiter is refused, and then keeps the worker busy.
#[test]
fn a_capped_waiter_hears_of_the_task_that_left() {
    explore(2, [3], || {
        let pool = fixed(quota(2), 1).build().unwrap();
        let (busy, admitted, capped) = (occupy(&pool), Latch::new(1), pool.task().tag(CAPPED));
        capped.execute(admitted.waiter()).unwrap();
        race();
        busy.open();
        block_on(capped.submit_async(|| ())).unwrap();
        admitted.open();
        settle(&pool).completed
    });
}

/// A thread that the quota refuses passes its permit to a future. That one's waker parks, and so may
/// use up the token of the thread's own next wake-up.
#[test]
fn a_waker_that_parks_costs_a_thread_no_wake_up() {
    struct Parks;

    impl Wake for Parks {
        fn wake(self: Arc<Self>) {
            thread::park_timeout(MOMENT);
        }
    }

    explore(2, [4], || {
        let pool = fixed(quota(2), 1).policy(Block::forever()).build().unwrap();
        let (busy, capped) = (occupy(&pool), pool.task().tag(CAPPED));
        pool.execute(|| ()).unwrap();
        capped.execute(|| ()).unwrap();
        let mut future = Box::pin(pool.submit_async(|| ()));
        line_up(future.as_mut(), &Arc::new(Parks).into());
        race();
        busy.open();
        capped.execute(|| ()).unwrap();
        loom::skip_branch();
        drop(future);
        settle(&pool).completed
    });
}

/// The worker stays busy, so only the timer can free the slot. The outcome is whether the task with
/// the deadline got the slot first.
#[test]
fn a_task_that_expires_makes_room_for_a_waiter() {
    explore(1, [false, true], || {
        let pool = Arc::new(fixed(array(1), 1).build().unwrap());
        let (busy, its_pool) = (occupy(&pool), Arc::clone(&pool));
        race();
        let waiter = spawn(move || block_on(its_pool.submit_async(|| ())).unwrap());
        let accepted = pool.task().start_within(MOMENT).try_execute(|| ()).is_ok();
        waiter.join().unwrap();
        loom::skip_branch();
        busy.open();
        assert_eq!(settle(&pool).expired, accepted.into());
        accepted
    });
}
