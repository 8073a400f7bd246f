//! The pools that exist, by their ids.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use super::Shared;

/// Lets a handle find its pool without holding a reference count that all submitters would write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(pub(crate) u64);

static POOLS: RwLock<BTreeMap<PoolId, Weak<Shared>>> = RwLock::new(BTreeMap::new());

impl PoolId {
    pub(crate) const NONE: Self = Self(0);

    pub(super) fn register(pool: Weak<Shared>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = Self(NEXT.fetch_add(1, Relaxed));
        POOLS
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(id, pool);
        id
    }

    pub(super) fn unregister(self) {
        POOLS
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&self);
    }

    pub(super) fn find(self) -> Option<Arc<Shared>> {
        let pools = POOLS.read().unwrap_or_else(PoisonError::into_inner);
        pools.get(&self)?.upgrade()
    }
}
