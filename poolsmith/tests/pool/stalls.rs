//! Workers that wait for their own pool.

use std::sync::Arc;
use std::thread;

use poolsmith::policy::{Abort, Block};
use poolsmith::{ThreadPool, current_worker};

use crate::support::*;

/// Waits as a group for one task, and says whether the calling worker ran it.
fn runs_its_group_itself(pool: &ThreadPool) -> bool {
    let mut group = pool.group();
    group.submit(current_worker).unwrap();
    group.next().unwrap().1.unwrap() == current_worker()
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
    fn a_worker_that_waits_for_the_first_result_does_not_tie_itself_to_one_task() {
        let pool = Arc::new(fixed(3));
        for _ in 0..30 {
            let attempts: [Attempt; 2] = [never_succeeds, || Ok(7)];
            let first = run_inside(&pool, move |pool| pool.invoke_any(attempts, FOREVER));
            assert_eq!(first.unwrap(), 7);
            let first = run_inside(&pool, move |pool| {
                let mut group = pool.group();
                _ = attempts.map(|attempt| group.submit(attempt).unwrap());
                group.next().unwrap().0
            });
            assert_eq!(first, 1);
        }
    }

    fn a_worker_runs_its_groups_task_once_the_other_waits_for_it() {
        let (pool, may_join) = (Arc::new(fixed(2)), Hold(Event::default()));
        let (send, receive) = std::sync::mpsc::channel::<poolsmith::Handle<bool>>();
        let (told, grouped) = (may_join.0.clone(), Event::default());
        let joiner = pool.submit(move || {
            told.wait();
            receive.recv().unwrap().join().unwrap()
        });
        let (own, inside) = (Arc::clone(&pool), grouped.clone());
        let grouper = pool.submit(move || {
            inside.set();
            runs_its_group_itself(&own)
        });
        grouped.wait();
        let grouper = grouper.unwrap().join_timeout(MOMENT).unwrap_err();
        send.send(grouper).unwrap();
        drop(may_join);
        assert!(joiner.unwrap().join().unwrap());
    }

    fn a_worker_runs_its_groups_task_once_the_other_has_left() {
        let pool = Arc::new(fixed(2));
        let (hold, own) = (occupy(&pool), Arc::clone(&pool));
        let grouper = pool.submit(move || runs_its_group_itself(&own)).unwrap();
        eventually(|| gauges(&pool) == (2, 2, 1));
        let grouper = grouper.join_timeout(MOMENT).unwrap_err();
        pool.resize(1, 1).unwrap();
        drop(hold);
        assert!(grouper.join().unwrap());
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

    fn a_task_that_found_no_room_holds_no_place_in_line_while_it_runs() {
        let pool = Arc::new(one_worker(linked(1), Abort));
        let (task, started, hold) = held_task();
        let (own, mut held) = (Arc::clone(&pool), [None, Some(task)]);
        let outer = pool.submit(move || {
            let attempts = held.iter_mut().map(Option::take);
            let attempts = attempts.map(|task| move || task.map(|task| task()).ok_or(()));
            own.invoke_any(attempts, FOREVER).is_ok()
        });
        started.wait();
        pool.resize(2, 2).unwrap();
        eventually(|| pool.stats().completed == 1);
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
