//! Shutdown, interrupts, termination and dropping a pool.

use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::policy::Abort;
use poolsmith::{DefaultThreadFactory, RunState, Task, ThreadPool, interrupted, presets};

use crate::support::*;

watched_tests! {
    fn shutdown_returns_at_once_and_lets_the_queue_drain_uninterrupted() {
        for queue in storing_queues(2) {
            let (pool, hold) = busy_pool(queue, Abort);
            let queued = [(); 2].map(|()| pool.submit(interrupted).unwrap());
            pool.shutdown();
            assert_eq!(
                (pool.state(), gauges(&pool)),
                (RunState::Shutdown, (1, 1, 2))
            );
            assert!(!pool.await_termination(Duration::ZERO) && !pool.await_termination(MOMENT));
            drop(hold);
            assert!(pool.await_termination(FOREVER) && pool.await_termination(Duration::ZERO));
            assert_eq!(pool.state(), RunState::Terminated);
            assert_eq!(queued.map(|handle| handle.join().unwrap()), [false, false]);
        }
    }

    fn shutdown_wakes_idle_workers_only() {
        let pool = fixed(3);
        let sleeping = sleeper(&pool);
        assert_eq!(pool.prestart(), 2);
        pool.shutdown();
        eventually(|| pool.stats().threads == 1);
        let sleeping = sleeping.join_timeout(MOMENT).unwrap_err();
        assert!(pool.shutdown_now().is_empty());
        assert!(sleeping.join().unwrap());
    }

    fn shutdown_now_hands_back_the_queue_in_order_and_interrupts() {
        for queue in storing_queues(4) {
            let (pool, log) = (one_worker(queue, Abort), Log::new());
            let running = sleeper(&pool);
            pool.execute(log.task(0)).unwrap();
            let [kept, cancelled, dropped] = [1, 2, 3].map(|n| pool.submit(log.task(n)).unwrap());
            cancelled.cancel();

            let mut tasks = pool.shutdown_now();
            assert!(running.join().unwrap());
            assert_fates!(pool, completed: 1, drained: 3, cancelled: 1);
            assert!(tasks.len() == 3 && !dropped.is_finished());
            tasks.pop();
            assert_eq!(failure(dropped.join()), "Dropped");
            tasks.into_iter().for_each(Task::run);
            kept.join().unwrap();
            assert_eq!(log.entries(), [0, 1]);
        }
    }

    fn a_drained_task_moves_to_another_pool_with_its_handle() {
        let (old, new) = (fixed(1), fixed(1));
        let _running = sleeper(&old);
        let [moved, cancelled] = [1, 2].map(|n| old.submit(move || n).unwrap());
        let tasks = old.shutdown_now();
        assert!(cancelled.cancel());
        let admissions = tasks
            .into_iter()
            .map(|task| new.execute_task(task).unwrap());
        assert_eq!(
            format!("{:?}", Vec::from_iter(admissions)),
            "[Accepted, Discarded]"
        );
        assert_eq!(moved.join().unwrap(), 1);
        assert_fates!(old, completed: 1, drained: 2);
        assert_fates!(new, completed: 1);
    }

    fn the_state_only_moves_forward() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        pool.shutdown_now();
        pool.shutdown();
        pool.resize(2, 2).unwrap();
        assert_eq!((pool.state(), pool.prestart()), (RunState::Stop, 0));
        drop(hold);
        finish(&pool);
        pool.shutdown_now();
        assert_eq!(pool.state(), RunState::Terminated);
    }

    fn a_running_pool_does_not_count_as_terminated_for_having_no_threads() {
        let pool = fixed(1);
        assert!(!pool.await_termination(MOMENT));
        pool.shutdown();
        assert!(pool.await_termination(Duration::ZERO));
    }

    fn the_termination_hook_runs_once_in_tidying() {
        for threads in [0, 3] {
            let (slot, log) = (Arc::new(OnceLock::<ThreadPool>::new()), Log::new());
            let (own, seen) = (Arc::clone(&slot), log.clone());
            let builder = presets::fixed(3).on_termination(move || {
                let pool = own.get().unwrap();
                pool.shutdown();
                seen.push((pool.state(), pool.stats().completed));
            });
            let pool = slot.get_or_init(|| builder.build().unwrap());
            (0..threads).for_each(|_| pool.try_execute(|| ()).unwrap());
            finish(pool);
            pool.shutdown_now();
            assert_eq!(log.entries(), [(RunState::Tidying, threads)]);
        }
    }

    fn await_termination_is_true_only_when_the_threads_are_gone() {
        thread_local!(static LAST: OnceLock<Box<dyn Send>> = const { OnceLock::new() });
        let (pool, (linger, lingering, hold)) = (fixed(1), held_task());
        let mut linger = Some(linger);
        let destructor = OnDrop(move || linger.take().unwrap()());
        run(&pool, || {
            LAST.with(|last| _ = last.set(Box::new(destructor)))
        });
        pool.shutdown();
        lingering.wait();
        assert!(!pool.await_termination(MOMENT));
        drop(hold);
        assert!(pool.await_termination(PATIENCE));
    }

    fn await_termination_waits_for_a_stop_hook() {
        let release = Event::default();
        let released = release.clone();
        let factory = DefaultThreadFactory::new().on_stop(move |_| released.wait());
        let pool = presets::single().thread_factory(factory).build().unwrap();
        let hold = Hold(release);
        pool.prestart();
        pool.shutdown();
        eventually(|| pool.state() == RunState::Terminated);
        assert!(!pool.await_termination(MOMENT));
        drop(hold);
        assert!(pool.await_termination(PATIENCE));
    }

    fn a_worker_does_not_wait_for_its_own_pool() {
        let waits = run_inside(&Arc::new(fixed(1)), |pool| {
            pool.shutdown();
            (pool.wait_idle(FOREVER), pool.await_termination(FOREVER))
        });
        assert_eq!(waits, (false, false));
    }

    fn dropping_a_pool_waits_for_its_tasks() {
        let (pool, log) = (fixed(1), Log::new());
        pool.execute(|| thread::sleep(MOMENT)).unwrap();
        pool.execute(log.task("queued")).unwrap();
        drop(pool);
        assert_eq!(log.entries(), ["queued"]);
    }

    fn a_worker_can_drop_its_own_pool() {
        let (pool, (give, take)) = (fixed(1), mpsc::channel::<ThreadPool>());
        let dropper = pool.submit(move || drop(take.recv())).unwrap();
        let queued = pool.submit(|| 7).unwrap();
        give.send(pool).unwrap();
        dropper.join().unwrap();
        assert_eq!(queued.join().unwrap(), 7);
    }

    fn a_detached_pool_drains_in_the_background_and_is_then_freed() {
        let (log, kept_by_pool) = (Log::new(), Arc::new(()));
        let kept = Arc::clone(&kept_by_pool);
        let builder = presets::single().before_task(move |_| drop(Arc::clone(&kept)));
        let pool = builder
            .on_termination(log.task("terminated"))
            .build()
            .unwrap();
        let hold = occupy(&pool);
        pool.execute(log.task("queued")).unwrap();
        pool.detach();
        drop(hold);
        eventually(|| Arc::strong_count(&kept_by_pool) == 1);
        assert_eq!(log.entries(), ["queued", "terminated"]);
    }

    fn shutdown_within_drains_then_interrupts_then_reports() {
        let report = |pool: &ThreadPool, drain, grace| {
            let it = pool.shutdown_within(drain, grace);
            (
                it.terminated,
                it.unrun.len(),
                it.interrupted,
                it.still_running,
            )
        };
        let drains = fixed(1);
        let drained = [(); 3].map(|()| drains.submit(|| poolsmith::sleep(MOMENT)).unwrap());
        assert_eq!(report(&drains, FOREVER, Duration::ZERO), (true, 0, 0, 0));
        assert_eq!(drained.map(|handle| handle.join().unwrap()), [Ok(()); 3]);

        let obeys = fixed(1);
        let (_running, began) = (sleeper(&obeys), Instant::now());
        fill(&obeys);
        assert_eq!(report(&obeys, MOMENT, FOREVER), (true, 64, 1, 0));
        assert!(began.elapsed() >= MOMENT);

        let (ignores, _hold) = full_pool(linked(2), Abort);
        assert_eq!(report(&ignores, Duration::ZERO, MOMENT), (false, 2, 1, 1));
    }

    fn sleep_lasts_its_time_unless_interrupted() {
        let began = Instant::now();
        assert_eq!(poolsmith::sleep(Duration::ZERO), Ok(()));
        assert_eq!(poolsmith::sleep(MOMENT), Ok(()));
        assert_eq!(run(&fixed(1), || poolsmith::sleep(MOMENT)), Ok(()));
        assert!(began.elapsed() >= 2 * MOMENT && !interrupted());
    }

    fn wait_idle_waits_for_running_and_queued_tasks_and_leaves_the_pool_open() {
        for queue in all_queues(3) {
            let filled = queue.capacity().limit() as u64 + 1;
            let pool = one_worker(queue, Abort);
            assert!(pool.wait_idle(Duration::ZERO));
            let hold = occupy(&pool);
            assert!(!pool.wait_idle(Duration::ZERO) && !pool.wait_idle(MOMENT));
            fill(&pool);
            drop(hold);
            assert!(pool.wait_idle(FOREVER));
            assert_eq!((pool.stats().completed, gauges(&pool)), (filled, (1, 0, 0)));
            assert_eq!(run(&pool, || 7), 7);
        }
    }

    fn a_thread_outside_the_pool_waits_for_a_task_that_was_handed_back() {
        let (pool, _hold) = busy_pool(linked(1), Abort);
        let handle = pool.submit(|| 7).unwrap();
        let unrun = pool.shutdown_now();
        let joiner = thread::spawn(|| handle.join().unwrap());
        thread::sleep(4 * MOMENT);
        unrun.into_iter().for_each(Task::run);
        assert_eq!(joiner.join().unwrap(), 7);
    }

    fn wait_idle_returns_when_the_last_busy_worker_leaves_instead_of_sleeping() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        pool.shutdown();
        thread::scope(|threads| {
            threads.spawn(|| assert!(pool.wait_idle(FOREVER)));
            thread::sleep(4 * MOMENT);
            drop(hold);
        });
    }

    fn shutdown_within_called_from_a_task_drains_the_others() {
        for threads in [1, 2] {
            let (pool, log) = (Arc::new(fixed(threads)), Log::new());
            let (inside, ended) = (log.clone(), log.clone());
            let report = run_inside(&pool, move |pool| {
                for _ in 0..20 {
                    let log = inside.clone();
                    pool.execute(move || log.push(poolsmith::sleep(MOMENT / 5))).unwrap();
                }
                let it = pool.shutdown_within(FOREVER, Duration::ZERO);
                assert_eq!((ended.entries(), pool.state()), (vec![Ok(()); 20], RunState::Shutdown));
                (it.terminated, it.unrun.len(), it.interrupted, it.still_running)
            });
            assert_eq!(report, (false, 0, 0, 0));
            assert_fates!(pool, completed: 21);
        }
    }

    fn shutdown_within_called_from_a_task_keeps_its_limits_beside_one_that_hangs() {
        let (pool, (hangs, started, hold)) = (Arc::new(fixed(1)), held_task());
        let report = run_inside(&pool, move |pool| {
            pool.execute(hangs).unwrap();
            pool.execute(|| ()).unwrap();
            pool.shutdown_within(20 * MOMENT, MOMENT)
        });
        // On a loaded machine the other worker may not even have started.
        if report.unrun.len() == 1 {
            started.wait();
            eventually(|| gauges(&pool) == (1, 1, 0));
        }
        assert!(!report.unrun.is_empty() && !report.terminated);
        drop(hold);
    }
}
