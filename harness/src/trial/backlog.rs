//! Tells whether a pool fell ever further behind.

use std::ops::Range;

/// The mean number of waiting tasks in each quarter of the measured time. It includes those that
/// a blocked producer has yet to offer.
pub(super) struct Backlog {
    /// With the time that tasks have waited in each.
    quarters: [(Range<u64>, u128); 4],
    /// The last that a wait began in, where the next one most likely lies whole.
    latest: usize,
}

impl Backlog {
    pub(super) fn new(window: Range<u64>) -> Self {
        let edge = |n: u64| window.start + (window.end - window.start) / 4 * n;
        Self {
            quarters: [0, 1, 2, 3].map(|n| (edge(n)..edge(n + 1), 0)),
            latest: 0,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, waiting: Range<u64>) {
        let (latest, waited) = &mut self.quarters[self.latest % 4];
        if latest.start <= waiting.start && waiting.end <= latest.end {
            *waited += u128::from(waiting.end.saturating_sub(waiting.start));
            return;
        }
        self.latest = self
            .quarters
            .iter()
            .filter(|(it, _)| it.end <= waiting.start)
            .count();
        for (quarter, waited) in &mut self.quarters {
            let overlap = waiting
                .end
                .min(quarter.end)
                .saturating_sub(waiting.start.max(quarter.start));
            *waited += u128::from(overlap);
        }
    }

    /// Whether it rose at every step, and by more than chance would move it: a queue that only
    /// just keeps up wanders by about the square root of the number of tasks.
    pub(super) fn keeps_growing(&self, offered: u64) -> bool {
        let mean = |(quarter, waited): &(Range<u64>, u128)| {
            *waited as f64 / (quarter.end - quarter.start).max(1) as f64
        };
        let means = self.quarters.each_ref().map(mean);
        let growth = means[3] - means[0];
        growth > 1.5 * (offered as f64).sqrt()
            && means
                .windows(2)
                .all(|pair| pair[1] - pair[0] > growth / 12.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A task arrives every microsecond and waits for `wait(arrival)`.
    fn keeps_growing(wait: impl Fn(u64) -> u64) -> bool {
        let mut backlog = Backlog::new(0..1_000_000);
        (0..1000)
            .map(|n| n * 1000)
            .for_each(|due| backlog.add(due..due + wait(due)));
        backlog.keeps_growing(1000)
    }

    #[test]
    fn only_a_steady_rise_is_saturation() {
        assert!(keeps_growing(|due| due / 5));
        assert!(!keeps_growing(|_| 50_000), "a long but level queue");
        assert!(
            !keeps_growing(|due| if due > 750_000 { 250_000 } else { 0 }),
            "one late stall"
        );
        assert!(!keeps_growing(|due| due / 100), "within chance");
    }
}
