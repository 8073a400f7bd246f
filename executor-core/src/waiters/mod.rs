//! Who waits for the pool: submitters in the line, workers that are stalled, alarms, and accepted
//! tasks that may not enter the queue yet.

mod held;
mod lanes;
mod line;
mod place;
mod schedule;
mod stalls;
mod timer;

pub(crate) use held::{First, Held, Hold, Moved, Taken};
pub(crate) use lanes::Labels;
pub(crate) use line::{Line, Mode, Slots};
pub(crate) use place::{Patience, Place};
pub(crate) use schedule::Schedule;
pub(crate) use stalls::Stalls;
pub(crate) use timer::{Alarm, Timer};
