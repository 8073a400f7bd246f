//! Arrival times, in seconds.

use std::{iter, ops::Range, time::Duration};

use rand::RngExt;
use rand_distr::Exp1;

use super::Random;

/// Evenly spaced bursts, one of which opens the `measured` time, a whole number of periods.
pub(super) fn bursts(
    rate: f64,
    burst: usize,
    measured: Range<Duration>,
) -> impl Iterator<Item = f64> {
    let period = burst as f64 / rate;
    let (start, end) = (measured.start.as_secs_f64(), measured.end.as_secs_f64());
    let numbers = -((start / period) as i64)..((end - start) / period).round() as i64;
    numbers.flat_map(move |n| iter::repeat_n(start + n as f64 * period, burst))
}

/// Has no end.
pub(super) fn poisson(rate: f64, random: Random) -> impl Iterator<Item = f64> {
    let mean = rate.recip();
    random.sample_iter(Exp1).scan(0.0, move |now, gap: f64| {
        *now += gap * mean;
        Some(*now)
    })
}
