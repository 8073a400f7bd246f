//! Every call that depends on the operating system. What one does not offer is not measured.

use std::process::{Child, Command};
use std::{env, fs, io, path::PathBuf, thread, time::Duration};

/// Cores that this process may use, within its affinity and quota.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Whether a trial can be given exactly this many.
pub(crate) fn can_run_on(cores: usize) -> bool {
    cores == self::cores() || cores < self::cores() && cfg!(target_os = "linux")
}

/// The CPUs of the calling thread, by number.
fn own_cpus() -> Option<Vec<usize>> {
    #[cfg(target_os = "linux")]
    {
        let own = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).ok()?;
        Some(
            (0..nix::sched::CpuSet::count())
                .filter(|cpu| own.is_set(*cpu) == Ok(true))
                .collect(),
        )
    }
    #[cfg(not(target_os = "linux"))]
    None
}

/// Keeps this thread, and those that it starts, to as many `cores` as it [can](can_run_on).
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn keep_to(cores: usize) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if let Some(cpus) = own_cpus() {
        let mut kept = nix::sched::CpuSet::new();
        cpus.into_iter()
            .take(cores)
            .try_for_each(|cpu| kept.set(cpu))?;
        nix::sched::sched_setaffinity(nix::unistd::Pid::from_raw(0), &kept)?;
    }
    Ok(())
}

/// How many CPUs this thread may run on, and for how long they have been idle in all.
pub(crate) fn idle_time() -> Option<(usize, Duration)> {
    let (cpus, table) = (own_cpus()?, fs::read_to_string("/proc/stat").ok()?);
    let idle = |line: &str| {
        let mut figures = line.strip_prefix("cpu")?.split(' ').map(str::parse::<u64>);
        let is_own = cpus.contains(&(figures.next()?.ok()? as usize));
        // The fourth and fifth are idle and waiting for I/O, in hundredths of a second.
        is_own.then(|| figures.skip(3).take(2).flatten().sum::<u64>())
    };
    let hundredths: u64 = table.lines().filter_map(idle).sum();
    Some((cpus.len(), Duration::from_millis(10 * hundredths)))
}

/// For how long this process's living threads have been ready to run while others had the cores.
pub(crate) fn core_wait() -> Option<Duration> {
    let of_thread = |thread: fs::DirEntry| {
        let figures = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        figures
            .split(' ')
            .nth(1)?
            .parse()
            .ok()
            .map(Duration::from_nanos)
    };
    Some(
        fs::read_dir("/proc/self/task")
            .ok()?
            .flatten()
            .filter_map(of_thread)
            .sum(),
    )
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

pub(crate) fn cpu_time_of_this_thread() -> Option<Duration> {
    #[cfg(unix)]
    return Some(
        nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID
            .now()
            .ok()?
            .into(),
    );
    #[cfg(not(unix))]
    None
}

/// CPU time used so far by all threads of this process but the calling one.
pub(crate) fn cpu_time_of_other_threads() -> Option<Duration> {
    #[cfg(unix)]
    {
        let own = cpu_time_of_this_thread()?;
        let all = nix::time::ClockId::CLOCK_PROCESS_CPUTIME_ID.now().ok()?;
        Some(Duration::from(all).saturating_sub(own))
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
