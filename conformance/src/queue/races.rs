//! The rules that take several threads.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use poolsmith::policy::{Abort, Block, CallerRuns, DiscardOldest};
use poolsmith::{RejectionPolicy, ThreadPool};

use super::Queue;
use super::subject::{MOST, Subject};
use crate::labels::{Labels, mixed};
use crate::rule::{Make, RACERS, Verdict, ensure, panicked, race};
use crate::traffic::storm;

const OVERLOOKED: &str = "`is_empty` overlooked a task, so a worker could sleep beside it";

pub(super) fn offers(make: Make<'_, Queue>) -> Verdict {
    for _ in 0..10 {
        let mut subject = Subject::new(make)?;
        subject.announce_workers()?;
        let (queue, slots) = (&subject.queue, subject.slots());
        let (room, each) = (queue.room(), slots.min(MOST / 4));
        let witnesses = race(|| {
            let tasks = mixed().take(each).map(Labels::task);
            let offer = |(task, witness)| queue.offer(task).is_ok().then_some(witness);
            Ok(tasks.filter_map(offer).collect())
        })?;
        let (accepted, offers) = (witnesses.len(), RACERS * each);
        ensure!(
            (room.min(offers)..=slots).contains(&accepted),
            "{accepted} of {offers} offers were accepted for {slots} slots"
        );
        witnesses.into_iter().for_each(|it| subject.went_in(it));
        subject.drain()?;
    }
    Ok(())
}

/// Each thread polls once for each task that it put in, so between the two the queue is not empty.
pub(super) fn polls(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::new(make)?;
    let queue = &subject.queue;
    let turns = race(|| {
        let mut turns = Vec::new();
        for (task, witness) in mixed().take(MOST).map(Labels::task) {
            queue.worker_available();
            if queue.offer(task).is_ok() {
                ensure!(!queue.is_empty(), "{OVERLOOKED}");
                turns.push((witness, queue.poll()));
            }
        }
        Ok(turns)
    })?;
    subject.workers = RACERS * MOST;
    for (witness, polled) in turns {
        subject.went_in(witness);
        polled.map_or(Ok(()), |task| subject.polled(task))?;
    }
    subject.drain()
}

/// Catches a queue that takes its tasks out to work on them, and puts them back afterwards.
pub(super) fn upkeep(make: Make<'_, Queue>) -> Verdict {
    let mut subject = Subject::filled(make)?;
    let (queue, seen_empty) = (&subject.queue, AtomicBool::new(false));
    let keep_up = || {
        for _ in (0..200).take_while(|_| !seen_empty.load(SeqCst)) {
            let purged = queue.purge();
            ensure!(
                purged.is_empty(),
                "`purge` removed a task that is not spent"
            );
            _ = queue.set_capacity(queue.capacity());
        }
        Ok(())
    };
    thread::scope(|scope| {
        let keeper = scope.spawn(keep_up);
        while !keeper.is_finished() {
            seen_empty.fetch_or(queue.is_empty(), SeqCst);
            thread::yield_now();
        }
        keeper.join().unwrap_or_else(panicked)
    })?;
    ensure!(!seen_empty.into_inner(), "{OVERLOOKED}");
    subject.drain()
}

pub(super) fn pools(make: Make<'_, Queue>) -> Verdict {
    let policies: [Box<dyn RejectionPolicy>; 4] = [
        Box::new(Abort),
        Box::new(Block::forever()),
        Box::new(CallerRuns),
        Box::new(DiscardOldest),
    ];
    policies.into_iter().try_for_each(|policy| {
        let builder = ThreadPool::builder(make(), policy).allow_core_timeout(true);
        storm(builder.keep_alive(Duration::from_micros(50)))
    })
}
