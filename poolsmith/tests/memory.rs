//! Memory follows the live tasks. This is a binary of its own, with one test, because it measures the
//! heap of the whole process.

use std::alloc::System;
use std::hint::black_box;

use cap::Cap;
use poolsmith::policy::Abort;
use poolsmith::queue::{ArrayQueue, FairQueue, LinkedQueue, PriorityQueue, StealingQueue};
use poolsmith::{Task, WorkQueue};

#[allow(unused, reason = "each test binary uses a part of it")]
#[path = "pool/support.rs"]
mod support;
use support::{HOUR, MOMENT, PATIENCE, busy_pool, watched};

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

const MEGABYTE: usize = 1_000_000;

fn unbounded_queues() -> [Box<dyn WorkQueue>; 4] {
    [
        Box::new(FairQueue::unbounded()),
        Box::new(LinkedQueue::unbounded()),
        Box::new(PriorityQueue::unbounded()),
        Box::new(StealingQueue::unbounded()),
    ]
}

fn a_few_survivors_among_cancelled_tasks_keep_little_more_than_their_own_size() {
    for queue in unbounded_queues() {
        let ((pool, _hold), before) = (busy_pool(queue, Abort), HEAP.allocated());
        for n in 0..500_000 {
            let handle = pool.submit(|| ()).unwrap();
            _ = n % 500 != 0 && handle.cancel();
        }
        let kept = HEAP.allocated().saturating_sub(before);
        assert!(kept < MEGABYTE, "{kept} bytes for 1,000 tasks in {pool:?}");
    }
}

fn a_queue_that_drains_without_emptying_gives_back_its_peak() {
    for queue in unbounded_queues() {
        let before = HEAP.allocated();
        (0..1_000_000).for_each(|_| queue.offer(Task::new(|| ())).unwrap());
        (3..1_000_000).for_each(|_| drop(queue.poll()));
        for _ in 0..10 {
            queue.offer(Task::new(|| ())).unwrap();
            queue.poll();
        }
        let kept = HEAP.allocated().saturating_sub(before);
        assert!(kept < 2 * MEGABYTE, "{kept} bytes in {}", queue.name());
    }
}

fn idle_keys_and_cancelled_timers_keep_next_to_nothing() {
    for queue in unbounded_queues() {
        // What the queue keeps of a burst is not for this test to judge.
        (0..150_000).for_each(|_| queue.offer(Task::new(|| ())).unwrap());
        while queue.poll().is_some() {}
        let ((pool, hold), before) = (busy_pool(queue, Abort), HEAP.allocated());
        (0..300_000).for_each(|n| _ = pool.task().key(n.min(150_000)).execute(|| ()).unwrap());
        let later = |_| pool.task().after(HOUR).submit(|| ()).unwrap();
        let timers = Vec::from_iter((0..300_000).map(later));
        timers
            .into_iter()
            .skip(10)
            .for_each(|it| assert!(it.cancel()));
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        let kept = HEAP.allocated().saturating_sub(before);
        assert!(kept < MEGABYTE, "{kept} bytes in {pool:?}");
    }
}

fn a_few_handles_from_a_burst_of_large_closures_keep_little_more_than_their_own_size() {
    let (pool, hold) = busy_pool(ArrayQueue::new(200_000).unwrap(), Abort);
    let before = HEAP.allocated();
    let mut handles = Vec::new();
    for n in 0..100_000 {
        let (small, large) = ([n; 10], [n; 100]);
        pool.execute(move || _ = black_box(large)).unwrap();
        handles.push(pool.submit(move || small).unwrap());
    }
    assert!(HEAP.allocated() - before > 50 * MEGABYTE);
    drop(hold);
    assert!(pool.wait_idle(PATIENCE));
    let mut survivors = Vec::from_iter(handles.into_iter().step_by(500));
    survivors.shrink_to_fit();
    let kept = HEAP.allocated().saturating_sub(before);
    assert!(kept < MEGABYTE, "{kept} bytes for 200 handles");
    let firsts = survivors.into_iter().map(|it| it.join().unwrap()[0]);
    assert!(firsts.eq((0..100_000).step_by(500)));
}

fn tenants_that_have_gone_are_forgotten() {
    let (queue, before) = (FairQueue::unbounded(), HEAP.allocated());
    for tag in 0..500_000 {
        queue.offer(Task::new(|| ()).with_tag(tag)).unwrap();
        match tag < 250_000 {
            true => queue.ran(queue.poll().unwrap().tag(), MOMENT),
            false => drop(queue.evict(&Task::new(|| ())).unwrap()),
        }
    }
    let kept = HEAP.allocated().saturating_sub(before);
    assert!(kept < 6 * MEGABYTE, "{kept} bytes");
}

#[test]
fn memory_follows_the_live_tasks() {
    watched(a_few_handles_from_a_burst_of_large_closures_keep_little_more_than_their_own_size);
    watched(a_few_survivors_among_cancelled_tasks_keep_little_more_than_their_own_size);
    watched(a_queue_that_drains_without_emptying_gives_back_its_peak);
    watched(idle_keys_and_cancelled_timers_keep_next_to_nothing);
    watched(tenants_that_have_gone_are_forgotten);
}
