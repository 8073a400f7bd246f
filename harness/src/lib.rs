//! Measures which thread pool configuration suits a workload.
//!
//! The `poolbench` command is this library with the shipped parts. A `main` of your own can add
//! queues, policies, thread factories and real task bodies, and gets every command:
//!
//! ```no_run
//! use poolbench::Harness;
//! use poolsmith::{Parts, policy::Block};
//! use std::{hint::black_box, process::ExitCode, time::Duration};
//!
//! fn main() -> ExitCode {
//!     let parts = Parts::default().policy("patient", || Block::up_to(Duration::from_millis(5)));
//!     Harness::new(parts)
//!         .work("format", |job| drop(black_box(job.index.to_string())))
//!         .run()
//! }
//! ```
//!
//! Each trial runs in a fresh copy of your program, so `main` should register the same names
//! every time. What it prepares before [`Harness::run`] is not timed.
#![forbid(unsafe_code)]

mod bench;
mod commands;
mod export;
mod gate;
mod html;
mod limits;
mod number;
mod os;
mod output;
mod pilot;
mod plan;
mod schedule;
mod sim;
mod stats;
mod store;
mod text;
mod trace;
mod trial;
mod tune;

use std::{collections::BTreeMap, fmt, process::ExitCode, sync::Arc};

use poolsmith::Parts;

pub use trial::Job;

const BUILT_IN_WORK: [&str; 2] = ["cpu", "sleep"];

/// The `poolbench` command line, with the parts and the kinds of work that plans may name.
#[derive(Clone, Default)]
pub struct Harness {
    parts: Parts,
    works: BTreeMap<String, trial::Body>,
}

impl Harness {
    /// A harness whose plans may name any of `parts`.
    pub fn new(parts: Parts) -> Self {
        Self {
            parts,
            works: BTreeMap::new(),
        }
    }

    /// Registers a task body, which a plan selects with `work = "NAME"`. A task whose body panics
    /// is counted as `failed`.
    ///
    /// # Panics
    ///
    /// If `name` is `cpu` or `sleep`, or is already registered.
    #[must_use]
    pub fn work(mut self, name: &str, body: impl Fn(Job) + Send + Sync + 'static) -> Self {
        assert!(
            !self.work_names().contains(&name),
            "there already is work called `{name}`"
        );
        self.works.insert(name.into(), Arc::new(body));
        self
    }

    /// Runs the command given on the command line. Return the result from `main`.
    #[must_use]
    pub fn run(&self) -> ExitCode {
        commands::run(self)
    }

    fn work_names(&self) -> Vec<&str> {
        BUILT_IN_WORK
            .into_iter()
            .chain(self.works.keys().map(String::as_str))
            .collect()
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Harness").field("parts", &self.parts))
            .field("works", &self.work_names())
            .finish()
    }
}
