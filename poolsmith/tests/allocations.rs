//! What a task costs the allocator. This is a binary of its own, with one test, because it counts
//! the allocations of every thread but the test runner's.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use poolsmith::policy::Abort;
use poolsmith::queue::ArrayQueue;
use poolsmith::{DefaultThreadFactory, ThreadPool};

const TASKS: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(30);

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

thread_local!(static COUNTED: Cell<bool> = const { Cell::new(false) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(COUNTED.get().into(), SeqCst);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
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

fn capturing<const BYTES: usize>() -> impl FnOnce() + Send {
    let bytes = [0_u8; BYTES];
    move || _ = black_box(bytes)
}

#[test]
fn a_small_execute_allocates_nothing_and_a_submit_allocates_once() {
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
    assert_eq!(
        cost(&pool, || _ = pool.execute(capturing::<41>()).unwrap()),
        one_each
    );

    assert_eq!(
        cost(&pool, || drop(pool.submit(capturing::<0>()).unwrap())),
        one_each
    );
    assert_eq!(
        cost(&pool, || drop(pool.submit(capturing::<512>()).unwrap())),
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
    assert_eq!(cost(&pool, || assert_eq!(join(), 7)), one_each);

    // A scope on a worker lists the tasks that it may have to run, and must forget those that ran.
    let live = || ALLOCATED.load(SeqCst).wrapping_sub(FREED.load(SeqCst));
    let kept_by_a_scope = || {
        let before = live();
        pool.scope(|scope| {
            (0..TASKS).for_each(|_| scope.submit(|| ()).unwrap().join().unwrap());
            live().wrapping_sub(before)
        })
    };
    let kept = pool.scope(|scope| scope.submit(kept_by_a_scope).unwrap().join().unwrap());
    assert!(matches!(kept, Ok(Ok(0..20))), "{kept:?}");
}
