//! Order by key as people write it: a map of queues under a mutex, on threads that share a channel.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Condvar, Mutex};
use std::thread;

use crossbeam_channel::{Sender, unbounded};

use super::Pool;
use super::channels::Boxed;
use crate::case::Case;
use crate::job::Job;

#[derive(Default)]
struct State {
    /// What waits behind each busy key.
    queues: HashMap<u32, VecDeque<Boxed>>,
    unfinished: usize,
    blocked: usize,
}

struct Keys {
    state: Mutex<State>,
    has_room: Condvar,
    /// Unbounded, since the workers send on it too. The count above is the bound.
    sender: Sender<(u32, Boxed)>,
    limit: usize,
    keys: u32,
}

/// The next task of a key goes to the back of the channel, so no key keeps a worker from the others.
pub(super) fn taking_turns(case: &Case) -> Box<dyn Pool> {
    start(case, |pool, key, task| {
        task();
        if let Some(next) = pool.next(key) {
            pool.sender.send((key, next)).unwrap();
        }
    })
}

/// A worker stays with a key until that is idle. It promises less, and saves the channel.
pub(super) fn draining(case: &Case) -> Box<dyn Pool> {
    start(case, |pool, key, task| {
        task();
        std::iter::from_fn(|| pool.next(key)).for_each(|next| next());
    })
}

fn start(case: &Case, run: fn(&Keys, u32, Boxed)) -> Box<dyn Pool> {
    let (sender, receiver) = unbounded();
    let pool = &*Box::leak(Box::new(Keys {
        state: Mutex::default(),
        has_room: Condvar::new(),
        sender,
        limit: case
            .queue
            .capacity()
            .map_or(usize::MAX, |slots| slots + case.workers),
        keys: case.load.parts().1,
    }));
    for tasks in std::iter::repeat_n(receiver, case.workers) {
        thread::spawn(move || tasks.iter().for_each(|(key, task)| run(pool, key, task)));
    }
    Box::new(pool)
}

impl Keys {
    fn next(&self, key: u32) -> Option<Boxed> {
        let mut state = self.state.lock().unwrap();
        let Entry::Occupied(mut queue) = state.queues.entry(key) else {
            unreachable!("the key is busy")
        };
        let next = queue.get_mut().pop_front();
        if next.is_none() {
            queue.remove();
        }
        state.unfinished -= 1;
        // Not for each slot, which would cost each task a context switch.
        if state.blocked > 0 && state.unfinished <= self.limit / 2 {
            state.blocked = 0;
            self.has_room.notify_all();
        }
        next
    }
}

impl Pool for &Keys {
    fn execute(&self, job: Job) {
        let (key, task): (_, Boxed) = (job.one_of(self.keys), Box::new(move || job.run()));
        let mut state = self.state.lock().unwrap();
        while state.unfinished >= self.limit {
            state.blocked += 1;
            state = self.has_room.wait(state).unwrap();
        }
        state.unfinished += 1;
        match state.queues.entry(key) {
            Entry::Occupied(busy) => busy.into_mut().push_back(task),
            Entry::Vacant(idle) => {
                idle.insert(VecDeque::new());
                drop(state);
                self.sender.send((key, task)).unwrap();
            }
        }
    }
}
