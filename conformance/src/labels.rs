//! What a part can read from a task, and so may treat tasks differently by.

use std::sync::LazyLock;
use std::time::Duration;

use poolsmith::{Task, TaskBuilder, ThreadPool, presets};

use crate::witness::Witness;

/// A priority, a tag and the time within which the task must start.
#[derive(Clone, Copy)]
pub(crate) struct Labels(i32, u32, Option<Duration>);

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) const PLAIN: Labels = Labels(0, 0, None);
pub(crate) const EXPIRED: Labels = Labels(0, 0, Some(Duration::ZERO));
/// None of these expires during a check.
pub(crate) const VARIED: [Labels; 6] = [
    PLAIN,
    Labels(1, 1, None),
    Labels(-1, 0, Some(DAY)),
    Labels(i32::MAX, 2, Some(DAY)),
    Labels(i32::MIN, 1, None),
    Labels(0, u32::MAX, None),
];

/// [`VARIED`], over and over.
pub(crate) fn mixed() -> impl Iterator<Item = Labels> {
    VARIED.into_iter().cycle()
}

impl Labels {
    pub(crate) fn on(self, pool: &ThreadPool) -> TaskBuilder<'_> {
        let Self(priority, tag, start_within) = self;
        let options = pool.task().priority(priority).tag(tag);
        start_within.map_or(options, |limit| options.start_within(limit))
    }

    /// A task outside any pool. Only a pool gives a task a deadline, so a closed one hands it back.
    pub(crate) fn task(self) -> (Task, Witness) {
        static CLOSED: LazyLock<ThreadPool> = LazyLock::new(|| {
            let pool = presets::single().build().expect("valid sizes");
            pool.shutdown();
            pool
        });
        let (closure, witness) = Witness::new();
        let rejected = self.on(&CLOSED).execute(closure).expect_err("it is closed");
        (rejected.into_task(), witness)
    }
}
