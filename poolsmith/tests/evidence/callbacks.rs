//! User code that calls back into its pool, or takes its time, wherever the pool runs it.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock, Weak, mpsc};
use std::thread;

use poolsmith::policy::{Abort, DiscardOldest};
use poolsmith::queue::SynchronousQueue;
use poolsmith::{
    Builder, DefaultThreadFactory, Growth, SaturatedPool, Task, ThreadPool, Worker, presets,
};

use crate::rigging::Checkpoint;
use crate::support::*;

/// Lets a part reach the pool that is built from it.
#[derive(Clone, Default)]
struct Link {
    pool: Arc<OnceLock<Weak<ThreadPool>>>,
    calls: Arc<Mutex<usize>>,
}

impl Link {
    fn build(&self, builder: Builder) -> Arc<ThreadPool> {
        let pool = Arc::new(builder.build().unwrap());
        self.pool.set(Arc::downgrade(&pool)).unwrap();
        pool
    }

    fn pool(&self) -> Arc<ThreadPool> {
        self.pool.get().unwrap().upgrade().unwrap()
    }

    /// Makes calls that take each of the pool's locks, and so hang if the caller holds one.
    fn meddler(&self) -> impl Fn() + Send + Sync + Clone + use<> {
        let link = self.clone();
        move || {
            let pool = link.pool();
            pool.set_keep_alive(pool.settings().keep_alive);
            _ = (
                pool.stats(),
                pool.prestart(),
                pool.wait_idle(std::time::Duration::ZERO),
            );
            _ = pool.await_termination(std::time::Duration::ZERO);
            *link.calls.lock().unwrap() += 1;
        }
    }

    fn calls(&self) -> usize {
        *self.calls.lock().unwrap()
    }
}

thread_local!(static KEPT: RefCell<Option<Box<dyn Send>>> = const { RefCell::new(None) });

/// Has the pool's worker drop `value` as its thread ends.
fn keep_on_worker(pool: &ThreadPool, value: impl Send + 'static) {
    let keep = || KEPT.set(Some(Box::new(value)));
    pool.submit(keep).unwrap().join().unwrap();
}

watched_tests! {
    fn hooks_and_factories_may_call_the_pool() {
        let link = Link::default();
        let [spawning, before, after, ending] = [(); 4].map(|()| link.meddler());
        let factory = move |worker: Worker| {
            spawning();
            thread::Builder::new().spawn(|| worker.run())
        };
        let builder = presets::single()
            .thread_factory(factory)
            .before_task(move |_| before())
            .after_task(move |_, _| after())
            .on_termination(ending);
        let pool = link.build(builder);
        pool.execute(|| ()).unwrap();
        assert_eq!((finish(&pool).stray_panics, link.calls()), (0, 4));
    }

    fn destructors_may_call_the_pool() {
        let link = Link::default();
        let pool = link.build(ThreadPool::builder(linked(1), DiscardOldest).threads(1));
        let task = || {
            let capture = OnDrop(link.meddler());
            move || drop(capture)
        };
        let hold = occupy(&pool);
        pool.execute(task()).unwrap();
        assert!(pool.submit(task()).unwrap().cancel());
        let result = OnDrop(link.meddler());
        drop(pool.submit(|| result).unwrap());

        let capture = OnDrop(link.meddler());
        pool.set_policy(move |task: Task, pool: &SaturatedPool<'_>| {
            let _ = &capture;
            Ok(pool.discard(task))
        });
        pool.execute(task()).unwrap();
        pool.set_policy(Abort);
        drop(hold);
        assert_eq!((finish(&pool).stray_panics, link.calls()), (0, 5));
    }

    fn wakers_may_call_the_pool() {
        let link = Link::default();
        let pool = link.build(ThreadPool::builder(linked(1), Abort).threads(1));
        let hold = occupy(&pool);
        let mut handle = pool.submit(|| ()).unwrap();
        let mut waiting = pin!(pool.submit_async(|| ()));
        assert!(poll_with(&mut handle, link.meddler()).is_pending());
        assert!(poll_with(&mut waiting, link.meddler()).is_pending());
        drop(hold);
        eventually(|| link.calls() == 2);
        pollster::block_on(waiting).unwrap().join().unwrap();
        assert_eq!(finish(&pool).stray_panics, 0);
    }

    fn a_groups_waker_may_drop_the_future_that_it_wakes() {
        let (pool, hold) = busy_pool(linked(1), Abort);
        let pool = Arc::new(pool);
        let shared = Arc::clone(&pool);
        let mut future = Box::pin(async move {
            let mut group = shared.group();
            group.submit(|| ()).unwrap();
            group.next_async().await;
        });
        // A runtime that is shutting down drops a task instead of scheduling it.
        let slot = Arc::new(Mutex::new(None));
        let (woken, (dropped, was_dropped)) = (Arc::clone(&slot), mpsc::channel());
        let on_wake = move || {
            woken.lock().unwrap().take();
            dropped.send(()).unwrap();
        };
        assert!(poll_with(&mut future, on_wake).is_pending());
        *slot.lock().unwrap() = Some(future);
        drop(hold);
        was_dropped.recv().unwrap();
        finish(&pool);
    }

    fn a_policy_may_replace_itself_and_stop_the_pool() {
        let link = Link::default();
        let inside = link.clone();
        let policy = move |task: Task, view: &SaturatedPool<'_>| {
            let pool = inside.pool();
            pool.set_policy(Abort);
            assert!(pool.execute(|| ()).is_err());
            assert_eq!(pool.shutdown_now().len(), 1);
            view.wait_for_room(task, FOREVER)
        };
        let pool = link.build(ThreadPool::builder(linked(1), policy).threads(1));
        let hold = occupy(&pool);
        pool.execute(|| ()).unwrap();
        assert!(pool.execute(|| ()).is_err());
        drop(hold);
        let stats = finish(&pool);
        assert_eq!((stats.rejected, stats.drained), (2, 1));
    }

    fn a_task_or_its_thread_may_own_the_pool() {
        for thread_owns_it in [false, true] {
            let (ended, gone) = (Event::default(), Event::default());
            let (hook, after_the_pool) = (ended.clone(), gone.clone());
            let pool = Arc::new(presets::single().on_termination(move || hook.set()).build().unwrap());
            let owner = (Arc::clone(&pool), OnDrop(move || after_the_pool.set()));
            let hold = occupy(&pool);
            pool.execute(move || {
                if thread_owns_it {
                    KEPT.set(Some(Box::new(owner)));
                }
            })
            .unwrap();
            pool.shutdown();
            drop(pool);
            drop(hold);
            ended.wait();
            gone.wait();
        }
    }

    fn a_stopping_thread_never_waits_for_itself() {
        let (link, log) = (Link::default(), Log::new());
        let (inside, answers) = (link.clone(), log.clone());
        let factory = DefaultThreadFactory::new().on_stop(move |_| {
            // The test passes however long this is. It gives the other waiter time to begin.
            thread::sleep(4 * MOMENT);
            answers.push(inside.pool().await_termination(FOREVER));
        });
        let pool = link.build(presets::single().thread_factory(factory));
        pool.prestart();
        pool.shutdown();
        assert!(pool.await_termination(FOREVER));
        assert_eq!(log.entries(), [false]);
    }

    fn the_termination_hook_never_waits_for_itself() {
        let (link, log) = (Link::default(), Log::new());
        let (inside, answers) = (link.clone(), log.clone());
        let hook = move || answers.push(inside.pool().await_termination(FOREVER));
        finish(&link.build(presets::single().on_termination(hook)));
        assert_eq!(log.entries(), [false]);
    }

    fn a_slow_thread_local_destructor_does_not_stretch_a_time_limit() {
        let (pool, closing) = (presets::single().build().unwrap(), Checkpoint::default());
        let inside = closing.clone();
        keep_on_worker(&pool, OnDrop(move || inside.pass()));
        pool.shutdown();
        let hold = closing.catch();
        assert!(!pool.await_termination(MOMENT));
        drop(hold);
        finish(&pool);
    }

    fn a_slow_destructor_keeps_no_task_from_a_thread_that_could_start() {
        let builders = [
            ThreadPool::builder(linked(1), Abort).growth(Growth::ThreadsFirst),
            ThreadPool::builder(SynchronousQueue::new(), Abort),
        ];
        for builder in builders {
            let pool = builder.core_threads(0).max_threads(2).build().unwrap();
            let (detached, closing) = (Event::default(), Checkpoint::default());
            let (go, inside) = (detached.clone(), closing.clone());
            drop(pool.submit(move || {
                go.wait();
                OnDrop(move || inside.pass())
            }));
            detached.set();
            let _hold = closing.catch();
            assert!(pool.submit(|| ()).unwrap().join_timeout(PATIENCE).is_ok(), "{pool:?}");
        }
    }
}
