//! Samples the JDK's pools, each in a JVM of its own that stays up so that its code stays compiled.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::case::{Case, Levels};
use crate::job::Work;
use crate::machine::Process;
use crate::trial::Scale;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/Peers.java");
const CLASSES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers-java");

/// Compiles the Java side. Returns false if there is no JDK.
pub(crate) fn compile() -> Result<bool> {
    match Command::new("javac").args(["-d", CLASSES, SOURCE]).status() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
        status => {
            ensure!(status?.success(), "javac failed");
            Ok(true)
        }
    }
}

pub(crate) struct Jvm {
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    _process: Process,
}

impl Jvm {
    pub(crate) fn start(pool: &str) -> Result<Self> {
        let mut child = Command::new("java")
            // The collector with the best throughput, on a heap that has had its page faults.
            .args(["-XX:+UseParallelGC", "-Xms512m", "-XX:+AlwaysPreTouch"])
            .args(["-cp", CLASSES, "Peers", pool])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start java")?;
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
        ensure!(self.replies.read_line(&mut reply)? > 0, "the JVM ended");
        Ok(reply)
    }
}
