//! What queueing theory predicts for Poisson arrivals, exponential service and a fixed pool that
//! turns tasks away when it is full: the M/M/c/K queue. With no queue it is Erlang's loss system.

use statrs::distribution::{Discrete, Poisson};

use super::{Group, Row};
use crate::plan::{Arrivals, Clock, Service};
use crate::store::Run;

/// Those that give each slot to any task.
const PLAIN_QUEUES: [&str; 7] = [
    "array",
    "linked",
    "priority",
    "synchronous",
    "crossbeam",
    "flume",
    "concurrent-queue",
];
/// Longer queues than this are left unchecked; a short trial does not settle in them anyway.
const LONGEST_QUEUE: usize = 100_000;
/// The most that a queue may lose to wake-ups alone, for the model to describe it.
const MOST_WAKE_LOSS: f64 = 0.01;
/// The share of the measured time that a queue may still take to settle after the warm-up.
const MOST_SETTLING: f64 = 0.1;

#[derive(Debug)]
pub(crate) struct Prediction {
    /// Arrivals in one mean service time.
    pub erlangs: f64,
    pub loss_ratio: f64,
    /// Of the tasks that were let in, in mean service times.
    pub wait: f64,
    threads: usize,
    /// The chance that an arrival is let in and has to wait for this many tasks to finish.
    ahead: Vec<f64>,
}

/// The model, fed with the rate and the service time that one row achieved.
#[derive(Debug)]
pub(crate) struct Fit {
    pub prediction: Prediction,
    pub service_us: f64,
    /// Which of the model's assumptions the row breaks. That never depends on its loss or wait.
    pub flaw: Option<&'static str>,
}

impl Fit {
    /// `None` if the load or the pool is of another kind than the model's.
    pub(crate) fn new(run: &Run, group: &Group<'_>, row: &Row<'_>) -> Option<Self> {
        let (load, pool, total) = (group.load, row.pool, &row.total);
        let applies = matches!(load.arrivals, Arrivals::Poisson { .. })
            && load.has_known_service()
            && matches!(&load.classes[..], [class] if class.service == Service::Exponential)
            && (load.backend, load.clients.key(), pool.start_within) == (None, None, None)
            && pool.core_threads == pool.max_threads
            && pool.slots() <= LONGEST_QUEUE
            && PLAIN_QUEUES.contains(&pool.queue.as_str())
            && ["abort", "discard"].contains(&pool.policy.as_str());
        if !applies {
            return None;
        }
        let (threads, slots, method) = (pool.max_threads, pool.slots(), &run.design.method);
        let rate = total.all.counts.offered as f64 / total.measured_s;
        // A pool that completed nothing achieved no service time, and must not escape by that.
        let planned_us = load.mean_service().as_secs_f64() * 1e6;
        let service_us = total.all.service_mean_us().unwrap_or(planned_us);
        let prediction = Prediction::new(threads, slots, rate * service_us / 1e6);

        // In the model an idle worker takes a task at once. A real task holds a slot until the
        // worker has woken, which makes the slots a loss system of their own. The timer's error
        // stands in for that time, since the pool has no part in it.
        let simulated =
            (run.hosts[group.host].overheads).filter(|_| group.source == Clock::Virtual);
        let wake_us = simulated.map_or(total.timer_error_us, |it| it.wake_ns as f64 / 1e3);
        let wake_ups = Prediction::new(slots.max(1), 0, rate * wake_us / 1e6);
        let settling_s = prediction.settling_time() * service_us / 1e6;
        let cores = load.cores.unwrap_or(run.hosts[group.host].machine.cores);
        let measured = load.measured(method);
        let flaw = if load.cpu_share() > 0.0 && threads > cores {
            Some("its threads share cores")
        } else if slots > 0 && wake_ups.loss_ratio > MOST_WAKE_LOSS {
            Some("its queue can fill while a worker wakes")
        } else if settling_s
            > (measured.start + (measured.end - measured.start).mul_f64(MOST_SETTLING))
                .as_secs_f64()
        {
            Some("its queue needs longer to settle")
        } else {
            None
        };
        Some(Self {
            prediction,
            service_us,
            flaw,
        })
    }
}

impl Prediction {
    fn new(threads: usize, slots: usize, erlangs: f64) -> Self {
        // The odds of each number of tasks in the pool, as logarithms, lest they overflow.
        let step = |odds: &mut f64, tasks: usize| {
            *odds += if tasks == 0 {
                0.0
            } else {
                (erlangs / tasks.min(threads) as f64).ln()
            };
            Some(*odds)
        };
        let odds: Vec<f64> = (0..=threads + slots).scan(0.0, step).collect();
        let highest = odds.iter().copied().fold(f64::MIN, f64::max);
        let weights: Vec<f64> = odds.iter().map(|odds| (odds - highest).exp()).collect();
        let total: f64 = weights.iter().sum();
        let loss_ratio = weights[threads + slots] / total;
        let queued: f64 = weights[threads..]
            .iter()
            .zip(0..)
            .map(|(w, n)| w * f64::from(n))
            .sum();
        let free: f64 = weights[..threads].iter().sum();
        let ahead = [free]
            .into_iter()
            .chain(weights[threads..threads + slots].iter().copied());
        // Little's law.
        Self {
            erlangs,
            loss_ratio,
            wait: queued / total / (erlangs * (1.0 - loss_ratio)),
            threads,
            ahead: ahead.map(|weight| weight / total).collect(),
        }
    }

    /// Roughly the mean service times in which an empty queue reaches its mean length: by the
    /// excess of arrivals or by a random walk, whichever is sooner.
    fn settling_time(&self) -> f64 {
        let threads = self.threads as f64;
        let queued = self.wait * self.erlangs * (1.0 - self.loss_ratio);
        queued / (self.erlangs - threads).max((self.erlangs + threads) / queued)
    }

    /// The share of the offered tasks that are done within `time` mean service times.
    pub(crate) fn on_time_ratio(&self, time: f64) -> f64 {
        // A full pool finishes tasks as a Poisson process. Each such tick moves a waiting task up,
        // and ends a running one with a chance of one in `threads`.
        let ticks = time * self.threads as f64;
        let Ok(chances) = Poisson::new(ticks) else {
            return 0.0;
        };
        let (mut running, mut done, mut on_time) = (0.0, 0.0, 0.0);
        for tick in 0..(ticks + 10.0 * ticks.sqrt() + 20.0) as usize {
            let ending = running / self.threads as f64;
            running += self.ahead.get(tick).unwrap_or(&0.0) - ending;
            done += ending;
            on_time += done * chances.pmf(tick as u64);
        }
        on_time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn predictions_match_known_values() {
        let close = |found: f64, known: f64| (found - known).abs() < 0.0005;
        let erlang_b = Prediction::new(4, 0, 2.0);
        assert!(close(erlang_b.loss_ratio, 2.0 / 21.0) && erlang_b.wait == 0.0);
        let bounded = Prediction::new(2, 4, 1.8);
        assert!(close(bounded.loss_ratio, 0.1127) && close(bounded.wait, 0.788));
        // M/M/1 at half load waits for one service time.
        assert!(close(Prediction::new(1, 50_000, 0.5).wait, 1.0));
        // Its latency is exponential, and with a hand-off latency is the service time.
        let within = |mean: f64| 1.0 - (-3.0 / mean).exp();
        assert!(close(
            Prediction::new(1, 500, 0.5).on_time_ratio(3.0),
            within(2.0)
        ));
        assert!(close(
            erlang_b.on_time_ratio(3.0),
            within(1.0) * 19.0 / 21.0
        ));
        assert!(close(Prediction::new(1, 50_000, 2.0).loss_ratio, 0.5));
    }

    #[test]
    fn an_overloaded_queue_settles_when_the_excess_has_filled_it() {
        assert!((Prediction::new(1, 1000, 3.0).settling_time() - 500.0).abs() < 1.0);
        assert_eq!(Prediction::new(4, 0, 9.0).settling_time(), 0.0);
    }
}
