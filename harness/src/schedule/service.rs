//! Draws each task's class and service time.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_distr::{Exp1, LogNormal};

use super::Random;
use crate::plan::{Class, Service};

pub(super) struct Mix<'a> {
    classes: &'a [Class],
    shares: WeightedIndex<f64>,
    /// Each class's mean in nanoseconds, and its distribution if that takes time to make.
    lengths: Vec<(f64, Option<LogNormal<f64>>)>,
}

impl<'a> Mix<'a> {
    pub(super) fn new(classes: &'a [Class]) -> Self {
        let shares = WeightedIndex::new(classes.iter().map(|class| class.share));
        let lognormal = |class: &Class| match class.service {
            Service::Lognormal { cv } => LogNormal::from_mean_cv(1.0, cv).ok(),
            _ => None,
        };
        Self {
            classes,
            lengths: classes
                .iter()
                .map(|it| (it.mean.as_nanos() as f64, lognormal(it)))
                .collect(),
            shares: shares.expect("a checked plan has positive shares"),
        }
    }

    #[inline(always)]
    pub(super) fn class(&self, random: &mut Random) -> usize {
        match self.classes {
            [_] => 0,
            _ => random.sample(&self.shares),
        }
    }

    #[inline(always)]
    pub(super) fn service_ns(&self, class: usize, random: &mut Random) -> f64 {
        let (class, (mean_ns, lognormal)) = (&self.classes[class], self.lengths[class]);
        let times_mean = match class.service {
            Service::Constant | Service::Recorded => 1.0,
            Service::Exponential => random.sample(Exp1),
            Service::Lognormal { .. } => {
                random.sample(lognormal.expect("a checked plan has a valid cv"))
            }
            Service::Bimodal {
                slow_share,
                slow_factor,
            } => {
                let fast = 1.0 / (1.0 + slow_share * (slow_factor - 1.0));
                if random.random_bool(slow_share) {
                    fast * slow_factor
                } else {
                    fast
                }
            }
        };
        times_mean * mean_ns
    }
}
