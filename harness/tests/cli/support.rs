//! A scratch folder to run commands in, and readers for what they write.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::{NamedTempFile, TempDir};

pub(crate) const POOLBENCH: &str = env!("CARGO_BIN_EXE_poolbench");
const WATCHDOG: Duration = Duration::from_secs(180);

/// Trials that are over at once. The long drain is for a loaded machine; it is not waited out.
pub(crate) const QUICK: &str = "trials = 2\nduration = '40ms'\nwarmup = '0s'\ndrain = '60s'\n";

pub(crate) struct Sandbox(TempDir);

pub(crate) struct Running {
    child: Child,
    output: [NamedTempFile; 2],
}

#[derive(Debug)]
pub(crate) struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Row(HashMap<String, String>);

#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(started.elapsed() < WATCHDOG, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn with_plan(plan: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("plan.toml", plan);
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Tests run beside each other, so the machine is always too busy for sound trials.
    pub(crate) fn start<'a>(
        &self,
        program: impl AsRef<Path>,
        args: impl IntoIterator<Item = &'a str>,
    ) -> Running {
        let mut args = Vec::from_iter(args);
        if matches!(args.first(), Some(&("sweep" | "tune"))) {
            args.insert(1, "--keep-spoiled");
        }
        self.start_as_typed(program, args)
    }

    pub(crate) fn start_as_typed<'a>(
        &self,
        program: impl AsRef<Path>,
        args: impl IntoIterator<Item = &'a str>,
    ) -> Running {
        let output = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.0).stdin(Stdio::null());
        command
            .stdout(output[0].reopen().unwrap())
            .stderr(output[1].reopen().unwrap());
        Running {
            child: command.spawn().unwrap(),
            output,
        }
    }

    /// Runs poolbench with the words of `line`.
    pub(crate) fn run(&self, line: &str) -> Ended {
        self.start(POOLBENCH, line.split_whitespace()).wait()
    }

    pub(crate) fn rows(&self, name: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader.deserialize().map(|row| Row(row.unwrap())).collect()
    }
}

impl Running {
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn wait(mut self) -> Ended {
        let status = wait_for("the command to end", || self.child.try_wait().unwrap());
        let [stdout, stderr] = self
            .output
            .each_ref()
            .map(|file| fs::read_to_string(file).unwrap());
        Ended {
            status,
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

impl Ended {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.status.code(),
            Some(code),
            "{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in:\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    pub(crate) fn tells(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in:\n{}",
            self.stderr
        );
        self
    }
}

impl Row {
    pub(crate) fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    #[track_caller]
    pub(crate) fn number(&self, column: &str) -> f64 {
        self.text(column)
            .parse()
            .unwrap_or_else(|_| panic!("no number for {column} in {self:?}"))
    }

    #[track_caller]
    pub(crate) fn assert_balanced(&self) {
        let fates = ["completed", "rejected", "discarded", "failed", "unfinished"];
        assert_eq!(
            self.number("offered"),
            fates.iter().map(|fate| self.number(fate)).sum::<f64>()
        );
        assert!(self.number("ran_in_caller") <= self.number("completed"));
    }
}

/// One of this crate's examples, which `cargo test` builds unless it is told to build less.
pub(crate) fn example(name: &str) -> PathBuf {
    let path = Path::new(POOLBENCH).with_file_name("examples").join(name);
    let path = path.with_extension(std::env::consts::EXE_EXTENSION);
    assert!(
        path.exists(),
        "build {name} first: cargo build -p poolbench --examples"
    );
    path
}
