//! `poolbench verify`: do the pool and the harness together behave as queueing theory says?

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use itertools::Itertools;

use super::Exit;
use crate::bench::Bench;
use crate::plan::{Cell, Experiment, Source};
use crate::stats::{Fit, Group, Report, Row};
use crate::store::{Folder, Purpose, Results, Run};
use crate::{Harness, output};

const PLAN: &str = include_str!("../../plans/theory.toml");
const LOSS_TOLERANCE: f64 = 0.02;
const WAIT_TOLERANCE: f64 = 0.1;
/// In service times. Theory knows no wake-ups, so a wait near zero needs an absolute allowance.
const SHORTEST_WAIT_TOLERANCE: f64 = 0.05;

const DETAILS: &str = "\
Measures a hand-off pool against Erlang B and a bounded queue against M/M/c/K, in about a minute.
Exits with 1 unless every loss ratio is within 0.02 of theory, and every mean wait within 10% (or
within 0.05 service times, where theory predicts next to none). A row that breaks an assumption of
the model is shown with the reason, and is not judged.";

#[derive(Args, Debug)]
#[command(after_help = DETAILS)]
pub(super) struct VerifyArgs {
    /// Check the rows of this results folder that theory covers, and measure nothing
    #[arg(value_name = "DIR", conflicts_with = "out")]
    stored: Option<PathBuf>,
    /// A new or empty folder for the results [default: a new one in poolbench-results]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &VerifyArgs, harness: &Harness) -> anyhow::Result<Exit> {
    if let Some(dir) = &args.stored {
        return judge(&Report::new(&Results::read(dir)?));
    }
    let source = Source::built_in(PLAN);
    let experiment = Experiment::new(source.plan()?, harness).map_err(|f| source.explain(f))?;
    let design = &experiment.design;
    // Each workload has one pool, by its threads and queue slots.
    let is_case = |cell: &Cell| {
        let pool = &design.pools[cell.pool];
        [(4, 0), (2, 4)][cell.load] == (pool.max_threads, pool.slots())
    };
    let folder = Folder::create(
        args.out.as_deref(),
        Run::new(Purpose::Verify, &experiment, None),
    )?;
    let mut bench = Bench::new(&experiment, harness, folder)?;
    let outcome = bench.sweep(
        &design.cells().filter(is_case).collect_vec(),
        experiment.clock,
    );
    bench.finish(outcome, judge)
}

fn judge(report: &Report<'_>) -> anyhow::Result<Exit> {
    let check = |(group, row)| check(&Fit::new(report.run, group, row)?, group, row);
    let (rows, agreements): (Vec<_>, Vec<_>) = report.rows().filter_map(check).unzip();
    ensure!(
        !rows.is_empty(),
        "theory covers none of these rows: it needs Poisson arrivals, one class with exponential \
         service, a fixed pool, a bounded queue, and the abort or discard policy"
    );
    let header = [
        "load",
        "configuration",
        "erlangs",
        "loss",
        "theory",
        "wait",
        "theory",
        "on time",
        "theory",
        "",
    ];
    let table = output::columns(&header, &[0, 1, 9], rows);
    output::print(&format!(
        "{table}\n\nLoss and wait are judged. Waits are means, in service times."
    ))?;
    ensure!(
        agreements.iter().any(Option::is_some),
        "no row can be judged, since each breaks an assumption of the model"
    );
    Ok(match agreements.contains(&Some(false)) {
        true => Exit::Missed,
        false => Exit::Fine,
    })
}

/// The row's cells and, if it is judged, whether it agrees. `None` if no task arrived.
fn check(fit: &Fit, group: &Group<'_>, row: &Row<'_>) -> Option<(Vec<String>, Option<bool>)> {
    let (theory, all) = (&fit.prediction, &row.total.all);
    let loss = all.loss_ratio()?;
    let wait = all.wait.mean_us().map(|us| us / fit.service_us);
    let wait_tolerance = (WAIT_TOLERANCE * theory.wait).max(SHORTEST_WAIT_TOLERANCE);
    let agrees = (loss - theory.loss_ratio).abs() <= LOSS_TOLERANCE
        && wait.is_some_and(|wait| (wait - theory.wait).abs() <= wait_tolerance);
    let cells = vec![
        group.label(),
        row.pool.label(),
        format!("{:.2}", theory.erlangs),
        format!("{loss:.4}"),
        format!("{:.4}", theory.loss_ratio),
        wait.map_or("-".into(), |wait| format!("{wait:.3}")),
        format!("{:.3}", theory.wait),
        format!("{:.4}", row.on_time?.value),
        format!(
            "{:.4}",
            theory.on_time_ratio(group.target_us? / fit.service_us)
        ),
        match (fit.flaw, agrees) {
            (Some(flaw), _) => format!("not judged: {flaw}"),
            (None, true) => "agrees".into(),
            (None, false) => "DISAGREES".into(),
        },
    ];
    Some((cells, fit.flaw.is_none().then_some(agrees)))
}
