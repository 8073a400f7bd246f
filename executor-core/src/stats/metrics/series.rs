//! A pool's series in the `metrics` facade.
//!
//! An exporter may drop a series that has been idle, and its old handle then leads nowhere. So a
//! series is registered again before it is written, and a gauge is given its whole value.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Instant;

use arc_swap::ArcSwap;
use metrics::{Counter, Gauge, Histogram, Key, Label, Metadata, Recorder, with_recorder};

use super::Batch;
use crate::stats::{Level, Levels};
use crate::task::{Fate, Times};

/// In the order of [`Fate`].
const FATES: [&str; Fate::COUNT] = [
    "completed",
    "ran_in_caller",
    "panicked",
    "rejected",
    "discarded",
    "cancelled",
    "expired",
    "drained",
    "forwarded",
    "abandoned",
];
/// A series' name and its help text.
type Text = (&'static str, &'static str);
const ATTEMPTS: Text = (
    "poolsmith_attempts_total",
    "Tasks submitted, with any result",
);
const TASKS: Text = (
    "poolsmith_tasks_total",
    "Tasks that have left the pool, by their fate",
);
const FAILED_STARTS: Text = (
    "poolsmith_failed_starts_total",
    "Workers that could not be started",
);
const STRAY_PANICS: Text = (
    "poolsmith_stray_panics_total",
    "Panics in hooks, wakers and destructors",
);
const MISSED_TICKS: Text = (
    "poolsmith_missed_ticks_total",
    "Runs of periodic tasks that were skipped",
);
const TIMES: [Text; 2] = [
    ("poolsmith_wait_seconds", "How long tasks waited to start"),
    ("poolsmith_run_seconds", "How long tasks ran"),
];
/// In the order of [`Level`], and then the one that is counted here.
const GAUGES: Gauges<Text> = [
    ("poolsmith_threads", "Workers, idle or not"),
    ("poolsmith_queued", "Tasks that wait to start"),
    ("poolsmith_scheduled", "Delayed tasks that are not due yet"),
    ("poolsmith_core_threads", "The workers that stay when idle"),
    ("poolsmith_max_threads", "The most workers"),
    ("poolsmith_capacity", "The most tasks that the queue holds"),
    ("poolsmith_active", "Workers that are running a task"),
];
const ACTIVE: usize = 6;
/// A capacity from here up is shown as infinite, and thousands of them still add up.
const UNBOUNDED: usize = usize::MAX >> 16 | u32::MAX as usize;

static METADATA: Metadata<'static> = Metadata::new(module_path!(), metrics::Level::INFO, None);

/// Tells recorders apart, since a pool cannot keep a reference to its own.
fn address(recorder: &dyn Recorder) -> usize {
    std::ptr::from_ref(recorder).addr()
}

type Register<H> = fn(&dyn Recorder, &Key) -> H;

struct Series<H> {
    key: Key,
    register: Register<H>,
    handle: ArcSwap<H>,
    /// The millisecond of the pool's life in which it was last registered.
    registered: AtomicU64,
}

impl<H> Series<H> {
    fn new((name, _): Text, labels: Vec<Label>, register: Register<H>) -> Self {
        let key = Key::from_parts(name, labels);
        Self {
            handle: ArcSwap::from_pointee(with_recorder(|it| register(it, &key))),
            key,
            register,
            registered: AtomicU64::new(0),
        }
    }
}

type Gauges<T> = [T; 7];

pub(super) struct Registered {
    recorder: usize,
    built: Instant,
    attempts: Series<Counter>,
    fates: [Series<Counter>; Fate::COUNT],
    failed_starts: Series<Counter>,
    stray_panics: Series<Counter>,
    missed_ticks: Series<Counter>,
    gauges: Gauges<Series<Gauge>>,
    /// This pool's part of the totals.
    own: Gauges<AtomicI64>,
    totals: Arc<Gauges<AtomicI64>>,
    times: [Series<Histogram>; 2],
}

/// What the pools with one name and one recorder add up to.
fn totals(recorder: usize, pool: &str) -> Arc<Gauges<AtomicI64>> {
    type Entry = (usize, String, Weak<Gauges<AtomicI64>>);
    static ALL: std::sync::Mutex<Vec<Entry>> = std::sync::Mutex::new(Vec::new());

    let mut all = ALL.lock().expect("nothing panics under this lock");
    all.retain(|(.., totals)| totals.strong_count() > 0);
    let mut same = all.iter().filter(|it| it.0 == recorder && it.1 == pool);
    same.find_map(|it| it.2.upgrade()).unwrap_or_else(|| {
        let totals = Arc::default();
        all.push((recorder, pool.to_owned(), Arc::downgrade(&totals)));
        totals
    })
}

fn describe(recorder: &dyn Recorder) {
    for (name, help) in [ATTEMPTS, TASKS, FAILED_STARTS, STRAY_PANICS, MISSED_TICKS] {
        recorder.describe_counter(name.into(), None, help.into());
    }
    for (name, help) in GAUGES {
        recorder.describe_gauge(name.into(), None, help.into());
    }
    // The names end in their unit, which an exporter might add once more.
    for (name, help) in TIMES {
        recorder.describe_histogram(name.into(), None, help.into());
    }
}

impl Registered {
    pub(super) fn new(pool: &str) -> Self {
        let (recorder, label) = (with_recorder(address), Label::new("pool", pool.to_owned()));
        let counter: Register<_> = |it, key| it.register_counter(key, &METADATA);
        let gauge: Register<_> = |it, key| it.register_gauge(key, &METADATA);
        let histogram: Register<_> = |it, key| it.register_histogram(key, &METADATA);
        let by_fate = |fate| vec![label.clone(), Label::new("fate", fate)];
        let count = |text| Series::new(text, vec![label.clone()], counter);
        with_recorder(describe);
        Self {
            recorder,
            built: Instant::now(),
            attempts: count(ATTEMPTS),
            fates: FATES.map(|fate| Series::new(TASKS, by_fate(fate), counter)),
            failed_starts: count(FAILED_STARTS),
            stray_panics: count(STRAY_PANICS),
            missed_ticks: count(MISSED_TICKS),
            gauges: GAUGES.map(|text| Series::new(text, vec![label.clone()], gauge)),
            own: Gauges::default(),
            totals: totals(recorder, pool),
            times: TIMES.map(|text| Series::new(text, vec![label.clone()], histogram)),
        }
    }

    fn now(&self) -> u64 {
        self.built.elapsed().as_millis() as u64
    }

    /// Registers the series again if it is due, and if this thread can reach the pool's recorder.
    fn renew<H>(&self, series: &Series<H>, now: u64) -> bool {
        let renew = |recorder: &dyn Recorder| {
            address(recorder) == self.recorder && {
                (series.handle).store(Arc::new((series.register)(recorder, &series.key)));
                series.registered.store(now, Release);
                true
            }
        };
        series.registered.load(Acquire) < now && with_recorder(renew)
    }

    pub(super) fn time(&self, tasks: &[Times]) {
        let (now, [waits, runs]) = (self.now(), &self.times);
        let (wait, run) = (|it: &Times| it.wait, |it: &Times| it.run);
        for (series, part) in [(waits, wait as fn(&Times) -> u64), (runs, run)] {
            self.renew(series, now);
            let histogram = series.handle.load();
            (tasks.iter()).for_each(|task| histogram.record(part(task) as f64 / 1e9));
        }
    }

    pub(super) fn publish(&self, batch: &Batch, pool: &dyn Levels) {
        let now = self.now();
        let counts = [
            (&self.attempts, batch.attempts),
            (&self.failed_starts, batch.failed_starts),
            (&self.stray_panics, batch.stray_panics),
            (&self.missed_ticks, batch.missed_ticks),
        ];
        let counts = counts.into_iter().chain(self.fates.iter().zip(batch.fates));
        for (series, more) in counts.filter(|(_, more)| *more > 0) {
            self.renew(series, now);
            series.handle.load().increment(more);
        }
        if let Some(change) = batch.active {
            self.add(ACTIVE, change, now);
        }
        for level in Level::ALL
            .into_iter()
            .filter(|it| batch.levels & it.bit() != 0)
        {
            // Again if the pool has moved on, so that a slow thread's old reading does not stand.
            let mut published = None;
            for _ in 0..3 {
                let (gauge, value) = (level as usize, pool.level(level).min(UNBOUNDED) as i64);
                if published.replace(value) == Some(value) {
                    break;
                }
                self.add(gauge, value - self.own[gauge].swap(value, SeqCst), now);
            }
        }
    }

    fn add(&self, gauge: usize, change: i64, now: u64) {
        let (series, total) = (&self.gauges[gauge], &self.totals[gauge]);
        if self.renew(series, now) || change != 0 {
            let (mut set, mut latest) = (None, total.fetch_add(change, SeqCst) + change);
            while set.replace(latest) != Some(latest) {
                let is_unbounded = latest >= UNBOUNDED as i64;
                (series.handle.load()).set(if is_unbounded {
                    f64::INFINITY
                } else {
                    // Two batches of one worker may be published in either order.
                    latest.max(0) as f64
                });
                latest = total.load(SeqCst);
            }
        }
    }
}
