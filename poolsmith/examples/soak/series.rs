//! A periodic task beside a round's traffic. Its runs have no slots in the ledger, so it counts them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use poolsmith::{Periodic, ThreadPool};

pub(crate) struct Series {
    periodic: Periodic,
    runs: Arc<AtomicU64>,
}

impl Series {
    pub(crate) fn start(pool: &ThreadPool, period: Duration) -> Self {
        let (runs, mut own) = (Arc::new(AtomicU64::new(0)), 0);
        let shared = Arc::clone(&runs);
        let periodic = pool.task().every(period, move || {
            own += 1;
            assert_eq!(shared.fetch_add(1, SeqCst) + 1, own, "two runs overlap");
        });
        let periodic = periodic.expect("the pool is new");
        Self { periodic, runs }
    }

    pub(crate) fn cancel(&self) {
        self.periodic.cancel();
    }

    /// For a pool that has terminated.
    pub(crate) fn runs(&self) -> u64 {
        assert_eq!(
            Arc::strong_count(&self.runs),
            1,
            "a series kept its closure"
        );
        self.runs.load(SeqCst)
    }
}
