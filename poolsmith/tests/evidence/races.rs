//! Races that are staged step by step, so that they happen in every run.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, Block, DiscardOldest};
use poolsmith::queue::{PriorityQueue, SynchronousQueue};
use poolsmith::{Admission, Capacity, DefaultThreadFactory, RunState, Task, WorkQueue};

use crate::rigging::{Call, Checkpoint, Staged};
use crate::support::*;

/// A hand-off whose submitter stops between taking a worker's credit and storing its task. It counts
/// the worker's attempts to retire.
struct SlowHandOff(SynchronousQueue, Checkpoint, Arc<AtomicUsize>);

impl WorkQueue for SlowHandOff {
    fn offer(&self, task: Task) -> Result<(), Task> {
        if !self.0.worker_leaving() {
            return Err(task);
        }
        self.1.pass();
        self.0.worker_available();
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
    fn worker_available(&self) {
        self.0.worker_available();
    }
    fn worker_leaving(&self) -> bool {
        self.2.fetch_add(1, SeqCst);
        false
    }
}

watched_tests! {
    fn an_urgent_task_that_loses_a_freed_place_still_evicts_a_lesser_one() {
        for moment in [Call::Room, Call::Evict] {
            let queue = Staged::new(PriorityQueue::bounded(1).unwrap());
            let (pool, _hold) = full_pool(queue.clone(), DiscardOldest);
            // A worker frees the place as the policy looks, and another submitter takes it.
            queue.before(moment, |queue| drop(queue.poll()));
            queue.before(Call::Offer, |queue| queue.offer(Task::new(|| ())).unwrap());
            let urgent = pool.task().priority(9).execute(|| ());
            assert_eq!(urgent.unwrap(), Admission::Accepted);
        }
    }

    fn a_stopped_pool_ends_though_a_worker_joins_a_task_that_was_handed_back() {
        let pool = Arc::new(poolsmith::ThreadPool::builder(linked(1), Abort).threads(1).build().unwrap());
        let submitted = Checkpoint::default();
        let (own, inside) = (Arc::clone(&pool), submitted.clone());
        let parent = pool.submit(move || {
            let child = own.submit(|| ()).unwrap();
            inside.pass();
            child.join()
        });
        let hold = submitted.catch();
        let unrun = pool.shutdown_now();
        drop(hold);
        assert!(pool.await_termination(PATIENCE));
        assert!(parent.unwrap().join().unwrap().is_err());
        drop(unrun);
    }

    fn nothing_is_evicted_from_a_queue_that_has_room_again() {
        let queue = Staged::new(linked(2));
        let (pool, _hold) = full_pool(queue.clone(), DiscardOldest);
        queue.before(Call::Room, |queue| drop(queue.poll()));
        assert_eq!(pool.execute(|| ()).unwrap(), Admission::Accepted);
        assert_eq!((pool.stats().discarded, pool.stats().queued), (0, 2));
    }

    fn a_task_that_is_offered_after_the_last_worker_has_left_gets_a_new_one() {
        let queue = Staged::new(linked(1));
        let pool = Arc::new(sized(queue.clone(), 0, 1).build().unwrap());
        run(&pool, || ());
        let own = Arc::clone(&pool);
        queue.before(Call::Offer, move |_| {
            own.set_keep_alive(Duration::ZERO);
            eventually(|| own.stats().threads == 0);
            thread::sleep(MOMENT);
        });
        run(&pool, || ());
    }

    fn a_worker_that_loses_a_task_to_another_stays_for_its_keep_alive() {
        let (queue, taken) = (Staged::new(linked(1)), Event::default());
        let pool = sized(queue.clone(), 0, 1).build().unwrap();
        let (hold, told) = (occupy(&pool), taken.clone());
        // The task comes as the worker lies down, and is gone when it looks again.
        queue.before(Call::IsEmpty, |queue| queue.offer(Task::new(|| ())).unwrap());
        queue.before(Call::IsEmpty, move |queue| {
            queue.poll();
            told.set();
        });
        drop(hold);
        taken.wait();
        assert!(pool.wait_idle(PATIENCE));
        assert_eq!(pool.stats().threads, 1);
    }

    fn a_stopped_pool_keeps_its_queue_for_the_caller_however_slow_that_is() {
        let queue = Staged::new(linked(2));
        let pool = Arc::new(one_worker(queue.clone(), Abort));
        let (_running, own) = (sleeper(&pool), Arc::clone(&pool));
        fill(&pool);
        // The interrupted worker has left, and looked at the queue, before anything is drained.
        queue.before(Call::Poll, move |_| {
            eventually(|| own.stats().threads == 0);
            thread::sleep(MOMENT);
            assert_eq!(own.state(), RunState::Stop);
        });
        assert_eq!(pool.shutdown_now().len(), 2);
        assert_fates!(pool, completed: 1, drained: 2);
    }

    fn a_queue_without_a_name_goes_by_its_type() {
        let name = one_worker(Staged::new(linked(1)), Abort).settings().queue;
        assert!(name.starts_with("evidence::rigging::Staged<"), "{name}");
    }

    fn a_worker_that_cannot_retire_for_an_offer_in_flight_sleeps_between_its_attempts() {
        let (storing, attempts) = (Checkpoint::default(), Arc::default());
        let queue = SlowHandOff(SynchronousQueue::new(), storing.clone(), Arc::clone(&attempts));
        let pool = sized(queue, 0, 1).keep_alive(FOREVER).build().unwrap();
        run(&pool, || ());
        thread::scope(|threads| {
            threads.spawn(|| run(&pool, || ()));
            let _hold = storing.catch();
            let began = std::time::Instant::now();
            pool.set_keep_alive(Duration::ZERO);
            thread::sleep(20 * MOMENT);
            // A slower machine makes fewer attempts, so this holds on any.
            let attempts = attempts.load(SeqCst) as u128;
            assert!(attempts < 300 + began.elapsed().as_millis(), "{attempts}");
        });
    }

    fn a_blocked_submitter_whose_park_token_another_waker_uses_up_is_admitted() {
        let queue = Staged::new(linked(1));
        let (pool, hold) = full_pool(queue.clone(), Block::forever());
        let (mut future, (schedule, scheduled)) = (Box::pin(pool.submit_async(|| ())), mpsc::sync_channel(0));
        let waking = Event::default();
        let inside = waking.clone();
        // The waker parks its thread, on a channel.
        assert!(poll_with(&mut future, move || _ = (inside.set(), schedule.send(()))).is_pending());
        // The worker has freed the slot, and has yet to announce it.
        let announcing = Checkpoint::default();
        let paused = announcing.clone();
        queue.before(Call::Room, move |_| paused.pass());
        drop(hold);
        let worker = announcing.catch();
        thread::scope(|threads| {
            threads.spawn(|| pool.execute(|| ()).unwrap());
            waking.wait();
            let handle = ready(&mut future).unwrap();
            drop(worker);
            handle.join().unwrap();
            assert!(pool.wait_idle(PATIENCE));
            thread::sleep(MOMENT);
            scheduled.recv().unwrap();
        });
    }

    fn the_first_task_of_a_new_thread_does_not_overtake_one_that_its_predecessor_left_queued() {
        let (queue, log) = (Staged::new(linked(2)), Log::new());
        let [leaving, has_left] = [(); 2].map(|()| Checkpoint::default());
        let (first, second) = (leaving.clone(), has_left.clone());
        queue.before(Call::WorkerLeaving, move |_| first.pass());
        queue.before(Call::IsEmpty, move |_| second.pass());
        let pool = sized(queue, 0, 1).keep_alive(Duration::ZERO).build().unwrap();
        pool.execute(|| ()).unwrap();
        let hold = leaving.catch();
        pool.execute(log.task("first")).unwrap();
        drop(hold);
        let hold = has_left.catch();
        pool.execute(log.task("second")).unwrap();
        drop(hold);
        finish(&pool);
        assert_eq!(log.entries(), ["first", "second"]);
    }

    fn wait_idle_returns_when_a_purge_empties_the_queue_beside_a_parked_worker() {
        let (queue, (searching, looking)) = (Staged::new(linked(1)), Default::default());
        let (pool, hold) = busy_pool(queue.clone(), Abort);
        let (first, second): (Checkpoint, Checkpoint) = (Clone::clone(&searching), Clone::clone(&looking));
        // The task comes while the worker searches, so nobody wakes it, and its poll has missed it.
        let (hidden, shown) = mpsc::channel();
        queue.before(Call::Poll, |_| ());
        queue.before(Call::Poll, move |queue| {
            first.pass();
            hidden.send(queue.poll().unwrap()).unwrap();
        });
        queue.before(Call::IsEmpty, move |queue| {
            queue.offer(shown.recv().unwrap()).unwrap();
            second.pass();
        });
        drop(hold);
        let worker = Checkpoint::catch(&searching);
        let handle = pool.submit(|| ()).unwrap();
        drop(worker);
        let worker = Checkpoint::catch(&looking);
        thread::scope(|threads| {
            threads.spawn(|| assert!(pool.wait_idle(FOREVER)));
            thread::sleep(4 * MOMENT);
            assert!(handle.cancel());
            drop(worker);
        });
    }

    fn invoke_any_on_a_worker_reports_a_task_that_expires_just_as_it_is_submitted() {
        let (queue, starting) = (Staged::new(SynchronousQueue::new()), Hold(Event::default()));
        let released = starting.0.clone();
        let slow = DefaultThreadFactory::new().on_start(move |index| if index == 1 { released.wait() });
        let pool = Arc::new(sized(queue.clone(), 2, 2).thread_factory(slow).build().unwrap());
        let error = run_inside(&pool, move |pool| {
            pool.execute(|| ()).unwrap();
            queue.before(Call::Offer, |_| thread::sleep(8 * MOMENT));
            pool.task().start_within(4 * MOMENT).invoke_any([never_succeeds], FOREVER).unwrap_err()
        });
        assert_eq!(format!("{:?}", error.unfinished), "[Expired]");
        drop(starting);
    }
}
