//! Samples the pools of the JDK and of oneTBB. Each has a process of its own that stays up, so that a
//! JVM's code stays compiled.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::case::{Case, Levels};
use crate::job::Work;
use crate::machine::Process;
use crate::trial::Scale;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");
const CLASSES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers-java");
const PROGRAM: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers-cpp");

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Java,
    Cpp,
}

impl Language {
    /// Compiles this side of the benchmark. If the machine lacks what that takes, it says how to
    /// install it and returns false.
    pub(crate) fn compile(self) -> Result<bool> {
        let (compiler, probe, arguments, advice): (_, &[_], &[_], _) = match self {
            Self::Java => (
                "javac",
                &["--version"],
                &["-d", CLASSES, "Peers.java"],
                "the JDK's pools. Run `micromamba create -p DIR -c conda-forge openjdk=25`, and put DIR/bin on the PATH",
            ),
            Self::Cpp => (
                "c++",
                &[
                    "-E",
                    "-o/dev/null",
                    "-xc++",
                    "-include",
                    "oneapi/tbb/version.h",
                    "/dev/null",
                ],
                &[
                    "-O3",
                    "-std=c++17",
                    "-pthread",
                    "-o",
                    PROGRAM,
                    "peers.cpp",
                    "-ltbb",
                ],
                "oneTBB. On Debian, run `apt-get install g++ libtbb-dev`",
            ),
        };
        let found = Command::new(compiler).args(probe).output();
        let Some(found) = found.ok().filter(|it| it.status.success()) else {
            eprintln!("Skipping {advice}.");
            return Ok(false);
        };
        eprint!("{}", String::from_utf8_lossy(&found.stdout));
        let status = Command::new(compiler)
            .args(arguments)
            .current_dir(SOURCES)
            .status()?;
        ensure!(status.success(), "{compiler} failed");
        Ok(true)
    }

    fn command(self) -> Command {
        if self == Self::Cpp {
            return Command::new(PROGRAM);
        }
        let mut java = Command::new("java");
        // The collector with the best throughput, on a heap that has had its page faults.
        java.args(["-XX:+UseParallelGC", "-Xms512m", "-XX:+AlwaysPreTouch"])
            .args(["-cp", CLASSES, "Peers"]);
        java
    }
}

pub(crate) struct Sampler {
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    _process: Process,
}

impl Sampler {
    pub(crate) fn start(language: Language, pool: &str) -> Result<Self> {
        let mut child = (language.command())
            .arg(pool)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {pool}"))?;
        Ok(Self {
            requests: child.stdin.take().expect("piped"),
            replies: BufReader::new(child.stdout.take().expect("piped")),
            _process: Process(child),
        })
    }

    /// Returns the line of figures for a sample of this length.
    pub(crate) fn sample(&mut self, case: &Case, scale: Scale, length: Duration) -> Result<String> {
        let (load, size) = case.load.parts();
        let (producers, workers) = (case.producers, case.workers);
        let capacity = case.queue.capacity().unwrap_or(i32::MAX as usize);
        let distinct = case.queue.levels() == Some(Levels::Distinct);
        let (steps, sleep) = match Work::of(case.service, scale.steps_per_micro) {
            Work::Spin { steps } => (steps, 0),
            Work::Sleep { millis } => (0, millis),
            _ => (0, 0),
        };
        let nanos = length.as_nanos();
        writeln!(
            self.requests,
            "{load} {size} {producers} {workers} {capacity} {distinct} {steps} {sleep} {nanos}"
        )?;
        let mut reply = String::new();
        ensure!(self.replies.read_line(&mut reply)? > 0, "its process ended");
        Ok(reply)
    }
}
