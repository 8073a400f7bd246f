//! What the operating system adds to starting a thread: its CPUs, and a limit on their number.

use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[cfg(all(target_os = "linux", not(loom)))]
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// The CPUs that a thread may use. On Linux a new thread inherits those of its starter.
pub(crate) struct Affinity(#[cfg(all(target_os = "linux", not(loom)))] Option<CpuSet>);

#[cfg(all(target_os = "linux", not(loom)))]
impl Affinity {
    pub(crate) fn current() -> Self {
        Self(sched_getaffinity(None).ok())
    }

    /// Gives the calling thread these CPUs while `spawn`, which does not panic, runs. Setting them
    /// on the new thread instead would undo what a factory does there.
    pub(crate) fn during<R>(&self, spawn: impl FnOnce() -> R) -> R {
        let borrow = |(wanted, own)| wanted != own && sched_setaffinity(None, &wanted).is_ok();
        let borrowed = self.0.zip(Self::current().0).filter(|&sets| borrow(sets));
        let result = spawn();
        // This fails only if those CPUs have gone meanwhile.
        borrowed.inspect(|(_, own)| _ = sched_setaffinity(None, own));
        result
    }
}

#[cfg(not(all(target_os = "linux", not(loom))))]
impl Affinity {
    pub(crate) fn current() -> Self {
        Self()
    }

    pub(crate) fn during<R>(&self, spawn: impl FnOnce() -> R) -> R {
        spawn()
    }
}

static THREADS: AtomicUsize = AtomicUsize::new(0);

/// A thread takes four of the process's memory maps, and the standard library aborts if it cannot
/// make the last two. A fifth of the maps is left to the rest of the program.
static LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let maps = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    maps.trim().parse().unwrap_or(usize::MAX) / 5
});

/// One worker's share of the threads that all pools together may have.
pub(crate) struct Quota(());

impl Quota {
    pub(crate) fn take() -> io::Result<Self> {
        let (limit, add) = (*LIMIT, |it: usize| (it < *LIMIT).then_some(it + 1));
        let taken = THREADS.fetch_update(Relaxed, Relaxed, add);
        taken.map(|_| Self(())).map_err(|_| {
            let message =
                format!("the pools have {limit} threads; raise vm.max_map_count for more");
            io::Error::new(io::ErrorKind::QuotaExceeded, message)
        })
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        THREADS.fetch_sub(1, Relaxed);
    }
}
