//! Who waits for the pool: submitters in the line, workers that are stalled, and alarms.

mod lanes;
mod line;
mod place;
mod stalls;
mod timer;

pub(crate) use line::{Line, Mode, Slots};
pub(crate) use place::{Patience, Place};
pub(crate) use stalls::Stalls;
pub(crate) use timer::{Alarm, Timer};
