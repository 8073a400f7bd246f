//! The rules for a queue.

mod calls;
mod races;
mod subject;

use poolsmith::WorkQueue;

use crate::rule::Rule;

type Queue = Box<dyn WorkQueue>;

#[rustfmt::skip] // Reads as a table.
pub(crate) const RULES: &[Rule<Queue>] = &[
    ("it holds what it accepts, up to its capacity", calls::fills_and_drains),
    ("an expired task comes out like any other", calls::keeps_expired),
    ("a worker may leave unless a task was accepted for it", calls::lets_workers_leave),
    ("`evict` returns the one task that it removes", calls::evicts),
    ("`purge` returns the tasks that it removes, all spent", calls::purges),
    ("`offer_beyond` goes no further than it is told", calls::offers_beyond),
    ("`set_capacity` keeps every task, and does what it says", calls::resizes),
    ("racing offers take exactly the slots there are", races::offers),
    ("racing polls get each task once", races::polls),
    ("`purge` and `set_capacity` hide no task from other threads", races::upkeep),
    ("every task has one fate in a pool", races::pools),
];
