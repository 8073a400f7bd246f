//! The fair queue: by itself, with made-up run times, and in a pool.

use std::collections::{BTreeMap, VecDeque};
use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, Block, DiscardOldest};
use poolsmith::queue::{FairQueue, LinkedQueue};
use poolsmith::{Admission, Capacity, Task, WorkQueue};

use crate::support::*;

const NOISY: u32 = 1;
const QUIET: u32 = 2;

fn offer(queue: &FairQueue, tag: u32) -> bool {
    queue.offer(Task::new(|| ()).with_tag(tag)).is_ok()
}

fn fill_with(queue: &FairQueue, tag: u32) -> usize {
    (0..).take_while(|_| offer(queue, tag)).count()
}

/// Each tenant's share of the time of some `workers`, if each keeps `backlog` tasks waiting that take
/// so many microseconds.
fn shares(queue: &FairQueue, workers: usize, backlog: usize, micros: &[u64]) -> Vec<f64> {
    (0..backlog).for_each(|_| (0..micros.len()).for_each(|tag| assert!(offer(queue, tag as u32))));
    let (mut ends, mut used, mut now) = (BTreeMap::new(), vec![0.0; micros.len()], 0);
    for number in 0..100_000 {
        if ends.len() == workers {
            let ((end, _), tag): (_, u32) = ends.pop_first().unwrap();
            queue.ran(tag, Duration::from_micros(micros[tag as usize]));
            now = end;
        }
        let tag = queue.poll().unwrap().tag();
        assert!(offer(queue, tag));
        ends.insert((now + micros[tag as usize], number), tag);
        used[tag as usize] += micros[tag as usize] as f64;
    }
    used.iter()
        .map(|it| it / used.iter().sum::<f64>())
        .collect()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() < 0.01),
        "{found:?}"
    );
}

/// Notes the run times that it is told.
struct Metered(LinkedQueue, Log<(u32, Duration)>);

impl WorkQueue for Metered {
    fn offer(&self, task: Task) -> Result<(), Task> {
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
    fn shares_by_tag(&self) -> bool {
        true
    }
    fn ran(&self, tag: u32, elapsed: Duration) {
        self.1.push((tag, elapsed));
    }
}

watched_tests! {
    fn tenants_share_run_time_and_not_turns() {
        for (workers, backlog) in [(1, 1), (1, 8), (4, 8), (64, 8)] {
            let found = shares(&fair(1000), workers, backlog, &[10, 1000, 100]);
            assert_near(&found, &[1.0 / 3.0; 3]);
        }
    }

    fn weights_divide_the_run_time() {
        let queue = fair(1000).weight(0, 5).weight(1, 2).weight(2, 0);
        assert_near(&shares(&queue, 4, 8, &[300, 10, 100]), &[0.625, 0.25, 0.125]);
    }

    fn a_tenant_that_was_quiet_goes_first_but_has_saved_nothing() {
        let queue = fair(100);
        shares(&queue, 1, 10, &[100]);
        (0..4).for_each(|_| assert!(offer(&queue, QUIET)));
        let run = |_| {
            let tag = queue.poll().unwrap().tag();
            queue.ran(tag, Duration::from_micros(100));
            tag
        };
        let order = [(); 8].map(run);
        assert_eq!(order[0], QUIET);
        assert!(order.windows(3).all(|it| it.contains(&0)), "{order:?}");
    }

    fn a_stream_of_new_tenants_starves_no_old_one() {
        let (queue, mut served) = (fair(100), VecDeque::new());
        (0..10).for_each(|_| assert!(offer(&queue, 0) && offer(&queue, 1)));
        for tag in 2..40_000 {
            assert!(offer(&queue, tag));
            served.push_back(queue.poll().unwrap().tag());
            queue.ran(*served.back().unwrap(), Duration::from_micros(100));
        }
        assert_eq!(served.iter().take(5000).filter(|tag| **tag < 2).count(), 20);
    }

    fn a_tenant_holds_no_more_slots_than_are_free_unless_it_has_a_bound() {
        let queue = fair(64);
        assert_eq!([1, 2, 3, 4, 5, 6, 7, 8].map(|tag| fill_with(&queue, tag)), [32, 16, 8, 4, 2, 1, 1, 0]);
        let queue = fair(10).per_tag(4);
        assert_eq!([1, 2, 3, 4].map(|tag| fill_with(&queue, tag)), [4, 4, 2, 0]);
        assert_eq!(fill_with(&FairQueue::unbounded().per_tag(0), 1), 1);
        assert!(FairQueue::bounded(0).is_err());
    }

    fn eviction_takes_the_oldest_of_the_largest_tenant() {
        let ((pool, hold), log) = (busy_pool(fair(4).per_tag(4), DiscardOldest), Log::new());
        for (n, tag) in (0..).zip([QUIET, NOISY, NOISY, NOISY, 3, NOISY]) {
            assert_eq!(pool.task().tag(tag).execute(log.task(n)).unwrap(), Admission::Accepted);
        }
        drop(hold);
        assert_fates!(pool, completed: 5, discarded: 2);
        assert_eq!(log.entries(), [0, 3, 4, 5]);
    }

    fn the_pool_tells_a_queue_that_shares_by_tag_how_long_each_task_ran() {
        let log = Log::new();
        let (pool, hold) = busy_pool(Metered(linked(4), log.clone()), Abort);
        pool.task().tag(NOISY).execute(|| thread::sleep(MOMENT)).unwrap();
        pool.task().tag(QUIET).execute(|| panic!("boom")).unwrap();
        drop(hold);
        finish(&pool);
        assert!(matches!(log.entries()[..], [(NOISY, time), (QUIET, _)] if time >= MOMENT));
    }

    fn one_tenants_waiters_delay_no_other_tenant() {
        let (pool, hold) = busy_pool(fair(8), Block::forever());
        let (noisy, quiet) = (pool.task().tag(NOISY), pool.task().tag(QUIET));
        (0..4).for_each(|_| noisy.try_execute(|| ()).unwrap());
        let futures = Vec::from_iter((0..50).map(|_| waiter(noisy, || ()).0));
        (0..50).for_each(|_| _ = noisy.after(Duration::ZERO).execute(|| ()).unwrap());
        thread::scope(|threads| {
            threads.spawn(|| noisy.execute(|| ()).unwrap());
            eventually(|| (pool.stats().attempts, pool.stats().queued) == (106, 54));

            ready(&mut Box::pin(quiet.submit_async(|| ()))).unwrap();
            quiet.execute(|| ()).unwrap();
            drop(hold);
            pollster::block_on(futures_util::future::try_join_all(futures)).unwrap();
        });
        assert_fates!(pool, completed: 108);
    }

    fn one_tenants_busy_key_leaves_slots_for_the_keys_of_others() {
        let pool = sized(fair(16), 2, 2).build().unwrap();
        let accepted = |tag| {
            let keyed = pool.task().tag(tag).key(tag);
            (occupy_with(keyed), (0..).take_while(|_| keyed.execute(|| ()).is_ok()).count())
        };
        assert_eq!([NOISY, QUIET].map(accepted).map(|it| it.1), [8, 4]);
    }

    fn a_tenant_at_its_bound_behind_a_key_evicts_no_other_tenant() {
        let pool = sized(fair(64).per_tag(2), 2, 2).policy(DiscardOldest).build().unwrap();
        let [first, second] = [1, 2].map(|key| pool.task().tag(NOISY).key(key));
        let holds = [first, second].map(occupy_with);
        for options in [first, first, pool.task().tag(QUIET)] {
            options.try_execute(|| ()).unwrap();
        }
        assert_eq!(second.execute(|| ()).unwrap(), Admission::Discarded);
        drop(holds);
        assert_fates!(pool, completed: 5, discarded: 1);
    }

    fn a_tenants_keyed_waiter_is_woken_for_its_slot_past_all_those_of_another() {
        let (pool, hold) = busy_pool(fair(64).per_tag(1), Abort);
        let [noisy, quiet] = [NOISY, QUIET].map(|tag| pool.task().tag(tag));
        let (task, started, release) = held_task();
        quiet.execute(task).unwrap();
        noisy.execute(|| ()).unwrap();
        let _crowd = Vec::from_iter((0..50).map(|key| waiter(noisy.key(key), || ())));
        let (waiting, _) = waiter(quiet.key("own"), || ());
        drop(hold);
        started.wait();
        pollster::block_on(waiting).unwrap();
        drop(release);
    }

    fn a_tenant_that_fills_both_of_its_shares_leaves_slots_behind_the_keys_of_others() {
        let pool = one_worker(fair(64), Abort);
        let [noisy, quiet] = [NOISY, QUIET].map(|tag| pool.task().tag(tag));
        let _hold = occupy_with(noisy.key(1));
        let accepted = [noisy.key(1), noisy, quiet.key(2)];
        let accepted = accepted.map(|it| (0..).take_while(|_| it.execute(|| ()).is_ok()).count());
        assert_eq!(accepted, [32, 32, 16]);
    }

    fn a_long_task_that_kept_nobody_waiting_is_not_held_against_its_tenant() {
        let queue = fair(100);
        assert!(offer(&queue, QUIET) && queue.poll().is_some());
        queue.ran(QUIET, HOUR);
        assert!(fill_with(&queue, NOISY) > 1 && offer(&queue, QUIET));
        assert!((0..2).any(|_| queue.poll().unwrap().tag() == QUIET));
    }

    fn a_tenants_delayed_tasks_behind_a_key_lock_no_other_tenant_out() {
        let pool = sized(fair(8), 2, 2).build().unwrap();
        let [noisy, quiet] = [NOISY, QUIET].map(|tag| pool.task().tag(tag).key(tag));
        let _holds = [noisy, quiet].map(occupy_with);
        (0..20).for_each(|_| _ = noisy.after(Duration::ZERO).execute(|| ()).unwrap());
        eventually(|| pool.stats().waiting_for_key == 20);
        assert!(quiet.execute(|| ()).is_ok() && noisy.execute(|| ()).is_err());
    }
}
