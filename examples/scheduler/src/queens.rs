//! Counts the ways to place N queens. The branches differ widely in size, so only stealing keeps the workers busy.

use probe::{Region, region};

use crate::pool::{Worker, task_name};

/// Each choice in these first rows is a task.
const FORKED_ROWS: u32 = 3;

/// Queens in the first rows. Each mask has a bit for each square of the next row.
#[derive(Clone, Copy, Default)]
struct Board {
    squares: u32,
    columns: u32,
    rising: u32,
    falling: u32,
}

impl Board {
    fn is_full(self) -> bool {
        self.columns == self.squares
    }

    /// The boards with one more queen.
    fn choices(self) -> impl Iterator<Item = Self> {
        let Self { squares, columns, rising, falling } = self;
        let mut free = squares & !(columns | rising | falling);
        std::iter::from_fn(move || {
            let queen = 1u32.checked_shl(free.trailing_zeros())?;
            free ^= queen;
            Some(Self {
                squares,
                columns: columns | queen,
                rising: (rising | queen) << 1,
                falling: (falling | queen) >> 1,
            })
        })
    }

    fn solutions(self) -> u64 {
        if self.is_full() { 1 } else { self.choices().map(Self::solutions).sum() }
    }
}

pub fn count_solutions(worker: &Worker, side: u32) -> u64 {
    let (name, board) = (task_name(format!("{side} queens")), Board { squares: (1 << side) - 1, ..Board::default() });
    worker.join(worker.fork(name, move |worker| branch(worker, name, board)))
}

fn branch(worker: &Worker, name: Region, board: Board) -> u64 {
    if board.is_full() || board.columns.count_ones() == FORKED_ROWS {
        return search(board);
    }
    let fork = |choice| worker.fork(name, move |worker| branch(worker, name, choice));
    let forks: Vec<_> = board.choices().map(fork).collect();
    forks.into_iter().rev().map(|forked| worker.join(forked)).sum()
}

#[region(level = 1)]
fn search(board: Board) -> u64 {
    board.solutions()
}
