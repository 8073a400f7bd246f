//! The command line.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::case::Case;
use crate::pools::{ENTRANTS, Entrant, OURS, TWO_BUILDS};
use crate::rows::{self, Row};

const ROUNDS: u16 = 7;
const MILLIS: u64 = 35;

/// Measures Poolsmith and other thread pools in turn, on the same work.
///
/// A run of every case and pool, no shorter than the default, rewrites results/peers.csv and
/// docs/images/peers.svg. Any other run writes only where --csv and --svg say.
#[derive(Parser)]
#[command(bin_name = "cargo bench -p poolsmith-benchmarks --bench peers --")]
pub(crate) struct Options {
    /// Names of rows, or parts of the names of cases
    pub(crate) filters: Vec<String>,
    /// Run only these pools; poolsmith always runs
    #[arg(long, value_delimiter = ',', value_parser = pool_names())]
    pools: Vec<String>,
    /// Compare with Poolsmith in this other build of the benchmark, instead of with the peers
    #[arg(long, value_name = "PROGRAM", conflicts_with = "pools")]
    pub(crate) baseline: Option<PathBuf>,
    /// Samples of each pool in each case
    #[arg(long, default_value_t = ROUNDS, value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) rounds: u16,
    /// Go through all cases this many times, and give the median of the runs
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) runs: u16,
    /// The length of a sample, in milliseconds
    #[arg(long, default_value_t = MILLIS, value_parser = clap::value_parser!(u64).range(1..=2000))]
    pub(crate) millis: u64,
    /// Print every pool's figures as well as the best peer's
    #[arg(long)]
    pub(crate) verbose: bool,
    /// Print the names of the cases, and measure nothing
    #[arg(long)]
    pub(crate) list: bool,
    /// Write no file
    #[arg(long, conflicts_with_all = ["csv", "svg"])]
    no_write: bool,
    /// Write the figures here; a relative path starts at the workspace
    #[arg(long)]
    csv: Option<PathBuf>,
    /// Write the chart here; a relative path starts at the workspace
    #[arg(long)]
    svg: Option<PathBuf>,

    /// Passed by `cargo bench`.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
    /// Take one sample of this pool, in the case that the filter names.
    #[arg(long, hide = true)]
    pub(crate) trial: Option<String>,
    /// The parent's calibration.
    #[arg(long, hide = true)]
    pub(crate) steps: Option<u32>,
    /// Be the busy process.
    #[arg(long, hide = true)]
    pub(crate) spin: bool,
}

fn pool_names() -> PossibleValuesParser {
    PossibleValuesParser::new(ENTRANTS.iter().map(|entrant| entrant.name))
}

impl Options {
    pub(crate) fn rows(&self) -> Result<Vec<Row>> {
        let mut rows = rows::all();
        let names: Vec<_> = rows.iter().map(|row| row.name).collect();
        // A row's name means that row alone, or "bounded" would also pick "unbounded".
        let picks = |filter: &String, case: &Case| match names.contains(&&**filter) {
            true => case.row == filter,
            false => case.name().contains(filter),
        };
        for filter in &self.filters {
            let mut cases = rows.iter().flat_map(|row| &row.cases);
            ensure!(
                cases.any(|case| picks(filter, case)),
                "no case matches {filter:?}; --list names them, and the rows are {}",
                names.join(", ")
            );
        }
        if !self.filters.is_empty() {
            for row in &mut rows {
                row.cases
                    .retain(|case| self.filters.iter().any(|filter| picks(filter, case)));
            }
            rows.retain(|row| !row.cases.is_empty());
        }
        if self.baseline.is_some() {
            let cases = rows.iter_mut().flat_map(|row| &mut row.cases);
            cases.for_each(rows::check_against_baseline);
        }
        Ok(rows)
    }

    pub(crate) fn entrants(&self) -> Vec<&'static Entrant> {
        if self.baseline.is_some() {
            return TWO_BUILDS.iter().collect();
        }
        let is_named = |name| self.pools.iter().any(|pool| pool == name);
        let is_chosen = |name| self.pools.is_empty() || name == OURS || is_named(name);
        ENTRANTS
            .iter()
            .filter(|entrant| is_chosen(entrant.name))
            .collect()
    }

    pub(crate) fn csv_path(&self, entrants: &[&Entrant]) -> Option<PathBuf> {
        self.output(self.csv.as_deref(), "results/peers.csv", entrants)
    }

    pub(crate) fn svg_path(&self, entrants: &[&Entrant]) -> Option<PathBuf> {
        self.output(self.svg.as_deref(), "docs/images/peers.svg", entrants)
    }

    /// Goes by the `entrants` that ran, since a machine may lack the JDK or oneTBB.
    fn output(
        &self,
        chosen: Option<&Path>,
        reference: &str,
        entrants: &[&Entrant],
    ) -> Option<PathBuf> {
        let is_full = self.filters.is_empty()
            && entrants.len() == ENTRANTS.len()
            && self.rounds >= ROUNDS
            && self.millis >= MILLIS;
        let reference = (is_full && !self.no_write).then_some(Path::new(reference));
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent()?;
        Some(workspace.join(chosen.or(reference)?))
    }
}
