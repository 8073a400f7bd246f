//! 95% confidence intervals over trials.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    /// Of all trials' tasks together.
    pub value: f64,
    /// Low and high. One trial gives none.
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    /// A value without an interval.
    pub(crate) fn bare(value: f64) -> Self {
        let interval = None;
        Self { value, interval }
    }

    /// An estimate of something between zero and `most`, as uncertain as `trials` vary.
    pub(super) fn new(value: f64, trials: &[f64], most: f64) -> Self {
        let around = |margin: f64| ((value - margin).max(0.0), (value + margin).min(most));
        Self {
            value,
            interval: margin(trials).map(around),
        }
    }

    /// From the value to the further end of its interval.
    pub(crate) fn reach(self) -> Option<f64> {
        let (low, high) = self.interval?;
        Some((self.value - low).max(high - self.value))
    }
}

/// Half the width of Student's interval for the mean of `samples`.
pub(super) fn margin(samples: &[f64]) -> Option<f64> {
    let count = samples.len() as f64;
    let t = StudentsT::new(0.0, 1.0, count - 1.0)
        .ok()?
        .inverse_cdf(0.975);
    Some(t * samples.std_dev() / count.sqrt())
}

/// Whether paired `differences` are above zero by more than the noise. One pair cannot tell.
pub(super) fn is_above_zero(differences: &[f64]) -> Option<bool> {
    Some(differences.mean() > margin(differences)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_match_the_table_of_t() {
        // The standard errors are 1 and 1/√2; t is 12.706 for 1 degree of freedom and 2.776 for 4.
        assert!((margin(&[1.0, 3.0]).unwrap() - 12.706).abs() < 0.001);
        assert!((margin(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap() - 2.776 / 2_f64.sqrt()).abs() < 0.001);
        assert_eq!((margin(&[1.0]), margin(&[])), (None, None));
    }

    #[test]
    fn a_difference_counts_only_if_it_is_steady() {
        assert_eq!(is_above_zero(&[1.0, 1.1, 0.9]), Some(true));
        assert_eq!(is_above_zero(&[5.0, -3.0, 1.0]), Some(false));
        assert_eq!(is_above_zero(&[0.0, 0.0]), Some(false));
        assert_eq!(is_above_zero(&[9.0]), None);
    }
}
