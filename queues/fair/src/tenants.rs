//! The tenants that the queue knows, by tag and by slot.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use crate::tenant::Tenant;

/// Idle tenants are forgotten when there are this many tenants, and twice as many as the last time.
const FEW: usize = 16_384;

/// Where a tenant is, until it is idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

#[derive(Debug, Default)]
pub(crate) struct Tenants {
    all: Vec<Tenant>,
    /// The slots of those that were forgotten.
    free: Vec<Slot>,
    slots: HashMap<u32, Slot>,
    /// How many were left after idle ones were last forgotten.
    remembered: usize,
    pub(crate) weights: HashMap<u32, u32>,
}

impl Tenants {
    #[inline]
    pub(crate) fn find(&self, tag: u32) -> Option<Slot> {
        self.slots.get(&tag).copied()
    }

    #[cold]
    pub(crate) fn add(&mut self, tag: u32) -> Slot {
        if self.slots.len() >= FEW.max(2 * self.remembered) {
            self.forget_idle();
        }
        let weight = self.weights.get(&tag).map_or(1, |weight| *weight);
        let slot = self.free.pop().unwrap_or_else(|| {
            self.all.push(Tenant::new(weight));
            // There are no more tenants than tags.
            Slot((self.all.len() - 1) as u32)
        });
        self[slot] = Tenant::new(weight);
        self.slots.insert(tag, slot);
        slot
    }

    /// A tenant that is forgotten loses its debt, which is what its last tasks took.
    fn forget_idle(&mut self) {
        let idle = self
            .slots
            .extract_if(|_, slot| self.all[slot.0 as usize].is_idle());
        self.free.extend(idle.map(|(_, slot)| slot));
        self.remembered = self.slots.len();
    }
}

impl Index<Slot> for Tenants {
    type Output = Tenant;

    #[inline]
    fn index(&self, slot: Slot) -> &Tenant {
        &self.all[slot.0 as usize]
    }
}

impl IndexMut<Slot> for Tenants {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Tenant {
        &mut self.all[slot.0 as usize]
    }
}
