//! Counting workers, and starting, retrying and joining their threads.

mod control;
mod handover;
mod retries;
mod roster;
mod system;

pub(crate) use control::Control;
pub(crate) use handover::Handover;
pub(crate) use retries::{Reservation, Retries};
pub(crate) use roster::Roster;
pub(crate) use system::{Affinity, Quota};
