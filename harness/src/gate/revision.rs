//! Builds a git revision and the working tree, away from the checkout.
//!
//! Git is given an index and an object store of our own, so it only reads the repository. The two
//! trees are built in turn at one path: they then share their dependencies, and differ in nothing
//! but their sources. Each is written anew, so cargo cannot take the one for the other.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use clap::Args;
use serde::Deserialize;
use tempfile::TempDir;

use super::{BASE, CANDIDATE, SIDES};
use crate::output::tell;

/// What cargo is to build.
#[derive(Args, Debug)]
#[command(next_help_heading = "Building with --base-ref")]
pub(crate) struct Target {
    /// The harness's binary target [default: the one that is running]
    #[arg(long, value_name = "NAME", requires = "base_ref")]
    bin: Option<String>,
    /// The harness's target, if it is an example
    #[arg(
        long,
        value_name = "NAME",
        requires = "base_ref",
        conflicts_with = "bin"
    )]
    example: Option<String>,
    /// The package that holds it
    #[arg(long, short, value_name = "NAME", requires = "base_ref")]
    package: Option<String>,
    /// Features to build it with
    #[arg(long, value_name = "NAME,..", requires = "base_ref")]
    features: Option<String>,
    /// Keep compiled dependencies in DIR for the next gate [default: a temporary folder]
    #[arg(long, value_name = "DIR", requires = "base_ref")]
    build_dir: Option<PathBuf>,
}

/// Holds the trees and the binaries until it is dropped.
#[derive(Debug)]
pub(crate) struct Workshop {
    scratch: TempDir,
    /// The base's.
    pub commit: String,
    top: PathBuf,
    objects: PathBuf,
    /// The current folder, from the top of the checkout.
    prefix: PathBuf,
}

/// Returns what the command printed. Its messages go straight to the user.
fn output(command: &mut Command) -> anyhow::Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed");
    Ok(String::from_utf8(output.stdout)?
        .trim_end_matches('\n')
        .into())
}

impl Workshop {
    pub(crate) fn new(revision: &str) -> anyhow::Result<Self> {
        let ask = |args: &[&str]| output(Command::new("git").arg("rev-parse").args(args));
        let top = ask(&["--show-toplevel"]).context("--base-ref works inside a git checkout")?;
        let commit = format!("{revision}^{{commit}}");
        let Ok(commit) = ask(&["--verify", "--quiet", "--end-of-options", &commit]) else {
            bail!("git knows no revision `{revision}`; in a shallow clone, fetch it first");
        };
        let scratch = TempDir::with_prefix("poolbench-")?;
        fs::create_dir(scratch.path().join("objects"))?;
        Ok(Self {
            scratch,
            commit,
            top: top.into(),
            objects: std::path::absolute(ask(&["--git-path", "objects"])?)?,
            prefix: ask(&["--show-prefix"])?.into(),
        })
    }

    /// Where a side's binary is once it is built.
    pub(crate) fn binary(&self, side: usize) -> PathBuf {
        let path = self.scratch.path().join(SIDES[side]);
        path.with_extension(env::consts::EXE_EXTENSION)
    }

    /// Builds the base and, if it is wanted as the candidate, the working tree.
    pub(crate) fn build(&self, target: &Target, working_tree: bool) -> anyhow::Result<()> {
        let parent = target.build_dir.as_deref().unwrap_or(self.scratch.path());
        // In a folder of its own, cargo cannot take the base's output for the user's later on.
        let dir = std::path::absolute(parent.join("poolbench-build"))?;
        let lock = fs::create_dir_all(&dir).and_then(|()| File::create(dir.join("gate.lock")));
        let lock = lock.with_context(|| format!("cannot write to {}", dir.display()))?;
        lock.lock()?;
        fs::write(dir.join(".gitignore"), "*\n")?;

        tell(&format!("Building the base from {:.12}.", self.commit));
        self.git(&self.top, &["read-tree", &self.commit])?;
        self.build_index(target, &dir, BASE)?;
        if working_tree {
            tell("Building the candidate from the working tree.");
            self.git(&self.top, &["read-tree", "HEAD"])?;
            self.git(&self.top, &["add", "--all"])?;
            self.build_index(target, &dir, CANDIDATE)?;
        }
        Ok(())
    }

    fn git(&self, work_tree: &Path, args: &[&str]) -> anyhow::Result<()> {
        let mut git = Command::new("git");
        git.current_dir(&self.top)
            .env("GIT_INDEX_FILE", self.scratch.path().join("index"))
            .env("GIT_OBJECT_DIRECTORY", self.scratch.path().join("objects"))
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &self.objects)
            .env("GIT_WORK_TREE", work_tree)
            .args(["-c", "core.splitIndex=false"]);
        output(git.args(args)).map(drop)
    }

    fn build_index(&self, target: &Target, dir: &Path, side: usize) -> anyhow::Result<()> {
        let tree = self.scratch.path().join("tree");
        let build = || {
            fs::create_dir_all(tree.join(&self.prefix))?;
            self.git(&tree, &["checkout-index", "--all"])?;
            let built = target.build(&tree.join(&self.prefix), dir)?;
            fs::copy(built, self.binary(side))?;
            anyhow::Ok(fs::remove_dir_all(&tree)?)
        };
        build().with_context(|| format!("cannot build the {}", SIDES[side]))
    }
}

impl Target {
    /// Cargo's flag for the target, and its name.
    fn selection(&self) -> anyhow::Result<(&'static str, String)> {
        Ok(match (&self.bin, &self.example) {
            (Some(name), _) => ("--bin", name.clone()),
            (_, Some(name)) => ("--example", name.clone()),
            (None, None) => {
                let own = env::current_exe()?;
                let is_example = own.parent().is_some_and(|dir| dir.ends_with("examples"));
                let name = own.file_stem().unwrap_or_default().display().to_string();
                (if is_example { "--example" } else { "--bin" }, name)
            }
        })
    }

    /// Returns the path of the binary.
    fn build(&self, source: &Path, dir: &Path) -> anyhow::Result<PathBuf> {
        #[derive(Deserialize)]
        struct Message {
            executable: PathBuf,
        }
        let (kind, name) = self.selection()?;
        let mut cargo = Command::new("cargo");
        cargo
            .current_dir(source)
            .env("CARGO_TARGET_DIR", dir)
            .env("CARGO_BUILD_BUILD_DIR", dir)
            .args([
                "build",
                "--release",
                "--message-format=json-render-diagnostics",
            ])
            .arg(format!("{kind}={name}"))
            .args(self.package.iter().map(|name| format!("--package={name}")))
            .args(
                self.features
                    .iter()
                    .map(|names| format!("--features={names}")),
            );
        let messages = output(&mut cargo)?;
        let built = (messages.lines().rev()).find_map(|line| serde_json::from_str(line).ok());
        let Message { executable } = built.context("cargo built no binary")?;
        Ok(executable)
    }
}
