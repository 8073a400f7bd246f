//! The calls that concern a pool as a whole.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use criterion::Criterion;
use poolsmith::presets;

use crate::support::{WORKERS, array, drain, tiny_unit};

pub(crate) fn life(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pool");
    group.bench_function("build and drop", |b| {
        b.iter(|| presets::fixed(8).build().unwrap())
    });
    for threads in [1, 16] {
        group.bench_function(format!("start and stop {threads}"), |b| {
            b.iter(|| presets::fixed(threads).build().unwrap().prestart());
        });
    }
    let pool = array().build().unwrap();
    pool.prestart();
    group.bench_function("resize", |b| {
        b.iter(|| pool.resize(WORKERS, WORKERS).unwrap())
    });
    group.bench_function("execute and wait_idle", |b| {
        b.iter(|| {
            pool.execute(tiny_unit(0)).unwrap();
            drain(&pool);
        });
    });
}

pub(crate) fn stats(criterion: &mut Criterion) {
    for threads in [2, 64] {
        let pool = array().threads(threads).build().unwrap();
        criterion.bench_function(&format!("stats under load/{threads} workers"), |b| {
            let done = AtomicBool::new(false);
            thread::scope(|scope| {
                scope.spawn(|| {
                    while !done.load(Relaxed) {
                        pool.execute(tiny_unit(0)).unwrap();
                    }
                });
                b.iter(|| pool.stats());
                done.store(true, Relaxed);
            });
        });
    }
}
