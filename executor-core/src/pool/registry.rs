//! The pools that exist, by their ids.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use super::Shared;
use crate::task::PoolId;

static POOLS: RwLock<BTreeMap<PoolId, Weak<Shared>>> = RwLock::new(BTreeMap::new());

pub(super) fn next_id() -> PoolId {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    PoolId::nth(NEXT.fetch_add(1, Relaxed))
}

pub(super) fn register(pool: &Arc<Shared>) {
    let mut pools = POOLS.write().unwrap_or_else(PoisonError::into_inner);
    pools.insert(pool.id, Arc::downgrade(pool));
}

pub(super) fn unregister(id: PoolId) {
    let mut pools = POOLS.write().unwrap_or_else(PoisonError::into_inner);
    pools.remove(&id);
}

pub(super) fn find(id: PoolId) -> Option<Arc<Shared>> {
    let pools = POOLS.read().unwrap_or_else(PoisonError::into_inner);
    pools.get(&id)?.upgrade()
}
