//! Seeded random trees of tasks that wait for their children in every way, while the pool is resized
//! and shut down. Nothing may hang, and each task must have one fate.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use poolsmith::policy::{Abort, Block, CallerRuns, DiscardOldest};
use poolsmith::{Growth, RejectionPolicy, ThreadPool};

use crate::support::*;

const DEPTH: u32 = 4;

struct World {
    pool: ThreadPool,
    /// The tasks that have run, by their own count.
    ran: AtomicU64,
}

/// Now and then a moment, and otherwise for ever.
fn limit(random: &mut Rng) -> Duration {
    match random.u8(..7) {
        0 => Duration::from_micros(random.u64(..1500)),
        _ => FOREVER,
    }
}

fn node(world: &Arc<World>, mut random: Rng, depth: u32) {
    world.ran.fetch_add(1, SeqCst);
    match random.u8(..24) {
        0 => _ = poolsmith::sleep(Duration::from_micros(random.u64(..1500))),
        1..4 => thread::yield_now(),
        _ => {}
    }
    if depth == 0 {
        return;
    }
    let children = Vec::from_iter((0..random.usize(1..5)).map(|_| {
        let (world, random) = (Arc::clone(world), random.fork());
        move || node(&world, random, depth - 1)
    }));
    let children = children.into_iter();
    let options = world.pool.task().priority(random.i32(0..3));
    let options = options.start_within(limit(&mut random));
    let (limit, wanted) = (limit(&mut random), random.usize(1..6));
    match random.u8(..8) {
        0 => {
            let mut handles = Vec::from_iter(children.flat_map(|it| options.submit(it)));
            random.shuffle(&mut handles);
            for handle in handles {
                _ = random.u8(..5) == 0 && handle.cancel();
                _ = handle.join_timeout(limit);
            }
        }
        1 => _ = options.scope(|scope| children.for_each(|it| _ = scope.execute(it))),
        2 => {
            _ = options.scope(|scope| {
                for child in children {
                    _ = scope.execute(move || {
                        world.ran.fetch_add(1, SeqCst);
                        _ = scope.submit(child).map(|handle| handle.join());
                    });
                }
            });
        }
        3 => {
            let mut group = options.group();
            children.for_each(|it| _ = group.submit(it));
            group.take(wanted).for_each(drop);
        }
        4 => {
            let map = options.map(children, |child| child());
            map.in_flight(random.usize(1..5))
                .take(wanted)
                .for_each(drop);
        }
        5 => _ = options.invoke_all(children, limit),
        6 => {
            let attempts = children.zip(1..).map(|(child, n)| {
                move || {
                    child();
                    if n == wanted { Ok(()) } else { Err(()) }
                }
            });
            _ = options.invoke_any(attempts, limit);
        }
        _ => children.for_each(|it| _ = options.execute(it)),
    }
}

fn some_pool(random: &mut Rng) -> ThreadPool {
    let capacity = [1, 2, 3, 999][random.usize(..4)];
    let queue = all_queues(capacity).swap_remove(random.usize(..4));
    let policy: Box<dyn RejectionPolicy> = match random.u8(..7) {
        0 => Box::new(Abort),
        1 => Box::new(CallerRuns),
        2 => Box::new(DiscardOldest),
        3 => Box::new(Block::up_to(MOMENT)),
        _ => Box::new(Block::forever()),
    };
    let max = random.usize(1..5);
    let builder = sized(queue, random.usize(..=max), max)
        .policy(policy)
        .growth([Growth::QueueFirst, Growth::ThreadsFirst][random.usize(..2)])
        .keep_alive([Duration::ZERO, FOREVER][random.usize(..2)])
        .allow_core_timeout(random.bool());
    builder.build().unwrap()
}

fn round(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let (pool, ran) = (some_pool(&mut random), AtomicU64::new(0));
    let world = Arc::new(World { pool, ran });
    let pool = &world.pool;
    for _ in 0..random.usize(1..5) {
        let (world, random) = (Arc::clone(&world), random.fork());
        _ = pool.submit(move || node(&world, random, DEPTH));
    }
    for _ in 0..random.u8(..5) {
        thread::sleep(Duration::from_micros(random.u64(..500)));
        let max = random.usize(1..5);
        match random.u8(..3) {
            0 => _ = pool.set_queue_capacity(max),
            _ => pool.resize(random.usize(..=max), max).unwrap(),
        }
    }
    // Held until the pool has ended, so that no worker can count on their being dropped.
    let mut unrun = Vec::new();
    match random.u8(..5) {
        0 => unrun = pool.shutdown_now(),
        1 => pool.shutdown(),
        _ => assert!(pool.wait_idle(PATIENCE), "{:?}", pool.stats()),
    }
    let stats = finish(pool);
    drop(unrun);
    let found = (stats.completed, stats.panicked, stats.stray_panics);
    assert_eq!(found, (world.ran.load(SeqCst), 0, 0));
}

/// `NESTING_ROUNDS` asks for a longer run.
#[test]
fn tasks_that_wait_for_tasks_all_end() {
    let rounds = std::env::var("NESTING_ROUNDS").map_or(200, |it| it.parse().unwrap());
    for seed in 0..rounds {
        let passed = std::panic::catch_unwind(|| watched(move || round(seed)));
        assert!(passed.is_ok(), "seed {seed}");
    }
}
