//! `Submitter`, `detach` and the shutdown that can be awaited.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use poolsmith::policy::Abort;
use poolsmith::{DefaultThreadFactory, Reason, RunState, Submitter, Task, presets};

use crate::support::*;

watched_tests! {
    fn a_submitter_has_every_submitting_call() {
        fn shareable<T: Clone + Send + Sync + 'static>(it: T) -> T {
            it
        }
        let pool = fixed(2);
        let it = shareable(pool.submitter());
        let calls = move || {
            it.execute(|| ()).unwrap();
            it.try_execute(|| ()).unwrap();
            it.execute_task(Task::new(|| ())).unwrap();
            it.task().priority(1).execute(|| ()).unwrap();
            let mut group = it.group();
            group.submit(|| 1).unwrap();
            [
                group.next().unwrap().1.unwrap(),
                it.submit(|| 2).unwrap().join().unwrap(),
                it.try_submit(|| 3).unwrap().join().unwrap(),
                pollster::block_on(it.submit_async(|| 4)).unwrap().join().unwrap(),
                it.map([5], |n| n).flatten().sum(),
                it.invoke_all([|| 6], FOREVER).remove(0).unwrap(),
                it.invoke_any([|| Ok::<_, ()>(7)], FOREVER).unwrap(),
                it.scope(|scope| scope.submit(|| 8).unwrap().join().unwrap()).unwrap(),
            ]
        };
        assert_eq!(thread::spawn(calls).join().unwrap(), [1, 2, 3, 4, 5, 6, 7, 8]);
        assert_fates!(pool, completed: 12);
    }

    fn a_submitter_neither_closes_the_pool_nor_keeps_it_open_or_its_hooks_alive() {
        let slot = Arc::new(OnceLock::<Submitter>::new());
        let captured = Arc::clone(&slot);
        let builder = presets::single().after_task(move |_, _| assert!(captured.get().is_some()));
        let pool = builder.build().unwrap();
        let submitter = slot.get_or_init(|| pool.submitter());
        let hold = occupy(&pool);
        drop(submitter.clone());
        assert_eq!(pool.state(), RunState::Running);

        drop((hold, pool));
        assert_eq!(Arc::strong_count(&slot), 1);
        assert_eq!(submitter.execute(|| ()).unwrap_err().reason(), Reason::ShutDown);
        let awaited = pollster::block_on(submitter.submit_async(|| ()));
        assert_eq!(awaited.unwrap_err().reason(), Reason::ShutDown);
        assert_eq!(format!("{submitter:?}"), "Submitter { state: Terminated, .. }");
    }

    fn a_shared_pool_can_be_detached_from_a_task_that_hangs() {
        let (pool, _hung) = busy_pool(linked(1), Abort);
        let pool = Arc::new(pool);
        Arc::clone(&pool).detach();
        assert_eq!(pool.state(), RunState::Shutdown);
        drop(pool);
    }

    fn an_awaited_termination_is_woken_when_the_threads_have_run_their_hooks() {
        let (stopping, release) = (Event::default(), Hold(Event::default()));
        let (inside, released) = (stopping.clone(), release.0.clone());
        let factory = DefaultThreadFactory::new().on_stop(move |_| _ = (inside.set(), released.wait()));
        let pool = presets::single().thread_factory(factory).build().unwrap();
        let (mut ended, wakes) = (pin!(pool.await_termination_async(FOREVER)), Wakes::new());
        run(&pool, || ());
        assert!(wakes.poll(&mut ended).is_pending());
        pool.shutdown();
        stopping.wait();
        assert!(wakes.poll(&mut ended).is_pending());
        assert!(!pollster::block_on(pool.await_termination_async(MOMENT)));

        let before = wakes.count();
        drop(release);
        eventually(|| wakes.count() > before);
        assert!(pollster::block_on(ended));
    }

    fn an_awaited_shutdown_drains_then_interrupts_and_leaves_the_event_loop_free() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let report = |pool: &poolsmith::ThreadPool, drain, grace, hold: Option<Hold>| {
            let shutdown = pool.shutdown_within_async(drain, grace);
            let (it, ()) = runtime.block_on(async { tokio::join!(shutdown, async { drop(hold) }) });
            (it.terminated, it.unrun.len(), it.interrupted, it.still_running)
        };
        let (drains, hold) = full_pool(linked(2), Abort);
        assert_eq!(report(&drains, FOREVER, Duration::ZERO, Some(hold)), (true, 0, 0, 0));

        let obeys = fixed(1);
        let _running = sleeper(&obeys);
        fill(&obeys);
        assert_eq!(report(&obeys, MOMENT, FOREVER, None), (true, 64, 1, 0));

        let (ignores, _hold) = full_pool(linked(2), Abort);
        assert_eq!(report(&ignores, Duration::ZERO, MOMENT, None), (false, 2, 1, 1));
    }

    fn a_task_that_awaits_the_shutdown_of_its_own_pool_drains_the_others() {
        let pool = Arc::new(fixed(1));
        let report = run_inside(&pool, |pool| {
            fill(pool);
            pollster::block_on(pool.shutdown_within_async(FOREVER, FOREVER))
        });
        assert!(report.unrun.is_empty());
        assert_fates!(pool, completed: 65);
    }
}
