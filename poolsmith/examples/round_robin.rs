//! A custom queue that serves tenants in turn, so that no task waits out another tenant's backlog.
//!
//! The slots are shared: one tenant can take them all, and the others are then refused. The shipped
//! `FairQueue` prevents that, and shares by run time.

use std::collections::{HashMap, VecDeque};
use std::error::Error;
use std::sync::mpsc;

use poolsmith::queue_tools::SpinLock;
use poolsmith::{Capacity, Task, ThreadPool, WorkQueue, policy::Abort};

const CAPACITY: usize = 1024;

/// A task's tag names its tenant.
#[derive(Default)]
struct RoundRobin(SpinLock<Tenants>);

#[derive(Default)]
struct Tenants {
    backlogs: HashMap<u32, VecDeque<Task>>,
    /// Each tenant that has a backlog, once.
    turns: VecDeque<u32>,
    len: usize,
}

impl WorkQueue for RoundRobin {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let tenants = &mut *self.0.lock();
        if tenants.len == CAPACITY {
            return Err(task);
        }
        let backlog = tenants.backlogs.entry(task.tag()).or_default();
        if backlog.is_empty() {
            tenants.turns.push_back(task.tag());
        }
        backlog.push_back(task);
        tenants.len += 1;
        Ok(())
    }

    fn poll(&self) -> Option<Task> {
        let tenants = &mut *self.0.lock();
        let tenant = tenants.turns.pop_front()?;
        let backlog = tenants.backlogs.get_mut(&tenant)?;
        let task = backlog.pop_front();
        if backlog.is_empty() {
            tenants.backlogs.remove(&tenant);
        } else {
            tenants.turns.push_back(tenant);
        }
        tenants.len -= 1;
        task
    }

    fn len(&self) -> usize {
        self.0.lock().len
    }

    fn capacity(&self) -> Capacity {
        Capacity::Bounded(CAPACITY)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let pool = ThreadPool::builder(RoundRobin::default(), Abort)
        .threads(1)
        .build()?;
    // Holds the worker while the backlog builds.
    let (release, released) = mpsc::channel::<()>();
    pool.execute(move || _ = released.recv())?;

    let (served, order) = mpsc::channel();
    for tenant in [1, 1, 1, 1, 1, 2, 2, 3] {
        let served = served.clone();
        pool.task()
            .tag(tenant)
            .execute(move || _ = served.send(tenant))?;
    }
    drop((release, served));

    let order = Vec::from_iter(order);
    assert_eq!(order, [1, 2, 3, 1, 2, 1, 1, 1]);
    println!("tenants in the order served: {order:?}");
    Ok(())
}

#[test]
fn serves_tenants_in_turn() -> Result<(), Box<dyn Error>> {
    main()
}
