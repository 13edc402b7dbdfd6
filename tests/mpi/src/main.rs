//! An MPI job whose arguments are the steps that each rank takes, in order.

mod skew;

use std::time::{Duration, Instant};
use std::{env, process, thread};

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use probe::{Region, region};

/// Stands in for a network. Ranks that share cores cannot align their clocks to the latency of shared memory.
const LATENCY: Duration = Duration::from_millis(5);
const LAPS: u32 = 100;

#[derive(probe::Event)]
struct Sent {
    message: u32,
    #[event(sum)]
    bytes: u32,
}

#[derive(probe::Event)]
struct Received {
    message: u32,
}

#[derive(probe::Phase)]
enum Stage {
    Working,
}

probe::counters! {
    static ITEMS: Sum;
    static DEPTH: Gauge;
    static SIZES: Histogram;
}

/// Sleeps, which takes as long on a busy machine. The last of four ranks takes 2.5 times as long as the first.
fn work(rank: u32) {
    let _own = Region::named(&format!("only on {rank}")).register().enter();
    Stage::Working.switch();
    let start = Instant::now();
    {
        probe::scope!("uneven");
        thread::sleep(Duration::from_millis(800 + 400 * u64::from(rank)));
    }
    println!("{rank} slept {}", start.elapsed().as_nanos());
    Stage::stop();
    (0..=rank).for_each(|message| Sent { message, bytes: 10 }.emit());
    ITEMS.add(10 * u64::from(rank + 1));
    DEPTH.add(i64::from(rank + 1));
    SIZES.record(100 << rank);
    probe::metadata("parity", rank % 2);
}

/// Passes a message around the ranks.
#[region]
fn ring(world: &SimpleCommunicator) {
    let (rank, size) = (world.rank(), world.size());
    for message in 0..LAPS * size as u32 {
        let sender = message as i32 % size;
        if rank == sender {
            Sent { message, bytes: 4 }.emit();
            thread::sleep(LATENCY);
            world.process_at_rank((rank + 1) % size).send(&message);
        } else if rank == (sender + 1) % size {
            Received { message: world.process_at_rank(sender).receive().0 }.emit();
        }
    }
}

#[region]
fn wait_for_all(world: &SimpleCommunicator) {
    world.barrier();
}

#[region]
fn wait_for_message(world: &SimpleCommunicator) {
    world.any_process().receive::<u8>();
}

fn main() {
    let mut universe = None;
    for step in env::args().skip(1) {
        let world = SimpleCommunicator::world();
        match step.as_str() {
            "early" => drop(Region::named("early").register().enter()),
            "skew" => skew::start(world.rank() as usize),
            "start" => universe = mpi::initialize(),
            "stop" => drop(universe.take()),
            "init" => probe::mpi::init(),
            "finish" => probe::mpi::finish(),
            "level" => probe::set_level(9),
            "work" => work(world.rank().unsigned_abs()),
            "ring" => ring(&world),
            "barrier" => wait_for_all(&world),
            "deadlock" if world.rank() == 2 => wait_for_message(&world),
            "deadlock" => wait_for_all(&world),
            "die" if world.rank() == 2 => process::abort(),
            "die" => wait_for_all(&world),
            other => panic!("no such step: {other}"),
        }
    }
}
