//! How many tasks of each tag wait for their key, for a queue that shares its slots by tag.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

#[derive(Clone, Copy, Default)]
struct Count {
    all: usize,
    due: usize,
}

/// Delayed tasks come due whatever the bound, so they count against their own tag alone.
#[derive(Default)]
pub(super) struct Tags {
    by_tag: HashMap<u32, Count>,
    due: usize,
}

impl Tags {
    pub(super) fn add(&mut self, tag: u32) {
        self.by_tag.entry(tag).or_default().all += 1;
    }

    pub(super) fn add_due(&mut self, tag: u32) {
        let count = self.by_tag.entry(tag).or_default();
        (count.all, count.due, self.due) = (count.all + 1, count.due + 1, self.due + 1);
    }

    /// Those that came due are taken to leave last.
    #[inline]
    pub(super) fn remove(&mut self, tag: u32) {
        if !self.by_tag.is_empty()
            && let Entry::Occupied(mut entry) = self.by_tag.entry(tag)
        {
            let count = entry.get_mut();
            count.all -= 1;
            if count.due > count.all {
                (count.due, self.due) = (count.due - 1, self.due - 1);
            }
            if count.all == 0 {
                entry.remove();
            }
        }
    }

    /// The tag's own tasks, and how many of the `live` ones count against it.
    pub(super) fn counts(&self, tag: u32, live: usize) -> (usize, usize) {
        let own = self.by_tag.get(&tag).copied().unwrap_or_default();
        let all = live.saturating_sub(self.due - own.due);
        (own.all.min(all), all)
    }
}
