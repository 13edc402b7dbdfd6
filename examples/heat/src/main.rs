//! A multi-threaded 2-D heat solver, with regions on four levels.
//!
//! | `PROBE_LEVEL` | adds |
//! |---|---|
//! | 0 | the whole run, and each worker's part |
//! | 1 | set-up, batches of steps, residuals and the final check |
//! | 2 | each time step and each halo exchange |
//! | 3 | each band of rows, and each wait for a neighbour |
//!
//! ```sh
//! PROBE_LEVEL=2 cargo run --release -p heat
//! ```
//!
//! With the feature `mpi`, `--mpi` gives each strip to a rank:
//!
//! ```sh
//! cargo build --release -p heat --features mpi
//! mpirun -n 4 -x PROBE_LEVEL=2 target/release/heat --mpi --imbalance 40
//! ```

mod grid;
mod options;
mod plate;
#[cfg(feature = "mpi")]
mod ranks;
mod solver;
mod threads;

use std::process::ExitCode;

use options::Request;
use plate::Plate;
use solver::Solution;

fn main() -> ExitCode {
    match options::parse(std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned())) {
        Ok(Request::Solve { plate, threads }) => check(plate, threads::run_workers(plate, threads)),
        #[cfg(feature = "mpi")]
        Ok(Request::SolveOnRanks { plate, imbalance }) => ranks::run(plate, imbalance),
        Ok(Request::Help) => {
            println!("{}", options::USAGE);
            ExitCode::SUCCESS
        }
        Err(cause) => {
            eprintln!("heat: {cause}");
            ExitCode::from(2)
        }
    }
}

fn check(plate: Plate, Solution { residual, error }: Solution) -> ExitCode {
    let (Plate { size, steps }, bound) = (plate, plate.error_bound());
    println!("{size} x {size} points, {steps} steps: residual {residual:.4e}, error {error:.2e} (at most {bound:.2e})");
    if error <= bound {
        return ExitCode::SUCCESS;
    }
    eprintln!("heat: the result is too far from the analytic solution");
    ExitCode::FAILURE
}
