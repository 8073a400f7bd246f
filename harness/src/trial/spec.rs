//! What passes between the harness and a trial's process.
//!
//! In: a line of JSON (the [`Spec`]), then its tasks in postcard's encoding, and then their
//! details if the protocol has them. The input then stays
//! open, and the trial ends itself if it closes. Out: a line that holds [`MARK`] and the
//! [`Reply`] as JSON. Other lines are the tasks' own output.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use anyhow::{Context, ensure};
use poolsmith::Config;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::misses::Watchlist;
use super::{Calibration, Measurement};
use crate::os;
use crate::plan::{Arrivals, Order, Work};
use crate::schedule::{Details, PlannedTask, Schedule};

/// Raised whenever an older binary would misread a spec or write a reply that this one misreads.
const PROTOCOL: u32 = 2;
/// Serves for a spec without details, cores or a back end, so that the first release can be a base.
const PLAIN_PROTOCOL: u32 = 1;
pub(super) const MARK: &str = "poolbench-trial-reply ";

/// Times are real ones; only the measurement is scaled back by `speedup`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Spec {
    protocol: u32,
    pub pool: Config,
    pub producers: usize,
    /// Set for a closed loop.
    pub in_flight: Option<usize>,
    /// The work of each class.
    pub works: Vec<Work>,
    /// Set if that is fewer than the machine has.
    pub cores: Option<usize>,
    pub backend: Option<usize>,
    #[serde(default)]
    pub watchlist: Watchlist,
    /// Whether the measurement gives figures for each class.
    pub by_class: bool,
    pub calibration: Calibration,
    /// Whether CPU work is to take its time, rather than to be the same work for any two binaries.
    #[serde(default)]
    pub is_clocked: bool,
    pub speedup: f64,
    pub warmup: Duration,
    pub end: Duration,
    pub drain: Duration,
    /// Whether the drain is measured time too, as it is for a trace, which has a natural end.
    pub measures_drain: bool,
    /// Time from the start at which the trial counts as hung.
    pub deadline: Duration,
    #[serde(skip)]
    pub tasks: Vec<PlannedTask>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub build: Build,
    pub measurement: Measurement,
}

/// How a harness binary was built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Build {
    pub version: String,
    pub compiler: String,
    pub profile: String,
    pub optimized: bool,
}

impl Build {
    pub(crate) fn current() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            compiler: env!("POOLBENCH_COMPILER").into(),
            profile: env!("POOLBENCH_PROFILE").into(),
            optimized: env!("POOLBENCH_OPT_LEVEL") != "0",
        }
    }
}

impl Spec {
    pub(crate) fn new(order: Order<'_>, calibration: Calibration) -> Self {
        let schedule = Schedule::new(order.load, order.method, order.seed);
        let mut spec = Self::without_tasks(order, &schedule, calibration);
        spec.drain = spec.drain_for(order, schedule.longest_service());
        // Reading the schedule and adding up the results take time too.
        let bookkeeping = Duration::from_micros(5) * schedule.tasks.len() as u32;
        spec.deadline = spec.end + spec.drain + bookkeeping + order.method.grace;
        spec.tasks = schedule.tasks;
        let is_plain = (spec.cores, spec.backend, spec.pool.start_within) == (None, None, None)
            && !(spec.works.iter()).any(|work| matches!(work, Work::Mixed(_) | Work::Recorded(_)))
            && (spec.tasks.iter()).all(|task| task.details == spec.plain_details(task));
        spec.protocol = if is_plain { PLAIN_PROTOCOL } else { PROTOCOL };
        spec
    }

    /// Leaves out what depends on them too: the drain and the deadline.
    pub(crate) fn without_tasks<T>(
        order: Order<'_>,
        schedule: &Schedule<T>,
        calibration: Calibration,
    ) -> Self {
        let Order { load, pool, .. } = order;
        let real = |time: Duration| time.div_f64(load.speedup());
        Self {
            protocol: PROTOCOL,
            pool: Config {
                keep_alive: Some(real(pool.keep_alive)),
                block_timeout: pool.block_timeout.map(real),
                start_within: pool.start_within.map(real),
                ..pool.config()
            },
            producers: load.producers,
            in_flight: match load.arrivals {
                Arrivals::Closed { in_flight } => Some(in_flight),
                _ => None,
            },
            works: load
                .classes
                .iter()
                .map(|class| class.work.clone())
                .collect(),
            cores: load.cores.filter(|cores| *cores < os::cores()),
            backend: load.backend,
            watchlist: Watchlist::new(order.objective, load),
            by_class: load.class_names().next().is_some(),
            calibration,
            is_clocked: true,
            speedup: load.speedup(),
            warmup: schedule.warmup,
            end: schedule.end,
            drain: Duration::ZERO,
            measures_drain: load.replay().is_some(),
            deadline: Duration::ZERO,
            tasks: Vec::new(),
        }
    }

    /// The time for the backlog to finish, when the longest task takes `longest`.
    pub(crate) fn drain_for(&self, order: Order<'_>, longest: Duration) -> Duration {
        order.method.drain.unwrap_or_else(|| {
            let window = order.load.mean_service().div_f64(self.speedup)
                * self.in_flight.unwrap_or(0) as u32;
            // A task that could still be on time is not given up.
            let allowed =
                order.objective.loosest().unwrap_or_default() + order.load.clients.patience();
            let patience = (self.end - self.warmup).max(Duration::from_secs(1));
            patience.max(allowed.div_f64(self.speedup)) + (longest + window) * 2
        })
    }

    /// What the plain protocol implies.
    fn plain_details(&self, task: &PlannedTask) -> Details {
        Details {
            cpu_share: self.works[usize::from(task.class)].cpu_share() as f32,
            ..Details::default()
        }
    }

    pub(super) fn write(&self, output: impl Write) -> io::Result<()> {
        let mut output = io::BufWriter::with_capacity(1 << 16, output);
        serde_json::to_writer(&mut output, self)?;
        writeln!(output)?;
        postcard::to_io(&self.tasks, &mut output).map_err(io::Error::other)?;
        for task in self
            .tasks
            .iter()
            .filter(|_| self.protocol != PLAIN_PROTOCOL)
        {
            postcard::to_io(&task.details, &mut output).map_err(io::Error::other)?;
        }
        output.flush()
    }

    pub(super) fn read(mut input: impl BufRead) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            protocol: u32,
        }
        let mut line = String::new();
        input.read_line(&mut line)?;
        let Header { protocol } = serde_json::from_str(&line).context("not a trial's spec")?;
        ensure!(
            (PLAIN_PROTOCOL..=PROTOCOL).contains(&protocol),
            "this binary speaks trial protocols up to {PROTOCOL}, not {protocol}"
        );
        let mut spec: Self = serde_json::from_str(&line)?;
        let mut tasks: Vec<PlannedTask> = decode(&mut input)?;
        for task in &mut tasks {
            task.details = match protocol {
                PLAIN_PROTOCOL => spec.plain_details(task),
                _ => decode(&mut input)?,
            };
        }
        spec.tasks = tasks;
        Ok(spec)
    }
}

fn decode<T: DeserializeOwned>(input: impl BufRead) -> anyhow::Result<T> {
    Ok(postcard::from_io((input, &mut [0; 16]))
        .context("the schedule is cut off")?
        .0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Harness;
    use crate::plan::{Cell, Experiment, Source};

    #[test]
    fn a_spec_asks_for_the_later_protocol_only_if_it_needs_it_and_arrives_whole() {
        for (keys, protocol) in [
            (
                "workload = { work = 'cpu' }\nobjective = { latency_p99 = '1s', window = '1s' }",
                1,
            ),
            ("workload = { cpu_share = 0.5 }", 2),
            ("workload = { backend = 2 }", 2),
            ("workload = { class = [{ name = 'a', tag = 7 }] }", 2),
            ("pool = { start_within = '1s' }", 2),
        ] {
            let plan = Source::built_in(keys).plan().unwrap();
            let design = Experiment::new(plan, &Harness::default()).unwrap().design;
            let sent = Spec::new(
                design.order(Cell { load: 0, pool: 0 }, 1),
                Calibration::measure(),
            );
            let mut bytes = Vec::new();
            sent.write(&mut bytes).unwrap();
            let read = Spec::read(&bytes[..]).unwrap();
            assert_eq!(
                (read.protocol, read.tasks),
                (protocol, sent.tasks),
                "{keys}"
            );
        }
    }
}
