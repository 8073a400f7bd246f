//! Gives a case the share of the machine that its setting asks for.

use std::hint::black_box;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, io, process, thread};

use anyhow::{Context, Result};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use crate::case::Setting;

const THIS_THREAD: Pid = Pid::from_raw(0);

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// A command that runs this program again.
pub(crate) fn this_program() -> Result<Command> {
    Ok(benchmark_at(&env::current_exe()?))
}

/// A command that runs a build of this program.
pub(crate) fn benchmark_at(path: &Path) -> Command {
    let mut command = Command::new(path);
    command.arg("--bench");
    command
}

/// A child process that ends when this is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the child has gone already.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Keeps a setting in force, for processes started meanwhile, until it is dropped.
pub(crate) struct Arrangement {
    allowed: CpuSet,
    _neighbour: Option<Process>,
}

impl Arrangement {
    pub(crate) fn new(setting: Setting) -> Result<Self> {
        let allowed = sched_getaffinity(THIS_THREAD)?;
        let mut _neighbour = None;
        match setting {
            Setting::Alone => {}
            Setting::OneCpu => {
                let first = (0..CpuSet::count()).find(|&cpu| allowed.is_set(cpu) == Ok(true));
                let mut one = CpuSet::new();
                one.set(first.context("no CPU is allowed")?)?;
                sched_setaffinity(THIS_THREAD, &one)?;
            }
            Setting::BesideBusyProcess => {
                let child = this_program()?
                    .arg("--spin")
                    .stdin(Stdio::piped())
                    .spawn()?;
                _neighbour = Some(Process(child));
            }
        }
        Ok(Self {
            allowed,
            _neighbour,
        })
    }
}

impl Drop for Arrangement {
    fn drop(&mut self) {
        sched_setaffinity(THIS_THREAD, &self.allowed).expect("these CPUs were allowed before");
    }
}

/// The busy process: takes all cores but one until its parent closes the pipe or dies.
pub(crate) fn spin() -> ! {
    for _ in 1..cores().max(2) {
        thread::spawn(|| {
            loop {
                black_box(());
            }
        });
    }
    io::stdin().lines().for_each(drop);
    process::exit(0)
}
