//! Workers that wait for their own pool.

use std::sync::{Arc, mpsc};
use std::thread;

use poolsmith::policy::{Abort, Block};
use poolsmith::queue::LinkedQueue;
use poolsmith::{DefaultThreadFactory, Handle, Reason, ThreadPool, current_worker};

use crate::support::*;

/// Waits as a group for one task, and says whether the calling worker ran it.
fn runs_its_group_itself(pool: &ThreadPool) -> bool {
    let mut group = pool.group();
    group.submit(current_worker).unwrap();
    group.next().unwrap().1.unwrap() == current_worker()
}

/// Joins a task that joins a task, and so on. The last one calls `end`.
fn nest<T: Send + 'static>(
    pool: &Arc<ThreadPool>,
    depth: usize,
    end: impl FnOnce() -> T + Send + 'static,
) -> T {
    match depth {
        0 => end(),
        _ => run_inside(pool, move |pool| nest(pool, depth - 1, end)),
    }
}

/// Sums over a tree of batch calls, each made by a task of the one above.
fn leaves(pool: &Arc<ThreadPool>, depth: u8) -> usize {
    let child = |_| {
        let own = Arc::clone(pool);
        move || leaves(&own, depth - 1)
    };
    let children = (0..3).map(child);
    match depth {
        0 => 1,
        1 => pool.map(children, |child| child()).flatten().sum(),
        2 => {
            let failing = children.map(|child| move || Err::<(), _>(child()));
            let error = pool.invoke_any(failing, FOREVER).unwrap_err();
            error.errors.into_iter().sum()
        }
        _ => {
            let results = pool.invoke_all(children, FOREVER);
            results.into_iter().flatten().sum()
        }
    }
}

watched_tests! {
    fn a_worker_that_waits_for_a_group_leaves_its_tasks_to_free_workers() {
        let pool = Arc::new(fixed(3));
        for _ in 0..30 {
            assert!(pool.wait_idle(PATIENCE));
            let first = run_inside(&pool, |pool| {
                let (mut group, attempts): (_, [Attempt; 2]) = (pool.group(), [never_succeeds, || Ok(7)]);
                _ = attempts.map(|attempt| group.submit(attempt).unwrap());
                group.next().unwrap().0
            });
            assert_eq!(first, 1);
        }
    }

    fn a_worker_runs_its_groups_task_when_the_others_are_busy() {
        let pool = Arc::new(fixed(2));
        let _hold = occupy(&pool);
        assert!(run_inside(&pool, |pool| runs_its_group_itself(pool)));
    }

    fn a_worker_leaves_its_groups_tasks_to_one_that_is_starting() {
        let hold = Hold(Event::default());
        let released = hold.0.clone();
        let slow = DefaultThreadFactory::new().on_start(move |index| if index == 1 { released.wait() });
        let pool = Arc::new(sized(linked(1), 2, 2).thread_factory(slow).build().unwrap());
        let own = Arc::clone(&pool);
        let grouper = pool.submit(move || {
            let mut group = own.group();
            (0..2).for_each(|_| _ = group.submit(current_worker).unwrap());
            group.next().unwrap().0
        });
        eventually(|| pool.stats().queued == 1);
        let grouper = grouper.unwrap().join_timeout(4 * MOMENT).unwrap_err();
        drop(hold);
        grouper.join().unwrap();
    }

    fn the_first_success_interrupts_the_attempt_that_the_caller_took_on() {
        let pool = Arc::new(fixed(2));
        let (hold, own, started) = (occupy(&pool), Arc::clone(&pool), Event::default());
        let inside = started.clone();
        let attempt = move |n| {
            let started = inside.clone();
            move || {
                started.set();
                _ = n == 0 && sleep_until_interrupted();
                Ok::<_, ()>(n)
            }
        };
        let first = pool.submit(move || own.invoke_any([0, 1].map(attempt), FOREVER));
        started.wait();
        drop(hold);
        assert_eq!(first.unwrap().join().unwrap().unwrap(), 1);
    }

    fn a_worker_without_room_for_an_attempt_runs_an_earlier_one_first() {
        let pool = Arc::new(one_worker(linked(1), Abort));
        let attempts: [Attempt; 2] = [|| Ok(7), never_succeeds];
        assert_eq!(run_inside(&pool, move |pool| pool.invoke_any(attempts, FOREVER)).unwrap(), 7);
    }

    fn a_worker_without_room_gives_its_attempts_to_free_workers() {
        for queue in all_queues(1) {
            let pool = Arc::new(sized(queue, 4, 4).build().unwrap());
            pool.prestart();
            assert!(pool.wait_idle(PATIENCE));
            let attempts: [Attempt; 3] = [never_succeeds, never_succeeds, || Ok(7)];
            assert_eq!(run_inside(&pool, move |pool| pool.invoke_any(attempts, FOREVER)).unwrap(), 7);
        }
    }

    fn a_map_on_a_worker_needs_no_room_from_a_worker_that_is_busy() {
        for queue in all_queues(1) {
            let pool = Arc::new(sized(queue, 2, 2).build().unwrap());
            let _hold = occupy(&pool);
            assert_eq!(run_inside(&pool, |pool| pool.map(0..20, |n| n).flatten().sum::<u32>()), 190);
        }
    }

    fn a_scope_on_a_worker_runs_its_tasks_in_order() {
        let (pool, log) = (Arc::new(fixed(1)), Log::new());
        let inside = log.clone();
        let scoped = run_inside(&pool, move |pool| {
            pool.scope(|scope| (0..20).for_each(|n| _ = scope.execute(inside.task(n))))
        });
        assert_eq!((scoped, log.entries()), (Ok(()), Vec::from_iter(0..20)));
    }

    fn a_long_chain_of_joins_does_not_overflow_the_stack_of_the_worker_that_joins_its_end() {
        let pool = Arc::new(sized(LinkedQueue::unbounded(), 2, 2).build().unwrap());
        let _hold = occupy(&pool);
        let chain = run_inside(&pool, |pool| {
            let link = |before: Handle<u32>, _| pool.submit(|| before.join().unwrap() + 1).unwrap();
            (0..20_000).fold(pool.submit(|| 0).unwrap(), link).join().unwrap()
        });
        assert_eq!(chain, 20_000);
    }

    fn joins_nest_to_any_depth_beside_a_worker_that_stays_busy() {
        let pool = Arc::new(fixed(2));
        let _hold = occupy(&pool);
        for depth in [129, 5000] {
            assert_eq!(nest(&pool, depth, current_worker), Some(1));
        }
    }

    fn a_worker_that_joins_a_task_that_another_took_on_counts_as_stalled() {
        let builder = sized(linked(1), 2, 2).policy(Block::forever());
        let (pool, started) = (Arc::new(builder.build().unwrap()), Event::default());
        let (send, receive) = mpsc::channel();
        let refusal = run_inside(&pool, move |pool| {
            // The scope's owner runs the producer, whose place is purged. The other worker joins it.
            pool.scope(|scope| {
                let inside = started.clone();
                let produce = move || {
                    inside.set();
                    (0..2).find_map(|_| pool.execute(|| ()).err()).map(|it| it.reason())
                };
                let join = move || {
                    let producer = scope.submit(produce).unwrap();
                    send.send(()).unwrap();
                    started.wait();
                    assert_eq!(producer.join().unwrap(), Some(Reason::Saturated));
                };
                scope.execute(join).unwrap();
                receive.recv().unwrap();
            })
        });
        assert_eq!(refusal, Ok(()));
    }

    fn a_worker_that_waits_for_its_scope_counts_as_stalled() {
        let builder = sized(linked(1), 2, 2).policy(Block::forever());
        let (pool, started) = (Arc::new(builder.build().unwrap()), Event::default());
        let refusal = run_inside(&pool, move |pool| {
            let mut refusal = None;
            let produce = || {
                started.set();
                refusal = (0..2).find_map(|_| pool.execute(|| ()).err());
            };
            pool.scope(|scope| {
                scope.execute(produce).unwrap();
                started.wait();
            })
            .unwrap();
            refusal.map(|it| it.reason())
        });
        assert_eq!(refusal, Some(Reason::Saturated));
    }

    fn batch_calls_nest_on_small_pools() {
        for threads in 1..=3 {
            for queue in all_queues(1) {
                let pool = Arc::new(sized(queue, threads, threads).build().unwrap());
                assert_eq!(run_inside(&pool, |pool| leaves(pool, 4)), 81);
                assert_fates!(pool, completed: 121);
            }
        }
    }

    fn a_worker_holds_no_place_in_line_while_it_runs_an_attempt() {
        let pool = Arc::new(one_worker(linked(1), Abort));
        let (task, started, hold) = held_task();
        let attempts = [Some(task), None].map(|task| move || task.map(|task| task()).ok_or(()));
        let own = Arc::clone(&pool);
        let outer = pool.submit(move || own.invoke_any(attempts, FOREVER).is_ok());
        started.wait();
        pool.try_execute(|| ()).unwrap();
        drop(hold);
        assert!(outer.unwrap().join().unwrap());
    }

    fn hooks_surround_a_task_that_found_no_room() {
        let log = Log::new();
        let (before, after) = (log.clone(), log.clone());
        let builder = sized(linked(1), 1, 1)
            .before_task(move |task| before.push(('<', task.tag)))
            .after_task(move |task, _| after.push(('>', task.tag)));
        let pool = Arc::new(builder.build().unwrap());
        run_inside(&pool, |pool| {
            fill(pool);
            pool.task().tag(7).map([()], |()| ()).for_each(Result::unwrap);
        });
        assert_fates!(pool, completed: 3);
        assert_eq!(log.entries()[1..3], [('<', 7), ('>', 7)]);
    }

    fn a_timed_batch_call_keeps_its_limit_on_the_only_worker_of_a_full_pool() {
        let pool = Arc::new(one_worker(linked(1), Abort));
        run_inside(&pool, |pool| {
            fill(pool);
            let mut all = pool.invoke_all([never_succeeds], 4 * MOMENT);
            assert_eq!(failure(all.remove(0)), "TimedOut");
            assert!(pool.invoke_any([never_succeeds], 4 * MOMENT).unwrap_err().timed_out);
        });
        assert_eq!(finish(&pool).completed, 2);
    }

    fn block_refuses_no_worker_for_one_whose_wait_has_ended() {
        let builder = sized(linked(1), 2, 2).policy(Block::forever());
        let pool = Arc::new(builder.build().unwrap());
        for _ in 0..30 {
            let ((task, started, hold), joining) = (held_task(), Event::default());
            let (first, inside) = (pool.submit(task).unwrap(), joining.clone());
            started.wait();
            let join = move || {
                inside.set();
                first.join().unwrap();
            };
            pool.execute(join).unwrap();
            joining.wait();
            // It starts only after the first, when the joiner has nothing left to wait for.
            let own = Arc::clone(&pool);
            let producer = pool.submit(move || (0..3).all(|_| own.execute(|| ()).is_ok()));
            thread::sleep(MOMENT / 5);
            drop(hold);
            assert!(producer.unwrap().join().unwrap());
            assert!(pool.wait_idle(PATIENCE));
        }
    }
}
