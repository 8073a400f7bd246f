//! Random operations on each storing queue, against a plain list.

use std::cmp::Reverse;

use fastrand::Rng;
use poolsmith::policy::Abort;
use poolsmith::queue::LinkedQueue;
use poolsmith::{Handle, Task, WorkQueue};

use crate::support::*;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub(crate) tag: u32,
    pub(crate) priority: i32,
    pub(crate) spent: bool,
}

/// What a queue should hold, in the order in which it should be served.
#[derive(Debug)]
pub(crate) struct QueueModel {
    pub(crate) entries: Vec<Entry>,
    pub(crate) capacity: usize,
    by_priority: bool,
    /// Whether it can be resized.
    pub(crate) flexible: bool,
}

impl QueueModel {
    pub(crate) fn of(queue: &dyn WorkQueue) -> Self {
        Self {
            entries: Vec::new(),
            capacity: queue.capacity().limit(),
            by_priority: queue.name() == "priority",
            flexible: matches!(queue.name(), "linked" | "priority"),
        }
    }

    fn rank(&self, entry: &Entry) -> Reverse<i32> {
        Reverse(if self.by_priority { entry.priority } else { 0 })
    }

    pub(crate) fn offer(&mut self, entry: Entry) -> bool {
        let has_room = self.entries.len() < self.capacity;
        if has_room {
            let at = self
                .entries
                .partition_point(|it| self.rank(it) <= self.rank(&entry));
            self.entries.insert(at, entry);
        }
        has_room
    }

    pub(crate) fn poll(&mut self) -> Option<Entry> {
        (!self.entries.is_empty()).then(|| self.entries.remove(0))
    }

    pub(crate) fn evict(&mut self, newcomer: &Entry) -> Option<Entry> {
        let least_urgent = self.rank(self.entries.last()?);
        let oldest = self
            .entries
            .partition_point(|it| self.rank(it) < least_urgent);
        (self.rank(newcomer) <= least_urgent).then(|| self.entries.remove(oldest))
    }

    pub(crate) fn purge(&mut self) -> Vec<Entry> {
        self.entries.extract_if(.., |it| it.spent).collect()
    }
}

/// Tasks in no pool, tagged from 0, with the handles that can make them spent.
fn loose_tasks(count: u32) -> (Vec<Task>, Vec<Handle<()>>) {
    let (pool, _hold) = busy_pool(LinkedQueue::unbounded(), Abort);
    let submit = |tag| pool.task().tag(tag).submit(|| ()).unwrap();
    let handles = (0..count).map(submit).collect();
    (pool.shutdown_now(), handles)
}

fn compare(queue: &dyn WorkQueue, seed: u64, tasks: u32) {
    let (mut model, mut rng) = (QueueModel::of(queue), Rng::with_seed(seed));
    let (loose, handles) = loose_tasks(tasks);
    let case = format!("{} of {}, seed {seed}", queue.name(), model.capacity);
    let same = |task: Option<Task>, entry: Option<Entry>| {
        assert_eq!(task.map(|it| it.tag()), entry.map(|it| it.tag), "{case}");
    };
    let first_capacity = model.capacity;
    for (tag, task) in (0..).zip(loose) {
        let priority = [i32::MIN, -1, 0, 0, 1, i32::MAX, rng.i32(..)][rng.usize(..7)];
        let task = task.with_priority(priority);
        let spent = false;
        let entry = Entry {
            tag,
            priority,
            spent,
        };
        match rng.u8(..100) {
            0..5 => same(queue.evict(&task), model.evict(&entry)),
            5..15 if !model.entries.is_empty() => {
                let at = rng.usize(..model.entries.len());
                model.entries[at].spent = true;
                handles[model.entries[at].tag as usize].cancel();
            }
            15 => {
                let mut purged: Vec<_> = queue.purge().iter().map(Task::tag).collect();
                let mut expected: Vec<_> = model.purge().iter().map(|it| it.tag).collect();
                purged.sort_unstable();
                expected.sort_unstable();
                assert_eq!(purged, expected, "{case}");
            }
            16 => {
                let capacity = rng.usize(first_capacity / 2..=2 * first_capacity);
                let allowed = model.flexible && capacity > 0;
                assert_eq!(
                    queue.set_capacity(capacity.into()).is_ok(),
                    allowed,
                    "{case}"
                );
                model.capacity = if allowed { capacity } else { model.capacity };
            }
            _ => {}
        }
        let extra = if rng.u8(..3) == 0 { rng.usize(..9) } else { 0 };
        let offered = match extra {
            0 => queue.offer(task),
            _ => queue.offer_beyond(task, extra),
        };
        model.capacity += extra;
        assert_eq!(offered.is_ok(), model.offer(entry), "{case}");
        model.capacity -= extra;
        // The queue tends to grow in the first half, and to shrink in the second.
        let polls = if tag < tasks / 2 {
            rng.u8(..6) / 5
        } else {
            rng.u8(..4)
        };
        (0..polls).for_each(|_| same(queue.poll(), model.poll()));

        let len = model.entries.len();
        let expected = (len, len == 0, model.capacity.saturating_sub(len));
        assert_eq!(
            (queue.len(), queue.is_empty(), queue.room()),
            expected,
            "{case}"
        );
    }
    while !model.entries.is_empty() {
        same(queue.poll(), model.poll());
    }
    same(queue.poll(), None);
}

watched_tests! {
    fn small_queues_match_the_model() {
        for seed in 0..12 {
            for queue in storing_queues(1 + seed as usize % 6) {
                compare(&*queue, seed, 400);
            }
        }
    }

    fn queues_of_several_segments_match_the_model() {
        for queue in storing_queues(1300) {
            compare(&*queue, 1, 5000);
        }
    }
}
