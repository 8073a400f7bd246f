//! A pool's timer. Its thread starts with the first alarm, ends when there has been none for a
//! while, and runs no task.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use crate::sync::thread::{self, JoinHandle, ThreadId};
use crate::sync::{Deadline, Instant, Mutex, Parker};

const LINGER: Duration = Duration::from_secs(1);

/// It does not panic.
type Action = Box<dyn FnOnce() + Send>;
/// When an alarm rings, and its number.
type Key = (Instant, u64);

#[derive(Default)]
struct State {
    alarms: BTreeMap<Key, Action>,
    numbers: u64,
    /// While it runs.
    thread: Option<ThreadId>,
    handle: Option<JoinHandle<()>>,
    /// The thread while it is parked, and until when.
    parked: Option<(Waker, Deadline)>,
    closed: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Timer(Arc<Mutex<State>>);

/// Dropping it keeps it from ringing.
pub(crate) struct Alarm(Timer, Key);

impl Timer {
    /// Has `action` called at `deadline`. Gives no alarm if that is never, if the timer is closed,
    /// or if it needs a thread and `spawn` fails.
    pub(crate) fn set(
        &self,
        deadline: Deadline,
        action: Action,
        spawn: impl FnOnce(Action) -> io::Result<JoinHandle<()>>,
    ) -> Option<Alarm> {
        let (at, mut state) = (deadline.instant()?, self.0.lock());
        if state.closed {
            return None;
        }
        if state.thread.is_none() {
            let timer = self.clone();
            let handle = spawn(Box::new(move || timer.run())).ok()?;
            (state.thread, state.handle) = (Some(handle.thread().id()), Some(handle));
        }
        state.numbers += 1;
        let key = (at, state.numbers);
        state.alarms.insert(key, action);
        if let Some((parker, _)) = (state.parked).take_if(|it| it.1.instant() > Some(at)) {
            parker.wake();
        }
        Some(Alarm(self.clone(), key))
    }

    pub(crate) fn is_current_thread(&self) -> bool {
        self.0.lock().thread == Some(thread::current().id())
    }

    /// Drops the alarms, and returns the thread, which is about to end.
    pub(crate) fn close(&self) -> Option<JoinHandle<()>> {
        let mut state = self.0.lock();
        state.closed = true;
        state
            .parked
            .take()
            .inspect(|(parker, _)| parker.wake_by_ref());
        let (_alarms, handle) = (std::mem::take(&mut state.alarms), state.handle.take());
        drop(state);
        handle
    }

    fn run(&self) {
        // By default Linux may wake a thread 50 µs late, which a due task would add to its own wait.
        #[cfg(all(target_os = "linux", not(loom)))]
        let _ = rustix::thread::set_current_timer_slack(Some(std::num::NonZeroU64::MIN));
        let (parker, mut has_lingered) = (Parker::new(), false);
        loop {
            let mut state = self.0.lock();
            let next = Deadline::at(state.alarms.keys().next().map(|key| key.0));
            if let Some((_, action)) = next
                .has_passed()
                .then(|| state.alarms.pop_first())
                .flatten()
            {
                drop(state);
                action();
            } else if next.is_never() && (has_lingered || state.closed) {
                return state.thread = None;
            } else {
                // An alarm that is dropped wakes nobody, so this looks again before a late one.
                let until = next.earlier(Deadline::after(LINGER));
                state.parked = Some((parker.waker(), until));
                drop(state);
                parker.park(until);
            }
            has_lingered = next.is_never();
        }
    }
}

impl Alarm {
    /// Lets it ring without being held.
    pub(crate) fn detach(mut self) {
        // No alarm has this number.
        self.1.1 = 0;
    }

    pub(crate) fn rings_by(&self, deadline: Deadline) -> bool {
        deadline.instant().is_none_or(|at| self.1.0 <= at)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let _action = self.0.0.lock().alarms.remove(&self.1);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn an_earlier_alarm_rings_first_and_a_dropped_one_never() {
        let (timer, (ring, rung)) = (Timer::default(), mpsc::channel());
        let set = |millis| {
            let (ring, at) = (ring.clone(), Deadline::after(Duration::from_millis(millis)));
            let action = Box::new(move || ring.send(millis).unwrap());
            timer.set(at, action, |body| thread::Builder::new().spawn(body))
        };
        let [_late, dropped, _soon] = [7_200_000, 3_600_000, 1].map(set);
        assert_eq!(rung.recv_timeout(Duration::from_secs(30)), Ok(1));
        drop(dropped);
        assert_eq!(timer.0.lock().alarms.len(), 1);
        timer.close().unwrap().join().unwrap();
        assert!(set(0).is_none());
    }

    #[test]
    fn there_is_no_alarm_without_a_thread() {
        let fails = |_| Err(io::Error::other("no thread"));
        let timer = Timer::default();
        assert!(timer.set(Deadline::now(), Box::new(|| ()), fails).is_none());
    }
}
