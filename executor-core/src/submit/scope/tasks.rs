//! The tasks of a scope that may not have ended.

use crate::submit::terms::Terms;
use crate::task::cell::CellRef;

/// Oldest first. The cell of a task that has ended holds nothing of the user's, unless its handle
/// does too, so it may be dropped under a lock.
#[derive(Default)]
pub(super) struct Tasks {
    list: Vec<(CellRef, Terms)>,
    /// So many at the front need no help from the scope's opener.
    helped: usize,
}

impl Tasks {
    #[inline]
    pub(super) fn push(&mut self, cell: CellRef, terms: Terms) {
        if self.list.len() == self.list.capacity() {
            self.forget_ended();
        }
        self.list.push((cell, terms));
    }

    /// So that a scope's memory follows its unfinished tasks.
    #[cold]
    fn forget_ended(&mut self) {
        self.list.retain(|(cell, _)| !cell.is_done());
        let room = self.list.len().max(128);
        self.list.shrink_to(4 * room);
        self.list.reserve(room);
        self.helped = 0;
    }

    /// That one is likely to end last, so looking at it gets in no worker's way.
    pub(super) fn newest_unfinished(&mut self) -> Option<&CellRef> {
        while self.list.pop_if(|(cell, _)| cell.is_done()).is_some() {}
        self.helped = self.helped.min(self.list.len());
        self.list.last().map(|(cell, _)| cell)
    }

    pub(super) fn unfinished(&self) -> Vec<(CellRef, Terms)> {
        let unfinished = self.list.iter().filter(|(cell, _)| !cell.is_done());
        unfinished
            .map(|(cell, terms)| (cell.share(), *terms))
            .collect()
    }

    pub(super) fn oldest_to_help(&self) -> Option<(CellRef, Terms)> {
        self.list
            .get(self.helped)
            .map(|(cell, terms)| (cell.share(), *terms))
    }

    pub(super) fn helped(&mut self, cell: &CellRef) {
        // The list may have been compacted meanwhile.
        self.helped += usize::from(self.list.get(self.helped).is_some_and(|it| it.0.is(cell)));
    }
}
