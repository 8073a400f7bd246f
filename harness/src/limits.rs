//! The stated limits. Past one, the harness refuses before it measures anything.

use std::time::Duration;

pub(crate) const PLAN_BYTES: u64 = 1 << 20;
/// Configurations times loads, before invalid and equal ones are skipped.
pub(crate) const CELLS: usize = 100_000;
pub(crate) const TRIALS_PER_CELL: u32 = 1_000;
pub(crate) const TRIALS: usize = 1_000_000;
pub(crate) const PRODUCERS: usize = 1_024;
pub(crate) const TASKS_PER_TRIAL: usize = crate::trace::MAX_ROWS;
/// Queued tasks at which a trial stops offering more.
pub(crate) const BACKLOG: usize = 4_000_000;
/// Any one duration in a plan, and the length of one trial.
pub(crate) const TIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// The length of a simulated trial that no plan states, and of a simulated replay.
pub(crate) const SIMULATED_TIME: Duration = Duration::from_secs(3650 * 24 * 3600);
pub(crate) const CORES: usize = 4_096;
pub(crate) const RETRIES: u32 = 20;
/// Of the objective, in one trial.
pub(crate) const WINDOWS: f64 = 100_000.0;
