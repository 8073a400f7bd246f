//! A priority queue for the simulation's inner loop.

const EMPTY: i128 = i128::MAX;
const LEAF_BITS: u32 = 31;

/// Gives out its values by their keys, the lowest first.
///
/// Each node of a binary tree holds the least key below it. A change always takes the same steps from
/// a leaf to the root, whereas a heap takes a number that the processor cannot predict.
pub(super) struct Tournament {
    /// The root is at 1, and the second half are the leaves. Each holds a key above its leaf.
    nodes: Vec<i128>,
    /// For each leaf.
    values: Vec<u32>,
    free: Vec<u32>,
}

impl Tournament {
    pub(super) fn new() -> Self {
        Self {
            nodes: vec![EMPTY; 2],
            values: vec![0],
            free: vec![0],
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.values.len() - self.free.len()
    }

    /// The lowest key, or the highest possible if there is none.
    #[inline(always)]
    pub(super) fn first(&self) -> (u64, u32) {
        let key = self.nodes[1] >> LEAF_BITS;
        ((key >> 32) as u64, key as u32)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, key: (u64, u32), value: u32) {
        let leaf = self.free.pop().unwrap_or_else(|| self.grow());
        self.values[leaf as usize] = value;
        let key = i128::from(key.0) << 32 | i128::from(key.1);
        self.set(leaf, key << LEAF_BITS | i128::from(leaf));
    }

    /// It must not be empty.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> u32 {
        let leaf = self.nodes[1] as u32 % (1 << LEAF_BITS);
        self.set(leaf, EMPTY);
        self.free.push(leaf);
        self.values[leaf as usize]
    }

    #[inline(always)]
    fn set(&mut self, leaf: u32, mut least: i128) {
        let mut node = self.values.len() + leaf as usize;
        let nodes = &mut self.nodes[..];
        while node > 1 {
            nodes[node] = least;
            // By arithmetic, since the compiler would make a branch of `min`.
            let gain = nodes[node ^ 1] - least;
            least += gain & (gain >> 127);
            node /= 2;
        }
        nodes[1] = least;
    }

    /// Doubles the leaves, and returns a new one.
    #[cold]
    fn grow(&mut self) -> u32 {
        let leaves = self.values.len();
        let mut nodes = vec![EMPTY; 4 * leaves];
        nodes[2 * leaves..3 * leaves].copy_from_slice(&self.nodes[leaves..]);
        for node in (1..2 * leaves).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
        self.nodes = nodes;
        self.values.resize(2 * leaves, 0);
        self.free
            .extend((leaves as u32 + 1..2 * leaves as u32).rev());
        leaves as u32
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;

    use super::*;

    #[test]
    fn it_gives_out_what_a_sorted_map_does() {
        let (mut random, mut ours, mut map) = (
            crate::schedule::random(1, 0),
            Tournament::new(),
            BTreeMap::new(),
        );
        for step in 0..5000 {
            if map.is_empty() || random.random_bool(if step < 2500 { 0.6 } else { 0.3 }) {
                let key = (random.random_range(0..50), step);
                ours.push(key, !step);
                map.insert(key, !step);
            } else {
                assert_eq!(Some((ours.first(), ours.pop())), map.pop_first());
            }
            assert_eq!(ours.len(), map.len());
        }
    }
}
