//! The Markdown tables and the CSV file.

use anyhow::Result;

use super::{SCHEDULER_SLICE, Section, Verdict, short};
use crate::case::{Allocator, Target};
use crate::statistics::Spread;

pub(crate) fn print_comparisons(section: &Section) {
    println!("\n### {}\n", section.title);
    println!("| Case | Unit | Poolsmith | Best peer | Ratio | Target | Verdict |");
    println!("|---|---|---|---|---|---|---|");
    for line in section.comparisons() {
        let peer = line
            .peer
            .map(|(name, peer)| format!("{} {name}", short(peer.median)));
        let target = match line.check.target {
            Target::Ratio(least) => format!("{least:.2}x"),
            Target::AtMost(limit) => format!("at most {limit}"),
            Target::NoStall => format!("1.00x, or under {SCHEDULER_SLICE}"),
            Target::Unset => "none".to_owned(),
        };
        let verdict = match line.verdict() {
            Some(Verdict::Met) => "met",
            Some(Verdict::MissedWithinSpread) => "missed, within spread",
            Some(Verdict::Missed) => "**missed**",
            None => "",
        };
        println!(
            "| {} | {} | {} | {} | {} | {target} | {verdict} |",
            line.label,
            line.check.metric,
            with_range(line.ours),
            peer.unwrap_or_default(),
            line.ratio.map(with_range).unwrap_or_default(),
        );
    }
}

pub(crate) fn print_every_pool(section: &Section) {
    println!("\n| Case | Unit | Pool | Median |\n|---|---|---|---|");
    for measured in &section.cases {
        for series in &measured.series {
            let (label, figure) = (
                measured.case.label(),
                with_range(measured.spread(&series.values)),
            );
            println!(
                "| {label} | {} | {} | {figure} |",
                series.metric, series.pool
            );
        }
    }
}

pub(crate) fn print_total(sections: &[Section]) {
    let lines = sections.iter().flat_map(Section::comparisons);
    let verdicts: Vec<_> = lines.filter_map(|line| line.verdict()).collect();
    let met = verdicts.iter().filter(|&&verdict| verdict == Verdict::Met);
    println!("\n{} of {} targets met.", met.count(), verdicts.len());
    println!(
        "Figures are medians, with the range over rounds, or over runs if there were several. A ratio above 1 favours Poolsmith."
    );
}

pub(crate) fn csv(sections: &[Section]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = "row,case,queue,capacity,producers,workers,load,task,closure_bytes,allocator,pool,unit,median,min,max,rounds";
    writer.write_record(header.split(','))?;
    for measured in sections.iter().flat_map(|section| &section.cases) {
        let case = &measured.case;
        for series in &measured.series {
            let Spread { median, min, max } = measured.spread(&series.values);
            writer.serialize((
                (
                    case.row,
                    case.name(),
                    case.queue.kind(),
                    case.queue.capacity(),
                ),
                (
                    case.producers,
                    case.workers,
                    case.load.to_string(),
                    case.service.to_string(),
                ),
                (
                    case.bytes,
                    if case.allocator == Allocator::Mimalloc {
                        "mimalloc"
                    } else {
                        "system"
                    },
                ),
                (series.pool, series.metric),
                [median, min, max].map(|value| format!("{value:.3}")),
                series.values.len(),
            ))?;
        }
    }
    Ok(writer.into_inner()?)
}

fn with_range(spread: Spread) -> String {
    let [median, min, max] = [spread.median, spread.min, spread.max].map(short);
    if min == max {
        median
    } else {
        format!("{median} ({min}–{max})")
    }
}
