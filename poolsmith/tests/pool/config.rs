//! A pool described as data, and `pool.toml` as people save it.

use std::time::Duration;

use poolsmith::policy::Discard;
use poolsmith::{
    Admission, Capacity, Config, ConfigError, DefaultThreadFactory, Growth, Parts, Reason,
    ThreadFactory, ThreadPool, Worker,
};

use crate::support::*;

const EVERY_KEY: &str = r#"queue = "priority"
capacity = 2
policy = "block"
block_timeout = "5ms"
factory = "default"
core_threads = 1
max_threads = 3
keep_alive = "1m 30s"
allow_core_timeout = true
growth = "threads-first"
name = "images"
"#;

#[track_caller]
fn config(text: &str) -> Config {
    Config::from_toml(text).unwrap()
}

#[track_caller]
fn build(text: &str) -> ThreadPool {
    config(text).build().unwrap()
}

fn load(bytes: &[u8]) -> Result<Config, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pool.toml");
    std::fs::write(&path, bytes).unwrap();
    Config::load(path)
}

watched_tests! {
    fn an_empty_config_is_a_bounded_pool_that_refuses_when_full() {
        let pool = build("");
        let settings = pool.settings();
        assert_eq!(
            (settings.queue, settings.capacity),
            ("array", Capacity::Bounded(1024))
        );
        assert_eq!(
            settings.max_threads,
            std::thread::available_parallelism().unwrap().get()
        );
        pool.resize(1, 1).unwrap();
        let _hold = occupy(&pool);
        fill(&pool);
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
    }

    fn every_key_reaches_the_pool() {
        let pool = build(EVERY_KEY);
        let it = pool.settings();
        assert_eq!(
            (&*it.name, it.queue, it.factory),
            ("images", "priority", "default")
        );
        assert_eq!(
            (it.capacity.limit(), it.core_threads, it.max_threads),
            (2, 1, 3)
        );
        assert_eq!(
            (it.keep_alive.as_secs(), it.allow_core_timeout, it.growth),
            (90, true, Growth::ThreadsFirst)
        );
        let _holds = [(); 3].map(|()| occupy(&pool));
        fill(&pool);
        let began = std::time::Instant::now();
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
        assert!(began.elapsed() >= Duration::from_millis(5));
    }

    fn a_config_is_written_as_it_is_read() {
        for text in ["", EVERY_KEY, "capacity = \"unbounded\"\nthreads = 4\n"] {
            assert_eq!(toml::to_string(&config(text)).unwrap(), text);
        }
        for duration in [Duration::ZERO, FOREVER] {
            let extreme = Config {
                keep_alive: Some(duration),
                ..Config::default()
            };
            assert_eq!(config(&toml::to_string(&extreme).unwrap()), extreme);
        }
    }

    fn a_file_reads_the_same_with_a_byte_order_mark_crlf_or_comments() {
        let crlf = EVERY_KEY.replace('\n', "\r\n");
        for text in [
            format!("\u{feff}{EVERY_KEY}"),
            format!("\u{feff}{crlf}"),
            crlf,
            EVERY_KEY.replace('\n', " \t# why\n\n  "),
            EVERY_KEY.replace('"', "'").trim_end().to_owned(),
            EVERY_KEY.replace("capacity = 2", "capacity = \"2\""),
        ] {
            assert_eq!(
                load(text.as_bytes()).unwrap(),
                config(EVERY_KEY),
                "{text:?}"
            );
        }
    }

    fn an_unreadable_file_is_named_with_the_line_and_the_cause() {
        for (text, cause) in [
            (
                "thread = 4",
                "unknown field `thread`, expected one of `queue`",
            ),
            ("[pool]", "unknown field `pool`"),
            ("name = 'again'", "duplicate key"),
            ("threads = -1", "-1"),
            (
                "capacity = -1",
                r#"expected a number of tasks or "unbounded""#,
            ),
            (
                "capacity = 'lots'",
                r#"expected a number of tasks or "unbounded", found "lots""#,
            ),
            ("keep_alive = 30", "expected a duration"),
            ("keep_alive = '30'", "expected a duration"),
            ("growth = 'eager'", "`queue-first` or `threads-first`"),
        ] {
            let error = load(format!("name = 'a'\r\n{text}\r\n").as_bytes()).unwrap_err();
            let message = error.to_string();
            assert!(
                ["pool.toml: ", "line 2", cause]
                    .iter()
                    .all(|it| message.contains(it)),
                "{message}"
            );
            assert_eq!(error.key(), None);
        }
        assert!(
            load(b"\xff\xfen\0")
                .unwrap_err()
                .to_string()
                .contains("UTF-8")
        );
        assert!(
            Config::load("absent.toml")
                .unwrap_err()
                .to_string()
                .starts_with("absent.toml: ")
        );
    }

    fn a_config_that_cannot_be_built_names_its_key() {
        for (text, key, message) in [
            (
                "queue = 'ring'",
                "queue",
                "the choices are array, linked, synchronous, priority",
            ),
            (
                "policy = 'drop'",
                "policy",
                "are abort, caller-runs, discard, discard-oldest, block",
            ),
            (
                "factory = 'x'",
                "factory",
                r#"unknown factory "x"; the choices are default"#,
            ),
            ("capacity = 0", "capacity", "use the synchronous queue"),
            ("capacity = 'unbounded'", "capacity", "use the linked queue"),
            (
                "queue = 'synchronous'\ncapacity = 1",
                "capacity",
                "stores no tasks",
            ),
            (
                "block_timeout = '1s'",
                "block_timeout",
                r#"needs policy = "block""#,
            ),
            ("threads = 0", "threads", "at least 1"),
            ("max_threads = 0", "max_threads", "at least 1"),
            (
                "core_threads = 1\nmax_threads = 40000",
                "max_threads",
                "above the limit",
            ),
            ("core_threads = 40000", "core_threads", "above the limit"),
            (
                "core_threads = 3\nmax_threads = 2",
                "core_threads",
                "is above max_threads",
            ),
            ("threads = 2\nmax_threads = 2", "threads", "give either"),
            (r#"name = "\u0000""#, "name", "NUL"),
        ] {
            let error = config(text).build().unwrap_err();
            assert!(error.to_string().contains(message), "{error}");
            assert_eq!(error.key(), Some(key), "{text}");
            assert_eq!(
                config(text).builder().unwrap_err().key(),
                Some(key)
            );
        }
    }

    fn applying_changes_what_is_given_and_keeps_the_rest() {
        let pool = build(EVERY_KEY);
        let mut expected = pool.settings();
        config(EVERY_KEY).apply_to(&pool).unwrap();
        config("").apply_to(&pool).unwrap();
        assert_eq!(pool.settings(), expected);

        let changes = "threads = 1\ncapacity = 1\nkeep_alive = '1h'\nallow_core_timeout = false\npolicy = 'discard'";
        config(changes).apply_to(&pool).unwrap();
        (expected.max_threads, expected.capacity) = (1, Capacity::Bounded(1));
        (expected.keep_alive, expected.allow_core_timeout) = (Duration::from_secs(3600), false);
        assert_eq!(pool.settings(), expected);
        let _hold = occupy(&pool);
        fill(&pool);
        assert_eq!(pool.execute(|| ()).unwrap(), Admission::Discarded);
    }

    fn applying_is_all_or_nothing_and_names_what_cannot_change() {
        let pool = build("threads = 1\ncapacity = 1");
        let (before, _hold) = (pool.settings(), occupy(&pool));
        fill(&pool);
        for (text, key, message) in [
            (
                "queue = 'linked'\ngrowth = 'threads-first'\nname = 'b'",
                "queue",
                "pool: queue, growth, name",
            ),
            ("capacity = 2", "capacity", "capacity"),
            (
                "core_threads = 9",
                "core_threads",
                "is above max_threads (2)",
            ),
            ("block_timeout = '1s'", "block_timeout", "needs policy"),
            ("queue = 'ring'", "queue", "unknown queue"),
        ] {
            let changes = format!("max_threads = 2\nkeep_alive = '1s'\npolicy = 'discard'\n{text}");
            let error = config(&changes).apply_to(&pool).unwrap_err();
            assert!(error.to_string().contains(message), "{error}");
            assert_eq!((error.key(), pool.settings()), (Some(key), before.clone()));
            pool.execute(|| ()).unwrap_err();
        }
    }

    fn applying_names_a_fixed_capacity_beside_the_other_fixed_keys() {
        let error = config("capacity = 2\nname = 'b'")
            .apply_to(&build(""))
            .unwrap_err();
        let message = error.to_string();
        assert!(
            message.contains("capacity") && message.contains("name"),
            "{message}"
        );
    }

    fn registered_parts_can_be_named() {
        let parts = Parts::default()
            .queue("doubled", |capacity| Ok(linked(2 * capacity.limit())))
            .policy("abort", || Discard)
            .factory("mine", || {
                |worker: Worker| DefaultThreadFactory::new().spawn(worker)
            });
        assert_eq!(parts.queue_names().last(), Some("doubled"));
        assert_eq!(parts.policy_names().count(), 5);
        assert_eq!(Vec::from_iter(parts.factory_names()), ["default", "mine"]);

        let own = config("queue = 'doubled'\ncapacity = 2\nfactory = 'mine'\nthreads = 1");
        let pool = own.builder_with(&parts).unwrap().build().unwrap();
        let _hold = occupy(&pool);
        fill(&pool);
        assert_eq!(
            (pool.execute(|| ()).unwrap(), pool.stats().queued),
            (Admission::Discarded, 4)
        );
        config("queue = 'doubled'\nfactory = 'mine'")
            .apply_with(&pool, &parts)
            .unwrap();
        let error = config("factory = 'default'")
            .apply_with(&pool, &parts)
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "cannot change on a running pool: factory"
        );
    }

    fn capacity_and_growth_convert_to_and_from_text() {
        for (text, capacity) in [
            ("7", Capacity::Bounded(7)),
            ("unbounded", Capacity::Unbounded),
        ] {
            assert_eq!(
                (text.parse(), capacity.to_string()),
                (Ok(capacity), text.to_owned())
            );
        }
        for (text, growth) in [
            ("queue-first", Growth::QueueFirst),
            ("threads-first", Growth::ThreadsFirst),
        ] {
            assert_eq!(
                (text.parse(), growth.to_string()),
                (Ok(growth), text.to_owned())
            );
        }
        assert_eq!(
            "eager".parse::<Growth>().unwrap_err().to_string(),
            r#"expected "queue-first" or "threads-first", found "eager""#
        );
    }

    fn the_size_that_is_absent_follows_the_other_as_far_as_it_must() {
        for (capacity, change, sizes) in [
            ("8", "core_threads = 8", (8, 8)),
            ("8", "core_threads = 2", (2, 4)),
            ("8", "max_threads = 2", (2, 2)),
            ("8", "max_threads = 8", (4, 8)),
            ("'unbounded'", "core_threads = 0", (0, 1)),
            ("'unbounded'", "core_threads = 2", (2, 2)),
            ("'unbounded'", "max_threads = 8", (8, 8)),
        ] {
            let pool = build(&format!("queue = 'linked'\nthreads = 4\ncapacity = {capacity}"));
            config(change).apply_to(&pool).unwrap();
            let it = pool.settings();
            assert_eq!((it.core_threads, it.max_threads), sizes, "{capacity}, {change}");
        }
    }

    fn the_fair_and_stealing_queues_and_those_on_other_libraries_load_by_name() {
        for name in ["fair", "stealing", "crossbeam", "flume", "concurrent-queue"] {
            let with = |capacity| Config::from_toml(&format!("queue = '{name}'\ncapacity = {capacity}"));
            for (capacity, limit) in [("7", 7), ("'unbounded'", usize::MAX)] {
                let pool = with(capacity).unwrap().build().unwrap();
                assert_eq!((pool.settings().queue, pool.settings().capacity.limit()), (name, limit));
                assert_eq!(with("9").unwrap().apply_to(&pool).is_ok(), ["fair", "stealing"].contains(&name));
                run(&pool, || ());
            }
            assert_eq!(with("0").unwrap().build().unwrap_err().key(), Some("capacity"));
        }
    }
}
