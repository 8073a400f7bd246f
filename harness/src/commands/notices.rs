//! What the user hears of a plan before it is run.

use crate::output::tell;
use crate::plan::Experiment;
use crate::text::printable;

const SHOWN_SKIPS: usize = 10;

pub(super) fn tell_notes(experiment: &Experiment) {
    for note in &experiment.notes {
        tell(&printable(note));
    }
}

/// Names the first few combinations that are skipped, or `all`.
pub(super) fn tell_skipped(experiment: &Experiment, all: bool) {
    let shown = if all { usize::MAX } else { SHOWN_SKIPS };
    for skipped in experiment.skipped.iter().take(shown) {
        let line = format!("Skipping {}: {}.", skipped.pool, skipped.reason);
        tell(&printable(&line));
    }
    if let Some(more @ 1..) = experiment.skipped.len().checked_sub(shown) {
        tell(&format!(
            "Skipping {more} more; `sweep --dry-run` lists them."
        ));
    }
}
