//! Each queue alone, and each policy on a pool that stays saturated.

use criterion::Criterion;
use poolsmith::policy::{Abort, Block, CallerRuns, Discard, DiscardOldest};
use poolsmith::queue::{
    ArrayQueue, FairQueue, LinkedQueue, PriorityQueue, StealingQueue, SynchronousQueue,
};
use poolsmith::{RejectionPolicy, Task, WorkQueue};

use crate::support::{CAPACITY, array, drain, tiny_unit, while_occupied};

pub(crate) fn queues(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("offer and poll");
    for backlog in [0, 50_000] {
        let queues: [Box<dyn WorkQueue>; 6] = [
            Box::new(ArrayQueue::new(65_536).unwrap()),
            Box::new(LinkedQueue::unbounded()),
            Box::new(PriorityQueue::unbounded()),
            Box::new(FairQueue::unbounded()),
            Box::new(StealingQueue::unbounded()),
            Box::new(SynchronousQueue::new()),
        ];
        for queue in queues
            .iter()
            .filter(|queue| queue.capacity().limit() >= backlog)
        {
            let mut id = 0;
            let mut offer = || {
                id += 1;
                queue.worker_available();
                queue
                    .offer(Task::new(tiny_unit(id)).with_priority((id % 5) as i32))
                    .unwrap();
            };
            (0..backlog).for_each(|_| offer());
            group.bench_function(format!("{}/{backlog}", queue.name()), |b| {
                b.iter(|| {
                    offer();
                    queue.poll().unwrap()
                });
            });
        }
    }
}

pub(crate) fn policies(criterion: &mut Criterion) {
    let policies: [(&str, Box<dyn RejectionPolicy>); 5] = [
        ("abort", Box::new(Abort)),
        ("caller-runs", Box::new(CallerRuns)),
        ("discard", Box::new(Discard)),
        ("discard-oldest", Box::new(DiscardOldest)),
        (
            "block for no time",
            Box::new(Block::up_to(Default::default())),
        ),
    ];
    let pool = array().threads(1).build().unwrap();
    let mut group = criterion.benchmark_group("saturated");
    let mut bench = |name: &str, submit: &dyn Fn()| {
        group.bench_function(name, |b| {
            drain(&pool);
            while_occupied(&pool, || {
                (0..CAPACITY).for_each(|_| pool.try_execute(tiny_unit(0)).unwrap());
                b.iter(submit);
            });
        });
    };
    bench("try_execute", &|| drop(pool.try_execute(tiny_unit(0))));
    for (name, policy) in policies {
        pool.set_policy(policy);
        bench(name, &|| drop(pool.execute(tiny_unit(0))));
    }
}
