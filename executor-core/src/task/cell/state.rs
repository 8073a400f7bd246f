//! The state word of a result cell.

use crate::task::{Fate, PoolId};

/// Who took the closure out of the cell. It happens once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    /// The holder of the task, to run it or to drop it. Also the handle of a task that waits outside
    /// the queue, which counts the fate itself as the holder would.
    Holder = 1,
    /// A worker that waits for the result, and runs the closure itself.
    Joiner = 2,
    /// The handle, for a task that it cancelled or that was refused.
    Cancelled = 3,
    /// The handle, for a task that it found late.
    Expired = 4,
}

impl Claim {
    /// What to count for the tombstone that this claim left behind. A joiner counts for itself.
    pub(crate) fn fate(self) -> Option<Fate> {
        match self {
            Self::Holder | Self::Joiner => None,
            Self::Cancelled => Some(Fate::Cancelled),
            Self::Expired => Some(Fate::Expired),
        }
    }
}

/// From the low end: the claim, the flags, the number of references, and the pool that owns the
/// task.
#[derive(Clone, Copy)]
pub(super) struct State(pub(super) u64);

impl State {
    const CLAIM: u64 = 0b111;
    /// The result is stored, and belongs to the receiver. If there is none, it has been dropped.
    pub(super) const DONE: u64 = 1 << 3;
    /// The receiver is gone, so whoever finishes drops the result. Never set after `DONE`.
    pub(super) const DETACHED: u64 = 1 << 4;
    /// The receiver has left its waker, which belongs to whoever sets `DONE`. Without this flag it
    /// belongs to the receiver. It does not change after `DONE`.
    pub(super) const AWAITED: u64 = 1 << 5;
    /// The running closure was asked to stop.
    pub(super) const INTERRUPTED: u64 = 1 << 6;
    /// The closure borrows from a scope, which waits for `DONE`.
    pub(super) const BORROWS: u64 = 1 << 7;
    /// The handle claimed the closure while a pool owned the task, which that pool counts as a
    /// tombstone until it leaves.
    pub(super) const TOMBSTONE: u64 = 1 << 8;
    /// A group, or the opener of a scope, must be told of `DONE`.
    pub(super) const WATCHED: u64 = 1 << 9;
    pub(super) const ONE_REFERENCE: u64 = 1 << 10;
    const OWNER_SHIFT: u32 = 20;

    #[inline]
    pub(super) fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    pub(super) fn references(self) -> u64 {
        self.0 % (1 << Self::OWNER_SHIFT) / Self::ONE_REFERENCE
    }

    #[inline]
    pub(super) fn claim(self) -> Option<Claim> {
        match self.0 & Self::CLAIM {
            0 => None,
            1 => Some(Claim::Holder),
            2 => Some(Claim::Joiner),
            3 => Some(Claim::Cancelled),
            _ => Some(Claim::Expired),
        }
    }

    #[inline]
    pub(super) fn with_claim(self, claim: Claim) -> Self {
        let claim = self.owner().wait().map_or(claim, |_| Claim::Holder);
        let leaves_tombstone = claim != Claim::Holder && self.owner() != PoolId::NONE;
        Self(self.0 | claim as u64 | (u64::from(leaves_tombstone) * Self::TOMBSTONE))
    }

    pub(super) fn owner(self) -> PoolId {
        PoolId(self.0 >> Self::OWNER_SHIFT)
    }

    #[inline]
    pub(super) fn with_owner(self, owner: PoolId) -> Self {
        Self(self.0 & ((1 << Self::OWNER_SHIFT) - 1) | owner.0 << Self::OWNER_SHIFT)
    }
}
