use std::collections::HashSet;

use itertools::iproduct;

use super::*;

const TRIALS: u32 = 5;

/// Eight sizes of pool, five of queue and five variants of each.
fn grid() -> Vec<Candidate> {
    let costs = iproduct!(1..=8, [1, 4, 16, 64, 256], 0..5).map(|(n, slots, _)| (n, slots, n));
    costs.zip(0..).collect()
}

/// Gives each pool the usage that a formula says, and counts the trials.
struct Model<F> {
    usage: F,
    contended: bool,
    trials: HashSet<(usize, Phase, u32)>,
}

impl<F: Fn(Cost, usize, Phase) -> f64> Examiner for Model<F> {
    fn examine(&mut self, pool: usize, phase: Phase, trials: u32) -> anyhow::Result<Standing> {
        self.trials
            .extend((0..trials).map(|round| (pool, phase, round)));
        let usage = (self.usage)(grid()[pool].0, pool % 5, phase);
        Ok(Standing {
            trials,
            usage,
            excess: usage - 1.0,
            contended: self.contended,
        })
    }
}

fn search(contended: bool, usage: impl Fn(Cost, usize, Phase) -> f64) -> (Search, usize) {
    let mut model = Model {
        usage,
        contended,
        trials: HashSet::new(),
    };
    let mut search = Search::new(grid(), TRIALS);
    search.run(&mut model).unwrap();
    (search, model.trials.len())
}

fn chosen(search: &Search) -> Option<(Cost, usize)> {
    search.choice.map(|pool| (grid()[pool].0, pool % 5))
}

#[test]
fn finds_the_cheapest_wherever_it_is_in_a_fifth_of_the_trials() {
    for (threads, slots) in iproduct!(1..=8, [1, 16, 256]) {
        let (search, trials) = search(false, |cost, variant, _| {
            match cost.0 >= threads && cost.1 >= slots {
                true => 0.9 - 0.1 * variant as f64,
                false => 20.0,
            }
        });
        assert_eq!(chosen(&search), Some(((threads, slots, threads), 4)));
        assert_eq!(search.ties().len(), 4);
        assert!(
            trials * 5 <= grid().len() * TRIALS as usize,
            "{trials} trials"
        );
    }
}

#[test]
fn lucky_finalists_give_way_to_one_that_was_set_aside() {
    let (search, _) = search(false, |_, variant, phase| match (variant, phase) {
        (4, _) => 0.9,
        (_, Phase::Search) => 0.1,
        (_, Phase::Confirm) => 1.5,
    });
    assert_eq!(chosen(&search), Some(((1, 1, 1), 4)));
    assert!(search.ties().is_empty());
}

#[test]
fn fewer_threads_are_tried_when_more_only_fight_for_cores() {
    let (search, _) = search(true, |cost, _, _| if cost.0 == 2 { 0.5 } else { 9.0 });
    assert_eq!(chosen(&search), Some(((2, 1, 2), 0)));
}

#[test]
fn without_a_winner_the_nearest_miss_is_named() {
    let (search, _) = search(false, |cost, variant, _| {
        30.0 - (cost.0 + variant) as f64 + cost.1 as f64
    });
    assert_eq!(search.choice, None);
    assert_eq!(
        search.nearest_miss().map(|pool| (grid()[pool].0, pool % 5)),
        Some(((8, 1, 8), 4))
    );
}
