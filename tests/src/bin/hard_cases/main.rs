//! Programs that die, fork, run long or meet a hostile system. The first argument picks a scenario.

mod contexts;
mod crowds;
mod deaths;
mod faults;
mod lengths;
mod processes;
#[cfg(target_env = "gnu")]
mod stalls;
mod surroundings;

use std::fmt::Debug;
use std::str::FromStr;

use probe::region;

fn main() {
    let name: String = argument(1);
    let families = [
        deaths::scenario,
        lengths::scenario,
        processes::scenario,
        contexts::scenario,
        crowds::scenario,
        faults::scenario,
        #[cfg(target_env = "gnu")]
        stalls::scenario,
        surroundings::scenario,
    ];
    let scenario = families.iter().find_map(|family| family(&name));
    limit(libc::RLIMIT_CORE as _, 0);
    scenario.unwrap_or_else(|| panic!("no scenario is named {name}"))();
}

fn argument<T: FromStr<Err: Debug>>(index: usize) -> T {
    std::env::args().nth(index).expect("the scenario has all its arguments").parse().unwrap()
}

fn limit(resource: i32, most: u64) {
    // SAFETY: the call only reads the structure.
    assert_eq!(unsafe { libc::setrlimit(resource as _, &libc::rlimit { rlim_cur: most, rlim_max: most }) }, 0);
}

/// A size from `/proc/self/status`, in bytes.
fn memory(key: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':')).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}

fn die() -> ! {
    // SAFETY: the call touches no memory.
    unsafe { libc::raise(libc::SIGKILL) };
    unreachable!()
}

#[region]
fn step() {}

fn steps(count: u64) {
    (0..count).for_each(|_| step());
}
