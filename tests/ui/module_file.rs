#[probe::region]
#[path = "modules/solver.rs"]
mod solver;

fn main() {
    solver::step();
}
