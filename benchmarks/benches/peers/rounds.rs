//! Measures a case: in each round every pool takes one sample, so that all meet the same drift.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::case::{Allocator, Case, Load, Service, Setting};
use crate::foreign::{Language, Sampler};
use crate::machine::{Arrangement, benchmark_at, this_program};
use crate::pools::{Entrant, OURS, Runtime};
use crate::statistics::Spread;
use crate::trial::{MIMALLOC, Scale};

/// Unmeasured running for a new JVM, and then for each case, whose branches it must recompile.
const NEW_JVM_WARM_UP: Duration = Duration::from_millis(400);
const CASE_WARM_UP: Duration = Duration::from_millis(100);

/// One pool's values of one metric, a value for each round.
pub(crate) struct Series {
    pub(crate) pool: &'static str,
    pub(crate) metric: &'static str,
    pub(crate) values: Vec<f64>,
}

pub(crate) struct Measured {
    pub(crate) case: Case,
    pub(crate) series: Vec<Series>,
    /// In each run.
    rounds: usize,
}

impl Measured {
    pub(crate) fn add(&mut self, run: Self) {
        (self.series.iter_mut().zip(run.series))
            .for_each(|(all, one)| all.values.extend(one.values));
    }

    /// Of a value for each round. With several runs, it is of their medians.
    pub(crate) fn spread(&self, values: &[f64]) -> Spread {
        let medians = Vec::from_iter(values.chunks(self.rounds).map(|run| Spread::of(run).median));
        Spread::of(if medians.len() > 1 { &medians } else { values })
    }
}

pub(crate) struct Runner {
    rounds: usize,
    scale: Scale,
    baseline: Option<PathBuf>,
    samplers: HashMap<&'static str, Sampler>,
    samplers_are_confined: bool,
}

impl Runner {
    pub(crate) fn new(rounds: usize, scale: Scale, baseline: Option<PathBuf>) -> Self {
        Self {
            rounds,
            scale,
            baseline,
            samplers: HashMap::new(),
            samplers_are_confined: false,
        }
    }

    pub(crate) fn measure(&mut self, case: &Case, entrants: &[&Entrant]) -> Result<Measured> {
        let _arrangement = Arrangement::new(case.setting)?;
        let mut order = entrants.to_vec();
        order.retain(|entrant| entrant.enters(case));
        let mut metrics: Vec<_> = case.checks.iter().map(|check| check.metric).collect();
        metrics.dedup();
        let mut series = Vec::new();
        for metric in metrics {
            series.extend(order.iter().map(|entrant| Series {
                pool: entrant.name,
                metric,
                values: Vec::new(),
            }));
        }
        for entrant in &order {
            if let Some(language) = entrant.language() {
                self.warm_up(case, language, entrant.name)?;
            }
        }
        let rounds = if case.load.is_timed() { self.rounds } else { 1 };
        for _ in 0..rounds {
            for entrant in &order {
                let failed = || format!("{} failed in {}", entrant.name, case.name());
                let line = self.sample(case, entrant).with_context(failed)?;
                for series in series.iter_mut().filter(|it| it.pool == entrant.name) {
                    let value = figure(&line, series.metric).with_context(failed)?;
                    series.values.push(value);
                }
            }
            // No pool always goes first.
            order.rotate_left(1);
        }
        let case = case.clone();
        Ok(Measured {
            case,
            series,
            rounds,
        })
    }

    fn warm_up(&mut self, case: &Case, language: Language, pool: &'static str) -> Result<()> {
        // A JVM keeps the CPUs that it was started with, and sizes itself by them.
        let confined = case.setting == Setting::OneCpu;
        if std::mem::replace(&mut self.samplers_are_confined, confined) != confined {
            self.samplers.clear();
        }
        if !self.samplers.contains_key(pool) {
            let mut sampler = Sampler::start(language, pool)?;
            // Only a flood or joins call the pool often enough to have it compiled.
            let mut hot = case.clone();
            hot.service = Service::Tiny;
            if !matches!(hot.load, Load::Join(_)) {
                hot.load = Load::Flood;
            }
            for _ in 0..4 {
                sampler.sample(&hot, self.scale, NEW_JVM_WARM_UP / 4)?;
            }
            self.samplers.insert(pool, sampler);
        }
        let sampler = self.samplers.get_mut(pool).expect("started above");
        sampler.sample(case, self.scale, CASE_WARM_UP).map(drop)
    }

    fn sample(&mut self, case: &Case, entrant: &Entrant) -> Result<String> {
        let scale = self.scale;
        if let Some(sampler) = self.samplers.get_mut(entrant.name) {
            return sampler.sample(case, scale, scale.length(case));
        }
        let (mut program, pool) = match (&entrant.runtime, &self.baseline) {
            (Runtime::Baseline, Some(path)) => (benchmark_at(path), OURS),
            _ => (this_program()?, entrant.name),
        };
        if case.allocator == Allocator::Mimalloc {
            program.env(MIMALLOC.to_str()?, "1");
        }
        let output = program
            .args([&case.name(), "--trial", pool])
            .args(["--millis", &scale.millis.to_string()])
            .args(["--steps", &scale.steps_per_micro.to_string()])
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(output.status.success(), "{}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// Reads one value from `metric=value;metric=value`.
fn figure(line: &str, metric: &str) -> Result<f64> {
    let mut pairs = line
        .trim()
        .split(';')
        .filter_map(|pair| pair.split_once('='));
    let pair = pairs.find(|(name, _)| *name == metric);
    let (_, value) = pair.with_context(|| format!("no {metric} in {line:?}"))?;
    Ok(value.parse()?)
}
