//! Atomics whose `SeqCst` loads are as strong as the real ones, and no stronger.
//!
//! Loom lets a `SeqCst` load return an atomic's initial value after a `SeqCst` write. Fences would
//! cure that, but they also order all other memory, and so would hide a missing `Release`. Here such
//! a load is a comparison that fails: it reads the newest value and publishes nothing.
//!
//! Loom also remembers only an atomic's last access. If two threads load it and the second then
//! writes, it never tries the write before the first load. So every load here conflicts with others.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

pub type AtomicBool = Atomic<bool>;
pub type AtomicU64 = Atomic<u64>;
pub type AtomicUsize = Atomic<usize>;

pub trait Word: Copy {
    fn pack(self) -> u64;
    fn unpack(word: u64) -> Self;
}

macro_rules! words {
    ($($type:ty: $unpack:expr),*) => {$(
        impl Word for $type {
            fn pack(self) -> u64 {
                self as u64
            }

            fn unpack(word: u64) -> Self {
                $unpack(word)
            }
        }
    )*};
}
words!(bool: |word| word != 0, u64: |word| word, usize: |word| word as usize);

#[derive(Debug)]
pub struct Atomic<T> {
    word: loom::sync::atomic::AtomicU64,
    /// Written by each load that does not conflict with others by itself.
    turnstile: loom::sync::atomic::AtomicU64,
    /// After a write that is not `SeqCst`, even a `SeqCst` load may return an older value.
    weakly_written: std::sync::atomic::AtomicBool,
    _value: PhantomData<T>,
}

impl<T: Word + Default> Default for Atomic<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

macro_rules! modifiers {
    ($($name:ident),*) => {$(
        pub fn $name(&self, value: T, order: Ordering) -> T {
            let before = self.word.$name(value.pack(), order);
            self.written(order);
            T::unpack(before)
        }
    )*};
}

impl<T: Word> Atomic<T> {
    pub fn new(value: T) -> Self {
        Self {
            word: value.pack().into(),
            turnstile: 0.into(),
            weakly_written: false.into(),
            _value: PhantomData,
        }
    }

    pub fn load(&self, order: Ordering) -> T {
        if order == SeqCst && !self.weakly_written.load(Relaxed) {
            let (Ok(word) | Err(word)) = self.word.compare_exchange(!0, !0, order, order);
            return T::unpack(word);
        }
        self.turnstile.fetch_add(1, Relaxed);
        T::unpack(self.word.load(order))
    }

    /// A swap would continue a release sequence that a store ends, so this stays a store.
    pub fn store(&self, value: T, order: Ordering) {
        self.word.store(value.pack(), order);
        self.written(order);
    }

    modifiers!(
        swap, fetch_add, fetch_sub, fetch_or, fetch_and, fetch_max, fetch_min
    );

    pub fn compare_exchange(&self, old: T, new: T, set: Ordering, fetch: Ordering) -> Result<T, T> {
        let exchanged = (self.word).compare_exchange(old.pack(), new.pack(), set, fetch);
        exchanged
            .inspect(|_| self.written(set))
            .map(T::unpack)
            .map_err(T::unpack)
    }

    pub fn fetch_update(
        &self,
        set: Ordering,
        fetch: Ordering,
        mut change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let mut old = self.load(fetch);
        while let Some(new) = change(old) {
            match self.compare_exchange(old, new, set, fetch) {
                Ok(old) => return Ok(old),
                Err(newer) => old = newer,
            }
        }
        Err(old)
    }

    fn written(&self, order: Ordering) {
        self.weakly_written.fetch_or(order != SeqCst, Relaxed);
    }
}
