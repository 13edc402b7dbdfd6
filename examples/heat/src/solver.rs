//! Explicit finite differences on one strip of the plate. It knows the other strips only as its [`Team`].

use std::ops::Range;

use probe::region;

use crate::grid::Grid;
use crate::plate::{DIFFUSION_NUMBER, Plate};

/// Rows in one call on level 3. A region for each row would make a trace too large to view.
const BAND_ROWS: usize = 32;
const STEPS_PER_RESIDUAL: usize = 100;

/// One of a strip's two neighbours.
#[derive(Clone, Copy)]
pub enum Side {
    Above,
    Below,
}

/// The workers that solve the other strips. All of them make the same calls in the same order.
pub trait Team {
    /// Sends a row to a neighbour without waiting for it. At the plate's edge it does nothing.
    fn send(&mut self, to: Side, row: &[f64]);
    /// Waits for a neighbour's row. At the plate's edge it leaves `row` as it is.
    fn receive(&mut self, from: Side, row: &mut [f64]);
    /// The largest of all workers' values.
    fn largest(&mut self, value: f64) -> f64;
}

/// Figures for the whole plate, the same on every worker.
#[derive(Clone, Copy)]
pub struct Solution {
    /// The fastest change of temperature in the last step, which is zero in the steady state.
    pub residual: f64,
    /// The largest distance from the analytic solution.
    pub error: f64,
}

/// Takes some rows of the plate through all its steps.
#[region]
pub fn solve(plate: Plate, rows: Range<usize>, team: &mut dyn Team) -> Solution {
    let mut strip = Strip::new(plate, rows);
    let mut residual = 0.0;
    for done in (0..plate.steps).step_by(STEPS_PER_RESIDUAL) {
        strip.advance(STEPS_PER_RESIDUAL.min(plate.steps - done), team);
        residual = team.largest(strip.residual());
    }
    Solution { residual, error: team.largest(strip.error()) }
}

/// Rows `1..=height` are the strip's own. The two around them are halos: copies of a neighbour's row, or an edge.
struct Strip {
    plate: Plate,
    /// The row of the plate that is row 0 here.
    offset: usize,
    height: usize,
    now: Grid<f64>,
    before: Grid<f64>,
}

#[region(level = 1)]
impl Strip {
    fn new(plate: Plate, rows: Range<usize>) -> Self {
        let offset = rows.start - 1;
        let now = Grid::from_fn(offset..rows.end + 1, plate.size + 2, &|row, column| plate.exact(row, column, 0.0));
        Self { plate, offset, height: rows.len(), before: now.clone(), now }
    }

    fn advance(&mut self, steps: usize, team: &mut dyn Team) {
        for _ in 0..steps {
            self.step();
            probe::scope!("halo exchange", level = 2);
            team.send(Side::Above, self.now.row(1));
            team.send(Side::Below, self.now.row(self.height));
            team.receive(Side::Above, self.now.row_mut(0));
            team.receive(Side::Below, self.now.row_mut(self.height + 1));
        }
    }

    #[region(level = 2)]
    fn step(&mut self) {
        std::mem::swap(&mut self.now, &mut self.before);
        let end = self.height + 1;
        for first in (1..end).step_by(BAND_ROWS) {
            diffuse(&self.before, &mut self.now, first..end.min(first + BAND_ROWS));
        }
    }

    fn residual(&self) -> f64 {
        let changes = (1..=self.height).flat_map(|row| self.now.row(row).iter().zip(self.before.row(row)));
        largest_distance(changes.map(|(&now, &before)| (now, before))) / self.plate.time_step()
    }

    fn error(&self) -> f64 {
        let time = self.plate.end_time();
        largest_distance((1..=self.height).flat_map(|row| {
            let exact = (0..).map(move |column| self.plate.exact(self.offset + row, column, time));
            self.now.row(row).iter().copied().zip(exact)
        }))
    }
}

/// The five-point stencil on a band of rows.
#[region(level = 3)]
fn diffuse(old: &Grid<f64>, new: &mut Grid<f64>, rows: Range<usize>) {
    for row in rows {
        let across = old.row(row).windows(3);
        let vertical = old.row(row - 1)[1..].iter().zip(&old.row(row + 1)[1..]);
        for ((cell, across), (above, below)) in new.row_mut(row)[1..].iter_mut().zip(across).zip(vertical) {
            *cell = across[1] + DIFFUSION_NUMBER * (across[0] + across[2] + above + below - 4.0 * across[1]);
        }
    }
}

fn largest_distance(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}
