//! Poolsmith against other thread pools, interleaved and on the same work. Needs Linux.
//!
//! `rows` lists the cases and `pools` the entrants. `rounds` has each entrant take samples, in a
//! `trial` process or a `foreign` one, and `report` compares them.

mod case;
mod foreign;
mod job;
mod machine;
mod options;
mod pools;
mod report;
mod rounds;
mod rows;
mod statistics;
mod trial;

use std::path::Path;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Parser;

use foreign::Language;
use options::Options;
use pools::{ENTRANTS, Entrant};
use report::{Section, chart, tables};
use rounds::Runner;
use rows::Row;
use trial::Scale;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let options = Options::parse();
    if options.spin {
        machine::spin();
    }
    let scale = Scale {
        millis: options.millis,
        steps_per_micro: options.steps.unwrap_or_else(job::calibrate),
    };
    let rows = options.rows()?;
    let mut cases = rows.iter().flat_map(|row| &row.cases);
    if let Some(pool) = &options.trial {
        let case = cases.find(|case| options.filters == [case.name()]);
        let entrant = ENTRANTS.iter().find(|entrant| entrant.name == pool);
        trial::run(
            case.context("no such case")?,
            entrant.context("no such pool")?,
            scale,
        );
    }
    if options.list {
        cases.for_each(|case| println!("{}", case.name()));
        return Ok(());
    }
    compare(&options, &rows, scale)
}

fn compare(options: &Options, rows: &[Row], scale: Scale) -> Result<()> {
    let start = Instant::now();
    let entrants = available(options.entrants())?;
    let mut runner = Runner::new(options.rounds.into(), scale, options.baseline.clone());
    let mut sections: Vec<Section> = Vec::new();
    for run in 1..=options.runs {
        for (at, row) in rows.iter().enumerate() {
            let cases = row.cases.iter().map(|case| runner.measure(case, &entrants));
            let (title, cases) = (row.title, cases.collect::<Result<Vec<_>>>()?);
            match sections.get_mut(at) {
                Some(section) => {
                    (section.cases.iter_mut().zip(cases)).for_each(|(all, one)| all.add(one))
                }
                None => sections.push(Section { title, cases }),
            }
            if run == options.runs {
                tables::print_comparisons(&sections[at]);
                if options.verbose {
                    tables::print_every_pool(&sections[at]);
                }
            }
        }
    }
    tables::print_total(&sections);
    if let Some(path) = options.csv_path(&entrants) {
        write(&path, &tables::csv(&sections)?)?;
    }
    if let Some(path) = options.svg_path(&entrants) {
        write(&path, chart::svg(&sections).as_bytes())?;
    }
    eprintln!(
        "Took {:.0?} on {} cores.",
        start.elapsed(),
        machine::cores()
    );
    Ok(())
}

fn available(mut entrants: Vec<&Entrant>) -> Result<Vec<&Entrant>> {
    for language in [Language::Java, Language::Cpp] {
        let needs_it = |entrant: &&Entrant| entrant.language() == Some(language);
        if entrants.iter().any(needs_it) && !language.compile()? {
            entrants.retain(|entrant| !needs_it(entrant));
        }
    }
    Ok(entrants)
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Wrote {}", path.display());
    Ok(())
}
