use std::collections::VecDeque;
use std::time::Duration;

use super::*;
use crate::task::{Plain, TaskInfo};

struct Fifo(Mutex<VecDeque<Task>>, usize);

impl WorkQueue for Fifo {
    fn offer(&self, task: Task) -> Result<(), Task> {
        if self.len() == self.1 {
            return Err(task);
        }
        self.0.lock().push_back(task);
        Ok(())
    }
    fn poll(&self) -> Option<Task> {
        self.0.lock().pop_front()
    }
    fn len(&self) -> usize {
        self.0.lock().len()
    }
    fn capacity(&self) -> Capacity {
        self.1.into()
    }
    fn purge(&self) -> Vec<Task> {
        let mut tasks = self.0.lock();
        let (spent, live) = tasks.drain(..).partition(Task::is_spent);
        *tasks = live;
        spent.into()
    }
}

fn full_of(deadlines: &[Deadline]) -> Backlog {
    let backlog = Backlog::new(Box::new(Fifo(Mutex::default(), deadlines.len())));
    for &deadline in deadlines {
        let task = Task::of(Plain(|| ()), TaskInfo::default(), deadline);
        backlog.offer(task).unwrap();
        backlog.note_deadline(deadline);
    }
    backlog
}

fn hours(count: u64) -> Deadline {
    Deadline::after(Duration::from_secs(3600 * count))
}

#[test]
fn a_purge_learns_when_the_next_task_expires() {
    let next = hours(1);
    let backlog = full_of(&[hours(2), Deadline::now(), next, Deadline::NEVER]);
    let seen = backlog.version();
    assert_eq!(backlog.reclaim().len(), 1);
    assert_eq!(backlog.next_expiry().instant(), next.instant());
    assert!(backlog.has_changed(seen));
}

#[test]
fn a_long_walk_for_one_task_puts_off_the_next() {
    let backlog = full_of(&[vec![hours(1); 10_128], vec![Deadline::now()]].concat());
    let began = Instant::now();
    assert_eq!(backlog.reclaim().len(), 1);
    assert!(backlog.note_deadline(Deadline::at(Some(began))));
    assert!(backlog.next_expiry().instant() > Some(began + Duration::from_millis(2)));
}

#[test]
fn a_purge_that_finds_nothing_makes_nobody_try_again() {
    let backlog = full_of(&[Deadline::NEVER]);
    let seen = backlog.version();
    backlog.note_deadline(Deadline::now());
    assert!(backlog.reclaim().is_empty() && !backlog.has_changed(seen));
    assert!(backlog.next_expiry().is_never());
}

#[test]
fn a_closed_backlog_only_shrinks() {
    let backlog = full_of(&[Deadline::NEVER]);
    backlog.close();
    let task = backlog.queue().poll().unwrap();
    let task = backlog.offer_quickly(true, || task).unwrap_err();
    backlog.offer(task).unwrap_err();
}
