use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_queue::ArrayQueue;

use super::usage::Usage;
use crate::sync::Stripes;
use crate::task::TaskInfo;

/// Records held between two writes: 7 MiB, and room for over a million tasks a second.
const BUFFERED: usize = 65_536;
const WRITE_EVERY: Duration = Duration::from_millis(20);
const HEADER: &str =
    "arrival_us,service_us,priority,outcome,cpu_us,core_wait_us,tag,start_within_us";

pub(super) struct Record {
    pub(super) arrived: Instant,
    pub(super) labels: Labels,
    pub(super) run: Option<Run>,
}

/// What the submitter said of a task.
#[derive(Clone, Copy)]
pub(super) struct Labels {
    info: TaskInfo,
    /// `u64::MAX` for none.
    start_within_ns: u64,
}

pub(super) struct Run {
    pub(super) elapsed: Duration,
    pub(super) usage: Usage,
    pub(super) returned: bool,
}

pub(crate) struct Buffer {
    records: ArrayQueue<Record>,
    arrivals: Stripes<AtomicU64>,
    closed: AtomicBool,
}

impl Buffer {
    pub(super) fn expect(&self, info: TaskInfo, start_within: Option<Duration>) -> Labels {
        self.arrivals.mine().fetch_add(1, Relaxed);
        let nanos = start_within.and_then(|limit| limit.as_nanos().try_into().ok());
        Labels {
            info,
            start_within_ns: nanos.unwrap_or(u64::MAX),
        }
    }

    /// A delayed task has left before it was due, so it never arrived. Only the stripes' sum counts.
    pub(super) fn withdraw(&self) {
        self.arrivals.mine().fetch_sub(1, Relaxed);
    }

    /// A record that finds the buffer full is an arrival without a row, which is how it is counted.
    pub(super) fn push(&self, record: Record) {
        _ = self.records.push(record);
    }
}

/// What a [`Recorder`] wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recording {
    /// The rows in the trace.
    pub written: u64,
    /// The arrivals without a row, because the writer fell behind or the task had not ended.
    pub missed: u64,
}

/// Writes the tasks of a live pool as a CSV trace that `poolbench` replays.
///
/// Each task that was submitted gets a row when it ends:
///
/// | Column | Is |
/// |---|---|
/// | `arrival_us` | When it was submitted or, if it was delayed, came due |
/// | `service_us` | How long it ran, less `core_wait_us` |
/// | `priority` | Its [priority](crate::TaskBuilder::priority) |
/// | `outcome` | `completed`, `panicked` or `unrun`. An unrun task, such as a refused one, has no times of a run |
/// | `cpu_us` | The part of `service_us` for which it computed. The rest it waited, as for I/O |
/// | `core_wait_us` | How long it was ready to run while other threads had the cores |
/// | `tag` | Its [tag](crate::TaskBuilder::tag) |
/// | `start_within_us` | Its own [deadline](crate::TaskBuilder::start_within), if it has one |
///
/// Only Linux gives `cpu_us` and `core_wait_us`. Reading them costs a task about a microsecond, and
/// ten more if its thread has slept.
///
/// A background thread does the writing. If it falls 65,536 records behind, further records are
/// missed and counted, so no worker ever waits for it.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("trace.csv");
/// let recorder = poolsmith::Recorder::create(path)?;
/// let pool = poolsmith::presets::fixed(2).record(&recorder).build()?;
/// pool.execute(|| ())?;
/// drop(pool);
///
/// let recording = recorder.finish()?;
/// assert_eq!((recording.written, recording.missed), (1, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Recorder {
    pub(crate) buffer: Arc<Buffer>,
    writer: Option<JoinHandle<io::Result<u64>>>,
}

impl Recorder {
    /// Records to a new file. It fails if the file exists, so that no earlier trace is lost.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let named = |error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("cannot create {}: {error}", path.display()),
            )
        };
        Self::new(File::create_new(path).map_err(named)?)
    }

    /// Records to any writer.
    pub fn new(out: impl Write + Send + 'static) -> io::Result<Self> {
        let buffer = Arc::new(Buffer {
            records: ArrayQueue::new(BUFFERED),
            arrivals: Stripes::new(),
            closed: AtomicBool::new(false),
        });
        let (source, origin) = (Arc::clone(&buffer), Instant::now());
        let writer = thread::Builder::new()
            .name("poolsmith-trace".to_owned())
            .spawn(move || write_trace(&source, origin, BufWriter::new(out)))?;
        Ok(Self {
            buffer,
            writer: Some(writer),
        })
    }

    /// Writes what is buffered and ends the recording. Dropping the recorder does the same, but
    /// cannot report a failed write.
    pub fn finish(mut self) -> io::Result<Recording> {
        let written = self.close()?;
        let arrivals: u64 = self
            .buffer
            .arrivals
            .iter()
            .map(|count| count.load(Relaxed))
            .fold(0, u64::wrapping_add);
        let missed = arrivals
            .cast_signed()
            .max(0)
            .cast_unsigned()
            .saturating_sub(written);
        Ok(Recording { written, missed })
    }

    fn close(&mut self) -> io::Result<u64> {
        let Some(writer) = self.writer.take() else {
            return Ok(0);
        };
        self.buffer.closed.store(true, Release);
        writer.thread().unpark();
        writer
            .join()
            .map_err(|_| io::Error::other("the trace's writer panicked"))?
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        _ = self.close();
    }
}

crate::debug::summarise!(Recorder, |_| {});

fn write_trace(buffer: &Buffer, origin: Instant, mut out: impl Write) -> io::Result<u64> {
    writeln!(out, "{HEADER}")?;
    let mut written = 0;
    loop {
        let closed = buffer.closed.load(Acquire);
        let batch = buffer.records.len();
        for record in std::iter::from_fn(|| buffer.records.pop()).take(batch) {
            write_row(&mut out, &record, origin)?;
            written += 1;
        }
        out.flush()?;
        if closed {
            return Ok(written);
        }
        if batch < BUFFERED / 8 {
            thread::park_timeout(WRITE_EVERY);
        }
    }
}

fn write_row(out: &mut impl Write, record: &Record, origin: Instant) -> io::Result<()> {
    let micros = |time: Option<Duration>| {
        std::fmt::from_fn(move |f| match time {
            Some(time) => write!(f, "{}.{:03}", time.as_micros(), time.subsec_nanos() % 1000),
            None => Ok(()),
        })
    };
    let (labels, run) = (record.labels, record.run.as_ref());
    let Usage { cpu, core_wait } = run.map(|run| run.usage).unwrap_or_default();
    // The thread's totals are read just outside of the task, so they can exceed its time.
    let cpu = cpu.min(run.map(|run| run.elapsed));
    let service = run.map(|run| run.elapsed.saturating_sub(core_wait.unwrap_or_default()));
    let outcome = run.map_or("unrun", |run| match run.returned {
        true => "completed",
        false => "panicked",
    });
    let start_within = Some(labels.start_within_ns).filter(|nanos| *nanos != u64::MAX);
    writeln!(
        out,
        "{},{},{},{outcome},{},{},{},{}",
        micros(Some(record.arrived - origin)),
        micros(service.max(cpu)),
        labels.info.priority,
        micros(cpu),
        micros(core_wait),
        labels.info.tag,
        micros(start_within.map(Duration::from_nanos)),
    )
}
