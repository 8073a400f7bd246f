//! What runs now, and what a shutdown leaves running.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use poolsmith::Running;

use crate::support::*;

fn labels(running: &[Running]) -> Vec<(Option<&'static str>, u32, usize)> {
    running
        .iter()
        .map(|it| (it.name, it.tag, it.worker))
        .collect()
}

watched_tests! {
    fn each_busy_worker_is_listed_with_its_task_and_the_longest_first() {
        let (pool, began) = (fixed(3), Instant::now());
        let named = occupy_with(pool.task().name("resize").tag(7).key(1));
        thread::sleep(MOMENT);
        let (between, unnamed) = (Instant::now(), occupy_with(pool.task().tag(u32::MAX)));
        thread::sleep(MOMENT);
        let running = pool.running();
        assert_eq!(labels(&running), [(Some("resize"), 7, 0), (None, u32::MAX, 1)]);
        assert!((2 * MOMENT..=began.elapsed()).contains(&running[0].elapsed));
        assert!((MOMENT..=between.elapsed()).contains(&running[1].elapsed));
        drop((named, unnamed));
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(pool.running(), []);
    }

    fn neither_a_name_nor_idle_time_passes_to_the_next_task() {
        let pool = sized(linked(4096), 1, 1).timing().build().unwrap();
        _ = pool.task().name("gone").submit(|| panic!("boom")).unwrap().join();
        (0..1000).for_each(|_| _ = pool.execute(|| ()).unwrap());
        assert!(pool.wait_idle(PATIENCE));
        thread::sleep(4 * MOMENT);
        let (began, _hold) = (Instant::now(), occupy(&pool));
        let running = pool.running();
        assert!(running[0].name.is_none() && running[0].elapsed <= began.elapsed());
    }

    fn a_task_that_a_joiner_runs_shows_in_its_place() {
        let pool = Arc::new(fixed(1));
        let own = Arc::clone(&pool);
        let outer = pool.task().name("outer").submit(move || {
            let its = Arc::clone(&own);
            let inner = own.task().name("inner").tag(2).submit(move || its.running());
            [inner.unwrap().join().unwrap(), own.running()].map(|it| labels(&it))
        });
        assert_eq!(outer.unwrap().join().unwrap(), [[(Some("inner"), 2, 0)], [(Some("outer"), 0, 0)]]);
    }

    fn the_shutdown_report_names_a_task_that_ignores_its_interrupt() {
        let pool = fixed(2);
        let _hung = occupy_with(pool.task().name("export"));
        let report = pool.shutdown_within(Duration::ZERO, MOMENT);
        assert_eq!((report.still_running, labels(&report.running)), (1, vec![(Some("export"), 0, 0)]));
        assert!(report.running[0].elapsed >= MOMENT);
    }
}
