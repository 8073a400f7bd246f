//! Reporting to the `metrics` facade.
//!
//! An exporter may drop a series that has been idle, and its old handle then leads nowhere. So a
//! series is registered again before it is written, and a gauge is given its whole value.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use metrics::{Counter, Gauge, Histogram, Key, Label, Level, Metadata, Recorder, with_recorder};

use super::Event;
use crate::task::Fate;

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
static METADATA: Metadata<'static> = Metadata::new(module_path!(), Level::INFO, None);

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
    fn new(name: &'static str, labels: Vec<Label>, register: Register<H>) -> Self {
        let key = Key::from_parts(name, labels);
        Self {
            handle: ArcSwap::from_pointee(with_recorder(|it| register(it, &key))),
            key,
            register,
            registered: AtomicU64::new(0),
        }
    }
}

/// The threads, the active ones and the queued tasks.
type Gauges<T> = [T; 3];

pub(super) struct Metrics {
    recorder: usize,
    built: Instant,
    attempts: Series<Counter>,
    fates: [Series<Counter>; Fate::COUNT],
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

impl Metrics {
    pub(super) fn register(pool: &str) -> Self {
        let (recorder, label) = (with_recorder(address), Label::new("pool", pool.to_owned()));
        let counter: Register<_> = |it, key| it.register_counter(key, &METADATA);
        let gauge: Register<_> = |it, key| it.register_gauge(key, &METADATA);
        let histogram: Register<_> = |it, key| it.register_histogram(key, &METADATA);
        let by_fate = |fate| vec![label.clone(), Label::new("fate", fate)];
        Self {
            recorder,
            built: Instant::now(),
            attempts: Series::new("poolsmith_attempts_total", vec![label.clone()], counter),
            fates: FATES.map(|fate| Series::new("poolsmith_tasks_total", by_fate(fate), counter)),
            gauges: ["poolsmith_threads", "poolsmith_active", "poolsmith_queued"]
                .map(|name| Series::new(name, vec![label.clone()], gauge)),
            own: Gauges::default(),
            totals: totals(recorder, pool),
            times: ["poolsmith_wait_seconds", "poolsmith_run_seconds"]
                .map(|name| Series::new(name, vec![label.clone()], histogram)),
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

    pub(super) fn time(&self, wait: Duration, run: Duration) {
        let now = self.now();
        for (series, time) in self.times.iter().zip([wait, run]) {
            self.renew(series, now);
            series.handle.load().record(time);
        }
    }

    pub(super) fn publish(&self, event: Event<'_>, levels: &dyn Fn() -> (usize, usize)) {
        let now = self.now();
        let count = |series: &Series<Counter>| {
            self.renew(series, now);
            series.handle.load().increment(1);
        };
        match event {
            Event::Queued | Event::Submitted => count(&self.attempts),
            Event::Settled(fate) | Event::Ran(_, fate) => return count(&self.fates[fate as usize]),
            Event::Active(_, true) => self.add(1, 1, now),
            Event::Active(_, false) => return self.add(1, -1, now),
            Event::Changed | Event::FailedStart | Event::StrayPanic => {}
        }
        // Again if the pool has moved on, so that a slow thread's old reading does not stand.
        let mut published = None;
        for _ in 0..3 {
            let read @ (threads, queued) = levels();
            if published.replace(read) == Some(read) {
                break;
            }
            for (gauge, level) in [(0, threads as i64), (2, queued as i64)] {
                self.add(gauge, level - self.own[gauge].swap(level, SeqCst), now);
            }
        }
    }

    fn add(&self, gauge: usize, change: i64, now: u64) {
        let (series, total) = (&self.gauges[gauge], &self.totals[gauge]);
        if self.renew(series, now) || change != 0 {
            let (mut set, mut latest) = (None, total.fetch_add(change, SeqCst) + change);
            while set.replace(latest) != Some(latest) {
                series.handle.load().set(latest as f64);
                latest = total.load(SeqCst);
            }
        }
    }
}
