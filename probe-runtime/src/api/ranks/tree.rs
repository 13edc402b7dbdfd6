//! The ranks as a binomial tree, which is log2(ranks) deep and gives no rank more children than that.
//!
//! ```text
//! 0 ─┬ 1
//!    ├ 2 ── 3
//!    └ 4 ─┬ 5
//!         └ 6 ── 7
//! ```

use super::World;

/// MPI counts in 32 bits.
const PIECE_BYTES: usize = 1 << 30;

pub struct Tree {
    world: Box<dyn World>,
    pub rank: u32,
    pub size: u32,
}

/// A parent or a child.
pub struct Peer<'a>(&'a dyn World, u32);

impl Peer<'_> {
    pub fn send_word(&self, word: u64) {
        self.0.send(self.1, &word.to_le_bytes());
    }

    pub fn receive_word(&self) -> u64 {
        let mut bytes = [0; 8];
        self.0.receive(self.1, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    pub fn send(&self, message: &[u8]) {
        self.send_word(message.len() as u64);
        message.chunks(PIECE_BYTES).for_each(|piece| self.0.send(self.1, piece));
    }

    pub fn receive(&self) -> Vec<u8> {
        let mut message = vec![0; self.receive_word() as usize];
        message.chunks_mut(PIECE_BYTES).for_each(|piece| self.0.receive(self.1, piece));
        message
    }
}

impl Tree {
    pub fn new(world: Box<dyn World>) -> Self {
        let [rank, size] = world.rank_and_size();
        Self { world, rank, size }
    }

    pub fn parent(&self) -> Option<Peer<'_>> {
        self.rank.checked_sub(1).map(|below| Peer(&*self.world, self.rank & below))
    }

    /// The smallest subtree first: child `n` has served its own `n` children by the time that its turn comes.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = Peer<'_>> {
        let ranks = (0..self.rank.trailing_zeros().min(31)).map(|bit| self.rank + (1 << bit));
        ranks.filter(|&rank| rank < self.size).map(|rank| Peer(&*self.world, rank))
    }

    /// Hands each rank's result to its children, from the root down. The root's `derive` gets nothing.
    pub fn pass_down(&self, derive: impl FnOnce(Option<Vec<u8>>) -> Vec<u8>) -> Vec<u8> {
        let own = derive(self.parent().map(|parent| parent.receive()));
        self.children().rev().for_each(|child| child.send(&own));
        own
    }
}
