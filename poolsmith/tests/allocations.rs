//! What a task costs the allocator, and that nothing leaks. This is a binary of its own, with one test, because it counts
//! the allocations of every thread but the test runner's.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use poolsmith::policy::Abort;
use poolsmith::queue::ArrayQueue;
use poolsmith::{DefaultThreadFactory, ThreadPool, presets};

#[allow(unused, reason = "each test binary uses a part of it")]
#[path = "pool/support.rs"]
mod support;
use support::{PATIENCE, occupy, watched};

const TASKS: usize = 1000;

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);
/// Of every thread, counted or not.
static LIVE: AtomicIsize = AtomicIsize::new(0);

thread_local!(static COUNTED: Cell<bool> = const { Cell::new(false) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(1, SeqCst);
        ALLOCATED.fetch_add(COUNTED.get().into(), SeqCst);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(1, SeqCst);
        FREED.fetch_add(COUNTED.get().into(), SeqCst);
        // SAFETY: the block came from `System.alloc` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The blocks that submitter and worker allocate, and those that they free, over `TASKS` tasks.
fn cost(pool: &ThreadPool, submit: impl Fn()) -> (usize, usize) {
    let round = || {
        let before = (ALLOCATED.load(SeqCst), FREED.load(SeqCst));
        (0..TASKS).for_each(|_| submit());
        assert!(pool.wait_idle(PATIENCE));
        (
            ALLOCATED.load(SeqCst) - before.0,
            FREED.load(SeqCst) - before.1,
        )
    };
    // The first round pays for what is made once, such as the thread.
    round();
    round()
}

/// The blocks that are allocated for `TASKS` tasks that all wait at once, when as many have before.
fn cost_of_a_backlog(pool: &ThreadPool, submit: impl Fn()) -> usize {
    let round = || {
        let (hold, before) = (occupy(pool), ALLOCATED.load(SeqCst));
        (0..TASKS).for_each(|_| submit());
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        ALLOCATED.load(SeqCst) - before
    };
    round();
    round()
}

fn capturing<const BYTES: usize>() -> impl FnOnce() + Send {
    let bytes = [0_u8; BYTES];
    move || _ = black_box(bytes)
}

fn a_small_execute_allocates_nothing_and_others_use_their_memory_again() {
    COUNTED.set(true);
    let pool = ThreadPool::builder(ArrayQueue::new(TASKS).unwrap(), Abort)
        .threads(1)
        .thread_factory(DefaultThreadFactory::new().on_start(|_| COUNTED.set(true)))
        .build()
        .unwrap();
    let (none, one_each) = ((0, 0), (TASKS, TASKS));

    assert_eq!(
        cost(&pool, || _ = pool.execute(capturing::<0>()).unwrap()),
        none
    );
    assert_eq!(
        cost(&pool, || _ = pool.execute(capturing::<40>()).unwrap()),
        none
    );
    let urgent = pool.task().priority(1).tag(2);
    assert_eq!(
        cost(&pool, || urgent.try_execute(capturing::<40>()).unwrap()),
        none
    );
    let refusing = ThreadPool::builder(ArrayQueue::new(1).unwrap(), Abort)
        .build()
        .unwrap();
    refusing.shutdown();
    assert_eq!(
        cost(&refusing, || _ = refusing.execute(|| ()).unwrap_err()),
        none
    );

    let (name, late) = (pool.task().name("it"), pool.task().start_within(PATIENCE));
    let reusing: [&dyn Fn(); 6] = [
        &|| _ = pool.execute(capturing::<41>()).unwrap(),
        &|| _ = pool.execute(capturing::<520>()).unwrap(),
        &|| _ = name.execute(capturing::<24>()).unwrap(),
        &|| _ = late.execute(capturing::<40>()).unwrap(),
        &|| drop(pool.submit(capturing::<0>()).unwrap()),
        &|| drop(pool.submit(capturing::<512>()).unwrap()),
    ];
    for submit in reusing {
        // The freed blocks travel in batches, each of which takes an allocation.
        assert!(cost_of_a_backlog(&pool, submit) < TASKS / 20);
    }
    assert_eq!(
        cost(&pool, || _ = pool.execute(capturing::<1025>()).unwrap()),
        one_each
    );

    // A thread makes its waker the first time that it has to park, which a quick task may spare it.
    let endless = pool.submit(|| poolsmith::sleep(Duration::MAX)).unwrap();
    endless
        .join_timeout(Duration::from_millis(20))
        .unwrap_err()
        .cancel();
    let join = || {
        pool.submit(|| 7)
            .unwrap()
            .join_timeout(PATIENCE)
            .unwrap()
            .unwrap()
    };
    assert!(cost(&pool, || assert_eq!(join(), 7)).0 <= TASKS);
}

/// How many more blocks there are after `repeat` has been called many times than after a few.
fn growth(repeat: impl Fn()) -> isize {
    (0..20).for_each(|_| repeat());
    let before = LIVE.load(SeqCst);
    (0..TASKS).for_each(|_| repeat());
    LIVE.load(SeqCst) - before
}

fn nothing_that_has_ended_keeps_memory() {
    // Threads that are just ending hold a few blocks. A leak would hold one for each repeat.
    let is_steady = |growth: isize| growth < TASKS as isize / 4;
    assert!(
        is_steady(growth(|| drop(presets::single().build()))),
        "pools"
    );

    let builder = presets::single().allow_core_timeout(true);
    let pool = builder.keep_alive(Duration::ZERO).build().unwrap();
    let worker = || {
        pool.execute(|| ()).unwrap();
        while pool.stats().threads > 0 {
            std::thread::yield_now();
        }
    };
    assert!(is_steady(growth(worker)), "workers");

    // A scope on a worker lists the tasks that it may have to run.
    let inner = || pool.scope(|it| growth(|| it.submit(|| ()).unwrap().join().unwrap()));
    let scoped = pool.scope(|it| it.submit(inner).unwrap().join().unwrap());
    assert!(is_steady(scoped.unwrap().unwrap()), "scoped tasks");
}

#[test]
fn tasks_allocate_as_documented_and_nothing_leaks() {
    watched(|| {
        a_small_execute_allocates_nothing_and_others_use_their_memory_again();
        nothing_that_has_ended_keeps_memory();
    });
}
