//! Workers that wait for their own pool. If all of them did, none would ever go on.
//!
//! So the last one to wait *gives way* if it can: one that waits for room is refused. If it cannot,
//! it unparks one that can. A worker that has been woken does not count, so nobody gives way to one
//! that only lacks a CPU.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Wake;

use crate::sync::{Deadline, Mutex, Parker, Unparker};

struct Stall {
    unparker: Arc<Unparker>,
    can_give_way: bool,
}

/// By the workers' indices. `workers` is read under the lock, and whoever lowers it then
/// [reviews](Self::review) the stalls.
#[derive(Default)]
pub(crate) struct Stalls(Mutex<BTreeMap<usize, Stall>>);

fn reach(stalls: &BTreeMap<usize, Stall>, workers: usize) -> bool {
    let unwoken = || stalls.values().filter(|it| !it.unparker.has_token());
    stalls.len() >= workers && unwoken().count() >= workers
}

impl Stalls {
    /// Parks a worker once. Returns false instead if it must give way.
    pub(crate) fn park(
        &self,
        (index, parker): (usize, &Parker),
        can_give_way: bool,
        deadline: Deadline,
        workers: impl Fn() -> usize,
    ) -> bool {
        let mut stalls = self.0.lock();
        if can_give_way && reach(&stalls, workers().saturating_sub(1)) && !parker.0.has_token() {
            return false;
        }
        let stall = Stall {
            unparker: Arc::clone(&parker.0),
            can_give_way,
        };
        stalls.insert(index, stall);
        drop(stalls);
        self.review(workers);

        deadline.park_until(|| parker.0.has_token());
        self.0.lock().remove(&index);
        parker.take_token();
        true
    }

    /// Whether at least `workers` are stalled.
    pub(crate) fn reach(&self, workers: usize) -> bool {
        reach(&self.0.lock(), workers)
    }

    /// If all workers are stalled, unparks one that can give way. It then finds itself the last.
    pub(crate) fn review(&self, workers: impl Fn() -> usize) {
        let stalls = self.0.lock();
        if reach(&stalls, workers())
            && let Some(stall) = stalls.values().find(|it| it.can_give_way)
        {
            stall.unparker.wake_by_ref();
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_worker_gives_way_and_only_if_it_has_not_been_woken() {
        let (stalls, parker) = (Stalls::default(), Parker::new());
        let parks = |workers| stalls.park((0, &parker), true, Deadline::now(), move || workers);
        assert!(parks(2) && !parks(1));
        parker.waker().wake();
        assert!(parks(1));
    }
}
