//! What passes between the harness and a trial's process.
//!
//! In: a line of JSON (the [`Spec`]), then its tasks in postcard's encoding. The input then stays
//! open, and the trial ends itself if it closes. Out: a line that holds [`MARK`] and the
//! [`Reply`] as JSON. Other lines are the tasks' own output.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use anyhow::{Context, ensure};
use poolsmith::Config;
use serde::{Deserialize, Serialize};

use super::{Calibration, Measurement};
use crate::plan::{Arrivals, Cell, Design, Work};
use crate::schedule::{PlannedTask, Schedule};

/// Raised whenever an older binary would misread a spec or write a reply that this one misreads.
const PROTOCOL: u32 = 1;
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
    /// Whether the measurement gives figures for each class.
    pub by_class: bool,
    pub calibration: Calibration,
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
    pub(crate) fn new(design: &Design, cell: Cell, seed: u32, calibration: Calibration) -> Self {
        let (method, load, pool) = (
            &design.method,
            &design.loads[cell.load],
            &design.pools[cell.pool],
        );
        let schedule = Schedule::new(load, method, seed);
        let in_flight = match load.arrivals {
            Arrivals::Closed { in_flight } => Some(in_flight),
            _ => None,
        };
        let drain = method.drain.unwrap_or_else(|| {
            let window = load.mean_service() * in_flight.unwrap_or(0) as u32;
            let patience = (schedule.end - schedule.warmup).max(Duration::from_secs(1));
            patience + (schedule.longest_service() + window) * 2
        });
        let real = |time: Duration| time.div_f64(load.speedup());
        // Reading the schedule and adding up the results take time too.
        let bookkeeping = Duration::from_micros(5) * schedule.tasks.len() as u32;
        Self {
            protocol: PROTOCOL,
            pool: Config {
                keep_alive: Some(real(pool.keep_alive)),
                block_timeout: pool.block_timeout.map(real),
                ..pool.config()
            },
            producers: load.producers,
            in_flight,
            works: load
                .classes
                .iter()
                .map(|class| class.work.clone())
                .collect(),
            by_class: load.class_names().next().is_some(),
            calibration,
            speedup: load.speedup(),
            warmup: schedule.warmup,
            end: schedule.end,
            drain,
            measures_drain: matches!(load.arrivals, Arrivals::Trace(_)),
            deadline: schedule.end + drain + bookkeeping + method.grace,
            tasks: schedule.tasks,
        }
    }

    pub(super) fn write(&self, output: impl Write) -> io::Result<()> {
        let mut output = io::BufWriter::with_capacity(1 << 16, output);
        serde_json::to_writer(&mut output, self)?;
        writeln!(output)?;
        postcard::to_io(&self.tasks, &mut output).map_err(io::Error::other)?;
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
            protocol == PROTOCOL,
            "this binary speaks trial protocol {PROTOCOL}, not {protocol}"
        );
        let (tasks, _) =
            postcard::from_io((input, &mut [0; 16])).context("the schedule is cut off")?;
        Ok(Self {
            tasks,
            ..serde_json::from_str(&line)?
        })
    }
}
