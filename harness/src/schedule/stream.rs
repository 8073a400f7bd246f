//! Tasks in order of arrival, drawn as they are needed.

use super::PlannedTask;

/// Drawing many tasks at once lets the processor overlap their arithmetic.
const BATCH: usize = 256;

/// Appends the next batch.
type Draw<'a> = Box<dyn FnMut(&mut Vec<PlannedTask>) + 'a>;

pub(crate) struct Stream<'a> {
    draw: Draw<'a>,
    batch: Vec<PlannedTask>,
    taken: usize,
}

impl<'a> Stream<'a> {
    pub(super) fn new(tasks: impl Iterator<Item = PlannedTask> + 'a) -> Self {
        let mut tasks = tasks.fuse();
        Self {
            draw: Box::new(move |batch| batch.extend(tasks.by_ref().take(BATCH))),
            batch: Vec::new(),
            taken: 0,
        }
    }
}

impl Iterator for Stream<'_> {
    type Item = PlannedTask;

    #[inline(always)]
    fn next(&mut self) -> Option<PlannedTask> {
        if self.taken == self.batch.len() {
            self.batch.clear();
            self.taken = 0;
            (self.draw)(&mut self.batch);
        }
        let task = *self.batch.get(self.taken)?;
        self.taken += 1;
        Some(task)
    }
}
