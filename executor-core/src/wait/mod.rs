//! How a thread waits: it spins for as long as that pays, and then it parks.

mod park;
mod spin;

pub(crate) use park::{Deadline, thread_waker};
pub(crate) use spin::{Habit, Spin, cpus, shares_cpu};
