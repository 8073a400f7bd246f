//! Sizes, defaults, presets and the default thread factory.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

use poolsmith::policy::Abort;
use poolsmith::queue::{ArrayQueue, LinkedQueue, PriorityQueue, SynchronousQueue};
use poolsmith::{
    BuildError, Builder, Capacity, CapacityError, DefaultThreadFactory, Growth, MAX_THREADS,
    RunState, SaturatedPool, Stats, Task, ThreadPool, Tuning, Worker, current_worker, presets,
};

use crate::support::*;

fn sizes(builder: Builder) -> (usize, usize) {
    let settings = builder.build().unwrap().settings();
    (settings.core_threads, settings.max_threads)
}

fn thread_name() -> String {
    thread::current().name().unwrap().to_owned()
}

watched_tests! {
    fn a_new_pool_has_the_defaults_and_no_threads() {
        let pool = ThreadPool::builder(linked(3), Abort).build().unwrap();
        let (settings, cpus) = (
            pool.settings(),
            thread::available_parallelism().unwrap().get(),
        );
        assert_eq!((settings.core_threads, settings.max_threads), (cpus, cpus));
        assert_eq!(
            (&*settings.name, settings.queue, settings.factory),
            ("poolsmith", "linked", "default")
        );
        assert_eq!(settings.capacity, Capacity::Bounded(3));
        assert_eq!(settings.keep_alive, Duration::from_secs(60));
        assert_eq!(
            (settings.growth, settings.allow_core_timeout),
            (Growth::QueueFirst, false)
        );
        assert_eq!(
            (pool.state(), pool.stats()),
            (RunState::Running, Stats::default())
        );
    }

    fn a_size_that_is_not_set_follows_the_other() {
        let builder = || ThreadPool::builder(linked(1), Abort);
        assert_eq!(sizes(builder().threads(5)), (5, 5));
        assert_eq!(sizes(builder().core_threads(300)), (300, 300));
        assert_eq!(sizes(builder().max_threads(1)), (1, 1));
        assert_eq!(sizes(builder().core_threads(0)), (0, 1));
        assert_eq!(sizes(builder().threads(MAX_THREADS)), (32_768, 32_768));
    }

    fn bad_sizes_are_errors_for_build_and_resize() {
        let pool = fixed(2);
        let huge = format!("{} threads are above the limit of 32768", usize::MAX);
        for (core, max, message) in [
            (0, 0, "max_threads must be at least 1"),
            (3, 2, "core_threads (3) is above max_threads (2)"),
            (
                1,
                MAX_THREADS + 1,
                "32769 threads are above the limit of 32768",
            ),
            (usize::MAX, usize::MAX, &huge),
        ] {
            let builder = sized(linked(1), core, max);
            assert_eq!(builder.check().unwrap_err().to_string(), message);
            assert_eq!(builder.build().unwrap_err().to_string(), message);
            assert_eq!(pool.resize(core, max).unwrap_err().to_string(), message);
        }
        assert_eq!(pool.settings(), fixed(2).settings());
    }

    fn a_maximum_that_an_unbounded_queue_hides_is_refused_with_its_cures() {
        let unreachable = BuildError::UnreachableMax { core: 2, max: 3 };
        assert_eq!(
            sized(LinkedQueue::unbounded(), 2, 3).build().unwrap_err(),
            unreachable
        );
        assert_eq!(
            sized(PriorityQueue::unbounded(), 2, 3).build().unwrap_err(),
            unreachable
        );
        let message = unreachable.to_string();
        assert!(message.contains("ThreadsFirst") && message.contains("a bounded queue"));

        let pool = sized(LinkedQueue::unbounded(), 0, 1).build().unwrap();
        assert_eq!(
            pool.resize(0, 2),
            Err(BuildError::UnreachableMax { core: 0, max: 2 })
        );
        assert_eq!(pool.resize(2, 3), Err(unreachable));
        assert_eq!(pool.resize(3, 3), Ok(()));
        assert_eq!(
            sizes(sized(LinkedQueue::unbounded(), 2, 3).growth(Growth::ThreadsFirst)),
            (2, 3)
        );
    }

    fn bad_capacities_are_errors() {
        assert_eq!(ArrayQueue::new(0).unwrap_err(), CapacityError::Zero);
        assert_eq!(LinkedQueue::bounded(0).unwrap_err(), CapacityError::Zero);
        assert_eq!(PriorityQueue::bounded(0).unwrap_err(), CapacityError::Zero);
        for capacity in [(1 << 24) + 1, usize::MAX] {
            assert_eq!(
                ArrayQueue::new(capacity).unwrap_err().to_string(),
                "this queue holds at most 16777216 tasks; use the linked queue for more"
            );
        }
    }

    fn a_name_that_no_thread_can_have_is_an_error() {
        assert_eq!(
            presets::single().name("a\0b").build().unwrap_err(),
            BuildError::BadName
        );
    }

    fn presets_are_bounded_in_tasks_and_threads() {
        for (preset, expected) in [
            (presets::fixed(3), (3, 3, "linked", 65_536)),
            (presets::single(), (1, 1, "linked", 65_536)),
            (presets::cached(), (0, 512, "synchronous", 0)),
        ] {
            let it = preset.build().unwrap().settings();
            assert_eq!(
                (
                    it.core_threads,
                    it.max_threads,
                    it.queue,
                    it.capacity.limit()
                ),
                expected
            );
        }
        assert_eq!(
            presets::fixed(0).build().unwrap_err(),
            BuildError::NoThreads
        );
    }

    fn presets_lose_nothing_at_their_bound_and_one_thread_keeps_the_order() {
        let single = presets::single().build().unwrap();
        single.set_queue_capacity(2).unwrap();
        for pool in [single, presets::cached().max_threads(1).build().unwrap()] {
            let log = Log::new();
            (0..50).for_each(|n| _ = pool.execute(log.task(n)).unwrap());
            assert_fates!(pool, completed: 50);
            assert_eq!(log.entries(), Vec::from_iter(0..50));
        }
    }

    fn thread_names_keep_their_index_within_what_a_profiler_shows() {
        for (name, shown) in [
            ("io", "io"),
            ("thumbnail-resizer", "thumbnail-res"),
            ("ééééééééé", "éééééé"),
        ] {
            let pool = presets::fixed(2).name(name).build().unwrap();
            for index in 0..2 {
                let seen = run(&pool, || (thread_name(), current_worker()));
                assert_eq!(seen, (format!("{shown}-{index}"), Some(index)));
            }
        }
        assert_eq!(current_worker(), None);
    }

    fn the_stack_size_is_honoured() {
        let factory = DefaultThreadFactory::new().stack_size(32 << 20);
        let pool = presets::single().thread_factory(factory).build().unwrap();
        assert_eq!(
            run(&pool, || black_box(&mut [0_u8; 4 << 20]).len()),
            4 << 20
        );
    }

    fn thread_hooks_surround_the_tasks_on_the_workers_thread() {
        let log = Log::new();
        let hook = |what| {
            let log = log.clone();
            move |index| log.push(format!("{what} {index} on {}", thread_name()))
        };
        let factory = DefaultThreadFactory::new()
            .on_start(hook("start"))
            .on_stop(hook("stop"));
        let pool = presets::single()
            .name("p")
            .thread_factory(factory)
            .build()
            .unwrap();
        run(&pool, log.task("task".to_owned()));
        finish(&pool);
        assert_eq!(log.entries(), ["start 0 on p-0", "task", "stop 0 on p-0"]);
    }

    fn a_closure_is_a_factory() {
        let factory = |worker: Worker| {
            let name = format!("{} of mine", worker.index());
            thread::Builder::new().name(name).spawn(|| worker.run())
        };
        let pool = presets::fixed(2).thread_factory(factory).build().unwrap();
        assert_eq!(
            [run(&pool, thread_name), run(&pool, thread_name)],
            ["0 of mine", "1 of mine"]
        );
        assert!(pool.settings().factory.contains("closure"));
    }

    fn debug_output_says_what_a_value_is() {
        let builder = sized(linked(4), 1, 2).name("images");
        assert!(format!("{builder:?}").contains(r#"name: "images", queue: "linked""#));
        let pool = builder.build().unwrap();
        assert!(format!("{pool:?}").starts_with("ThreadPool { state: Running"));
        assert!(format!("{:?}", pool.task().priority(3).tag(4)).contains("priority: 3, tag: 4"));
        let task = Task::new(|| ()).with_priority(3).with_tag(4);
        assert_eq!(format!("{task:?}"), "Task { priority: 3, tag: 4, .. }");
        assert_eq!(format!("{:?}", pool.group::<()>()), "Group { len: 0, .. }");
        assert_eq!(
            format!("{:?}", pool.map(0..1, |n| n)),
            "Map { in_flight: 8, .. }"
        );
        assert!(format!("{:?}", DefaultThreadFactory::new().stack_size(9)).contains("Some(9)"));
        assert!(format!("{:?}", Tuning::default()).starts_with("Tuning { core_threads: None"));
        assert_eq!(pool.scope(|scope| format!("{scope:?}")).unwrap(), "Scope { .. }");
        let recorder = poolsmith::Recorder::new(std::io::sink()).unwrap();
        assert_eq!(format!("{recorder:?}"), "Recorder { .. }");
    }

    fn debug_output_names_the_pool_that_a_part_serves() {
        let log = Log::new();
        let (by_factory, by_policy) = (log.clone(), log.clone());
        let factory = move |worker: Worker| {
            by_factory.push(format!("{worker:?}"));
            Ok(thread::spawn(|| worker.run()))
        };
        let policy = move |task, pool: &SaturatedPool<'_>| {
            by_policy.push(format!("{pool:?}"));
            Ok(pool.discard(task))
        };
        let builder = sized(SynchronousQueue::new(), 1, 1).name("images");
        let pool = builder.thread_factory(factory).policy(policy).build().unwrap();
        let _hold = occupy(&pool);
        pool.execute(|| ()).unwrap();
        assert_eq!(log.entries(), [r#"Worker("images-0")"#, r#"SaturatedPool("images")"#]);
    }
}
