//! Starts a trial's process, and sees that it ends.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::spec::{MARK, Reply, Spec};
use crate::os;

/// How long a Ctrl-C may go unnoticed.
const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub(crate) enum TrialError {
    #[error("interrupted")]
    Interrupted,
    #[error("the trial hung, and was killed after {:.1} s", .0.as_secs_f64())]
    Hung(Duration),
    #[error("the trial ended without a result ({0})")]
    Crashed(ExitStatus),
    #[error("the trial's result cannot be read: {0}")]
    Garbled(serde_json::Error),
    #[error("the trial cannot be run: {0}")]
    Io(#[from] io::Error),
    #[error("the trial cannot be simulated: {0}")]
    Unsimulable(String),
}

/// Runs trials in one harness binary. Once one exists, Ctrl-C no longer ends this process: it
/// makes [`run`](Self::run) return [`TrialError::Interrupted`].
#[derive(Debug)]
pub(crate) struct Launcher {
    program: PathBuf,
    interrupted: Arc<AtomicBool>,
}

impl Launcher {
    pub(crate) fn new(program: PathBuf) -> io::Result<Self> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self {
            program,
            interrupted,
        })
    }

    /// Runs trials in the binary that is running now.
    pub(crate) fn own() -> io::Result<Self> {
        Self::new(os::own_program()?)
    }

    /// Set by Ctrl-C.
    pub(crate) fn interrupted(&self) -> &AtomicBool {
        &self.interrupted
    }

    pub(crate) fn run(&self, spec: &Spec) -> Result<Reply, TrialError> {
        let mut command = Command::new(&self.program);
        command
            .arg("trial")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = os::in_own_group(&mut command).spawn()?;
        let mut input = child.stdin.take().expect("stdin is piped");
        let output = child.stdout.take().expect("stdout is piped");
        let (sender, receiver) = mpsc::channel();
        // Not scoped: a process that a task started and detached may hold the pipe open.
        thread::Builder::new().spawn(move || sender.send(find_reply(output)))?;
        let reply = thread::scope(|scope| {
            // If the child does not take its spec, the missing reply says more than this error.
            scope.spawn(|| spec.write(&mut input));
            let reply = self.wait(&receiver, spec.deadline);
            if matches!(reply, Ok(None)) {
                // A process closes its output just before it has a status to report.
                thread::sleep(POLL);
            }
            os::kill(&mut child);
            reply
        });
        let status = child.wait()?;
        let reply = reply?.ok_or(TrialError::Crashed(status))?;
        serde_json::from_str(&reply).map_err(TrialError::Garbled)
    }

    fn wait<T>(
        &self,
        reply: &mpsc::Receiver<Option<T>>,
        limit: Duration,
    ) -> Result<Option<T>, TrialError> {
        let started = Instant::now();
        while !self.interrupted.load(Relaxed) {
            match reply.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) if started.elapsed() < limit => {}
                Err(RecvTimeoutError::Timeout) => return Err(TrialError::Hung(limit)),
                reply => return Ok(reply.ok().flatten()),
            }
        }
        Err(TrialError::Interrupted)
    }
}

fn find_reply(output: impl Read) -> Option<String> {
    let mut lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| Some(str::from_utf8(&line).ok()?.strip_prefix(MARK)?.to_owned()))
}
