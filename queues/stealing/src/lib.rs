//! A work-stealing queue for `poolsmith`.
#![forbid(unsafe_code)]

mod age;
mod deque;
mod lane;
mod thread;

use std::collections::VecDeque;
use std::ops::DerefMut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;
use poolsmith_core::queue_tools::take_spent;
use poolsmith_core::{Capacity, CapacityError, Task, WorkQueue};

use age::POLLS_PER_VISIT;
use deque::{Contents, Deque, Reserve};
use lane::Lane;
use thread::Worker;

/// The most deques, and the most lanes. Further threads share them.
const PLACES: usize = u64::BITS as usize / 2;
/// Once in so many polls, a worker serves the lanes first, and moves on to the next of them.
const POLLS_PER_TURN: usize = 16;
/// The most tasks that a thief takes at a time.
const MOST_STOLEN: usize = 128;
/// A submitter offers its CPU to the workers whenever it has got ahead of them by so many more tasks.
/// Nothing else slows it down, and a backlog that outgrows the cache doubles the cost of a task.
const TASKS_PER_YIELD: usize = 2048;
/// How far from the top of its deque a worker looks for a task that it awaits.
const NEAR_THE_TOP: usize = 8;

/// A queue with a deque for each worker and a lane for each submitter, for tasks that spawn tasks
/// and for many submitters.
///
/// A worker takes the newest of the tasks that it has submitted itself. When it has none, it steals
/// the oldest of another worker, and then serves the lanes, each in its order. So the queue promises
/// no order, but no task waits for ever: the lanes come first in one poll of 16, and now and then a
/// deque is served from its old end.
///
/// The capacity is exact, and can [change](poolsmith_core::ThreadPool::set_queue_capacity) while the
/// pool runs. The slots of cancelled and expired tasks are reclaimed.
///
/// ```
/// # use poolsmith_queue_stealing::StealingQueue;
/// use poolsmith::{Submitter, ThreadPool, policy::CallerRuns};
///
/// fn fibonacci(pool: &Submitter, n: u32) -> u32 {
///     if n < 2 {
///         return n;
///     }
///     let inner = pool.clone();
///     let half = pool.submit(move || fibonacci(&inner, n - 1)).unwrap();
///     fibonacci(pool, n - 2) + half.join().unwrap()
/// }
///
/// let pool = ThreadPool::builder(StealingQueue::bounded(4096)?, CallerRuns).threads(4).build()?;
/// assert_eq!(fibonacci(&pool.submitter(), 20), 6765);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct StealingQueue {
    number: usize,
    /// Whoever needs several locks takes them in the order of these, deques first.
    deques: Box<[Deque; PLACES]>,
    lanes: Box<[Lane; PLACES]>,
    /// A bit for each deque and then for each lane, set before it gets its first task or slot. It is
    /// written under the lock of the first deque.
    used: AtomicU64,
    workers: AtomicUsize,
    /// Written under all locks.
    limit: AtomicUsize,
    reserve: CachePadded<Reserve>,
}

/// The indices of the bits that are set, in a circle from the `skip`th of them.
#[inline]
fn indices(bits: u32, skip: usize) -> impl Iterator<Item = usize> {
    let skip = skip as u32 % bits.count_ones().max(1);
    let first = (0..skip).fold(bits, |left, _| left & (left - 1));
    let mut left = u64::from(first) | u64::from(bits ^ first) << PLACES;
    std::iter::from_fn(move || {
        let index = (left != 0).then(|| left.trailing_zeros() as usize % PLACES);
        left &= left.wrapping_sub(1);
        index
    })
}

impl StealingQueue {
    /// A queue that holds at most `capacity` tasks, which must be at least 1.
    ///
    /// Workers that fill it with their own tasks cannot all wait for room. With
    /// `CallerRuns` they go on depth first, and nothing is refused.
    pub fn bounded(capacity: usize) -> Result<Self, CapacityError> {
        let queue = Self::unbounded();
        queue.set_capacity(capacity.into())?;
        Ok(queue)
    }

    /// A queue that never refuses a task. Under lasting overload it grows until memory runs out.
    pub fn unbounded() -> Self {
        Self {
            number: thread::next_number(),
            deques: Box::default(),
            lanes: Box::default(),
            used: AtomicU64::new(1),
            workers: AtomicUsize::new(0),
            limit: AtomicUsize::new(usize::MAX),
            reserve: CachePadded::new(Reserve::new(usize::MAX)),
        }
    }

    /// The deques and the lanes that have had a task.
    #[inline]
    fn used(&self) -> (u32, u32) {
        let used = self.used.load(Relaxed);
        (used as u32, (used >> PLACES) as u32)
    }

    #[inline]
    fn mark_used(&self, bit: usize) {
        if self.used.load(Acquire) & 1 << bit == 0 {
            let _no_standstill = self.deques[0].lock();
            self.used.fetch_or(1 << bit, Release);
        }
    }

    /// Where the calling thread puts this task, and whether it may yield then. The next task of a key
    /// goes behind those of other keys, or a busy key would keep its worker from them. The pool holds
    /// a lock as it offers such a task.
    #[inline]
    fn entrance(&self, task: &Task) -> (&Deque, bool) {
        let has_key = task.has_key();
        if let Some(worker) = Worker::of(self.number).filter(|_| !has_key) {
            return (&self.deques[worker.index % PLACES], false);
        }
        let lane = thread::number() % PLACES;
        self.mark_used(PLACES + lane);
        (&self.lanes[lane].tail, !has_key)
    }

    /// Locks whatever may hold a task or a slot, so that the queue stands still.
    fn lock_all(&self) -> Vec<(&Deque, impl DerefMut<Target = Contents>)> {
        let first = (&self.deques[0], self.deques[0].lock());
        let (deques, lanes) = self.used();
        let own = indices(deques, 0).skip(1).map(|it| &self.deques[it]);
        let ends = indices(lanes, 0).flat_map(|it| [&self.lanes[it].head, &self.lanes[it].tail]);
        let mut all = Vec::with_capacity((deques.count_ones() + 2 * lanes.count_ones()) as usize);
        all.push(first);
        all.extend(own.chain(ends).map(|deque| (deque, deque.lock())));
        all
    }

    /// Calls `change` on the queue at a standstill, and then counts the free slots afresh.
    fn recount<R>(&self, change: impl FnOnce(&mut [(&Deque, &mut Contents)]) -> R) -> R {
        let mut locks = self.lock_all();
        let mut all = Vec::from_iter(locks.iter_mut().map(|(deque, it)| (*deque, &mut **it)));
        let result = change(&mut all);
        all.iter_mut().for_each(|(_, it)| it.slots = 0);
        let len = all.iter().map(|(_, it)| it.tasks.len()).sum();
        self.reserve.set(self.limit.load(Relaxed), len);
        result
    }

    #[inline]
    fn poll_lanes(&self) -> Option<Task> {
        indices(self.used().1, 0).find_map(|lane| self.lanes[lane].poll(&self.reserve))
    }

    /// Takes the oldest task of another worker. A `thief` also moves up to half of the rest.
    #[inline]
    fn steal(&self, thief: Option<usize>, skip: usize) -> Option<Task> {
        let is_victim = |index: &usize| Some(*index) != thief && self.deques[*index].seems_filled();
        let steal = |victim| self.steal_from(victim, thief);
        indices(self.used().0, skip)
            .filter(is_victim)
            .find_map(steal)
    }

    #[inline(never)]
    fn steal_from(&self, victim: usize, thief: Option<usize>) -> Option<Task> {
        let lock = |index: usize| self.deques[index].lock();
        let earlier = thief.filter(|thief| *thief < victim).map(lock);
        let mut from = lock(victim);
        let task = from.pop(&self.reserve, VecDeque::pop_front);
        if let Some(mut to) = earlier.or_else(|| thief.map(lock)) {
            let half = (from.tasks.len() / 2).min(MOST_STOLEN);
            to.tasks.extend(from.tasks.drain(..half));
        }
        task
    }

    /// Ages a deque, and takes its oldest task if that is due, since the owner may be blocked.
    fn visit(&self, skip: usize) -> Option<Task> {
        let deque = &mut *self.deques[indices(self.used().0, skip).next()?].lock();
        deque.age.visit(deque.tasks.len());
        (deque.age.takes_oldest(deque.tasks.len()))
            .then(|| deque.pop(&self.reserve, VecDeque::pop_front))?
    }

    /// Polls everywhere: when the worker has found nothing nearby, and at the start of each turn.
    #[inline(never)]
    fn search(&self, worker: Worker) -> Option<Task> {
        let (own, turn) = (&self.deques[worker.index], worker.polls / POLLS_PER_TURN);
        let is_visit = worker.polls.is_multiple_of(POLLS_PER_VISIT);
        if let Some(task) = is_visit
            .then(|| self.visit(worker.polls / POLLS_PER_VISIT))
            .flatten()
        {
            return Some(task);
        }
        let steal = || self.steal(Some(worker.index), worker.index);
        // Every other turn, or tasks that others spawn could keep it from the lanes.
        let stolen = (!own.seems_filled() && turn.is_multiple_of(2))
            .then(steal)
            .flatten();
        let from_lane = || {
            let poll = |lane: usize| Some((lane, self.lanes[lane].poll(&self.reserve)?));
            let (lane, task) = indices(self.used().1, 0)
                .filter(|lane| *lane > worker.lane)
                .chain(indices(self.used().1, 0).filter(|lane| *lane <= worker.lane))
                .find_map(poll)?;
            Worker { lane, ..worker }.set();
            Some(task)
        };
        (stolen.or_else(from_lane))
            .or_else(|| {
                own.seems_filled()
                    .then(|| own.lock().pop_own(&self.reserve))?
            })
            .or_else(steal)
    }
}

impl WorkQueue for StealingQueue {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let (entrance, may_yield) = self.entrance(&task);
        let mut entrance = entrance.lock();
        let offered = entrance.push(task, &self.reserve);
        let is_far_ahead = entrance.tasks.len().is_multiple_of(TASKS_PER_YIELD);
        drop(entrance);
        if is_far_ahead && may_yield && offered.is_ok() {
            std::thread::yield_now();
        }
        offered.or_else(|task| self.offer_beyond(task, 0))
    }

    /// Offers with an exact count, which takes every lock.
    #[cold]
    fn offer_beyond(&self, task: Task, extra: usize) -> Result<(), Task> {
        let (entrance, _) = self.entrance(&task);
        self.recount(|all| {
            let len: usize = all.iter().map(|(_, it)| it.tasks.len()).sum();
            let own = all.iter_mut().find(|it| std::ptr::eq(it.0, entrance));
            match own.filter(|_| len < self.limit.load(Relaxed).saturating_add(extra)) {
                Some((_, own)) => own.tasks.push_back(task),
                None => return Err(task),
            }
            Ok(())
        })
    }

    fn poll(&self) -> Option<Task> {
        let Some(mut worker) = Worker::of(self.number) else {
            return self.poll_lanes().or_else(|| self.steal(None, 0));
        };
        worker.polls = worker.polls.wrapping_add(1);
        worker.set();
        if !worker.polls.is_multiple_of(POLLS_PER_TURN) {
            let (own, head) = (
                &self.deques[worker.index % PLACES],
                &self.lanes[worker.lane % PLACES].head,
            );
            if own.seems_filled() {
                return own.lock().pop_own(&self.reserve);
            } else if head.seems_filled() {
                return head.lock().pop(&self.reserve, VecDeque::pop_front);
            }
        }
        self.search(worker)
    }

    fn has_work_to_steal(&self) -> bool {
        Worker::of(self.number).is_some_and(|worker| self.deques[worker.index].seems_filled())
    }

    fn take_back(&self, is_awaited: &dyn Fn(&Task) -> bool) -> Option<Task> {
        let own = &self.deques[Worker::of(self.number)?.index % PLACES];
        own.lock().pop(&self.reserve, |tasks| {
            let depth = tasks.iter().rev().take(NEAR_THE_TOP).position(is_awaited)?;
            tasks.remove(tasks.len() - 1 - depth)
        })
    }

    fn len(&self) -> usize {
        self.lock_all().iter().map(|(_, it)| it.tasks.len()).sum()
    }

    /// It need not stop the queue to find a task.
    fn is_empty(&self) -> bool {
        let (deques, lanes) = self.used();
        let has_task = |deque: &Deque| deque.seems_filled() && !deque.lock().tasks.is_empty();
        let in_lane = |lane: &Lane| has_task(&lane.head) || has_task(&lane.tail);
        !indices(lanes, 0).any(|it| in_lane(&self.lanes[it]))
            && !indices(deques, 0).any(|it| has_task(&self.deques[it]))
            && self.len() == 0
    }

    fn capacity(&self) -> Capacity {
        self.limit.load(Relaxed).into()
    }

    /// The oldest task of the submitter's own lane, or else of another.
    fn evict(&self, _newcomer: &Task) -> Option<Task> {
        let own = self.lanes[thread::number() % PLACES].poll(&self.reserve);
        // Only a standstill is sure to find a task that a worker is moving.
        let any = || self.recount(|all| all.iter_mut().find_map(|(_, it)| it.tasks.pop_front()));
        own.or_else(|| self.poll_lanes()).or_else(any)
    }

    fn purge(&self) -> Vec<Task> {
        let mut spent = Vec::new();
        self.recount(|all| {
            (all.iter_mut()).for_each(|(_, it)| take_spent(&mut it.tasks, &mut spent))
        });
        spent
    }

    fn set_capacity(&self, capacity: Capacity) -> Result<(), CapacityError> {
        if capacity.limit() == 0 {
            return Err(CapacityError::Zero);
        }
        self.recount(|_| self.limit.store(capacity.limit(), Relaxed));
        Ok(())
    }

    fn worker_started(&self) {
        let index = self.workers.fetch_add(1, Relaxed) % PLACES;
        self.mark_used(index);
        // Workers begin at different lanes.
        Worker {
            queue: self.number,
            index,
            lane: index,
            polls: 0,
        }
        .set();
    }

    fn name(&self) -> &'static str {
        "stealing"
    }
}
