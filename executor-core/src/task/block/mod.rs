//! Boxes whose memory is used again.
//!
//! A large closure or a result cell is made on one thread and freed on another, which costs an
//! allocator more than all the rest of a task. So freed blocks go back in [batches](spares). Each block
//! is an allocation of its own, so one that lives long keeps no other.
#![allow(unsafe_code)]

mod spares;

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

pub(crate) use spares::{free_spares, hand_in};

use crate::sync::{prefetch, prefetch_for_write};

const CACHE_LINE: usize = 64;

/// A size of block: one more than this, times [`Class::STEP`].
#[derive(Clone, Copy, PartialEq)]
struct Class(usize);

impl Class {
    const COUNT: usize = 64;
    const STEP: usize = 16;

    /// Other layouts are left to the allocator. So are all under `--cfg no_reuse`, which lets a
    /// memory checker see each block come and go.
    #[inline]
    fn of(layout: Layout) -> Option<Self> {
        let class = layout.size().saturating_sub(1) / Self::STEP;
        let fits = class < Self::COUNT && layout.align() <= Self::STEP;
        (fits && !cfg!(no_reuse)).then_some(Self(class))
    }

    #[inline]
    fn size(self) -> usize {
        (self.0 + 1) * Self::STEP
    }

    #[inline]
    fn layout(self) -> Layout {
        Layout::from_size_align(self.size(), Self::STEP).expect("it is small")
    }
}

/// The sole pointer to an unused block.
struct Spare(NonNull<u8>);

// SAFETY: the block holds nothing, and any thread may free it.
unsafe impl Send for Spare {}

/// Unused blocks of one class, which it frees as it is dropped.
struct Batch {
    class: Class,
    blocks: std::collections::VecDeque<Spare>,
}

impl Drop for Batch {
    fn drop(&mut self) {
        for Spare(block) in self.blocks.drain(..) {
            // SAFETY: the block was allocated with the layout of its class, and nobody else has it.
            unsafe { alloc::dealloc(block.as_ptr(), self.class.layout()) };
        }
    }
}

/// The block that was likely to be made a few after another, and so to be wanted a few after it. It
/// is never accessed, only prefetched: no processor could guess it from the addresses.
#[derive(Clone, Copy)]
pub(crate) struct Successor(*const u8);

// SAFETY: the address is only a hint.
unsafe impl Send for Successor {}
// SAFETY: as for `Send`.
unsafe impl Sync for Successor {}

impl Successor {
    #[inline]
    fn lines(self, size: usize) -> impl Iterator<Item = *const u8> {
        let size = if self.0.is_null() { 0 } else { size };
        let offsets = (0..size).step_by(CACHE_LINE).chain(size.checked_sub(1));
        offsets.map(move |offset| self.0.wrapping_add(offset))
    }

    #[inline]
    pub(crate) fn prefetch(self, size: usize) {
        self.lines(size).for_each(prefetch);
    }

    #[inline]
    pub(crate) fn prefetch_for_write(self, size: usize) {
        self.lines(size).for_each(prefetch_for_write);
    }
}

/// A `Box` in a block.
pub(crate) struct Block<T: ?Sized>(NonNull<T>);

// SAFETY: it owns its value, as a `Box` does.
unsafe impl<T: ?Sized + Send> Send for Block<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: ?Sized + Sync> Sync for Block<T> {}

impl<T> Block<T> {
    /// `make` must not panic, or the block leaks.
    #[inline]
    pub(crate) fn new(make: impl FnOnce(Successor) -> T) -> Self {
        let (block, successor) = match Class::of(Layout::new::<T>()) {
            Some(class) => spares::take(class).unwrap_or_else(|| fresh(class.layout())),
            None => fresh(uncached(Layout::new::<T>())),
        };
        successor.prefetch_for_write(size_of::<T>());
        let place = block.0.cast::<T>();
        // SAFETY: the block is unused, and is large enough and aligned for a `T`.
        unsafe { place.write(make(successor)) };
        Self(place)
    }

    #[inline]
    pub(crate) fn into_inner(self) -> T {
        let place = self.into_raw();
        let _memory = Memory(place.cast(), Layout::new::<T>());
        // SAFETY: the value is live, and `into_raw` keeps it from being dropped a second time.
        unsafe { place.read() }
    }
}

impl<T: ?Sized> Block<T> {
    #[inline]
    pub(crate) fn into_raw(self) -> NonNull<T> {
        ManuallyDrop::new(self).0
    }

    /// # Safety
    ///
    /// The pointer came from [`into_raw`](Self::into_raw), perhaps unsized, and nobody else uses it.
    #[inline]
    pub(crate) unsafe fn from_raw(place: NonNull<T>) -> Self {
        Self(place)
    }
}

impl<T: ?Sized> Deref for Block<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the value is live, and borrowed as `self` is.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for Block<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`.
        unsafe { self.0.as_mut() }
    }
}

impl<T: ?Sized> Drop for Block<T> {
    #[inline]
    fn drop(&mut self) {
        let _memory = Memory(self.0.cast(), Layout::for_value::<T>(self));
        // SAFETY: the value is live, and is not used again.
        unsafe { self.0.drop_in_place() };
    }
}

/// Gives up the block of a value with this layout, even if the value's destructor panics.
struct Memory(NonNull<u8>, Layout);

impl Drop for Memory {
    #[inline]
    fn drop(&mut self) {
        match Class::of(self.1) {
            Some(class) => spares::put(class, Spare(self.0)),
            // SAFETY: `Block::new` allocated it with this layout.
            None => unsafe { alloc::dealloc(self.0.as_ptr(), uncached(self.1)) },
        }
    }
}

#[inline]
fn uncached(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size().max(1), layout.align()).expect("it is that of a type")
}

#[inline]
fn fresh(layout: Layout) -> (Spare, Successor) {
    // SAFETY: neither a class nor `uncached` has a size of zero.
    let block = NonNull::new(unsafe { alloc::alloc(layout) });
    let block = block.unwrap_or_else(|| alloc::handle_alloc_error(layout));
    (Spare(block), Successor(ptr::null()))
}
