use itertools::iproduct;

use super::*;
use crate::Harness;
use crate::plan::{Experiment, Mode, Source};
use crate::tune::Outlook;

/// Gives each pool the standing that a formula says, and counts the pools.
struct Model<F>(F, Vec<Pool>);

impl<F: Fn(&Pool, Depth) -> Standing> Examiner for Model<F> {
    fn examine(&mut self, pool: &Pool, depth: Depth) -> anyhow::Result<Standing> {
        self.1.push(pool.clone());
        Ok(self.0(pool, depth))
    }
}

/// A queue for a task's target has ten slots for each thread.
fn families(pool: &str, max_loss: f64) -> Vec<Family> {
    let plan = format!(
        "pool = {{ {pool} }}\nworkload = {{ arrivals = 'closed', in_flight = 200 }}\n\
         objective = {{ latency_p90 = '10ms', max_loss = {max_loss:?} }}"
    );
    let plan = Source::built_in(&plan).plan().unwrap();
    Outlook::new(&Experiment::resolve(plan, &Harness::default(), Mode::Tune).unwrap()).families
}

fn search(families: &[Family], standing: impl Fn(&Pool, Depth) -> Standing) -> (Search, usize) {
    let (mut search, mut model) = (Search::default(), Model(standing, Vec::new()));
    search.run(families, &mut model).unwrap();
    (search, model.1.len())
}

/// Met at zero, and otherwise slow.
fn off_by(threads: usize) -> Standing {
    Standing {
        is_met: threads == 0,
        excess: threads as f64,
        is_slow: threads > 0,
        ..Standing::default()
    }
}

fn chosen(search: &Search) -> Option<(usize, usize)> {
    search
        .choice
        .as_ref()
        .map(|pool| (pool.max_threads, pool.slots()))
}

#[test]
fn it_finds_the_fewest_threads_wherever_they_are_in_few_steps() {
    let families = families("", 0.0);
    for (needed, further) in iproduct!(1..=120_usize, [0, 3]) {
        let (search, steps) = search(&families, |pool, depth| {
            let needed = needed + if depth == Depth::Thorough { further } else { 0 };
            off_by(needed.saturating_sub(pool.max_threads))
        });
        let threads = needed + further;
        assert_eq!(
            chosen(&search),
            Some((threads, (10 * threads).next_power_of_two()))
        );
        assert!(steps <= 24, "{steps} steps for {needed}");
    }
}

#[test]
fn it_finds_the_one_count_that_passes_when_more_threads_do_harm() {
    let families = families("", 0.0);
    for best in 1..=100_usize {
        let (search, _) = search(&families, |pool, _| off_by(best.abs_diff(pool.max_threads)));
        assert_eq!(chosen(&search).map(|(threads, _)| threads), Some(best));
    }
}

#[test]
fn a_queue_gets_twice_the_slots_that_it_used() {
    let (search, _) = search(&families("threads = 1", 0.0), |pool, _| Standing {
        is_met: pool.slots() >= 700,
        is_lossy: pool.slots() < 700,
        was_full: pool.slots() < 700,
        peak_queued: pool.slots().min(700),
        ..Standing::default()
    });
    assert_eq!(chosen(&search), Some((1, 2048)));
}

#[test]
fn a_short_queue_is_tried_only_if_tasks_may_be_lost() {
    let between_loss_and_lateness = |pool: &Pool, _| Standing {
        is_met: pool.slots() == 6,
        is_lossy: pool.slots() < 6,
        is_slow: pool.slots() > 6,
        was_full: true,
        peak_queued: pool.slots(),
        excess: 0.1,
    };
    let (lenient, _) = search(&families("threads = 8", 0.01), between_loss_and_lateness);
    let (strict, steps) = search(&families("threads = 8", 0.0), between_loss_and_lateness);
    assert_eq!(
        (chosen(&lenient), chosen(&strict), steps),
        (Some((8, 6)), None, 1)
    );
}

#[test]
fn the_family_with_the_fewest_threads_wins_and_its_equals_tie() {
    let families = families("queue = ['array', 'linked', 'priority']", 0.0);
    let (search, _) = search(&families, |pool, _| {
        off_by(if pool.queue == "array" { 9_usize } else { 7 }.saturating_sub(pool.max_threads))
    });
    let labels = Vec::from_iter(search.choice.iter().chain(&search.ties).map(Pool::label));
    assert_eq!(
        labels,
        [
            "linked(128), abort, 7 threads",
            "priority(128), abort, 7 threads"
        ]
    );
}

#[test]
fn without_a_winner_the_nearest_miss_is_named() {
    let (search, _) = search(&families("", 0.0), |pool, _| {
        off_by(1 + pool.max_threads.abs_diff(13))
    });
    assert_eq!((search.choice.as_ref(), search.promising()), (None, None));
    assert_eq!(search.nearest.map(|(_, pool)| pool.max_threads), Some(13));
}

#[test]
fn a_pool_that_has_passed_so_far_is_kept_when_the_search_is_cut_short() {
    struct Hurried;
    impl Examiner for Hurried {
        fn examine(&mut self, pool: &Pool, depth: Depth) -> anyhow::Result<Standing> {
            anyhow::ensure!(depth == Depth::Brief, "no time");
            Ok(off_by(5_usize.saturating_sub(pool.max_threads)))
        }
    }
    let mut search = Search::default();
    search.run(&families("", 0.0), &mut Hurried).unwrap_err();
    assert_eq!(
        (
            search.choice.as_ref(),
            search.promising().map(|pool| pool.max_threads)
        ),
        (None, Some(5))
    );
}
