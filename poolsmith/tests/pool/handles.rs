//! Joining, awaiting and cancelling, and deadlines.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::policy::{Abort, Block, CallerRuns};
use poolsmith::queue::SynchronousQueue;
use poolsmith::{JoinError, Reason, Task, current_worker, interrupted};

use crate::support::*;

watched_tests! {
    fn a_timed_join_gives_the_handle_back_until_the_task_has_finished() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        let handle = pool
            .submit(|| 7)
            .unwrap()
            .join_timeout(Duration::ZERO)
            .unwrap_err();
        let began = Instant::now();
        let handle = handle.join_timeout(MOMENT).unwrap_err();
        assert!(began.elapsed() >= MOMENT && !handle.is_finished());
        assert_eq!(format!("{handle:?}"), "Handle { finished: false, .. }");
        drop(hold);
        eventually(|| handle.is_finished());
        assert_eq!(handle.join_timeout(Duration::ZERO).unwrap().unwrap(), 7);
        assert_eq!(
            pool.submit(|| 8)
                .unwrap()
                .join_timeout(FOREVER)
                .unwrap()
                .unwrap(),
            8
        );
    }

    fn an_awaited_handle_wakes_its_latest_waker_once() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        let mut handle = pool.submit(|| 7).unwrap();
        let (earlier, latest) = (Wakes::new(), Wakes::new());
        assert!(earlier.poll(&mut handle).is_pending() && latest.poll(&mut handle).is_pending());
        assert_eq!(Arc::strong_count(&earlier), 1);
        drop(hold);
        finish(&pool);
        assert_eq!((earlier.count(), latest.count()), (0, 1));
        assert_eq!(ready(&mut handle).unwrap(), 7);
    }

    fn a_result_is_dropped_once_whether_its_handle_goes_first_or_last() {
        let ((pool, hold), result) = (busy_pool(linked(2), Abort), Arc::new(()));
        let [early, late] = [(); 2]
            .map(|()| Arc::clone(&result))
            .map(|it| pool.submit(|| it).unwrap());
        drop((early, hold));
        assert_fates!(pool, completed: 3);
        assert_eq!(Arc::strong_count(&result), 2);
        drop(late);
        assert_eq!(Arc::strong_count(&result), 1);
    }

    fn cancel_resolves_an_unstarted_task_and_frees_its_captures_at_once() {
        for queue in storing_queues(1) {
            let ((pool, hold), captured) = (busy_pool(queue, Abort), Arc::new(()));
            let (capture, wakes) = (Arc::clone(&captured), Wakes::new());
            let mut handle = pool.submit(move || drop(capture)).unwrap();
            assert!(wakes.poll(&mut handle).is_pending());
            assert_eq!([handle.cancel(), handle.cancel()], [true, false]);
            assert_eq!((Arc::strong_count(&captured), wakes.count()), (1, 1));
            assert_eq!(failure(ready(&mut handle)), "Cancelled");
            drop(hold);
            assert_fates!(pool, completed: 1, cancelled: 1);
        }
    }

    fn cancel_interrupts_a_running_task_and_no_other() {
        let pool = fixed(2);
        let [bystander, running] = [(); 2].map(|()| sleeper(&pool));
        let next = pool
            .submit(|| (interrupted(), poolsmith::sleep(MOMENT)))
            .unwrap();
        assert!(!running.cancel());
        assert!(running.join().unwrap());
        assert_eq!(next.join().unwrap(), (false, Ok(())));
        assert!(!bystander.is_finished());
    }

    fn cancelling_a_finished_task_changes_nothing() {
        let pool = fixed(1);
        let finished = pool.submit(|| 7).unwrap();
        let next = sleeper(&pool);
        assert!(!finished.cancel());
        assert_eq!(finished.join().unwrap(), 7);
        next.join_timeout(MOMENT).unwrap_err();
    }

    fn cancel_on_drop_is_opt_in() {
        let ((pool, hold), log) = (busy_pool(linked(2), Abort), Log::new());
        drop(pool.submit(log.task("plain")).unwrap());
        drop(pool.submit(log.task("opted in")).unwrap().cancel_on_drop());
        drop(hold);
        assert_fates!(pool, completed: 2, cancelled: 1);
        assert_eq!(log.entries(), ["plain"]);
    }

    fn a_worker_that_joins_an_unstarted_task_of_its_pool_runs_that_task_and_no_other() {
        for queue in storing_queues(3) {
            let (pool, log) = (Arc::new(one_worker(queue, Abort)), Log::new());
            let inside = log.clone();
            run_inside(&pool, move |pool| {
                let [_before, joined, _after] = ["before", "joined", "after"]
                    .map(|name| pool.submit(inside.task(name)).unwrap());
                joined.join().unwrap();
                inside.push("outer");
            });
            assert_fates!(pool, completed: 4);
            assert_eq!(log.entries(), ["joined", "outer", "before", "after"]);
        }
    }

    fn tasks_that_wait_for_tasks_do_not_deadlock() {
        for threads in [1, 3] {
            let pool = Arc::new(fixed(threads));
            assert_eq!(run_inside(&pool, |pool| fibonacci(pool, 12)), 144);
            assert_fates!(pool, completed: 233);
        }
    }

    fn a_worker_does_not_run_the_task_of_another_pool() {
        let ((other, hold), pool) = (busy_pool(linked(1), Abort), fixed(1));
        let foreign = other.submit(|| thread::current().id()).unwrap();
        let joiner = pool
            .submit(|| foreign.join().unwrap() == thread::current().id())
            .unwrap();
        let joiner = joiner.join_timeout(MOMENT).unwrap_err();
        drop(hold);
        assert!(!joiner.join().unwrap());
    }

    fn an_interrupt_stays_with_its_task_when_that_runs_another() {
        let (pool, started) = (Arc::new(fixed(1)), Event::default());
        let (own, inside) = (Arc::clone(&pool), started.clone());
        let outer = pool.submit(move || {
            inside.set();
            [
                sleep_until_interrupted(),
                run(&own, interrupted),
                interrupted(),
            ]
        });
        let outer = outer.unwrap();
        started.wait();
        outer.cancel();
        assert_eq!(outer.join().unwrap(), [true, false, true]);
    }

    fn a_task_that_waited_too_long_never_runs() {
        for queue in storing_queues(4) {
            let ((pool, hold), log) = (busy_pool(queue, Abort), Log::new());
            let within = |limit| pool.task().start_within(limit);
            within(MOMENT).execute(log.task("late")).unwrap();
            let unwatched = within(Duration::ZERO).submit(log.task("late")).unwrap();
            within(FOREVER).execute(log.task("no limit")).unwrap();
            within(10 * PATIENCE).submit(log.task("in time")).unwrap();
            thread::sleep(2 * MOMENT);
            drop(hold);
            assert_fates!(pool, completed: 3, expired: 2);
            assert_eq!(failure(unwatched.join()), "Expired");
            assert_eq!(log.entries(), ["no limit", "in time"]);
        }
    }

    fn a_join_returns_at_the_deadline_while_the_pool_is_still_busy() {
        let ((pool, hold), began) = (busy_pool(linked(2), Abort), Instant::now());
        let [joined, mut polled] =
            [(); 2].map(|()| pool.task().start_within(MOMENT).submit(|| ()).unwrap());
        assert_eq!(failure(joined.join()), "Expired");
        assert!(began.elapsed() >= MOMENT);
        eventually(|| polled.is_finished());
        assert_eq!(failure(ready(&mut polled)), "Expired");
        fill(&pool);
        drop(hold);
        assert_fates!(pool, completed: 3, expired: 2);
    }

    fn a_deadline_does_not_touch_a_task_that_has_started() {
        let pool = fixed(1);
        let outlasts = || {
            pool.task()
                .start_within(MOMENT)
                .submit(|| poolsmith::sleep(3 * MOMENT))
        };
        // On a loaded machine, some attempts do expire.
        let result = std::iter::repeat_with(|| outlasts().unwrap().join())
            .flatten()
            .next();
        assert_eq!(result, Some(Ok(())));
    }

    fn an_expired_task_leaves_a_hand_off_worker_available() {
        let pool = one_worker(SynchronousQueue::new(), Abort);
        for _ in 0..3 {
            pool.task()
                .start_within(Duration::ZERO)
                .execute(|| ())
                .unwrap();
            assert!(pool.wait_idle(PATIENCE));
        }
        assert_eq!(run(&pool, current_worker), Some(0));
        assert_fates!(pool, completed: 1, expired: 3);
    }

    fn a_deadline_limits_the_wait_for_room_and_stays_with_the_task() {
        let ((pool, _hold), log) = (full_pool(linked(1), Block::forever()), Log::new());
        let began = Instant::now();
        let late = pool.task().start_within(MOMENT).execute(log.task("late"));
        let task = late.unwrap_err().into_task();
        assert!((began + MOMENT..=Instant::now()).contains(&task.deadline().unwrap()));
        task.run();
        assert!(log.entries().is_empty());
        assert_eq!(Task::new(|| ()).deadline(), None);
    }

    fn join_errors_name_their_cause() {
        for (error, message) in [
            (
                JoinError::Cancelled,
                "the task was cancelled before it started",
            ),
            (JoinError::Expired, "the task waited too long to start"),
            (
                JoinError::Rejected(Reason::ShutDown),
                "the task was rejected: the pool is shut down",
            ),
            (
                JoinError::Rejected(Reason::NoThread),
                "the task was rejected: no thread could be started",
            ),
        ] {
            assert_eq!(error.to_string(), message);
        }
    }

    fn an_interrupt_does_not_reach_a_task_that_runs_in_the_caller() {
        let (pool, started) = (Arc::new(one_worker(SynchronousQueue::new(), CallerRuns)), Event::default());
        let (own, inside, log) = (Arc::clone(&pool), started.clone(), Log::new());
        let seen = log.clone();
        let look = move || seen.push(interrupted());
        let outer = pool.submit(move || {
            inside.set();
            sleep_until_interrupted();
            own.execute(look.clone()).unwrap();
            Task::new(look.clone()).run();
            look();
        });
        let outer = outer.unwrap();
        started.wait();
        outer.cancel();
        outer.join().unwrap();
        assert_eq!(log.entries(), [false, false, true]);
    }

    fn any_number_of_cancel_handles_outlive_the_handle() {
        let pool = fixed(1);
        let (running, queued) = (sleeper(&pool), pool.submit(|| ()).unwrap());
        let stops = Vec::from_iter((0..1000).map(|_| queued.cancel_handle().clone()));
        drop(queued);
        assert!(!stops[0].is_finished() && stops[1].cancel() && !stops[2].cancel());
        assert!(stops[3].is_finished() && !running.cancel_handle().cancel());
        assert!(running.join().unwrap());
    }

    fn an_error_that_is_no_panic_has_no_payload() {
        let (pool, _hold) = busy_pool(linked(1), poolsmith::policy::Abort);
        let queued = pool.submit(|| ()).unwrap();
        queued.cancel();
        let error = queued.join().unwrap_err().try_into_panic().unwrap_err();
        assert!(error.is_cancelled() && !error.is_panic());
    }

    fn an_interrupt_as_an_io_error_is_not_one_that_readers_try_again() {
        let error = std::io::Error::from(poolsmith::Interrupted);
        assert_ne!(error.kind(), std::io::ErrorKind::Interrupted);
        assert_eq!(error.downcast::<poolsmith::Interrupted>().unwrap(), poolsmith::Interrupted);
    }
}
