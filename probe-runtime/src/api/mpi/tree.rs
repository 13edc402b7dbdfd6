//! The ranks as a binomial tree, which is log2(ranks) deep and gives no rank more children than that.
//!
//! ```text
//! 0 ─┬ 1
//!    ├ 2 ── 3
//!    └ 4 ─┬ 5
//!         └ 6 ── 7
//! ```

use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator, Destination, Equivalence, Source};

pub struct Tree {
    world: SimpleCommunicator,
    pub rank: u32,
    pub size: u32,
}

impl Tree {
    /// Collective, as is dropping it.
    pub fn of_world() -> Self {
        let world = SimpleCommunicator::world().duplicate();
        Self { rank: world.rank().unsigned_abs(), size: world.size().unsigned_abs(), world }
    }

    pub fn parent(&self) -> Option<Process<'_>> {
        self.rank.checked_sub(1).map(|below| self.process(self.rank & below))
    }

    /// The smallest subtree first: child `n` has served its own `n` children by the time that its turn comes.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = Process<'_>> {
        let ranks = (0..self.rank.trailing_zeros().min(31)).map(|bit| self.rank + (1 << bit));
        ranks.filter(|&rank| rank < self.size).map(|rank| self.process(rank))
    }

    /// Hands each rank's result to its children, from the root down. The root's `derive` gets nothing.
    pub fn pass_down<T: Equivalence>(&self, derive: impl FnOnce(Option<Vec<T>>) -> Vec<T>) -> Vec<T> {
        let own = derive(self.parent().map(|parent| parent.receive_vec().0));
        self.children().rev().for_each(|child| child.send(&own[..]));
        own
    }

    fn process(&self, rank: u32) -> Process<'_> {
        self.world.process_at_rank(rank.cast_signed())
    }
}
