//! The line of submitters that wait for room: its order, whom it wakes, and whom it holds back.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, Block, DiscardOldest};
use poolsmith::queue::{ArrayQueue, PriorityQueue};
use poolsmith::{Admission, Capacity, Task, ThreadPool, WorkQueue};

use crate::support::*;

/// Eight slots, of which one tag may hold `quota`. It counts its refusals.
#[derive(Clone)]
struct Quotas {
    tasks: Arc<Mutex<VecDeque<Task>>>,
    quota: usize,
    /// Whether `room` counts only the slots that any tag may take.
    knows_its_room: bool,
    refusals: Arc<AtomicUsize>,
}

impl Quotas {
    fn both_kinds(quota: usize) -> [Self; 2] {
        [false, true].map(|knows_its_room| Self {
            tasks: Arc::default(),
            quota,
            knows_its_room,
            refusals: Arc::default(),
        })
    }
}

fn held_by(tasks: &VecDeque<Task>, tag: u32) -> usize {
    tasks.iter().filter(|task| task.tag() == tag).count()
}

impl WorkQueue for Quotas {
    fn offer(&self, task: Task) -> Result<(), Task> {
        let mut tasks = self.tasks.lock().unwrap();
        if tasks.len() == 8 || held_by(&tasks, task.tag()) == self.quota {
            self.refusals.fetch_add(1, SeqCst);
            return Err(task);
        }
        tasks.push_back(task);
        Ok(())
    }
    fn poll(&self) -> Option<Task> {
        self.tasks.lock().unwrap().pop_front()
    }
    fn len(&self) -> usize {
        self.tasks.lock().unwrap().len()
    }
    fn capacity(&self) -> Capacity {
        Capacity::Bounded(8)
    }
    fn room(&self) -> usize {
        let tasks = self.tasks.lock().unwrap();
        let largest = tasks.iter().map(|task| held_by(&tasks, task.tag())).max();
        let for_any = self.quota - largest.unwrap_or(0);
        (8 - tasks.len()).min(if self.knows_its_room { for_any } else { 8 })
    }
}

/// Counts the offers that an array queue gets.
struct Offers(ArrayQueue, Arc<AtomicUsize>);

impl WorkQueue for Offers {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.1.fetch_add(1, SeqCst);
        self.0.offer(task)
    }
    fn poll(&self) -> Option<Task> {
        self.0.poll()
    }
    fn len(&self) -> usize {
        self.0.len()
    }
    fn capacity(&self) -> Capacity {
        self.0.capacity()
    }
}

/// Polls each waiter once it has been woken, the last first, until all are admitted.
fn admit_all(pool: &ThreadPool, mut waiters: Vec<(Submission<'_>, Arc<Wakes>)>) {
    waiters.reverse();
    while !waiters.is_empty() {
        assert!(pool.wait_idle(PATIENCE));
        let woken = waiters.iter().position(|(_, wakes)| wakes.count() > 0);
        ready(&mut waiters.remove(woken.unwrap()).0).unwrap();
    }
}

/// An executor whose waker polls before it returns.
struct Inline {
    future: Mutex<Option<std::pin::Pin<Box<dyn Future<Output = ()> + Send>>>>,
    wakes: AtomicUsize,
    polls: Arc<AtomicUsize>,
}

impl std::task::Wake for Inline {
    fn wake(self: Arc<Self>) {
        // Whoever is polling polls again for each wake-up that comes meanwhile.
        let mut is_due = self.wakes.fetch_add(1, SeqCst) == 0;
        while is_due && self.polls.fetch_add(1, SeqCst) < 1000 {
            let waker = Arc::clone(&self).into();
            let context = &mut std::task::Context::from_waker(&waker);
            (self.future.lock().unwrap()).take_if(|it| it.as_mut().poll(context).is_ready());
            is_due = self.wakes.fetch_sub(1, SeqCst) > 1;
        }
    }
}

watched_tests! {
    fn hundreds_of_blocked_threads_are_not_woken_for_slots_that_are_gone() {
        let offers = Arc::default();
        let queue = Offers(ArrayQueue::new(16).unwrap(), Arc::clone(&offers));
        let pool = sized(queue, 2, 2).policy(Block::forever()).build().unwrap();
        let holds = [occupy(&pool), occupy(&pool)];
        thread::scope(|threads| {
            for _ in 0..256 {
                threads.spawn(|| (0..100).for_each(|_| _ = pool.execute(|| ()).unwrap()));
            }
            eventually(|| pool.stats().attempts == 2 + 16 + 256);
            thread::sleep(MOMENT);
            drop(holds);
        });
        assert_fates!(pool, completed: 25_602);
        // A task is offered twice on arrival, after a spin, as it joins the line and with its permit.
        assert!(offers.load(SeqCst) < 6 * 25_600, "{offers:?}");
    }

    fn futures_whose_waker_polls_at_once_all_get_through() {
        let (pool, hold) = full_pool(linked(1), Abort);
        let (pool, polls) = (Arc::new(pool), Arc::new(AtomicUsize::new(0)));
        for _ in 0..2 {
            let own = Arc::clone(&pool);
            let submit_twice = async move {
                for _ in 0..2 {
                    own.submit_async(|| ()).await.unwrap();
                }
            };
            std::task::Wake::wake(Arc::new(Inline {
                future: Mutex::new(Some(Box::pin(submit_twice))),
                wakes: AtomicUsize::new(0),
                polls: Arc::clone(&polls),
            }));
        }
        drop(hold);
        eventually(|| pool.stats().completed == 6);
        assert_eq!(polls.load(SeqCst), 6);
    }

    fn tuning_and_exits_wake_only_the_waiters_that_get_a_slot_and_keep_their_order() {
        let (pool, log) = (sized(linked(1), 2, 2).build().unwrap(), Log::new());
        let [stays, leaves] = [occupy(&pool), occupy(&pool)];
        fill(&pool);
        let mut waiters = Vec::from_iter((0..2000).map(|n| waiter(pool.task(), log.task(n))));
        let woken = |waiters: &[(_, Arc<Wakes>)]| {
            Vec::from_iter((0..waiters.len()).filter(|&n| waiters[n].1.count() > 0))
        };
        pool.set_keep_alive(MOMENT);
        pool.resize(1, 1).unwrap();
        drop(leaves);
        eventually(|| pool.stats().threads == 1);
        thread::sleep(MOMENT);
        assert_eq!(woken(&waiters), []);

        pool.set_queue_capacity(3).unwrap();
        assert_eq!(woken(&waiters), [0, 1]);
        waiters.drain(..2).for_each(|mut it| drop(ready(&mut it.0).unwrap()));
        pool.set_queue_capacity(1).unwrap();
        drop(stays);
        admit_all(&pool, waiters);
        finish(&pool);
        assert_eq!(log.entries(), Vec::from_iter(0..2000));
    }

    fn waiters_go_by_priority_only_where_the_queue_does() {
        let by_priority: Box<dyn WorkQueue> = Box::new(PriorityQueue::bounded(1).unwrap());
        for (queue, place) in [(by_priority, 0), (Box::new(linked(1)), 35)] {
            let ((pool, hold), log) = (full_pool(queue, Abort), Log::new());
            let line_up = |priority| waiter(pool.task().priority(priority), log.task(priority));
            let waiters = Vec::from_iter([0; 35].into_iter().chain([100]).map(line_up));
            drop(hold);
            admit_all(&pool, waiters);
            finish(&pool);
            assert_eq!(log.entries().iter().position(|&it| it == 100), Some(place));
        }
    }

    fn a_blocked_thread_goes_by_its_priority_too() {
        let (pool, hold) = full_pool(PriorityQueue::bounded(1).unwrap(), Block::forever());
        let (pool, log) = (&pool, Log::new());
        let waiters = Vec::from_iter((0..3).map(|_| waiter(pool.task(), log.task(0))));
        thread::scope(|threads| {
            let urgent = threads.spawn(|| pool.task().priority(100).execute(log.task(100)));
            eventually(|| pool.stats().attempts == 6);
            // Nothing shows that it has joined the line. If not, a future has the slot, and makes way.
            thread::sleep(4 * MOMENT);
            drop(hold);
            let mut waiters = waiters;
            eventually(|| {
                waiters.retain(|(_, wakes)| wakes.count() == 0 || !log.entries().is_empty());
                urgent.is_finished()
            });
            assert!(waiters.len() >= 2);
        });
    }

    fn waiters_whose_tag_is_at_its_quota_hold_back_no_other_tag_and_do_not_spin() {
        for queue in Quotas::both_kinds(4) {
            let ((pool, hold), log) = (busy_pool(queue.clone(), Abort), Log::new());
            let [noisy, quiet] = [1, 2].map(|tag| pool.task().tag(tag));
            (0..4).for_each(|_| noisy.try_execute(|| ()).unwrap());
            let mut waiters = Vec::from_iter((0..50).map(|n| waiter(noisy, log.task(n))));
            (0..4).for_each(|_| drop(quiet.try_submit(|| ()).unwrap()));
            assert!(waiters.iter().all(|(_, wakes)| wakes.count() == 0));
            assert!(queue.refusals.load(SeqCst) <= 3);

            drop(hold);
            for (future, wakes) in &mut waiters {
                eventually(|| wakes.count() > 0 && wakes.poll(future).is_ready());
            }
            finish(&pool);
            assert_eq!(log.entries(), Vec::from_iter(0..50));
        }
    }

    fn a_waiter_gets_the_slot_of_its_own_tag_ahead_of_one_whose_tag_stays_at_its_quota() {
        for queue in Quotas::both_kinds(1) {
            let (pool, first) = busy_pool(queue, Block::forever());
            let ([stuck, moving], (task, started, _second)) = ([1, 2].map(|tag| pool.task().tag(tag)), held_task());
            moving.try_execute(task).unwrap();
            stuck.try_execute(|| ()).unwrap();
            let _ahead = waiter(stuck, || ());
            thread::scope(|threads| {
                threads.spawn(|| moving.execute(|| ()).unwrap());
                eventually(|| pool.stats().attempts == 5);
                drop(first);
                started.wait();
            });
        }
    }

    fn discard_oldest_gives_up_on_a_queue_that_never_takes_the_task() {
        let [queue, _] = Quotas::both_kinds(0);
        let (pool, _hold) = busy_pool(queue.clone(), DiscardOldest);
        assert_eq!(pool.execute(|| ()).unwrap(), Admission::Discarded);
        assert!(queue.refusals.load(SeqCst) < 20);
    }

    fn a_blocked_thread_sleeps_beside_a_queue_that_has_free_slots_and_refuses_it() {
        let [queue, _] = Quotas::both_kinds(0);
        let (pool, _hold) = busy_pool(queue.clone(), Block::up_to(Duration::from_millis(50)));
        pool.execute(|| ()).unwrap_err();
        assert!(queue.refusals.load(SeqCst) < 10, "{:?}", queue.refusals);
    }

    fn a_slot_that_the_queue_cannot_give_back_wakes_nobody_for_long() {
        let (pool, hold) = busy_pool(Offers(ArrayQueue::new(8).unwrap(), Arc::default()), Abort);
        (1..8).for_each(|_| pool.try_execute(|| ()).unwrap());
        assert!(pool.submit(|| ()).unwrap().cancel());
        let log = Log::new();
        let waiters = Vec::from_iter((0..100).map(|n| waiter(pool.task().tag(100 - n), log.task(n))));
        drop(hold);
        assert!(pool.wait_idle(PATIENCE));
        let woken = Vec::from_iter(waiters.iter().map(|(_, wakes)| wakes.count()));
        assert_eq!(woken, [vec![1; 8], vec![0; 92]].concat());
    }

    fn a_thread_whose_limit_ends_while_the_line_is_batching_takes_a_free_slot() {
        let (pool, first) = busy_pool(ArrayQueue::new(8).unwrap(), Block::up_to(Duration::from_micros(900)));
        let (second, started, _hold) = held_task();
        pool.try_execute(second).unwrap();
        (1..8).for_each(|_| pool.try_execute(|| ()).unwrap());
        let first = Mutex::new(Some(first));
        // The slot comes free after the submitter was refused, and long before its limit.
        pool.set_policy(move |task, pool: &poolsmith::SaturatedPool<'_>| {
            first.lock().unwrap().take();
            started.wait();
            pool.wait_for_room(task, Duration::from_micros(900))
        });
        pool.execute(|| ()).unwrap();
    }
}
