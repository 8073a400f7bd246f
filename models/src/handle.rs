//! The result cell: finishing against joining, cancelling and dropping.
//!
//! Loom checks each access to the closure and the result against the others and against the freeing
//! of the cell, and that the cell is freed.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use poolsmith::{Admission, JoinError, SaturatedPool, Task};
use poolsmith_core::model::UnsafeCell;

use crate::support::{
    array, asleep, block_on, explore, fixed, hand_off, linked, occupy, pair, race, settle, spawn,
};

fn name<T>(result: Result<T, JoinError>) -> String {
    result.map_or_else(|error| format!("{error:?}"), |_| "Ran".to_owned())
}

/// A value that fails the model unless it is dropped, and handed between threads in good order.
fn tracked() -> UnsafeCell<()> {
    UnsafeCell::new(())
}

#[test]
fn finish_against_join() {
    explore(3, ["Ran".to_owned()], || {
        let (task, handle) = pair(tracked);
        race();
        spawn(|| task.run());
        name(handle.join())
    });
}

#[test]
fn finish_against_a_changing_waker() {
    explore(3, ["Ran".to_owned()], || {
        let (task, mut handle) = pair(tracked);
        race();
        spawn(|| task.run());
        match Pin::new(&mut handle).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => name(result),
            Poll::Pending => name(block_on(handle)),
        }
    });
}

#[test]
fn finish_against_dropping_the_handle() {
    explore(5, [()], || {
        let (task, handle) = pair(tracked);
        race();
        spawn(|| task.run());
        drop(handle);
    });
}

/// Runs or drops a task against its cancellation, and returns what `cancel` and `join` say.
fn cancel_against(holder: fn(Task)) -> (bool, String) {
    let captured = tracked();
    let (task, handle) = pair(move || captured);
    race();
    spawn(move || holder(task));
    (handle.cancel(), name(handle.join()))
}

#[test]
fn cancel_against_running() {
    let outcomes = [(true, "Cancelled".into()), (false, "Ran".into())];
    explore(3, outcomes, || cancel_against(Task::run));
}

#[test]
fn cancel_against_dropping_the_task() {
    let outcomes = [(true, "Cancelled".into()), (false, "Dropped".into())];
    explore(3, outcomes, || cancel_against(drop));
}

#[test]
fn cancel_interrupts_a_sleeping_task() {
    explore(3, ["Cancelled", "Ran"].map(String::from), || {
        let (task, handle) = pair(|| poolsmith::sleep(Duration::MAX).unwrap_err());
        race();
        spawn(|| task.run());
        handle.cancel();
        name(handle.join())
    });
}

/// The outcome is the tasks that completed and that were cancelled.
#[test]
fn cancel_against_the_worker_is_counted_once() {
    explore(3, [(0, 1), (1, 0)], || {
        let pool = asleep(fixed(linked(1), 1));
        race();
        let cancelled = pool.submit(tracked).unwrap().cancel();
        let stats = settle(&pool);
        assert_eq!(stats.cancelled, cancelled.into());
        (stats.completed, stats.cancelled)
    });
}

/// The outcome is whether the joining worker ran the inner task itself.
#[test]
fn a_joining_worker_against_an_idle_one() {
    explore(1, [false, true], || {
        let pool = Arc::new(asleep(fixed(array(1), 2)));
        let its_pool = Arc::clone(&pool);
        race();
        let outer = pool.submit(move || {
            let inner = its_pool.submit(poolsmith::current_worker).unwrap();
            inner.join().unwrap() == poolsmith::current_worker()
        });
        let helped = outer.unwrap().join().unwrap();
        assert_eq!(settle(&pool).completed, 2);
        helped
    });
}

/// Each task touches its borrow, and so does the unread result as it is dropped.
#[test]
fn a_scope_outlasts_its_borrows() {
    struct Borrow<'a>(&'a mut UnsafeCell<()>);

    impl Drop for Borrow<'_> {
        fn drop(&mut self) {
            self.0.with_mut(|_| ());
        }
    }

    explore(2, [2], || {
        let pool = asleep(fixed(array(2), 1));
        let mut data = [tracked(), tracked()];
        race();
        let scoped = pool.scope(|scope| {
            for borrow in data.iter_mut().map(Borrow) {
                scope.submit(move || borrow).unwrap();
            }
        });
        scoped.unwrap();
        drop(data);
        settle(&pool).completed
    });
}

/// The opener waits for the newest task, and so must hear of one that an older task adds.
#[test]
fn a_scope_waits_for_a_task_that_another_has_submitted() {
    explore(2, [2], || {
        let (pool, mut data) = (asleep(fixed(array(2), 1)), tracked());
        let borrow = &mut data;
        race();
        let scoped = pool.scope(|scope| {
            let outer = move || _ = scope.execute(move || borrow.with_mut(|_| ())).unwrap();
            scope.execute(outer).unwrap();
        });
        scoped.unwrap();
        drop(data);
        settle(&pool).completed
    });
}

/// The policy gives each task a thread, so the newest may end just as the opener begins to wait for it.
#[test]
fn a_scope_hears_of_tasks_that_end_in_any_order() {
    let on_a_thread = |task: Task, _: &SaturatedPool<'_>| {
        spawn(|| task.run());
        Ok(Admission::Accepted)
    };
    explore(1, [2], move || {
        let pool = fixed(hand_off(), 1).policy(on_a_thread).build().unwrap();
        let (busy, mut data) = (occupy(&pool), [tracked(), tracked()]);
        race();
        let scoped = pool.scope(|scope| {
            for borrow in &mut data {
                scope.execute(move || borrow.with_mut(|_| ())).unwrap();
            }
        });
        scoped.unwrap();
        drop(data);
        loom::skip_branch();
        busy.open();
        settle(&pool).forwarded
    });
}
