//! Unused blocks: a few with each thread, and a bounded depot through which they change threads.
#![deny(unsafe_code)]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::{array, mem, ptr};

use super::{Batch, Class, Spare, Successor};
use crate::heuristics::{BLOCKS_AHEAD, BLOCKS_PER_BATCH, DEPOT_BYTES};
use crate::sync::{Mutex, global, thread_local};

/// What a batch counts for beside its blocks, so that the depot's own size is bounded too.
const BATCH_BYTES: usize = BLOCKS_PER_BATCH * size_of::<Spare>();

impl Batch {
    fn new(class: Class) -> Self {
        let blocks = VecDeque::new();
        Self { class, blocks }
    }

    fn bytes(&self) -> usize {
        self.blocks.len() * self.class.size() + BATCH_BYTES
    }
}

/// Batches of any class, oldest first.
#[derive(Default)]
struct Depot {
    batches: VecDeque<Batch>,
    bytes: usize,
}

global!(static DEPOT: Mutex<Depot> = Mutex::default());

impl Depot {
    /// Makes room by freeing the oldest, so that a size that is no longer used keeps out no other.
    fn put(batch: Batch) {
        let mut depot = DEPOT.lock();
        depot.bytes += batch.bytes();
        depot.batches.push_back(batch);
        while depot.bytes > DEPOT_BYTES {
            let oldest = depot.remove(0);
            drop(depot);
            drop(oldest);
            depot = DEPOT.lock();
        }
    }

    fn take(class: Class) -> Option<Batch> {
        let mut depot = DEPOT.lock();
        let newest = depot.batches.iter().rposition(|it| it.class == class)?;
        depot.remove(newest)
    }

    fn remove(&mut self, at: usize) -> Option<Batch> {
        let batch = self.batches.remove(at)?;
        self.bytes -= batch.bytes();
        Some(batch)
    }
}

/// One thread's blocks of one class.
struct Shelf {
    /// Taken in order, so that each knows its successors.
    ready: Batch,
    freed: Batch,
    /// Blocks to get from the allocator before the depot is asked again.
    abstain: usize,
}

impl Shelf {
    #[inline]
    fn take(&mut self) -> Option<(Spare, Successor)> {
        if self.ready.blocks.is_empty() {
            self.restock();
        }
        let block = self.ready.blocks.pop_front()?;
        let ahead = self.ready.blocks.get(BLOCKS_AHEAD - 1);
        Some((
            block,
            Successor(ahead.map_or(ptr::null(), |it| it.0.as_ptr())),
        ))
    }

    #[inline(never)]
    fn restock(&mut self) {
        if !self.freed.blocks.is_empty() {
            mem::swap(&mut self.ready, &mut self.freed);
        } else if self.abstain > 0 {
            self.abstain -= 1;
        } else if let Some(batch) = Depot::take(self.ready.class) {
            self.ready = batch;
        } else {
            self.abstain = BLOCKS_PER_BATCH / 4;
        }
    }

    #[inline]
    fn put(&mut self, block: Spare) {
        if self.freed.blocks.len() == self.freed.blocks.capacity() {
            self.make_room();
        }
        self.freed.blocks.push_back(block);
    }

    #[cold]
    fn make_room(&mut self) {
        hand_in_batch(&mut self.freed);
        self.freed.blocks.reserve_exact(BLOCKS_PER_BATCH);
    }
}

fn hand_in_batch(batch: &mut Batch) {
    if !batch.blocks.is_empty() {
        Depot::put(mem::replace(batch, Batch::new(batch.class)));
    }
}

struct Shelves {
    /// A bit for each class that was used since the last [`hand_in`].
    used: u64,
    of_class: [Shelf; Class::COUNT],
}

// Boxed, so that a thread that submits nothing pays for a word or two.
thread_local!(static SHELVES: RefCell<Option<Box<Shelves>>> = const { RefCell::new(None) });

#[cold]
fn new_shelves() -> Box<Shelves> {
    let of_class = array::from_fn(|class| Shelf {
        ready: Batch::new(Class(class)),
        freed: Batch::new(Class(class)),
        abstain: 0,
    });
    Box::new(Shelves { used: 0, of_class })
}

/// Does nothing on a thread that is ending, or within an allocator that submits a task.
#[inline]
fn with_shelf<R>(class: Class, f: impl FnOnce(&mut Shelf) -> R) -> Option<R> {
    let with = |shelves: &RefCell<Option<Box<Shelves>>>| {
        let mut shelves = shelves.try_borrow_mut().ok()?;
        let shelves = shelves.get_or_insert_with(new_shelves);
        shelves.used |= 1 << class.0;
        Some(f(&mut shelves.of_class[class.0]))
    };
    SHELVES.try_with(with).ok()?
}

#[inline]
pub(super) fn take(class: Class) -> Option<(Spare, Successor)> {
    with_shelf(class, Shelf::take)?
}

#[inline]
pub(super) fn put(class: Class, block: Spare) {
    let mut block = Some(block);
    with_shelf(class, |shelf| block.take().map(|block| shelf.put(block)));
    if let Some(block) = block {
        Batch::new(class).blocks.push_back(block);
    }
}

/// Gives the calling thread's blocks to the depot, so that parked workers keep none.
pub(crate) fn hand_in() {
    _ = SHELVES.try_with(|shelves| {
        let Some(shelves) = &mut *shelves.borrow_mut() else {
            return;
        };
        while shelves.used != 0 {
            let shelf = &mut shelves.of_class[shelves.used.trailing_zeros() as usize];
            shelves.used &= shelves.used - 1;
            hand_in_batch(&mut shelf.ready);
            hand_in_batch(&mut shelf.freed);
        }
    });
}

/// Frees the depot's blocks and the calling thread's, so that a pool that is gone leaves none behind.
pub(crate) fn free_spares() {
    _ = SHELVES.try_with(|shelves| shelves.try_borrow_mut().map(|mut it| it.take()));
    let _depot = mem::take(&mut *DEPOT.lock());
}
