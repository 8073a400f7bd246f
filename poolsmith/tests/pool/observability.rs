//! Counters, gauges, times and metrics.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use metrics::{Counter, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, SharedString, Unit};
use metrics_exporter_prometheus::PrometheusBuilder;
use metrics_util::MetricKindMask;
use poolsmith::policy::{Abort, Block, CallerRuns, Discard};
use poolsmith::{Admission, SaturatedPool, Task, ThreadPool, presets};

use crate::support::*;

/// Gives each fate a count of its own, on a pool with one thread and a linked queue of 32.
fn meet_every_fate(pool: &ThreadPool) {
    let times = |count, submit: &dyn Fn()| (0..count).for_each(|_| submit());
    times(3, &|| _ = pool.submit(|| panic!("boom")).unwrap().join());
    times(4, &|| {
        _ = pool
            .task()
            .start_within(Duration::ZERO)
            .submit(|| ())
            .unwrap()
            .join()
    });
    assert!(pool.wait_idle(PATIENCE));
    let _running = sleeper(pool);
    times(5, &|| _ = pool.submit(|| ()).unwrap().cancel());
    fill(pool);
    let overflow = || _ = pool.execute(|| ());
    times(6, &overflow);
    pool.set_policy(Discard);
    times(7, &overflow);
    pool.set_policy(CallerRuns);
    times(8, &overflow);
    pool.set_policy(|_: Task, _: &SaturatedPool<'_>| Ok(Admission::Accepted));
    times(2, &overflow);
    pool.shutdown_now();
}

/// A `metrics` recorder that keeps one number a series: for a histogram, its samples.
#[derive(Default)]
struct Series(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

/// Its histogram panics once the count is set to the largest number.
struct Samples(Arc<AtomicU64>);

impl HistogramFn for Samples {
    fn record(&self, _: f64) {
        self.0
            .fetch_update(SeqCst, SeqCst, |count| count.checked_add(1))
            .unwrap();
    }
}

impl Series {
    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let labels = key
            .labels()
            .map(|it| format!(" {}={}", it.key(), it.value()));
        let name = format!("{}{}", key.name(), String::from_iter(labels));
        Arc::clone(self.0.lock().unwrap().entry(name).or_default())
    }

    fn count(&self, name: &str, labels: &str) -> u64 {
        self.0.lock().unwrap()[&format!("poolsmith_{name} pool=images{labels}")].load(SeqCst)
    }

    fn gauges(&self) -> [f64; 3] {
        ["threads", "active", "queued"].map(|name| f64::from_bits(self.count(name, "")))
    }

    fn pool(&self) -> ThreadPool {
        let builder = sized(linked(32), 1, 1).name("images").metrics();
        metrics::with_local_recorder(self, || builder.build().unwrap())
    }
}

impl metrics::Recorder for Series {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }
    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }
    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(Arc::new(Samples(self.cell(key))))
    }
}

watched_tests! {
    fn each_fate_has_its_counter_and_they_sum_to_the_attempts() {
        let pool = one_worker(linked(32), Abort);
        meet_every_fate(&pool);
        assert_fates!(
            pool, attempts: 68, completed: 9, ran_in_caller: 8, panicked: 3, expired: 4,
            cancelled: 5, rejected: 6, discarded: 7, forwarded: 2, drained: 32, timing: None,
        );
    }

    fn under_load_gauges_stay_in_range_and_counters_never_fall() {
        for queue in all_queues(4) {
            let builder = sized(queue, 0, 3).policy(Block::forever());
            let pool = builder.keep_alive(Duration::ZERO).build().unwrap();
            thread::scope(|threads| {
                let load =
                    threads.spawn(|| (0..300).for_each(|_| _ = pool.execute(|| ()).unwrap()));
                let mut last = pool.stats();
                eventually(|| {
                    let now = pool.stats();
                    assert!(
                        now.active <= now.threads && now.threads <= now.peak_threads,
                        "{now:?}"
                    );
                    assert!(now.peak_threads <= 3 && now.queued <= 4, "{now:?}");
                    assert!(now.attempts >= last.attempts && now.completed >= last.completed);
                    last = now;
                    load.is_finished()
                });
            });
            assert_fates!(pool, completed: 300);
        }
    }

    fn timing_measures_the_wait_and_the_run_of_tasks_that_ran() {
        let (pool, began) = (presets::single().timing().build().unwrap(), Instant::now());
        let unused = pool.stats().timing.unwrap();
        assert_eq!(
            (unused.tasks, unused.wait_mean(), unused.run_mean()),
            (0, Duration::ZERO, Duration::ZERO)
        );
        let hold = occupy(&pool);
        (0..3).for_each(|_| pool.try_execute(|| thread::sleep(MOMENT)).unwrap());
        pool.submit(|| ()).unwrap().cancel();
        thread::sleep(2 * MOMENT);
        drop(hold);

        let (it, elapsed) = (finish(&pool).timing.unwrap(), began.elapsed());
        assert_eq!(it.tasks, 4);
        assert!((5 * MOMENT..elapsed).contains(&it.run_total), "{it:?}");
        assert!(
            (2 * MOMENT..=it.run_total - 3 * MOMENT).contains(&it.run_max),
            "{it:?}"
        );
        assert!((4 * MOMENT..elapsed).contains(&it.wait_max), "{it:?}");
        assert!(
            (it.wait_max + 5 * MOMENT..=4 * it.wait_max).contains(&it.wait_total),
            "{it:?}"
        );
        assert!(it.wait_mean().abs_diff(it.wait_total / 4).as_nanos() <= 1);
        assert!(it.run_mean().abs_diff(it.run_total / 4).as_nanos() <= 1);
    }

    fn metrics_count_every_fate() {
        let series = Series::default();
        let pool = series.pool();
        meet_every_fate(&pool);
        finish(&pool);
        for (fate, count) in [
            ("completed", 1),
            ("forwarded", 2),
            ("panicked", 3),
            ("expired", 4),
            ("cancelled", 5),
            ("rejected", 6),
            ("discarded", 7),
            ("ran_in_caller", 8),
            ("drained", 32),
            ("abandoned", 0),
        ] {
            assert_eq!(
                series.count("tasks_total", &format!(" fate={fate}")),
                count,
                "{fate}"
            );
        }
        let totals =
            ["attempts_total", "wait_seconds", "run_seconds"].map(|name| series.count(name, ""));
        assert_eq!((totals, series.gauges()), ([68, 12, 12], [0.0; 3]));
    }

    fn metrics_gauges_follow_the_pool() {
        let series = Series::default();
        let pool = series.pool();
        let hold = occupy(&pool);
        pool.execute(|| ()).unwrap();
        pollster::block_on(pool.submit_async(|| ())).unwrap();
        pool.execute_task(Task::new(|| ())).unwrap();
        assert_eq!(
            (series.gauges(), series.count("attempts_total", "")),
            ([1.0, 1.0, 3.0], 4)
        );
        drop(hold);
        eventually(|| series.gauges() == [1.0, 0.0, 0.0]);
    }

    fn a_rush_is_published_while_the_worker_is_stuck_and_exactly_once_the_pool_is_idle() {
        const TASKS: u64 = 20_000;
        let series = Series::default();
        let builder = presets::single().name("images").metrics();
        let pool = metrics::with_local_recorder(&series, || builder.build().unwrap());
        let rush = || (0..TASKS).for_each(|_| _ = pool.execute(|| ()).unwrap());
        let counts = || {
            let of = [("attempts_total", ""), ("tasks_total", " fate=completed"), ("wait_seconds", ""), ("run_seconds", "")];
            (of.map(|(name, labels)| series.count(name, labels)), series.gauges())
        };
        rush();
        let hold = occupy(&pool);
        rush();
        eventually(|| counts() == ([2 * TASKS + 1, TASKS, TASKS, TASKS], [1.0, 1.0, TASKS as f64]));
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(counts(), ([2 * TASKS + 1; 4], [1.0, 0.0, 0.0]));
        rush();
        drop(pool);
        assert_eq!(counts(), ([3 * TASKS + 1; 4], [0.0; 3]));
    }

    fn the_metrics_of_pools_with_one_name_add_up() {
        let series = Series::default();
        let pools = [series.pool(), series.pool()];
        let holds = pools.each_ref().map(occupy);
        pools.iter().for_each(fill);
        assert_eq!(series.gauges(), [2.0, 2.0, 64.0]);
        drop(holds);
        finish(&pools[0]);
        eventually(|| series.gauges() == [1.0, 0.0, 0.0]);
    }

    fn a_histogram_that_panics_changes_no_result() {
        let series = Series::default();
        let pool = series.pool();
        series.0.lock().unwrap()["poolsmith_run_seconds pool=images"].store(u64::MAX, SeqCst);
        assert_eq!(run(&pool, || 7), 7);
        let panicked = pool.submit(|| panic!("boom")).unwrap().join();
        assert_eq!(failure::<()>(panicked), r#"Panicked("boom")"#);
        assert_fates!(pool, completed: 1, panicked: 1, stray_panics: 2);
    }

    fn series_that_an_exporter_has_dropped_as_idle_come_back_with_their_values() {
        let exporter = PrometheusBuilder::new().idle_timeout(MetricKindMask::ALL, Some(4 * MOMENT));
        let recorder = exporter.build_recorder();
        let page = recorder.handle();
        metrics::set_global_recorder(recorder).unwrap();
        let pool = presets::fixed(2).name("quiet").metrics().build().unwrap();
        let _hold = occupy(&pool);
        run(&pool, || ());
        eventually(|| !page.render().contains("quiet"));

        let expected = [
            r#"poolsmith_threads{pool="quiet"} 2"#,
            r#"poolsmith_active{pool="quiet"} 1"#,
            r#"poolsmith_attempts_total{pool="quiet"}"#,
            r#"poolsmith_tasks_total{pool="quiet",fate="completed"}"#,
            r#"poolsmith_run_seconds_count{pool="quiet"}"#,
        ];
        eventually(|| {
            run(&pool, || ());
            thread::sleep(MOMENT);
            let page = page.render();
            expected.iter().all(|line| page.contains(line))
        });
    }

    fn metrics_have_help_texts_the_settings_and_the_troubles() {
        let recorder = PrometheusBuilder::new().build_recorder();
        let factory = poolsmith::DefaultThreadFactory::new().on_start(|index| assert!(index > 0));
        let builder = sized(linked(32), 1, 3).name("p").thread_factory(factory).metrics();
        let pool = metrics::with_local_recorder(&recorder, || builder.build().unwrap());
        let shows = |series: &[(&str, &str)]| {
            let page = recorder.handle().render();
            for (name, value) in series {
                assert!(page.contains(&format!("poolsmith_{name}{{pool=\"p\"}} {value}\n")), "{page}");
            }
            assert_eq!(page.matches("# HELP").count(), page.matches("# TYPE").count());
        };
        shows(&[("capacity", "32"), ("core_threads", "1"), ("max_threads", "3")]);
        run(&pool, || ());
        pool.task().after(HOUR).execute(|| ()).unwrap();
        pool.resize(2, 2).unwrap();
        pool.set_queue_capacity(usize::MAX).unwrap();
        shows(&[("capacity", "inf"), ("core_threads", "2"), ("max_threads", "2"), ("scheduled", "1")]);
        shows(&[("failed_starts_total", "1"), ("stray_panics_total", "1")]);
        finish(&pool);
        shows(&[("capacity", "0"), ("max_threads", "0"), ("scheduled", "0")]);
    }
}
