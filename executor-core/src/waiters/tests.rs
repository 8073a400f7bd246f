use std::sync::Arc;

use super::*;
use crate::sync::{AtomicBool, Deadline};
use crate::waiters::{Patience, Place};

#[derive(Default)]
struct Free(AtomicUsize);

impl Slots for Free {
    fn free(&self) -> usize {
        self.0.load(SeqCst)
    }

    fn wake(&self, waker: Waker) {
        waker.wake();
    }
}

#[derive(Default)]
struct Flag(AtomicBool);

impl std::task::Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl Flag {
    fn waker(self: &Arc<Self>) -> Waker {
        Arc::clone(self).into()
    }

    fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }
}

struct Waiter<'a>(Place<'a>, Arc<Flag>);

impl<'a> Waiter<'a> {
    fn new(line: &'a Line, free: &'a Free, patience: Patience) -> Self {
        let (flag, labels) = (Arc::<Flag>::default(), (Labels::default(), 0));
        Self(line.join(free, labels, patience, flag.waker()), flag)
    }
}

fn woken<const N: usize>(waiters: &[Waiter<'_>; N]) -> [bool; N] {
    waiters.each_ref().map(|waiter| waiter.1.is_set())
}

#[test]
fn as_many_eager_waiters_are_woken_as_there_are_slots() {
    let (line, free) = (Line::default(), Free::default());
    let waiters = [(); 3].map(|()| Waiter::new(&line, &free, Patience::Eager));
    free.0.store(2, SeqCst);
    (0..5).for_each(|_| line.slot_freed(&free, None));
    assert_eq!(woken(&waiters), [true, true, false]);
    assert!(!line.lets_pass(&free, Labels::default()));
    line.close(&free);
    assert_eq!(woken(&waiters), [true; 3]);
}

#[test]
fn a_line_of_threads_batches_and_wakes_one_for_a_refill() {
    let (line, free) = (Line::default(), Free::default());
    let waiters = [(); 2].map(|()| Waiter::new(&line, &free, Patience::Patient));
    free.0.store(8, SeqCst);
    line.slot_freed(&free, None);
    assert_eq!((line.mode(), woken(&waiters)), (Mode::Batching, [false; 2]));
    (0..2).for_each(|_| line.refill(&free));
    assert_eq!(woken(&waiters), [true, false]);
}

#[test]
fn once_the_batching_has_run_out_nobody_passes_and_the_first_gets_the_next_slot() {
    let (line, free) = (Line::default(), Free::default());
    let mut waiters = [(); 2].map(|()| Waiter::new(&line, &free, Patience::Patient));
    let Waiter(timekeeper, flag) = &mut waiters[0];
    Deadline::park_until(timekeeper.next_look(), || false);
    assert!(timekeeper.permit(&flag.waker()).is_none());
    free.0.store(1, SeqCst);
    assert!(!line.lets_pass(&free, Labels::default()));
    assert_eq!(woken(&waiters), [true, false]);
    drop(waiters);
    assert_eq!(line.mode(), Mode::Empty);
}

#[test]
fn a_waiter_that_is_refused_beside_free_slots_is_not_woken_until_a_task_leaves() {
    let (line, free) = (Line::default(), Free(AtomicUsize::new(4)));
    let Waiter(mut place, flag) = Waiter::new(&line, &free, Patience::Eager);
    let permit = place.permit(&flag.waker()).unwrap();
    place.refused(permit, flag.waker());
    assert!(!flag.is_set());
    line.slot_freed(&free, Some(TaskInfo::default()));
    assert!(flag.is_set());
}
