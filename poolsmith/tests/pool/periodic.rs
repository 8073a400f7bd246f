//! Tasks that run again and again.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::policy::{Abort, DiscardOldest};
use poolsmith::{Reason, TaskBuilder, presets};

use crate::support::*;

/// When each of the first four runs began and ended. Each takes `run` at least.
fn four_runs(options: TaskBuilder<'_>, period: Duration, run: Duration) -> Vec<[Instant; 2]> {
    let (ran, runs) = mpsc::channel();
    let series = options.every(period, move || {
        let began = Instant::now();
        thread::sleep(run);
        _ = ran.send([began, Instant::now()]);
    });
    let runs = runs.iter().take(4).collect();
    series.unwrap().cancel();
    runs
}

watched_tests! {
    fn the_first_run_is_one_period_away_unless_it_is_given() {
        let (pool, began) = (fixed(2), Instant::now());
        let runs = four_runs(pool.task(), MOMENT, Duration::ZERO);
        assert!((1..).zip(runs).all(|(tick, run)| run[0] >= began + tick * MOMENT));

        let ran = Event::default();
        let inside = ran.clone();
        pool.task().after(Duration::ZERO).every(FOREVER, move || inside.set()).unwrap();
        ran.wait();
    }

    fn slow_runs_never_overlap_and_the_ticks_between_them_are_counted() {
        let pool = fixed(4);
        let runs = four_runs(pool.task(), MOMENT / 5, MOMENT);
        assert!(runs.as_flattened().is_sorted());
        assert!(finish(&pool).missed_ticks >= 3 * 5);
    }

    fn ticks_that_are_long_past_are_skipped_and_the_series_keeps_its_phase() {
        let (pool, period) = (fixed(1), Duration::from_secs(20));
        let first = Instant::now() - period * 5 / 2;
        let series = pool.task().at(first).start_within(HOUR).every(period, || ()).unwrap();
        eventually(|| (pool.stats().completed, pool.stats().scheduled) == (1, 1));
        assert_eq!(series.missed_ticks(), 2);
        assert_eq!(pool.shutdown_now()[0].deadline(), Some(first + 3 * period + HOUR));
        assert!(series.is_finished());
    }

    fn a_fixed_delay_counts_from_the_end_of_a_run() {
        let pool = fixed(2);
        let runs = four_runs(pool.task().fixed_delay(), MOMENT, MOMENT * 3 / 2);
        assert!(runs.windows(2).all(|it| it[1][0] >= it[0][1] + MOMENT));
        assert_eq!(finish(&pool).missed_ticks, 0);
    }

    fn a_series_outlasts_panics_and_its_handle_and_keeps_its_state() {
        let (pool, (ran, runs), mut count) = (fixed(1), mpsc::channel(), 0);
        let series = pool.task().every(Duration::ZERO, move || {
            count += 1;
            assert!(count > 3, "boom");
            _ = ran.send(count);
        });
        let series = series.unwrap();
        assert_eq!((runs.recv(), series.panics()), (Ok(4), 3));
        drop(series);
        runs.try_iter().for_each(drop);
        assert_eq!(runs.iter().take(3).count(), 3);
        assert_eq!(finish(&pool).panicked, 3);
        // Shutdown has dropped the closure.
        runs.iter().for_each(drop);
    }

    fn a_series_outlasts_runs_that_expire_or_are_evicted() {
        let ((pool, hold), ran) = (busy_pool(linked(1), DiscardOldest), Event::default());
        let inside = ran.clone();
        pool.task().every(MOMENT, move || inside.set()).unwrap();
        eventually(|| pool.stats().queued == 1);
        pool.execute(|| ()).unwrap();
        assert_eq!(pool.stats().discarded, 1);
        drop(hold);
        ran.wait();
        pool.task().start_within(Duration::ZERO).every(MOMENT, || ()).unwrap();
        eventually(|| pool.stats().expired >= 3);
    }

    fn cancelling_frees_the_closure_at_once_or_after_its_run() {
        let (pool, captured) = (one_worker(linked(4), Abort), Arc::new(()));
        let copy = Arc::clone(&captured);
        let pending = pool.task().every(HOUR, move || _ = &copy).unwrap();
        pending.cancel();
        assert_eq!((Arc::strong_count(&captured), pool.stats().scheduled), (1, 0));

        let ((task, started, hold), copy) = (held_task(), Arc::clone(&captured));
        let mut task = Some(task);
        let running = pool.task().every(Duration::ZERO, move || {
            _ = &copy;
            task.take().expect("it runs once")();
        });
        started.wait();
        running.unwrap().cancel();
        drop(hold);
        eventually(|| Arc::strong_count(&captured) == 1);
        assert_fates!(pool, completed: 1, cancelled: 1);
    }

    fn a_series_is_one_timer_and_a_refused_one_never_repeats() {
        let (pool, log) = (presets::single().max_timers(1).build().unwrap(), Log::new());
        pool.task().every(HOUR, || ()).unwrap();
        let inside = log.clone();
        let refused = pool.task().every(Duration::ZERO, move || inside.push(())).unwrap_err();
        assert_eq!(refused.reason(), Reason::TooManyTimers);
        refused.into_task().run();
        assert_fates!(pool, cancelled: 1, rejected: 1);
        assert_eq!(log.entries().len(), 1);
    }
}
