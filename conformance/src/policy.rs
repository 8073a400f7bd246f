//! The rules for a rejection policy.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use poolsmith::queue::{ArrayQueue, LinkedQueue, PriorityQueue, SynchronousQueue};
use poolsmith::{Admission, RejectionPolicy, SaturatedPool, Task, ThreadPool, WorkQueue};

use crate::labels::{Labels, PLAIN, VARIED};
use crate::rule::{Make, Rule, Verdict, ensure, panicked};
use crate::traffic::{Answer, audit, occupy, storm, submit};
use crate::witness::Fate;

type Policy = Box<dyn RejectionPolicy>;

#[rustfmt::skip] // Reads as a table.
pub(crate) const RULES: &[Rule<Policy>] = &[
    ("its answer is true, and a task that it accepts runs", |make| saturates(make, Relief::Room)),
    ("it returns once the pool is shut down", |make| saturates(make, Relief::Shutdown)),
    ("every task has one fate when submitters race", |make| on_each_queue(make, |queue, policy| {
        storm(ThreadPool::builder(queue, policy))
    })),
];

const CAPACITY: usize = 2;
/// How long a policy has the full pool to itself. One that waits passes however long this is.
const HEAD_START: Duration = Duration::from_millis(5);

fn on_each_queue(
    make: Make<'_, Policy>,
    check: impl Fn(Box<dyn WorkQueue>, Policy) -> Verdict,
) -> Verdict {
    let queues: [Box<dyn WorkQueue>; 4] = [
        Box::new(ArrayQueue::new(CAPACITY).expect("a valid capacity")),
        Box::new(LinkedQueue::bounded(CAPACITY).expect("a valid capacity")),
        Box::new(PriorityQueue::bounded(CAPACITY).expect("a valid capacity")),
        Box::new(SynchronousQueue::new()),
    ];
    queues.into_iter().try_for_each(|queue| {
        let name = queue.name();
        check(queue, make()).map_err(|seen| format!("with the {name} queue, {seen}"))
    })
}

/// What ends the wait of a policy that waits.
#[derive(Clone, Copy)]
enum Relief {
    Room,
    Shutdown,
}

fn saturates(make: Make<'_, Policy>, relief: Relief) -> Verdict {
    VARIED.into_iter().try_for_each(|labels| {
        on_each_queue(make, |queue, policy| {
            saturate(queue, policy, labels, relief)
        })
    })
}

/// Submits one task to a pool that is full.
fn saturate(queue: Box<dyn WorkQueue>, policy: Policy, labels: Labels, relief: Relief) -> Verdict {
    let (slots, asked) = (queue.capacity().limit(), Arc::new(OnceLock::new()));
    let tell = Arc::clone(&asked);
    let policy = move |task: Task, pool: &SaturatedPool<'_>| {
        _ = tell.set(());
        policy.reject(task, pool)
    };
    let pool = ThreadPool::builder(queue, policy)
        .threads(1)
        .build()
        .expect("valid sizes");
    let hold = occupy(&pool);
    let mut tasks = (0..slots)
        .map(|_| submit(&pool, PLAIN))
        .collect::<Verdict<Vec<_>>>()?;

    let newcomer = thread::scope(|scope| {
        let submitter = scope.spawn(|| submit(&pool, labels));
        asked.wait();
        thread::sleep(HEAD_START);
        match relief {
            Relief::Room => _ = hold.send(()),
            Relief::Shutdown => pool.shutdown(),
        }
        submitter.join().unwrap_or_else(panicked)
    });
    drop(hold);
    let (answer, witness) = newcomer?;
    // No later task can have displaced it.
    if answer == Answer::Admitted(Admission::Accepted) {
        let fate = witness.wait();
        ensure!(
            fate == Fate::Ran,
            "the answer was Accepted, but the task {fate}"
        );
    }
    tasks.push((answer, witness));
    audit(&pool, &tasks)
}
