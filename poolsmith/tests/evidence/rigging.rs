//! Parts and values that misbehave on cue.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};

use poolsmith::{Capacity, Task, WorkQueue};

use crate::support::{Event, Hold};

/// Panics without the cost and the noise of the panic hook.
///
/// The payload allocates nothing. The pool forgets the panic of a payload's own destructor on
/// purpose, and a leak checker would report that.
pub(crate) fn fail() {
    resume_unwind(Box::new(()));
}

/// A place where another thread stops until the test lets it go.
#[derive(Clone, Default)]
pub(crate) struct Checkpoint {
    reached: Event,
    released: Event,
}

impl Checkpoint {
    pub(crate) fn pass(&self) {
        self.reached.set();
        self.released.wait();
    }

    /// Waits for the other thread, and keeps it there until the result is dropped.
    pub(crate) fn catch(&self) -> Hold {
        self.reached.wait();
        Hold(self.released.clone())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Call {
    Offer,
    Poll,
    IsEmpty,
    Evict,
    Room,
    WorkerLeaving,
}

type Step<Q> = (Call, Box<dyn FnOnce(&Q) + Send>);

/// A queue that stages a race: what another thread might do happens just before a chosen call.
pub(crate) struct Staged<Q>(Arc<(Q, Mutex<Vec<Step<Q>>>)>);

impl<Q> Staged<Q> {
    pub(crate) fn new(queue: Q) -> Self {
        Self(Arc::new((queue, Mutex::default())))
    }

    /// Adds a step, which happens once and after those added earlier.
    pub(crate) fn before(&self, call: Call, step: impl FnOnce(&Q) + Send + 'static) {
        self.0.1.lock().unwrap().insert(0, (call, Box::new(step)));
    }

    fn at(&self, call: Call) -> &Q {
        let due = self.0.1.lock().unwrap().pop_if(|step| step.0 == call);
        due.into_iter().for_each(|(_, step)| step(&self.0.0));
        &self.0.0
    }
}

impl<Q> Clone for Staged<Q> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<Q: WorkQueue> WorkQueue for Staged<Q> {
    fn offer(&self, task: Task) -> Result<(), Task> {
        self.at(Call::Offer).offer(task)
    }
    fn poll(&self) -> Option<Task> {
        self.at(Call::Poll).poll()
    }
    fn len(&self) -> usize {
        self.0.0.len()
    }
    fn is_empty(&self) -> bool {
        self.at(Call::IsEmpty).is_empty()
    }
    fn capacity(&self) -> Capacity {
        self.0.0.capacity()
    }
    fn room(&self) -> usize {
        self.at(Call::Room).room()
    }
    fn evict(&self, newcomer: &Task) -> Option<Task> {
        self.at(Call::Evict).evict(newcomer)
    }
    fn purge(&self) -> Vec<Task> {
        self.0.0.purge()
    }
    fn worker_available(&self) {
        self.0.0.worker_available();
    }
    fn worker_leaving(&self) -> bool {
        self.at(Call::WorkerLeaving).worker_leaving()
    }
}
