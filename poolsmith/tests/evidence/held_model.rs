//! Random operations with keys, timers and tenants on every storing queue, against a sequential model.
//!
//! The pool has one worker, a task runs until the test releases it, and the pool comes to rest after
//! each operation. So the model can say which task is refused, and which must run next.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use poolsmith::policy::Abort;
use poolsmith::{Handle, Task, ThreadPool, WorkQueue};

use crate::support::*;

const STEPS: u32 = 80;

#[derive(Clone, Copy, Debug)]
struct Entry {
    id: u32,
    key: Option<u8>,
}

#[derive(Debug, Default)]
struct Model {
    capacity: usize,
    /// The one tenant holds no more slots than are free.
    is_fair: bool,
    running: Option<Entry>,
    queue: VecDeque<Entry>,
    for_room: VecDeque<Entry>,
    /// What waits behind each busy key.
    for_key: BTreeMap<u8, VecDeque<Entry>>,
    for_time: Vec<Entry>,
    started: Vec<u32>,
}

impl Model {
    fn followers(&self) -> usize {
        self.for_key.values().map(VecDeque::len).sum()
    }

    fn has_room_beside(&self, held: usize) -> bool {
        match self.is_fair {
            true => held == 0 || 2 * (held + 1) <= self.capacity,
            false => held < self.capacity,
        }
    }

    /// Says whether the task is accepted. One that `came_due` always is.
    fn add(&mut self, task: Entry, came_due: bool) -> bool {
        let busy_key = task.key.filter(|key| self.for_key.contains_key(key));
        let held = self.queue.len() + busy_key.map_or(0, |_| self.followers());
        if !came_due && !self.has_room_beside(held) {
            return false;
        }
        match (task.key, busy_key) {
            (_, Some(key)) => self.for_key.entry(key).or_default().push_back(task),
            (key, None) => {
                self.for_key.extend(key.map(|key| (key, VecDeque::new())));
                self.for_room.push_back(task);
            }
        }
        true
    }

    fn end_running(&mut self) {
        if let Some(key) = self.running.take().and_then(|task| task.key) {
            match self.for_key.entry(key).or_default().pop_front() {
                Some(next) => self.for_room.push_back(next),
                None => _ = self.for_key.remove(&key),
            }
        }
    }

    fn come_to_rest(&mut self) {
        for _ in 0..2 {
            while self.has_room_beside(self.queue.len())
                && let Some(task) = self.for_room.pop_front()
            {
                self.queue.push_back(task);
            }
            if self.running.is_none() {
                self.running = self.queue.pop_front();
                self.started.extend(self.running.map(|task| task.id));
            }
        }
    }

    /// Removes a task that waits for its key or its time.
    fn remove_held(&mut self, rng: &mut Rng) -> Option<u32> {
        let held = Vec::from_iter(self.for_key.values().flatten().chain(&self.for_time));
        let id = rng.choice(held)?.id;
        self.for_key
            .values_mut()
            .for_each(|tasks| tasks.retain(|task| task.id != id));
        self.for_time.retain(|task| task.id != id);
        Some(id)
    }

    fn gauges(&self) -> [usize; 3] {
        let queued = self.queue.len() + self.for_room.len() + self.followers();
        [queued, self.followers(), self.for_time.len()]
    }
}

/// The holds are dropped before the pool waits for its tasks.
struct Trial {
    holds: BTreeMap<u32, Hold>,
    pool: ThreadPool,
    model: Model,
    rng: Rng,
    started: Log<u32>,
    handles: BTreeMap<u32, Handle<()>>,
}

impl Trial {
    fn submit(&mut self, id: u32, delay: Option<Duration>) {
        let task = Entry {
            id,
            key: Some(self.rng.u8(..4)).filter(|key| *key > 0),
        };
        let (release, start) = (Event::default(), self.started.task(id));
        self.holds.insert(id, Hold(release.clone()));
        let mut options = self.pool.task().name("modelled");
        options = task.key.map_or(options, |key| options.key(key));
        options = delay.map_or(options, |delay| options.after(delay));
        let handle = options.submit(move || {
            start();
            release.wait();
            assert!(!id.is_multiple_of(5), "boom");
        });
        let accepted = match delay {
            Some(HOUR) => {
                self.model.for_time.push(task);
                true
            }
            _ => self.model.add(task, delay.is_some()),
        };
        assert_eq!(handle.is_ok(), accepted, "{task:?} in {:?}", self.model);
        self.handles.extend(handle.map(|it| (id, it)));
    }

    fn release(&mut self) {
        self.model
            .running
            .and_then(|task| self.holds.remove(&task.id));
        self.model.end_running();
    }

    fn step(&mut self, id: u32) {
        match self.rng.u8(..16) {
            0..5 => self.release(),
            5 => {
                _ = (self.model.remove_held(&mut self.rng))
                    .inspect(|id| assert!(self.handles[id].cancel()))
            }
            6 | 7 => self.submit(id, Some(Duration::ZERO)),
            8 => self.submit(id, Some(HOUR)),
            _ => self.submit(id, None),
        }
    }

    fn agree(&mut self) {
        self.model.come_to_rest();
        let (model, pool) = (&self.model, &self.pool);
        let agrees = || {
            let stats = pool.stats();
            [stats.queued, stats.waiting_for_key, stats.scheduled] == model.gauges()
                && (stats.active, pool.running().len())
                    == (model.running.iter().len(), stats.active)
                && self.started.entries() == model.started
        };
        let report = OnDrop(|| {
            _ = std::thread::panicking().then(|| println!("{model:?}\n{:?}", pool.stats()))
        });
        eventually(agrees);
        drop(report);
    }
}

fn compare(queue: Box<dyn WorkQueue>, is_fair: bool, seed: u64) {
    println!("{}, seed {seed}", queue.name());
    let model = Model {
        capacity: queue.capacity().limit(),
        is_fair,
        ..Model::default()
    };
    let mut trial = Trial {
        holds: BTreeMap::new(),
        pool: one_worker(queue, Abort),
        model,
        rng: Rng::with_seed(seed),
        started: Log::new(),
        handles: BTreeMap::new(),
    };
    for id in 0..STEPS {
        trial.step(id);
        trial.agree();
    }
    let [queued, _, undue] = trial.model.gauges();
    if trial.rng.bool() {
        let unrun: Vec<Task> = trial.pool.shutdown_now();
        assert_eq!(unrun.len(), queued + undue);
        trial.holds.clear();
    } else {
        trial.pool.shutdown();
        trial.model.for_time.clear();
        while trial.model.running.is_some() {
            trial.release();
            trial.agree();
        }
    }
    let stats = finish(&trial.pool);
    assert_eq!(
        stats.completed + stats.panicked,
        trial.model.started.len() as u64
    );
}

watched_tests! {
    fn keys_and_timers_match_the_model() {
        for (seed, capacity) in (0..).step_by(10).zip([1, 2, 3, 6]) {
            let queues = every_storing_queue(capacity).into_iter().filter(|it| keeps_order(&**it));
            (seed..).zip(queues).for_each(|(seed, it)| compare(it, false, seed));
            compare(Box::new(fair(2 * capacity)), true, seed + 9);
        }
    }
}
