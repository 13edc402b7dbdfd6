//! One of three ranks, without MPI: `mpi_rank RANK MODE`. It sleeps in its calls for as long as it would have waited.

#[path = "../../stand_ins/wrappers.rs"]
mod wrappers;

use std::time::{Duration, Instant};
use std::{env, process, thread};

use probe_format::layout::mpi::Exchange;
use wrappers::{Function, collective, message, recorder};

const RANKS: u32 = 3;
const STEPS: u32 = 12;

fn work(mode: &str, rank: u32, step: u32) -> Duration {
    Duration::from_millis(match mode {
        "steady" if rank > 0 => 60,
        "spinning" if rank == 1 => 30,
        "rotate" if step % RANKS == rank => 60,
        "rivals" if rank < 2 => 60 - 4 * u64::from(rank),
        "stall" if (rank, step) == (1, 7) => 900,
        _ => 2,
    })
}

#[probe::region]
fn solve(mode: &str, rank: u32) {
    let [send, receive, reduce] = [c"MPI_Send", c"MPI_Recv", c"MPI_Allreduce"].map(Function::new);
    let (next, previous) = ((rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
    for step in 0..STEPS {
        let slowest = (0..RANKS).map(|rank| work(mode, rank, step)).max().unwrap_or_default();
        let all_have_come = Instant::now() + slowest;
        if (mode, rank) == ("rivals", 1) {
            probe::scope!("output");
            thread::sleep(work(mode, rank, step));
        } else if (mode, rank) == ("spinning", 1) {
            probe::scope!("compute");
            while Instant::now() < all_have_come {}
        } else {
            probe::scope!("compute");
            thread::sleep(work(mode, rank, step));
        }
        send.call(message(Exchange::SEND, next, 100 * u64::from(rank + 1)), || {});
        receive.call(message(Exchange::RECEIVE, previous, 100 * u64::from(previous + 1)), || {});
        reduce.call(collective(u64::from(step) + 1), || thread::sleep(all_have_come - Instant::now()));
        probe::step();
    }
    if mode == "polls" {
        let test = Function::new(c"MPI_Test");
        (0..1000).for_each(|_| test.call(Exchange::default(), || {}));
    }
    if mode == "deadlock" {
        receive.call(message(Exchange::RECEIVE, next, 0), || {
            thread::sleep(Duration::from_millis(600));
            probe::flush();
            process::abort();
        });
    }
}

fn main() {
    let (rank, mode) = (env::args().nth(1).unwrap().parse().unwrap(), env::args().nth(2).unwrap());
    Function::new(c"MPI_Init").call(Exchange::default(), || {});
    (recorder().begin)(rank, RANKS, false);
    solve(&mode, rank);
    (recorder().end)();
}
