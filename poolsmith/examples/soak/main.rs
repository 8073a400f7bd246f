//! A soak test: `cargo run --release -p poolsmith --example soak -- TASKS [SEED]`.
//!
//! Each round builds a pool from the next queue, policy and growth mode, and drives it from several
//! threads, or from hundreds, with random calls, deadlines, resizes, cancels, panics and a shutdown.
//! In some rounds start hooks fail. The run fails unless every task has exactly one fate, every
//! round ends, and memory and threads return to where they began.
//! The seed fixes the pools and the calls, but not how the threads interleave.

mod bursts;
mod footprint;
mod ledger;
mod ordered;
mod plan;
mod round;
mod series;
mod submitter;

use std::num::NonZero;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, panic, process, thread};

use poolsmith::Stats;

use footprint::Footprint;
use ledger::Ledger;
use plan::Plan;

/// A round takes a fraction of a second. One that takes this long hangs.
const PATIENCE: Duration = Duration::from_secs(60);

fn main() {
    let numbers: Result<Vec<u64>, _> = env::args().skip(1).map(|it| it.parse()).collect();
    let (tasks, seed) = match numbers.as_deref() {
        Ok(&[tasks]) => (tasks, fastrand::u64(..)),
        Ok(&[tasks, seed]) => (tasks, seed),
        _ => {
            eprintln!("usage: soak TASKS [SEED], both whole numbers, such as: soak 50000000 1");
            process::exit(2);
        }
    };
    let cpus = thread::available_parallelism().map_or(1, NonZero::get);
    println!("soak: {tasks} tasks, seed {seed}, CPUs: {cpus}");

    // The pool would contain an assertion that fails inside a task. The panics that tasks raise on
    // purpose bypass this hook.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(1);
    }));
    soak(tasks, seed);
}

fn soak(tasks: u64, seed: u64) {
    let (ledger, watchdog) = (Ledger::new(plan::MOST_TASKS), start_watchdog());
    let (began, at_start) = (Instant::now(), Footprint::now());
    let (mut attempts, mut rounds, mut totals) = (0, 0, fates(&Stats::default()));
    let mut crowds = 0;
    for plan in plan::rounds(seed) {
        watchdog.send(plan).expect("the watchdog lives");
        let stats = round::run(&plan, ledger).and_then(|stats| at_start.regained().map(|()| stats));
        let stats =
            stats.unwrap_or_else(|fault| panic!("round {rounds} failed: {fault}\n{plan:?}"));
        for ((_, total), (_, count)) in totals.iter_mut().zip(fates(&stats)) {
            *total += count;
        }
        attempts += stats.attempts;
        rounds += 1;
        crowds += u64::from(plan.is_crowded());
        if attempts >= tasks {
            break;
        }
    }

    let (seconds, at_end) = (began.elapsed().as_secs_f64(), Footprint::now());
    let millions = attempts as f64 / seconds / 1e6;
    println!("{attempts} tasks in {rounds} pools, {seconds:.1} s, {millions:.1} million a second");
    for (fate, count) in totals {
        println!("{count:>14} {fate}");
    }
    println!("{crowds:>14} pools had a hundred submitting threads or more");
    println!("at the start: {at_start:?}\nat the end:   {at_end:?}");
    println!("every task had exactly one fate");
}

fn fates(stats: &Stats) -> [(&'static str, u64); 9] {
    [
        ("completed", stats.completed),
        ("of those, in the caller", stats.ran_in_caller),
        ("panicked", stats.panicked),
        ("rejected", stats.rejected),
        ("discarded", stats.discarded),
        ("cancelled", stats.cancelled),
        ("expired", stats.expired),
        ("drained", stats.drained),
        ("starts failed", stats.failed_starts),
    ]
}

/// Ends the process if it is not told of the next round in time.
fn start_watchdog() -> mpsc::SyncSender<Plan> {
    let (sender, rounds) = mpsc::sync_channel(0);
    thread::spawn(move || {
        let mut current = None;
        loop {
            match rounds.recv_timeout(PATIENCE) {
                Ok(plan) => current = Some(plan),
                Err(RecvTimeoutError::Timeout) => panic!("this round hangs: {current:?}"),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    });
    sender
}
