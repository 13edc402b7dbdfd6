//! A rectangle of values, stored row by row.

use std::ops::Range;

use probe::region;

/// A rectangle of values. Its accessors are too short to be worth a region.
#[derive(Clone)]
pub struct Grid<T> {
    columns: usize,
    cells: Vec<T>,
}

impl<T> Grid<T> {
    /// The given rows of a larger grid, filled with `value(row, column)`. Here they are numbered from 0.
    #[region(level = 1)]
    pub fn from_fn(rows: Range<usize>, columns: usize, value: &dyn Fn(usize, usize) -> T) -> Self {
        let cells = rows.flat_map(|row| (0..columns).map(move |column| value(row, column))).collect();
        Self { columns, cells }
    }

    pub fn row(&self, row: usize) -> &[T] {
        &self.cells[row * self.columns..][..self.columns]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.cells[row * self.columns..][..self.columns]
    }
}
