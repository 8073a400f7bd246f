//! `execute`: against threads on a channel, with each option, and with each observer.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use criterion::Criterion;
use poolsmith::queue::{
    ConcurrentQueue, CrossbeamQueue, FairQueue, FlumeQueue, LinkedQueue, PriorityQueue,
    StealingQueue, SynchronousQueue,
};
use poolsmith::{Builder, Growth, Recorder, ThreadPool};

use crate::support::{CAPACITY, WORKERS, array, blocking, drain, flood, tiny_unit};

fn plain(criterion: &mut Criterion, name: &str, builder: Builder) {
    let pool = builder.build().unwrap();
    criterion.bench_function(name, |b| {
        flood(b, &pool, |id| _ = pool.execute(tiny_unit(id)).unwrap())
    });
}

/// The threads start before the clock does, and their exit marks the last task's end.
fn channel(tasks: u64) -> Duration {
    let (sender, receiver) = crossbeam_channel::bounded::<Box<dyn FnOnce() + Send>>(CAPACITY);
    let start = thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| receiver.iter().for_each(|task| task()));
        }
        let start = Instant::now();
        (0..tasks).for_each(|id| sender.send(Box::new(tiny_unit(id))).unwrap());
        drop(sender);
        start
    });
    start.elapsed()
}

pub(crate) fn execute(criterion: &mut Criterion) {
    criterion.bench_function("execute/crossbeam channel", |b| b.iter_custom(channel));
    let linked = LinkedQueue::bounded(CAPACITY).unwrap();
    let priority = PriorityQueue::bounded(CAPACITY).unwrap();
    let elastic = array().core_threads(0).max_threads(8);
    for (name, builder) in [
        ("execute/array", array()),
        ("execute/linked", blocking(linked)),
        ("execute/unbounded", blocking(LinkedQueue::unbounded())),
        (
            "execute/stealing",
            blocking(StealingQueue::bounded(CAPACITY).unwrap()),
        ),
        ("execute/priority", blocking(priority)),
        ("execute/synchronous", blocking(SynchronousQueue::new())),
        (
            "execute/fair",
            blocking(FairQueue::bounded(CAPACITY).unwrap()),
        ),
        (
            "execute/crossbeam",
            blocking(CrossbeamQueue::new(CAPACITY).unwrap()),
        ),
        (
            "execute/flume",
            blocking(FlumeQueue::new(CAPACITY).unwrap()),
        ),
        (
            "execute/concurrent-queue",
            blocking(ConcurrentQueue::new(CAPACITY).unwrap()),
        ),
        (
            "execute/threads-first",
            elastic.growth(Growth::ThreadsFirst),
        ),
    ] {
        plain(criterion, name, builder);
    }
}

fn capturing<const WORDS: usize>(criterion: &mut Criterion, pool: &ThreadPool) {
    criterion.bench_function(&format!("task/{} bytes", 8 * WORDS), |b| {
        flood(b, pool, |id| {
            let data = [id; WORDS];
            pool.execute(move || _ = black_box(data)).unwrap();
        });
    });
}

pub(crate) fn options(criterion: &mut Criterion) {
    let pool = array().build().unwrap();
    criterion.bench_function("task/deadline", |b| {
        let options = pool.task().start_within(Duration::from_secs(60));
        flood(b, &pool, |id| _ = options.execute(tiny_unit(id)).unwrap());
    });
    let (named, due) = (pool.task().name("tiny"), pool.task().after(Duration::ZERO));
    criterion.bench_function("task/name", |b| {
        flood(b, &pool, |id| _ = named.execute(tiny_unit(id)).unwrap())
    });
    // Due tasks wait for room whatever the policy, so only their bound holds the submitter back.
    criterion.bench_function("task/due at once", |b| {
        flood(b, &pool, |id| while due.execute(tiny_unit(id)).is_err() {});
    });
    for keys in [1, 3000] {
        criterion.bench_function(&format!("task/key/{keys}"), |b| {
            flood(b, &pool, |id| {
                _ = pool.task().key(id % keys).execute(tiny_unit(id)).unwrap()
            });
        });
    }
    capturing::<25>(criterion, &pool);
    capturing::<250>(criterion, &pool);

    let pool = Arc::new(blocking(LinkedQueue::unbounded()).build().unwrap());
    criterion.bench_function("task/from a worker", |b| {
        b.iter_custom(|tasks| {
            let (start, inner) = (Instant::now(), Arc::clone(&pool));
            let spawn = move || (0..tasks).for_each(|id| _ = inner.execute(tiny_unit(id)).unwrap());
            pool.execute(spawn).unwrap();
            drain(&pool);
            start.elapsed()
        });
    });
}

pub(crate) fn observed(criterion: &mut Criterion) {
    plain(
        criterion,
        "observed/hooks",
        array().before_task(|_| ()).after_task(|_, _| ()),
    );
    plain(criterion, "observed/timing", array().timing());

    let recorder = Recorder::new(io::sink()).unwrap();
    plain(criterion, "observed/recording", array().record(&recorder));
    drop(recorder);

    // With no recorder installed, this is the pool's share of the cost.
    plain(criterion, "observed/metrics", array().metrics());

    tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
    let _span = tracing::info_span!("request").entered();
    plain(criterion, "observed/tracing", array().tracing());
}
