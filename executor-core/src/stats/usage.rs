//! How a thread has spent its time: on a core, waiting for one, or waiting for something else.

use std::time::Duration;

/// Totals of the calling thread. What the system does not tell is `None`.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) cpu: Option<Duration>,
    /// Ready to run, while other threads had the cores.
    pub(super) core_wait: Option<Duration>,
}

impl Usage {
    pub(super) fn since(self, earlier: Self) -> Self {
        let gain = |now: Option<Duration>, then| Some(now?.saturating_sub(then?));
        Self {
            cpu: gain(self.cpu, earlier.cpu),
            core_wait: gain(self.core_wait, earlier.core_wait),
        }
    }

    #[cfg(not(all(target_os = "linux", not(miri))))]
    pub(super) fn now() -> Self {
        Self::default()
    }

    /// The wait for a core comes from a file, which takes microseconds to read. It cannot have grown
    /// while the thread ran, so it is read only after the thread has been off its core. The file is
    /// not kept open, since a descriptor for each worker could use up the program's own.
    #[cfg(all(target_os = "linux", not(miri)))]
    pub(super) fn now() -> Self {
        use std::{cell::Cell, time::Instant};

        use rustix::time::{ClockId, clock_gettime};

        /// Less time off the core than this is the error of reading two clocks.
        const UNINTERRUPTED: Duration = Duration::from_micros(10);
        thread_local!(static LAST_READ: Cell<Option<(Instant, Usage)>> = const { Cell::new(None) });

        // It goes round again to see that the thread kept its core while it read.
        let mut usage = Self::default();
        for _ in 0..3 {
            let now = Instant::now();
            usage.cpu = clock_gettime(ClockId::ThreadCPUTime).try_into().ok();
            if let Some((then, last)) = LAST_READ.get()
                && now - then < usage.since(last).cpu.unwrap_or_default() + UNINTERRUPTED
            {
                usage.core_wait = last.core_wait;
                break;
            }
            let figures = std::fs::read_to_string("/proc/thread-self/schedstat");
            let nanos = |figures: String| figures.split(' ').nth(1)?.parse().ok();
            usage.core_wait = figures.ok().and_then(nanos).map(Duration::from_nanos);
            LAST_READ.set(Some((now, usage)));
        }
        usage
    }
}
