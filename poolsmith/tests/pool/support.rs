//! What the tests share: a watchdog, events to wait on, and pools in known states.

use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};
use std::{panic, pin::Pin, thread};

use poolsmith::policy::{Abort, Block, CallerRuns, Discard, DiscardOldest};
use poolsmith::queue::{
    ArrayQueue, ConcurrentQueue, CrossbeamQueue, FairQueue, FlumeQueue, LinkedQueue, PriorityQueue,
    StealingQueue, SynchronousQueue,
};
use poolsmith::{
    Builder, Handle, JoinError, Rejected, RejectionPolicy, Stats, TaskBuilder, ThreadPool,
    WorkQueue,
};

/// Far longer than any step takes on a loaded machine. Reaching it means a hang.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
pub(crate) const FOREVER: Duration = Duration::MAX;
/// A delay that no test outlasts.
pub(crate) const HOUR: Duration = Duration::from_hours(1);
/// For waits that are meant to run out.
pub(crate) const MOMENT: Duration = Duration::from_millis(5);

/// Runs a test under a watchdog.
pub(crate) fn watched(test: impl FnOnce() + Send + 'static) {
    let (alive, ended) = mpsc::channel::<()>();
    let test = thread::spawn(move || {
        let _alive = alive;
        test();
    });
    assert_eq!(
        ended.recv_timeout(3 * PATIENCE),
        Err(RecvTimeoutError::Disconnected),
        "the test hangs"
    );
    test.join()
        .unwrap_or_else(|payload| panic::resume_unwind(payload));
}

/// Declares tests that each run under a watchdog.
macro_rules! watched_tests {
    ($($(#[$attribute:meta])* fn $name:ident() $body:block)*) => {
        $(#[test] $(#[$attribute])* fn $name() { crate::support::watched(|| $body) })*
    };
}
pub(crate) use watched_tests;

/// Waits for a state that no event announces, such as a thread count.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "the condition never held");
        thread::sleep(Duration::from_micros(100));
    }
}

/// Something that happens once.
#[derive(Clone, Default)]
pub(crate) struct Event(Arc<(Mutex<bool>, Condvar)>);

impl Event {
    pub(crate) fn set(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub(crate) fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |set| !*set));
    }
}

/// Keeps a task running until it is dropped, which also happens when an assertion fails.
pub(crate) struct Hold(pub(crate) Event);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.set();
    }
}

/// A task that sets the event when it starts, and then runs until the hold is dropped.
pub(crate) fn held_task() -> (impl FnOnce() + Send, Event, Hold) {
    let (started, release) = (Event::default(), Event::default());
    let (inside, released) = (started.clone(), release.clone());
    let task = move || {
        inside.set();
        released.wait();
    };
    (task, started, Hold(release))
}

/// Occupies one worker, and returns once the worker is inside the task.
#[track_caller]
pub(crate) fn occupy(pool: &ThreadPool) -> Hold {
    occupy_with(pool.task())
}

#[track_caller]
pub(crate) fn occupy_with(options: TaskBuilder<'_>) -> Hold {
    let (task, started, hold) = held_task();
    options.try_execute(task).unwrap();
    started.wait();
    hold
}

/// Occupies one worker with a task that only an interrupt ends, and that says whether one did.
pub(crate) fn sleeper(pool: &ThreadPool) -> Handle<bool> {
    let started = Event::default();
    let inside = started.clone();
    let handle = pool.try_submit(move || {
        inside.set();
        sleep_until_interrupted()
    });
    let handle = handle.unwrap().cancel_on_drop();
    started.wait();
    handle
}

pub(crate) fn sleep_until_interrupted() -> bool {
    poolsmith::sleep(FOREVER).is_err() && poolsmith::interrupted()
}

pub(crate) type Attempt = fn() -> Result<u8, &'static str>;

pub(crate) fn never_succeeds() -> Result<u8, &'static str> {
    sleep_until_interrupted();
    Err("interrupted")
}

/// Submits a task and waits for its value.
#[track_caller]
pub(crate) fn run<T: Send + 'static>(
    pool: &ThreadPool,
    f: impl FnOnce() -> T + Send + 'static,
) -> T {
    pool.submit(f).unwrap().join().unwrap()
}

/// Runs `f` on a worker, with the worker's own pool at hand.
#[track_caller]
pub(crate) fn run_inside<T: Send + 'static>(
    pool: &Arc<ThreadPool>,
    f: impl FnOnce(&Arc<ThreadPool>) -> T + Send + 'static,
) -> T {
    let own = Arc::clone(pool);
    run(pool, move || f(&own))
}

/// Why a task has no result, in the words of `Debug`.
#[track_caller]
pub(crate) fn failure<T: Debug>(result: Result<T, JoinError>) -> String {
    format!("{:?}", result.unwrap_err())
}

pub(crate) fn sized(queue: impl WorkQueue, core: usize, max: usize) -> Builder {
    ThreadPool::builder(queue, Abort)
        .core_threads(core)
        .max_threads(max)
}

pub(crate) fn fixed(threads: usize) -> ThreadPool {
    sized(linked(64), threads, threads).build().unwrap()
}

pub(crate) fn one_worker(queue: impl WorkQueue, policy: impl RejectionPolicy) -> ThreadPool {
    sized(queue, 1, 1).policy(policy).build().unwrap()
}

/// The threads, the active ones among them, and the queued tasks.
pub(crate) fn gauges(pool: &ThreadPool) -> (usize, usize, usize) {
    let stats = pool.stats();
    (stats.threads, stats.active, stats.queued)
}

/// A pool whose only worker is occupied.
pub(crate) fn busy_pool(queue: impl WorkQueue, policy: impl RejectionPolicy) -> (ThreadPool, Hold) {
    let pool = one_worker(queue, policy);
    let hold = occupy(&pool);
    (pool, hold)
}

/// A busy pool whose queue is full too.
pub(crate) fn full_pool(queue: impl WorkQueue, policy: impl RejectionPolicy) -> (ThreadPool, Hold) {
    let (pool, hold) = busy_pool(queue, policy);
    fill(&pool);
    (pool, hold)
}

pub(crate) fn fill(pool: &ThreadPool) {
    (0..pool.settings().capacity.limit()).for_each(|_| pool.try_execute(|| ()).unwrap());
}

pub(crate) fn linked(capacity: usize) -> LinkedQueue {
    LinkedQueue::bounded(capacity).unwrap()
}

/// The shipped queues that can change their capacity.
pub(crate) fn flexible_queues(capacity: usize) -> Vec<Box<dyn WorkQueue>> {
    vec![
        Box::new(linked(capacity)),
        Box::new(PriorityQueue::bounded(capacity).unwrap()),
    ]
}

/// The shipped queues that store tasks.
pub(crate) fn storing_queues(capacity: usize) -> Vec<Box<dyn WorkQueue>> {
    let mut queues = flexible_queues(capacity);
    queues.push(Box::new(ArrayQueue::new(capacity).unwrap()));
    queues
}

pub(crate) fn all_queues(capacity: usize) -> Vec<Box<dyn WorkQueue>> {
    let mut queues = storing_queues(capacity);
    queues.push(Box::new(SynchronousQueue::new()));
    queues
}

/// The queues on other libraries, which keep a dead task's slot.
pub(crate) fn library_queues(capacity: usize) -> Vec<Box<dyn WorkQueue>> {
    vec![
        Box::new(CrossbeamQueue::new(capacity).unwrap()),
        Box::new(FlumeQueue::new(capacity).unwrap()),
        Box::new(ConcurrentQueue::new(capacity).unwrap()),
    ]
}

/// Every queue that stores tasks, and holds `capacity` of one tag.
pub(crate) fn every_storing_queue(capacity: usize) -> Vec<Box<dyn WorkQueue>> {
    let mut queues = storing_queues(capacity);
    queues.push(Box::new(fair(capacity).per_tag(capacity)));
    queues.push(Box::new(stealing(capacity)));
    queues.extend(library_queues(capacity));
    queues
}

pub(crate) fn every_queue(capacity: usize) -> Vec<Box<dyn WorkQueue>> {
    let mut queues = every_storing_queue(capacity);
    queues.push(Box::new(SynchronousQueue::new()));
    queues
}

/// Whether tasks of one tag and priority come out in their order, whoever submits them.
pub(crate) fn keeps_order(queue: &dyn WorkQueue) -> bool {
    queue.name() != "stealing"
}

pub(crate) fn stealing(capacity: usize) -> StealingQueue {
    StealingQueue::bounded(capacity).unwrap()
}

pub(crate) fn fair(capacity: usize) -> FairQueue {
    FairQueue::bounded(capacity).unwrap()
}

pub(crate) fn every_policy() -> [Box<dyn RejectionPolicy>; 5] {
    [
        Box::new(Abort),
        Box::new(Block::forever()),
        Box::new(CallerRuns),
        Box::new(Discard),
        Box::new(DiscardOldest),
    ]
}

/// Ends the pool, and checks that every attempt met one fate.
#[track_caller]
pub(crate) fn finish(pool: &ThreadPool) -> Stats {
    pool.shutdown();
    assert!(pool.await_termination(PATIENCE));
    let stats = pool.stats();
    assert_eq!(stats.attempts, stats.settled(), "{stats:?}");
    assert_eq!((stats.threads, stats.active, stats.queued), (0, 0, 0));
    stats
}

/// Ends the pool, and compares every fate counter with the given ones, or else with zero.
macro_rules! assert_fates {
    ($pool:expr $(, $fate:ident: $count:expr)* $(,)?) => {{
        let found = crate::support::finish(&$pool);
        let mut expected = poolsmith::Stats::default();
        (expected.attempts, expected.peak_threads) = (found.attempts, found.peak_threads);
        (expected.timing, expected.failed_starts) = (found.timing, found.failed_starts);
        $(expected.$fate = $count;)*
        assert_eq!(found, expected);
    }};
}
pub(crate) use assert_fates;

/// What tasks did, in order.
pub(crate) struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + Send + 'static> Log<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub(crate) fn task(&self, entry: T) -> impl FnOnce() + Send + use<T> {
        let log = self.clone();
        move || log.push(entry)
    }

    pub(crate) fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// Calls its closure when dropped.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A waker that counts its wake-ups, to poll futures by hand.
#[derive(Default)]
pub(crate) struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Wakes {
    pub(crate) fn new() -> Arc<Self> {
        Arc::default()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub(crate) fn poll<F: Future + Unpin>(self: &Arc<Self>, future: &mut F) -> Poll<F::Output> {
        Pin::new(future).poll(&mut Context::from_waker(&Waker::from(Arc::clone(self))))
    }
}

/// Polls `future` once, with a waker that calls `on_wake`.
pub(crate) fn poll_with<F: Future + Unpin>(
    future: &mut F,
    on_wake: impl Fn() + Send + Sync + 'static,
) -> Poll<F::Output> {
    struct Call<F>(F);

    impl<F: Fn()> Wake for Call<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }

    let waker = Waker::from(Arc::new(Call(on_wake)));
    Pin::new(future).poll(&mut Context::from_waker(&waker))
}

/// Polls a future that must be ready.
#[track_caller]
pub(crate) fn ready<F: Future + Unpin>(future: &mut F) -> F::Output {
    match Wakes::new().poll(future) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("the future is pending"),
    }
}

pub(crate) type Submission<'a> =
    Pin<Box<dyn Future<Output = Result<Handle<()>, Rejected>> + Send + 'a>>;

/// A submission that has been polled once, and found no room.
#[track_caller]
pub(crate) fn waiter(
    options: TaskBuilder<'_>,
    task: impl FnOnce() + Send + 'static,
) -> (Submission<'_>, Arc<Wakes>) {
    let (mut future, wakes): (Submission<'_>, _) =
        (Box::pin(options.submit_async(task)), Wakes::new());
    assert!(wakes.poll(&mut future).is_pending());
    (future, wakes)
}

/// Computes a Fibonacci number by splitting it into tasks that wait for each other.
pub(crate) fn fibonacci(pool: &Arc<ThreadPool>, n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let own = Arc::clone(pool);
    let larger = pool.submit(move || fibonacci(&own, n - 1)).unwrap();
    fibonacci(pool, n - 2) + larger.join().unwrap()
}
