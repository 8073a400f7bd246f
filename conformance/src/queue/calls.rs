//! The rules that one thread can check.

use std::iter;

use poolsmith::{Capacity, presets};

use super::Queue;
use super::subject::{MOST, Subject};
use crate::labels::{EXPIRED, PLAIN, VARIED, mixed};
use crate::rule::{Make, Verdict, ensure};
use crate::traffic::occupy;
use crate::witness::{Fate, Witness};

pub(super) fn fills_and_drains(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::filled(make)?;
    subject.drain()?;
    let mut all_exceeded_room = true;
    for labels in VARIED {
        all_exceeded_room &= subject.fill(iter::repeat(labels))?;
        subject.drain()?;
    }
    ensure!(
        !all_exceeded_room,
        "`room` was 0 while every kind of task was still accepted"
    );
    Ok(())
}

pub(super) fn keeps_expired(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::new(make)?;
    subject.fill(iter::once(EXPIRED).chain(mixed()))?;
    subject.excuse(0);
    subject.purge()?;
    subject.drain()
}

/// A pool asks every queue, though it announces its free workers only to a hand-off.
pub(super) fn lets_workers_leave(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::new(make)?;
    subject.announce_workers()?;
    let left = subject.queue.worker_leaving();
    ensure!(left, "`worker_leaving` kept a worker that has no task");
    if subject.is_hand_off() {
        subject.workers -= 1;
        subject.measure()?;
        subject.fill(mixed())?;
        let left = subject.queue.worker_leaving();
        ensure!(
            !left,
            "`worker_leaving` let a worker go after a task was accepted for it"
        );
    }
    subject.drain()
}

pub(super) fn evicts(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::new(make)?;
    // The workers can empty a full queue before the policy gets to it.
    subject.evict(PLAIN)?;
    for newcomer in VARIED {
        subject.fill(mixed())?;
        subject.evict(newcomer)?;
        subject.offer(newcomer.task())?;
        subject.drain()?;
    }
    Ok(())
}

pub(super) fn purges(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::new(make)?;
    subject.announce_workers()?;
    // Only a task with a handle can be spent, and only a pool gives out handles.
    let source = presets::single().build().expect("valid sizes");
    let _hold = occupy(&source);
    let (mut handles, mut witnesses) = (Vec::new(), Vec::new());
    for labels in mixed().take(subject.queue.room().min(MOST)) {
        let (closure, witness) = Witness::new();
        handles.push(labels.on(&source).submit(closure).expect("it has room"));
        witnesses.push(witness);
    }
    for task in source.shutdown_now().into_iter().zip(witnesses) {
        subject.offer(task)?;
    }
    for (turn, handle) in handles.iter().enumerate().step_by(2).rev() {
        handle.cancel();
        subject.excuse(turn);
    }
    subject.purge()?;
    subject.fill(mixed())?;
    subject.drain()
}

pub(super) fn offers_beyond(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::filled(make)?;
    for extra in [0, 2, 2, 2, 1] {
        let ((task, witness), held) = (PLAIN.task(), subject.len);
        let refused = subject.queue.offer_beyond(task, extra).err();
        let fate = witness.fate();
        ensure!(fate == Fate::Pending, "a task for `offer_beyond` {fate}");
        if refused.is_none() {
            ensure!(
                held < subject.slots().saturating_add(extra),
                "`offer_beyond` accepted a task beside {held}, with {extra} extra slots"
            );
            subject.went_in(witness);
        }
        subject.measure()?;
    }
    subject.drain()
}

pub(super) fn resizes(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::filled(make)?;
    let was_hand_off = subject.is_hand_off();
    for wanted in [1, subject.len + 2, usize::MAX, 0].map(Capacity::from) {
        let before = subject.queue.capacity();
        let answer = subject.queue.set_capacity(wanted);
        let now = subject.queue.capacity();
        ensure!(
            now == if answer.is_ok() { wanted } else { before },
            "`set_capacity({wanted})` gave {answer:?}, and the capacity is {now}"
        );
        ensure!(
            subject.is_hand_off() == was_hand_off,
            "a running pool cannot change from a capacity of {before} to {now}"
        );
        subject.fill(mixed())?;
    }
    subject.drain()
}
