//! Every trial of every cell.

use std::io::{self, IsTerminal};
use std::time::Duration;

use rand::seq::SliceRandom;

use super::Bench;
use crate::output::tell;
use crate::plan::{Cell, Clock};
use crate::store::{Phase, TrialId};
use crate::{number, schedule};

impl Bench<'_> {
    /// Runs `cells` in rounds, shuffled within each, so that drift favours none of them.
    pub(crate) fn sweep(&mut self, cells: &[Cell], source: Clock) -> anyhow::Result<()> {
        let (method, phase) = (&self.design.method, Phase::Search);
        let rounds = (0..method.trials).map(|round| {
            let mut cells = cells.to_vec();
            cells.shuffle(&mut schedule::random(phase.seed(method, round), 2));
            let ids = (cells.into_iter()).map(|cell| TrialId {
                cell,
                phase,
                round,
                source,
            });
            ids.filter(|id| !self.done.contains_key(id)).collect()
        });
        let rounds: Vec<Vec<TrialId>> = rounds.collect();
        let weight = |ids: &Vec<TrialId>| ids.iter().map(|id| self.weight(*id)).sum();
        let weights: Vec<u64> = rounds.iter().map(weight).collect();
        let time = |from: usize| number::time(Duration::from_millis(weights[from..].iter().sum()));
        let trials = number::count(rounds.iter().map(Vec::len).sum(), "trial");
        self.show_progress(Some(weights.iter().sum()));
        if source == Clock::Virtual {
            tell(&format!("Simulating {trials}."));
            return self.run(&rounds.concat());
        }
        tell(&format!("Running {trials}, in about {}.", time(0)));
        for (round, ids) in rounds.iter().enumerate() {
            if !io::stderr().is_terminal() && round > 0 && !ids.is_empty() {
                tell(&format!(
                    "Round {} of {}, about {} left.",
                    round + 1,
                    rounds.len(),
                    time(round)
                ));
            }
            self.run(ids)?;
        }
        Ok(())
    }
}
