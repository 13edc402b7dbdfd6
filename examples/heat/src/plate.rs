//! The problem: `du/dt = d²u/dx² + d²u/dy²` on the unit square, with its edges held at zero.
//!
//! It starts as `sin(πx) sin(2πy)`, which keeps its shape and fades, so the exact answer is known at all times.

use std::f64::consts::PI;
use std::ops::Range;

/// The time step over the square of the spacing. Explicit steps are stable up to 0.25.
pub const DIFFUSION_NUMBER: f64 = 0.2;

const WAVE_X: f64 = PI;
const WAVE_Y: f64 = 2.0 * PI;
const DECAY: f64 = WAVE_X * WAVE_X + WAVE_Y * WAVE_Y;

/// Points `1..=size` of each row and column are unknown; points `0` and `size + 1` are the edges.
#[derive(Clone, Copy)]
pub struct Plate {
    pub size: usize,
    pub steps: usize,
}

impl Plate {
    fn spacing(self) -> f64 {
        1.0 / (self.size + 1) as f64
    }

    pub fn time_step(self) -> f64 {
        DIFFUSION_NUMBER * self.spacing().powi(2)
    }

    pub fn end_time(self) -> f64 {
        self.steps as f64 * self.time_step()
    }

    /// The rows of one of `count` strips of nearly equal height.
    pub fn strip(self, index: usize, count: usize) -> Range<usize> {
        1 + self.size * index / count..1 + self.size * (index + 1) / count
    }

    /// The analytic temperature.
    pub fn exact(self, row: usize, column: usize, time: f64) -> f64 {
        let (x, y) = (column as f64 * self.spacing(), row as f64 * self.spacing());
        (WAVE_X * x).sin() * (WAVE_Y * y).sin() * (-DECAY * time).exp()
    }

    /// The most that a correct solver can be off: each step's truncation in space and in time, and its rounding.
    pub fn error_bound(self) -> f64 {
        let in_space = self.spacing().powi(2) * (WAVE_X.powi(4) + WAVE_Y.powi(4)) / 12.0;
        let in_time = self.time_step() * DECAY * DECAY / 2.0;
        self.end_time() * (in_space + in_time) + self.steps as f64 * 8.0 * f64::EPSILON
    }
}
