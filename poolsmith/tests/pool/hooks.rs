//! Hooks, panics, and user code that calls back into the pool.

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::{Arc, OnceLock, Weak};

use poolsmith::policy::{Abort, CallerRuns, DiscardOldest};
use poolsmith::{
    Builder, DefaultThreadFactory, JoinError, Outcome, Panic, SaturatedPool, Task, ThreadFactory,
    ThreadPool, Worker, current_worker, presets,
};

use crate::support::*;

fn with_logging_hooks(builder: Builder, log: &Log<String>) -> ThreadPool {
    let (before, after) = (log.clone(), log.clone());
    let builder = builder.before_task(move |task| {
        assert_eq!(current_worker(), Some(0));
        before.push(format!("before {}/{}", task.tag, task.priority));
    });
    let builder = builder.after_task(move |task, outcome| {
        assert_eq!(current_worker(), Some(0));
        after.push(match outcome {
            Outcome::Completed => format!("after {}", task.tag),
            Outcome::Panicked(panic) => format!("after {}: {panic}", task.tag),
        });
    });
    builder.build().unwrap()
}

fn panic_of(pool: &ThreadPool, task: fn()) -> Panic {
    match pool.submit(task).unwrap().join() {
        Err(JoinError::Panicked(panic)) => panic,
        other => panic!("{other:?}"),
    }
}

fn bomb() -> impl Send {
    OnDrop(|| panic!("a destructor fails"))
}

watched_tests! {
    fn hooks_run_once_around_each_task_and_see_its_true_outcome() {
        let log = Log::new();
        let pool = with_logging_hooks(presets::single(), &log);
        pool.task()
            .tag(1)
            .priority(-4)
            .execute(log.task("task".to_owned()))
            .unwrap();
        pool.task().tag(2).execute(|| panic!("executed")).unwrap();
        pool.task()
            .tag(3)
            .submit(|| panic!("submitted"))
            .unwrap()
            .join()
            .unwrap_err();
        assert_eq!(
            log.entries(),
            [
                "before 1/-4",
                "task",
                "after 1",
                "before 2/0",
                "after 2: executed",
                "before 3/0",
                "after 3: submitted"
            ]
        );
        assert_fates!(pool, completed: 1, panicked: 2);
    }

    fn hooks_surround_a_task_that_a_joining_worker_runs() {
        let log = Log::new();
        let pool = Arc::new(with_logging_hooks(presets::single(), &log));
        run_inside(&pool, |pool| {
            pool.task()
                .tag(1)
                .submit(|| panic!("inner"))
                .unwrap()
                .join()
                .unwrap_err()
        });
        assert_fates!(pool, completed: 1, panicked: 1);
        assert_eq!(
            log.entries(),
            ["before 0/0", "before 1/0", "after 1: inner", "after 0"]
        );
    }

    fn hooks_skip_tasks_that_no_worker_runs() {
        let log = Log::new();
        let pool = with_logging_hooks(sized(linked(2), 1, 1).policy(CallerRuns), &log);
        let hold = occupy(&pool);
        let cancelled = pool.submit(|| ()).unwrap();
        let also_cancelled = pool.submit(|| ()).unwrap();
        pool.execute(|| ()).unwrap();
        assert!(cancelled.cancel() && also_cancelled.cancel());
        pool.task()
            .start_within(std::time::Duration::ZERO)
            .execute(|| ())
            .unwrap();
        drop(hold);
        assert_fates!(pool, completed: 2, ran_in_caller: 1, cancelled: 2, expired: 1);
        assert_eq!(log.entries(), ["before 0/0", "after 0"]);
    }

    fn a_panic_reaches_the_handle_and_the_worker_survives() {
        let pool = fixed(1);
        assert_eq!(panic_of(&pool, || panic!("literal")).message(), "literal");
        let formatted = panic_of(&pool, || panic!("worker {:?}", current_worker()));
        assert_eq!(
            JoinError::Panicked(formatted).to_string(),
            "the task panicked: worker Some(0)"
        );
        let number = panic_of(&pool, || panic_any(7_u8));
        assert_eq!(number.message(), "(not a string)");
        let resumed = catch_unwind(AssertUnwindSafe(|| number.resume())).unwrap_err();
        assert_eq!(resumed.downcast_ref(), Some(&7_u8));
        assert_eq!(run(&pool, current_worker), Some(0));
        assert_fates!(pool, completed: 1, panicked: 3);
    }

    fn a_task_that_is_run_by_hand_panics_in_its_runner() {
        let payload = catch_unwind(|| Task::new(|| panic!("by hand")).run()).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"by hand"));
    }

    fn panicking_hooks_are_counted_and_change_nothing_else() {
        let factory = DefaultThreadFactory::new()
            .on_start(|index| assert!(index > 0, "start"))
            .on_stop(|_| panic!("stop"));
        let builder = presets::single()
            .thread_factory(factory)
            .before_task(|_| panic!("before"))
            .after_task(|_, _| panic!("after"))
            .on_termination(|| panic!("termination"));
        let pool = builder.build().unwrap();
        assert_eq!([(); 2].map(|()| run(&pool, current_worker)), [Some(1); 2]);
        assert_fates!(pool, completed: 2, stray_panics: 7);
    }

    fn a_worker_survives_the_destructors_of_results_payloads_and_captures() {
        let (pool, hold) = busy_pool(linked(3), Abort);
        drop(pool.submit(bomb).unwrap());
        pool.execute(|| panic_any(bomb())).unwrap();
        let capture = bomb();
        pool.task()
            .start_within(std::time::Duration::ZERO)
            .execute(move || drop(capture))
            .unwrap();
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(run(&pool, current_worker), Some(0));
        assert_fates!(pool, completed: 3, panicked: 1, expired: 1, stray_panics: 3);
    }

    fn a_victims_panicking_destructor_does_not_reach_the_submitter_that_evicts_it() {
        let (pool, hold) = busy_pool(linked(1), DiscardOldest);
        let capture = bomb();
        pool.execute(move || drop(capture)).unwrap();
        pool.execute(|| ()).unwrap();
        drop(hold);
        assert_fates!(pool, completed: 2, discarded: 1, stray_panics: 1);
    }

    fn no_user_code_runs_under_a_lock_of_the_pool() {
        let (slot, log) = (Arc::new(OnceLock::<Weak<ThreadPool>>::new()), Log::new());
        let call_back = |who: &'static str| {
            let (slot, log) = (Arc::clone(&slot), log.clone());
            move || {
                if let Some(pool) = slot.get().and_then(Weak::upgrade) {
                    pool.set_keep_alive(pool.settings().keep_alive);
                    assert!(pool.stats().threads <= 1);
                    log.push(who);
                }
            }
        };
        let [factory, policy, before, after, ended] =
            ["factory", "policy", "before", "after", "ended"].map(call_back);
        let old_policy = OnDrop(call_back("old policy"));
        let builder = sized(linked(1), 1, 1)
            .thread_factory(move |worker: Worker| {
                factory();
                DefaultThreadFactory::new().spawn(worker)
            })
            .policy(move |task, pool: &SaturatedPool<'_>| {
                let _kept = &old_policy;
                policy();
                poolsmith::RejectionPolicy::reject(&DiscardOldest, task, pool)
            })
            .before_task(move |_| before())
            .after_task(move |_, _| after())
            .on_termination(ended);
        let pool = Arc::new(builder.build().unwrap());
        slot.set(Arc::downgrade(&pool)).unwrap();

        let hold = occupy(&pool);
        let captures = ["evicted", "cancelled"].map(|who| OnDrop(call_back(who)));
        let [_, last] = captures.map(|capture| pool.submit(move || drop(capture)).unwrap());
        last.cancel();
        pool.set_policy(Abort);
        drop(hold);
        assert_fates!(pool, completed: 1, discarded: 1, cancelled: 1);
        assert_eq!(
            log.entries(),
            [
                "factory",
                "before",
                "policy",
                "evicted",
                "cancelled",
                "old policy",
                "after",
                "ended"
            ]
        );
    }

    fn either_hook_runs_without_the_other() {
        let log = Log::new();
        let (before, after) = (log.clone(), log.clone());
        for builder in [
            presets::single().before_task(move |_| before.push("before")),
            presets::single().after_task(move |_, _| after.push("after")),
        ] {
            run(&builder.build().unwrap(), || ());
        }
        assert_eq!(log.entries(), ["before", "after"]);
    }
}
