//! The calls that return results.

use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::{Bencher, Criterion};
use poolsmith::queue::{LinkedQueue, StealingQueue};
use poolsmith::{ThreadPool, presets};

use crate::support::{array, blocking, flood, tiny, tiny_unit, while_occupied};

/// Times whole batches of `size` tasks, and reports the time for one task.
fn in_batches(bencher: &mut Bencher, size: u64, mut batch: impl FnMut()) {
    bencher.iter_custom(|tasks| {
        let (batches, start) = (tasks.div_ceil(size), Instant::now());
        (0..batches).for_each(|_| batch());
        start
            .elapsed()
            .mul_f64(tasks as f64 / (batches * size) as f64)
    });
}

/// Submits and joins about `tasks` tasks from inside the pool, halving them at each level.
fn fork_and_join(pool: &Arc<ThreadPool>, tasks: u64) {
    if tasks > 1 {
        let inner = Arc::clone(pool);
        let half = pool
            .submit(move || fork_and_join(&inner, tasks / 2))
            .unwrap();
        fork_and_join(pool, tasks - tasks / 2);
        half.join().unwrap();
    }
}

pub(crate) fn handles(criterion: &mut Criterion) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let pool = array().build().unwrap();
    let mut group = criterion.benchmark_group("handle");
    group.bench_function("join", |b| {
        b.iter(|| pool.submit(tiny(0)).unwrap().join().unwrap())
    });
    group.bench_function("await", |b| {
        b.iter(|| runtime.block_on(pool.submit(tiny(0)).unwrap()).unwrap());
    });
    group.bench_function("dropped", |b| {
        flood(b, &pool, |id| drop(pool.submit(tiny(id)).unwrap()))
    });

    for builder in [
        blocking(LinkedQueue::unbounded()),
        blocking(StealingQueue::unbounded()),
    ] {
        let nested = Arc::new(builder.build().unwrap());
        let root = || {
            let inner = Arc::clone(&nested);
            nested
                .submit(move || fork_and_join(&inner, 4096))
                .unwrap()
                .join()
                .unwrap();
        };
        let name = format!("nested join/{}", nested.settings().queue);
        group.bench_function(name, |b| in_batches(b, 4096, root));
    }

    let stuck = presets::single().build().unwrap();
    for size in [10, 30_000] {
        group.bench_function(format!("cancel/{size}"), |b| {
            while_occupied(&stuck, || {
                in_batches(b, size, || {
                    let handles: Vec<_> = (0..size)
                        .map(|id| stuck.submit(tiny(id)).unwrap())
                        .collect();
                    handles.iter().for_each(|handle| assert!(handle.cancel()));
                });
            });
        });
    }
}

pub(crate) fn batches(criterion: &mut Criterion) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let pool = array().build().unwrap();
    for size in [10, 30_000] {
        let tasks = || (0..size).map(tiny);
        let mut bench = |call: &str, batch: &dyn Fn()| {
            criterion.bench_function(&format!("{call}/{size}"), |b| in_batches(b, size, batch));
        };
        bench("submit", &|| {
            let handles: Vec<_> = tasks().map(|task| pool.submit(task).unwrap()).collect();
            handles
                .into_iter()
                .for_each(|handle| _ = handle.join().unwrap());
        });
        bench("submit_async", &|| {
            runtime.block_on(async {
                let mut handles = Vec::new();
                for task in tasks() {
                    handles.push(pool.submit_async(task).await.unwrap());
                }
                for handle in handles {
                    handle.await.unwrap();
                }
            });
        });
        bench("scope", &|| {
            pool.scope(|scope| (0..size).for_each(|id| _ = scope.execute(tiny_unit(id))))
                .unwrap();
        });
        bench("map", &|| {
            pool.map(0..size, |id| tiny(id)())
                .for_each(|it| _ = it.unwrap())
        });
        bench("map in chunks", &|| {
            let chunks = (0..size)
                .step_by(100)
                .map(|first| first..size.min(first + 100));
            pool.map(chunks, |ids| Vec::from_iter(ids.map(|id| tiny(id)())))
                .for_each(|it| _ = it.unwrap())
        });
        bench("scope.map", &|| {
            let mapped = pool.scope(|scope| {
                scope
                    .map(0..size, |id| tiny(id)())
                    .for_each(|it| _ = it.unwrap())
            });
            mapped.unwrap();
        });
        bench("group", &|| {
            let mut group = pool.group();
            tasks().for_each(|task| _ = group.submit(task).unwrap());
            group.for_each(|(_, result)| _ = result.unwrap());
        });
        bench("invoke_all", &|| {
            pool.invoke_all(tasks(), Duration::MAX)
                .into_iter()
                .for_each(|it| _ = it.unwrap());
        });
        bench("invoke_any", &|| {
            let only_last =
                tasks().map(|task| move || (task() + 1 == size).then_some(()).ok_or(()));
            pool.invoke_any(only_last, Duration::MAX).unwrap();
        });
    }
}
