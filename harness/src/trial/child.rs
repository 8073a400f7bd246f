//! The trial's own process: reads its spec, measures, and replies.
//!
//! What tasks share is leaked, and the process exits without shutting the pool down. So tasks
//! need no reference counts, and a backlog or a stuck worker cannot hold up the result.

use std::io::{self, Write};
use std::sync::Once;
use std::{panic, process, thread};

use super::closed::ClosedLoop;
use super::open::OpenLoop;
use super::spec::{MARK, Reply};
use super::stage::{Driver, Stage};
use super::watch::measure;
use super::{Build, Spec};
use crate::{Harness, limits, os};

/// Runs the trial whose spec is on standard input, and exits.
pub(crate) fn serve(harness: &Harness) -> anyhow::Result<()> {
    let spec = Spec::read(io::stdin().lock())?;
    thread::Builder::new().spawn(|| {
        // The input closes when the harness is gone, however it went.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(2);
    })?;
    report_first_panic_only();
    os::sharpen_timers();
    spec.cores.map_or(Ok(()), os::keep_to)?;
    let stage = Stage::new(spec, harness)?;
    let driver: &dyn Driver = match stage.spec.in_flight {
        Some(in_flight) => Box::leak(Box::new(ClosedLoop::new(stage, in_flight))),
        None => Box::leak(Box::new(OpenLoop::new(stage, limits::BACKLOG))),
    };
    let reply = Reply {
        build: Build::current(),
        measurement: measure(stage, driver)?,
    };
    let mut output = io::stdout().lock();
    writeln!(output, "\n{MARK}{}", serde_json::to_string(&reply)?)?;
    output.flush()?;
    process::exit(0)
}

/// A body that always panics would otherwise flood the terminal, and be timed doing it.
fn report_first_panic_only() {
    static FIRST: Once = Once::new();
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| FIRST.call_once(|| report(panic))));
}
