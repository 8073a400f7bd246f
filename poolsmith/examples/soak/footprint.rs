//! The memory and the threads that the process holds.

use std::alloc::System;
use std::num::NonZero;
use std::thread;
use std::time::{Duration, Instant};

use cap::Cap;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

/// What the process may keep for good: `arc-swap` reuses about 200 bytes for each thread that has
/// called a policy, and some 300 of them are alive at once.
const HEAP_SLACK: usize = 80 * 1024;
const GRACE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Footprint {
    heap_bytes: usize,
    /// `None` where the system does not tell.
    threads: Option<NonZero<usize>>,
}

impl Footprint {
    pub(crate) fn now() -> Self {
        let threads = num_threads::num_threads();
        let heap_bytes = HEAP.allocated();
        Self {
            heap_bytes,
            threads,
        }
    }

    /// The kernel lists a thread for a moment after it was joined, so this looks more than once.
    pub(crate) fn regained(&self) -> Result<(), String> {
        let began = Instant::now();
        loop {
            let now = Self::now();
            if now.threads == self.threads && now.heap_bytes <= self.heap_bytes + HEAP_SLACK {
                return Ok(());
            }
            if began.elapsed() > GRACE {
                return Err(format!("a leak: {now:?}, up from {self:?}"));
            }
            thread::sleep(Duration::from_micros(50));
        }
    }
}
