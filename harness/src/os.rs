//! Every call that depends on the operating system. What one does not offer is not measured.

use std::process::{Child, Command};
use std::{env, fs, io, path::PathBuf, thread, time::Duration};

/// Cores that this process may use, within its affinity and quota.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The container's CPU quota, in cores.
pub(crate) fn cpu_quota() -> Option<f64> {
    let limit = fs::read_to_string("/sys/fs/cgroup/cpu.max").ok()?;
    let (quota, period) = limit.trim().split_once(' ')?;
    Some(quota.parse::<f64>().ok()? / period.parse::<f64>().ok()?)
}

/// `getrusage` will not do: on Linux its peak survives `exec`, so it would be the parent's.
pub(crate) fn peak_rss_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    peak.trim().strip_suffix(" kB")?.parse().ok()
}

/// CPU time used so far by all threads of this process but the calling one.
pub(crate) fn cpu_time_of_other_threads() -> Option<Duration> {
    #[cfg(unix)]
    {
        use nix::time::ClockId;
        let own = Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().ok()?);
        Some(Duration::from(ClockId::CLOCK_PROCESS_CPUTIME_ID.now().ok()?).saturating_sub(own))
    }
    #[cfg(not(unix))]
    None
}

/// Linux lets sleeps run 50 µs late by default. Threads started after this call do not.
pub(crate) fn sharpen_timers() {
    // If it is refused, the lag shows in the results.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_timerslack(1);
}

/// The program that is running. On Linux it stays that program even if its file is replaced, as a
/// rebuild during a long run does.
pub(crate) fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        env::current_exe()
    }
}

/// Keeps the terminal's Ctrl-C from the child, and lets [`kill`] reach what the child starts.
pub(crate) fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// Kills a child that was started [`in_own_group`] and has not been waited for.
pub(crate) fn kill(child: &mut Child) {
    // Either call fails only if there is nothing left to kill.
    #[cfg(unix)]
    let _ = nix::sys::signal::killpg(
        nix::unistd::Pid::from_raw(child.id().cast_signed()),
        nix::sys::signal::Signal::SIGKILL,
    );
    let _ = child.kill();
}
