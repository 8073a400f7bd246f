//! A stand-in for a service, for the walk-through in docs/tuning.md. It takes requests at random
//! times, and says how many it answered in time.
//!
//! ```text
//! service record trace.csv    runs on a guessed pool, and records its tasks
//! service load pool.toml      runs on the pool that `poolbench tune` chose
//! ```

use std::hint::black_box;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use poolsmith::{Config, Recorder, ThreadPool, policy::Abort, queue::ArrayQueue};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Exp1;

const CONNECTIONS: usize = 8;
const BURST: std::ops::RangeInclusive<u32> = 20..=60;

#[derive(Parser)]
struct Args {
    mode: Mode,
    /// The trace to write, or the configuration to load
    file: PathBuf,
    #[arg(long, default_value = "mixed")]
    kind: Kind,
    /// Requests a second
    #[arg(long, default_value_t = 250.0)]
    rate: f64,
    #[arg(long, default_value = "30s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// The time in which a request should be answered
    #[arg(long, default_value = "100ms", value_parser = humantime::parse_duration)]
    within: Duration,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Record,
    Load,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Sorts a large list
    Computing,
    /// Calls another service, which takes 20 ms on average
    Waiting,
    /// Sorts half of a list, calls another service for 15 ms, and sorts the other half
    Mixed,
    /// Sorts a small list, and queries a database with 8 connections for 10 ms
    Database,
    /// Gets its requests dozens at a time, and calls another service for 10 ms
    Bursty,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    match args.mode {
        Mode::Record => {
            let recorder = Recorder::create(&args.file)?;
            let guess = ThreadPool::builder(ArrayQueue::new(10_000)?, Abort).threads(64);
            serve(guess.record(&recorder).build()?, &args)?;
            println!("recorded {} tasks", recorder.finish()?.written);
        }
        Mode::Load => serve(Config::load(&args.file)?.build()?, &args)?,
    }
    Ok(())
}

fn serve(pool: ThreadPool, args: &Args) -> anyhow::Result<()> {
    let (mut random, database) = (ChaCha8Rng::seed_from_u64(args.seed), Database::new());
    let (started, mut due) = (Instant::now(), Duration::ZERO);
    let (mut offered, mut answers) = (0_u32, Vec::new());
    while due < args.duration {
        thread::sleep(due.saturating_sub(started.elapsed()));
        let (requests, spacing) = match args.kind {
            Kind::Bursty => (random.random_range(BURST), random.random_range(0.5..1.5)),
            _ => (1, random.sample(Exp1)),
        };
        for _ in 0..requests {
            let (kind, database, seed) = (args.kind, database.clone(), random.random());
            let answer = pool.submit(move || {
                handle(kind, &database, &mut ChaCha8Rng::seed_from_u64(seed));
                started.elapsed() - due
            });
            answers.extend(answer);
        }
        offered += requests;
        due += Duration::from_secs_f64(f64::from(requests) * spacing / args.rate);
    }
    let latencies = Vec::from_iter(answers.into_iter().flat_map(|answer| answer.join()));
    let on_time = latencies.iter().filter(|it| **it <= args.within).count();
    println!(
        "{:.2}% of {offered} requests were answered within {:?} and {} were lost, on {} threads",
        100.0 * on_time as f64 / f64::from(offered),
        args.within,
        offered as usize - latencies.len(),
        pool.stats().peak_threads
    );
    Ok(())
}

fn handle(kind: Kind, database: &Database, random: &mut ChaCha8Rng) {
    match kind {
        Kind::Computing => sort(300_000, random),
        Kind::Waiting => call(20, random),
        Kind::Mixed => {
            sort(60_000, random);
            call(15, random);
            sort(60_000, random);
        }
        Kind::Database => {
            sort(50_000, random);
            database.with_connection(|| call(10, random));
        }
        Kind::Bursty => call(10, random),
    }
}

fn sort(typical: usize, random: &mut ChaCha8Rng) {
    let count = random.random_range(typical / 2..typical * 3 / 2);
    let mut numbers: Vec<u32> = random.random_iter().take(count).collect();
    numbers.sort_unstable();
    black_box(numbers);
}

fn call(mean_ms: u64, random: &mut ChaCha8Rng) {
    thread::sleep(Duration::from_millis(mean_ms).mul_f64(random.sample(Exp1)));
}

/// A channel that holds a token for each connection in use.
#[derive(Clone)]
struct Database(flume::Sender<()>, flume::Receiver<()>);

impl Database {
    fn new() -> Self {
        let (taken, returned) = flume::bounded(CONNECTIONS);
        Self(taken, returned)
    }

    fn with_connection(&self, query: impl FnOnce()) {
        self.0.send(()).expect("both ends are held");
        query();
        self.1.recv().expect("both ends are held");
    }
}
