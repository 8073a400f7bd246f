//! A stable priority queue for `poolsmith`.
#![forbid(unsafe_code)]

use std::collections::btree_map::OccupiedEntry;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use poolsmith_core::queue_tools::{SpinLock, take_spent};
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

/// An empty lane is kept for reuse if as many lanes of its size as are kept fit in these slots.
const SPARE_SLOTS: usize = 16_384;
/// A lane with more slots than this shrinks when it is down to a sixteenth. Unmapping memory stops
/// the other cores, so it should be rare.
const SMALL_LANE: usize = 4096;

type Lane = VecDeque<Task>;

/// Serves the highest [priority](poolsmith_core::TaskBuilder::priority) first, and equal priorities
/// in order of arrival.
///
/// Tasks of a low priority wait for as long as higher ones keep coming. The capacity can
/// [change](poolsmith_core::ThreadPool::set_queue_capacity) while the pool runs, and the slots of
/// cancelled tasks are reclaimed.
///
/// ```
/// # use poolsmith_core::{Task, WorkQueue};
/// # use poolsmith_queue_priority::PriorityQueue;
/// let queue = PriorityQueue::bounded(8)?;
/// for priority in [1, 9, 5] {
///     assert!(queue.offer(Task::new(|| ()).with_priority(priority)).is_ok());
/// }
/// assert_eq!(queue.poll().map(|task| task.priority()), Some(9));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct PriorityQueue {
    lanes: CachePadded<SpinLock<Lanes>>,
    /// Written under the lock.
    limit: AtomicUsize,
}

/// A first-in, first-out lane for each priority that has a task.
#[derive(Debug, Default)]
struct Lanes {
    by_priority: BTreeMap<i32, Lane>,
    spares: Vec<Lane>,
    len: usize,
}

impl Lanes {
    #[inline(always)]
    fn push(&mut self, task: Task) {
        let new_lane = || self.spares.pop().unwrap_or_else(|| Lane::with_capacity(1));
        self.by_priority
            .entry(task.priority())
            .or_insert_with(new_lane)
            .push_back(task);
        self.len += 1;
    }

    /// Takes the oldest task of the lane that `pick` chooses.
    fn pop(
        &mut self,
        pick: impl FnOnce(&mut BTreeMap<i32, Lane>) -> Option<OccupiedEntry<'_, i32, Lane>>,
    ) -> Option<Task> {
        let mut lane = pick(&mut self.by_priority)?;
        let tasks = lane.get_mut();
        let task = tasks.pop_front();
        if tasks.capacity() > SMALL_LANE.max(16 * tasks.len()) {
            tasks.shrink_to(SMALL_LANE.max(2 * tasks.len()));
        }
        self.len -= 1;
        if lane.get().is_empty() {
            let lane = lane.remove();
            if self.spares.len() * lane.capacity().max(4) <= SPARE_SLOTS {
                self.spares.push(lane);
            }
        }
        task
    }
}

impl PriorityQueue {
    /// A queue that holds at most `capacity` tasks, which must be at least 1.
    pub fn bounded(capacity: usize) -> Result<Self, CapacityError> {
        let queue = Self::unbounded();
        queue.set_capacity(capacity.into())?;
        Ok(queue)
    }

    /// A queue that never refuses a task. Under lasting overload it grows until memory runs out.
    pub fn unbounded() -> Self {
        Self {
            lanes: CachePadded::default(),
            limit: AtomicUsize::new(usize::MAX),
        }
    }
}

impl WorkQueue for PriorityQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.offer_beyond(task, 0)
    }

    #[inline(always)]
    fn offer_beyond(&self, task: Task, extra: usize) -> Result<(), Task> {
        let mut lanes = self.lanes.lock();
        if lanes.len >= self.limit.load(Relaxed).saturating_add(extra) {
            return Err(task);
        }
        lanes.push(task);
        Ok(())
    }

    fn poll(&self) -> Option<Task> {
        self.lanes.lock().pop(BTreeMap::last_entry)
    }

    fn len(&self) -> usize {
        self.lanes.lock().len
    }

    fn capacity(&self) -> Capacity {
        self.limit.load(Relaxed).into()
    }

    fn urgency(&self, task: &Task) -> i64 {
        task.priority().into()
    }

    fn evict(&self, newcomer: &Task) -> Option<Task> {
        let priority = newcomer.priority();
        self.lanes
            .lock()
            .pop(|lanes| lanes.first_entry().filter(|lane| *lane.key() <= priority))
    }

    fn purge(&self) -> Vec<Task> {
        let mut lanes = self.lanes.lock();
        let mut spent = Vec::new();
        lanes.by_priority.retain(|_, lane| {
            take_spent(lane, &mut spent);
            !lane.is_empty()
        });
        lanes.len -= spent.len();
        spent
    }

    fn set_capacity(&self, capacity: Capacity) -> Result<(), CapacityError> {
        if capacity.limit() == 0 {
            return Err(CapacityError::Zero);
        }
        let _lanes = self.lanes.lock();
        self.limit.store(capacity.limit(), Relaxed);
        Ok(())
    }

    fn name(&self) -> &'static str {
        "priority"
    }
}
