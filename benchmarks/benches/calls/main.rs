//! Criterion benchmarks of every queue, policy and public call. Times are per completed task.

mod parts;
mod pools;
mod results;
mod support;
mod tasks;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

fn brief() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(150))
        .measurement_time(Duration::from_millis(600))
        .sample_size(10)
        .nresamples(2000)
}

criterion_group! {
    name = calls;
    config = brief();
    targets = tasks::execute, tasks::options, tasks::observed, results::handles, results::batches,
        parts::queues, parts::policies, pools::life, pools::stats
}
criterion_main!(calls);
