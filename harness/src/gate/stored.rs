//! Compares two results folders, whose trials were not run in pairs.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use itertools::{Itertools, iproduct};

use super::{BASE, CANDIDATE, Comparison, FALSE_ALARM, SIDES, Subject, Verdict};
use super::{require_balance, require_optimized};
use crate::number;
use crate::plan::{Cell, Design, Rules};
use crate::store::{Host, Purpose, Results};
use crate::trial::Measurement;

/// CPU speeds further apart than this factor are those of different machines, whatever their names.
const SPEED_TOLERANCE: f64 = 1.1;

const UNPAIRED: &str = "The runs were not interleaved, so a change in the machine between them \
                        looks like a change in the code. poolbench gate rules that out.";

/// A folder that holds every trial that its plan asks for.
struct Complete {
    results: Results,
    trials: HashMap<Cell, Vec<Measurement>>,
}

impl Complete {
    fn read(dir: &Path, allow_debug: bool) -> anyhow::Result<Self> {
        let results = Results::read(dir)?;
        Self::check(results, allow_debug).with_context(|| dir.display().to_string())
    }

    fn check(results: Results, allow_debug: bool) -> anyhow::Result<Self> {
        let (run, design) = (&results.run, &results.run.design);
        ensure!(
            run.command != Purpose::Tune,
            "a tuning measures only some of its pools; compare sweeps"
        );
        for host in run.hosts.iter().filter(|_| !allow_debug) {
            require_optimized(&host.build)?;
        }
        (results.trials.iter()).try_for_each(|trial| require_balance(&trial.measurement))?;
        let trials = (results
            .trials
            .iter()
            .filter(|trial| trial.spoiled.is_none()))
        .unique_by(|trial| trial.id)
        .map(|trial| (trial.id.cell, trial.measurement.clone()))
        .into_group_map();
        for cell in design.cells() {
            let (found, planned) = (trials.get(&cell).map_or(0, Vec::len), design.method.trials);
            ensure!(
                found >= planned.max(1) as usize,
                "trials are missing or spoiled: {} has {found} of {planned}; resume the sweep, or merge its shards",
                design.label(cell)
            );
        }
        Ok(Self { results, trials })
    }
}

/// `flags` are laid over the rules in the candidate's plan.
pub(crate) fn compare(
    dirs: [&Path; 2],
    flags: &Rules,
    allow_debug: bool,
) -> anyhow::Result<Comparison> {
    let sides = [
        Complete::read(dirs[BASE], allow_debug)?,
        Complete::read(dirs[CANDIDATE], allow_debug)?,
    ];
    let runs = sides.each_ref().map(|side| &side.results.run);
    ensure!(
        runs.iter()
            .map(|run| run.command == Purpose::Simulate)
            .all_equal(),
        "one run is simulated and the other measured, so a difference would not be the code's"
    );
    let (rules, design) = (
        flags.or(&runs[CANDIDATE].plan.gate),
        &runs[CANDIDATE].design,
    );
    let mut contests = Vec::new();
    for (base, cell) in matching_cells(&runs[BASE].design, design)? {
        let subject = Subject {
            load: &design.loads[cell.load],
            pool: design.pools[cell.pool].label(),
            rules: &rules,
            objective: &design.objective,
            paired: false,
        };
        let trials = [
            &sides[BASE].trials[&base][..],
            &sides[CANDIDATE].trials[&cell],
        ];
        contests.push((subject.checks()?, subject, trials));
    }
    let risk = FALSE_ALARM
        / contests
            .iter()
            .map(|(checks, ..)| checks.len())
            .sum::<usize>() as f64;
    let mut findings = Vec::new();
    for (checks, subject, trials) in contests {
        for check in checks {
            let finding = subject.judge(check, trials, risk);
            finding.require_figures()?;
            findings.push(finding);
        }
    }

    let is_noisy = findings
        .iter()
        .any(|finding| finding.verdict == Verdict::Inconclusive);
    let describe = |side: usize| {
        let (role, dir, host) = (SIDES[side], dirs[side].display(), &runs[side].hosts[0]);
        format!("The {role}: {dir}, on {host}.")
    };
    let mut notes = vec![describe(BASE), describe(CANDIDATE)];
    if runs[BASE].command == Purpose::Simulate {
        notes.push(
            "Both runs are simulated, so they show what the parts decide, not how fast they are."
                .into(),
        );
    }
    let mut hosts = iproduct!(&runs[BASE].hosts, &runs[CANDIDATE].hosts);
    if let Some(difference) = hosts.find_map(|(a, b)| difference(a, b)) {
        (findings.iter_mut()).for_each(|finding| finding.verdict = Verdict::Inconclusive);
        notes.push(format!("The runs differ too much to judge: {difference}."));
    }
    if runs.iter().any(|run| run.design.method.trials == 1) {
        notes.push("One trial cannot tell a change from noise; raise --trials.".into());
    } else if is_noisy {
        notes.push("Sweeps with more or longer trials would narrow the intervals.".into());
    }
    notes.push(UNPAIRED.into());
    Ok(Comparison { findings, notes })
}

/// Another version of the harness is no such difference: it is what is being compared.
fn difference(a: &Host, b: &Host) -> Option<String> {
    let speed = a.calibration.relative_to(b.calibration);
    let speed = speed.max(speed.recip());
    if a.machine != b.machine {
        Some("they were measured on different machines".into())
    } else if a.build.profile != b.build.profile || a.build.optimized != b.build.optimized {
        Some("they were built with different profiles".into())
    } else if a.build.compiler != b.build.compiler {
        Some("they were built by different compilers".into())
    } else if speed > SPEED_TOLERANCE {
        let faster = number::percent(speed - 1.0);
        Some(format!(
            "one's machine did plain arithmetic {faster} faster"
        ))
    } else {
        None
    }
}

/// Finds the base's cell for each of the candidate's. Their order in the plans does not matter.
fn matching_cells(base: &Design, candidate: &Design) -> anyhow::Result<Vec<(Cell, Cell)>> {
    let timing = |design: &Design| {
        let method = &design.method;
        (method.duration, method.warmup, method.drain)
    };
    ensure!(
        timing(base) == timing(candidate),
        "the workload changed: the runs differ in duration, warm-up or drain"
    );
    let key = |design: &Design, cell: Cell| {
        let load = &design.loads[cell.load];
        let rate = load.rate().map(f64::to_bits);
        (load.workload.clone(), rate, design.pools[cell.pool].label())
    };
    let mut unmatched: HashMap<_, _> = base.cells().map(|cell| (key(base, cell), cell)).collect();
    let mut matches = Vec::new();
    for cell in candidate.cells() {
        let Some(other) = unmatched.remove(&key(candidate, cell)) else {
            bail!("a row is missing from the base: {}", candidate.label(cell));
        };
        let load = &candidate.loads[cell.load];
        ensure!(
            base.loads[other.load] == *load,
            "the workload changed: {} is not the same in both runs",
            load.label()
        );
        matches.push((other, cell));
    }
    if let Some(cell) = unmatched.into_values().min() {
        bail!("a row is missing from the candidate: {}", base.label(cell));
    }
    ensure!(!matches.is_empty(), "the runs hold no rows");
    Ok(matches)
}
