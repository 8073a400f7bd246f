//! Tasks that wait for their time.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::policy::Abort;
use poolsmith::queue::{PriorityQueue, SynchronousQueue};
use poolsmith::{DefaultThreadFactory, Reason, Task, ThreadPool, current_worker, presets};

use crate::support::*;

/// Waits until this many tasks are due and none is pending.
fn until_due(pool: &ThreadPool, queued: usize) {
    eventually(|| (pool.stats().scheduled, pool.stats().queued) == (0, queued));
}

watched_tests! {
    fn every_submitting_call_waits_for_the_time_and_runs_on_a_worker() {
        let pool = fixed(2);
        let (later, now) = (pool.task().after(MOMENT), || (Instant::now(), current_worker()));
        let check = |call: &dyn Fn() -> (Instant, Option<usize>)| {
            let (began, (ran, worker)) = (Instant::now(), call());
            assert!(ran >= began + MOMENT && worker.is_some());
        };
        check(&|| later.submit(now).unwrap().join().unwrap());
        check(&|| later.try_submit(now).unwrap().join().unwrap());
        check(&|| pollster::block_on(later.submit_async(now)).unwrap().join().unwrap());
        check(&|| later.map([()], move |()| now()).next().unwrap().unwrap());
        check(&|| later.invoke_all([now], FOREVER).remove(0).unwrap());
        check(&|| later.invoke_any([move || Ok::<_, ()>(now())], FOREVER).unwrap());
        check(&|| later.scope(|scope| scope.submit(now).unwrap().join().unwrap()).unwrap());
        check(&|| pool.task().at(Instant::now() + MOMENT).submit(now).unwrap().join().unwrap());
    }

    fn tasks_run_by_their_time_and_ties_by_submission() {
        let ((pool, hold), log) = (busy_pool(linked(1000), Abort), Log::new());
        // It holds the timer's thread, so that all are pending together.
        let (task, started, timer) = held_task();
        let mut stuck = Box::pin(pool.await_termination_async(MOMENT));
        let task = std::sync::Mutex::new(Some(task));
        _ = poll_with(&mut stuck, move || task.lock().unwrap().take().map_or((), |task| task()));
        started.wait();
        let now = Instant::now();
        for n in 0..900_u32 {
            let at = now - Duration::from_micros((n % 3).into());
            pool.task().at(at).tag(n).execute(log.task(n)).unwrap();
        }
        drop((timer, hold));
        eventually(|| log.entries().len() == 900);
        assert!(log.entries().is_sorted_by_key(|n| (2 - n % 3, *n)));
    }

    fn due_tasks_wait_in_order_for_room_whatever_the_queue_and_policy() {
        for (queue, policy) in every_queue(2).into_iter().zip((0..5).cycle()) {
            let policy = every_policy().into_iter().nth(policy).unwrap();
            let is_ordered = keeps_order(&*queue);
            let ((pool, hold), log) = (full_pool(queue, policy), Log::new());
            let (slots, due) = (pool.settings().capacity.limit(), Instant::now());
            (0..20).for_each(|n| _ = pool.task().at(due).execute(log.task(n)).unwrap());
            until_due(&pool, slots + 20);
            drop(hold);
            assert!(pool.wait_idle(PATIENCE));
            assert!(!is_ordered || log.entries().into_iter().eq(0..20));
            assert_fates!(pool, completed: 21 + slots as u64);
        }
    }

    fn due_tasks_go_by_urgency_and_ahead_of_submitters() {
        let queue = PriorityQueue::bounded(1).unwrap();
        let ((pool, hold), log) = (full_pool(queue, Abort), Log::new());
        let (waiting, _) = waiter(pool.task(), log.task(0));
        for priority in [1, 3, 2] {
            pool.task().priority(priority).after(Duration::ZERO).execute(log.task(priority)).unwrap();
        }
        until_due(&pool, 4);
        drop(hold);
        pollster::block_on(waiting).unwrap().join().unwrap();
        assert_eq!(log.entries(), [3, 2, 1, 0]);
    }

    fn due_tasks_start_the_threads_that_a_submitter_would() {
        for (queue, slots) in all_queues(1).into_iter().zip([1, 1, 1, 0]) {
            let (pool, release) = (sized(queue, 0, 3).build().unwrap(), Hold(Event::default()));
            for _ in 0..3 + slots {
                let released = release.0.clone();
                pool.task().after(MOMENT).execute(move || released.wait()).unwrap();
            }
            eventually(|| gauges(&pool) == (3, 3, slots));
        }
    }

    fn a_due_task_is_abandoned_if_no_thread_ever_starts() {
        let factory = DefaultThreadFactory::new().try_on_start(|_| Err("down"));
        let pool = sized(SynchronousQueue::new(), 0, 1).thread_factory(factory).build().unwrap();
        assert_eq!(failure(pool.task().after(MOMENT).submit(|| ()).unwrap().join()), "Abandoned");
        assert_fates!(pool, abandoned: 1);
    }

    fn the_deadline_and_the_measured_wait_count_from_the_due_time() {
        let pool = sized(linked(8), 1, 1).timing().build().unwrap();
        let due = Instant::now() + HOUR;
        pool.task().at(due).start_within(MOMENT).execute(|| ()).unwrap();
        let began = Instant::now();
        pool.task().after(4 * MOMENT).submit(|| ()).unwrap().join().unwrap();
        assert!(pool.stats().timing.unwrap().wait_max <= began.elapsed() - 4 * MOMENT);

        let _hold = occupy(&pool);
        let late = pool.task().after(MOMENT).start_within(MOMENT).submit(|| ()).unwrap();
        assert_eq!(failure(late.join()), "Expired");
        assert_eq!(pool.shutdown_now().pop().unwrap().deadline(), Some(due + MOMENT));
    }

    fn cancelling_frees_the_captures_and_the_place_under_the_bound() {
        let (pool, captured) = (presets::single().max_timers(3).build().unwrap(), Arc::new(()));
        let later = || {
            let copy = Arc::clone(&captured);
            pool.task().after(FOREVER).submit(move || drop(copy))
        };
        let [first, _second, _third] = [(); 3].map(|()| later().unwrap());
        assert_eq!(later().unwrap_err().reason(), Reason::TooManyTimers);
        let refused = pollster::block_on(pool.task().after(HOUR).submit_async(|| ()));
        assert_eq!(refused.unwrap_err().reason(), Reason::TooManyTimers);
        assert!(first.cancel());
        let stats = pool.stats();
        assert_eq!((Arc::strong_count(&captured), stats.scheduled, stats.cancelled), (3, 2, 1));
        later().unwrap();
        assert_fates!(pool, cancelled: 4, rejected: 2);
    }

    fn tasks_that_are_due_and_find_no_room_count_against_the_bound_until_cancelled() {
        let pool = sized(linked(1), 1, 1).max_timers(2).build().unwrap();
        let (hold, now) = (occupy(&pool), pool.task().after(Duration::ZERO));
        fill(&pool);
        let [first, _second] = [(); 2].map(|()| now.submit(|| ()).unwrap());
        until_due(&pool, 3);
        assert_eq!(now.execute(|| ()).unwrap_err().reason(), Reason::TooManyTimers);
        assert!(first.cancel());
        now.execute(|| ()).unwrap();
        drop(hold);
        assert_fates!(pool, completed: 4, cancelled: 1, rejected: 1);
    }

    fn shutdown_runs_what_is_due_and_cancels_the_rest() {
        for queue in every_queue(1) {
            let (pool, hold) = busy_pool(queue, Abort);
            let late = pool.task().after(HOUR).submit(|| ()).unwrap();
            (0..3).for_each(|_| _ = pool.task().after(Duration::ZERO).execute(|| ()).unwrap());
            pool.shutdown();
            assert!(late.is_finished() && late.join().unwrap_err().is_cancelled());
            assert_eq!(pool.task().after(HOUR).execute(|| ()).unwrap_err().reason(), Reason::ShutDown);
            drop(hold);
            assert_fates!(pool, completed: 4, cancelled: 1, rejected: 1);
        }
    }

    fn shutdown_now_hands_back_what_is_not_due_in_its_order() {
        let pool = fixed(1);
        let later = |tag| pool.task().tag(tag).after(tag * HOUR).submit(move || tag).unwrap();
        let [third, first, second, _, _] = [3, 1, 2, 5, 4].map(later);
        second.cancel();
        assert!(pool.wait_idle(PATIENCE));
        let unrun = pool.shutdown_now();
        assert!(unrun.iter().map(Task::tag).eq([1, 3, 4, 5]));
        unrun.into_iter().take(1).for_each(Task::run);
        assert_eq!((first.join().unwrap(), failure(third.join())), (1, "Dropped".into()));
        assert_fates!(pool, drained: 4, cancelled: 1);
    }

    fn the_only_worker_can_wait_for_delayed_tasks_and_never_runs_one_early() {
        for queue in every_queue(1) {
            let pool = Arc::new(one_worker(queue, Abort));
            run_inside(&pool, |pool| {
                let (later, began) = (pool.task().after(MOMENT), Instant::now());
                assert!(later.submit(Instant::now).unwrap().join().unwrap() >= began + MOMENT);
                later.scope(|scope| (0..3).for_each(|_| _ = scope.execute(|| ()))).unwrap();
                let mut group = later.group();
                (0..3).for_each(|_| _ = group.submit(|| ()).unwrap());
                assert_eq!(group.filter(|it| it.1.is_ok()).count(), 3);
                later.key(1).execute(|| ()).unwrap();
                later.key(1).submit(|| ()).unwrap().join().unwrap();
            });
            assert_fates!(pool, completed: 10);
        }
    }

    fn a_delayed_task_takes_its_turn_at_a_key_when_it_is_due() {
        let (pool, log) = (fixed(2), Log::new());
        let (keyed, hold) = (pool.task().key(1), occupy_with(pool.task().key(1)));
        keyed.after(HOUR).execute(log.task(9)).unwrap();
        keyed.execute(log.task(0)).unwrap();
        keyed.after(MOMENT).execute(log.task(1)).unwrap();
        eventually(|| pool.stats().waiting_for_key == 2);
        keyed.execute(log.task(2)).unwrap();
        thread::sleep(MOMENT);
        drop(hold);
        assert_fates!(pool, completed: 4, cancelled: 1);
        assert_eq!(log.entries(), [0, 1, 2]);
    }

    fn wait_idle_waits_for_a_task_that_is_due() {
        let pool = fixed(1);
        for _ in 0..20 {
            let due = pool.task().at(Instant::now()).submit(|| ()).unwrap();
            assert!(pool.wait_idle(PATIENCE) && due.is_finished());
        }
    }

    fn a_worker_that_joins_a_delayed_task_is_let_go_by_shutdown_now() {
        let pool = fixed(1);
        let own = pool.submitter();
        let joiner = pool.submit(move || own.task().after(FOREVER).submit(|| ()).unwrap().join());
        eventually(|| pool.stats().scheduled == 1);
        thread::sleep(MOMENT);
        let _unrun = pool.shutdown_now();
        assert_eq!(failure(joiner.unwrap().join().unwrap()), "Cancelled");
    }
}
