//! Records a traced run of 5,000 regions on 256 ranks: `many_regions DIRECTORY`.
//!
//! Each rank is a real process. The regions have long names and form a tree, and their times differ from call to call
//! and from rank to rank, so that the page has nothing that compresses unusually well.

use std::env;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;
use std::process::Command;

const REGIONS: usize = 5000;
const RANKS: usize = 256;
const CALLEES: usize = 9;
const PASSES: usize = 3;

#[derive(probe::Phase)]
enum Stage {
    Setup,
    Solve,
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Ok(rank) = env::var("PMI_RANK") {
        be_rank(rank.parse()?);
        return Ok(());
    }
    let directory = env::args_os().nth(1).ok_or("usage: many_regions DIRECTORY")?;
    for rank in (0..RANKS).map(|rank| rank.to_string()) {
        let mut command = Command::new(env::current_exe()?);
        command.env_clear().env("PROBE_OUT", &directory).env("PROBE_REPORT", "off").env("PROBE_MODE", "trace");
        command.env("PROBE_RUN", "many").env("PMI_RANK", &rank).env("PMI_SIZE", RANKS.to_string());
        if !command.status()?.success() {
            return Err(format!("rank {rank} failed").into());
        }
    }
    Ok(())
}

fn be_rank(rank: usize) {
    Stage::Setup.switch();
    let name = |number| format!("climate::dynamics::module_{}::Solver<f64>::advance_stage_{number}", number / 50);
    let regions: Vec<_> = (0..REGIONS).map(|number| probe::Region::named(&name(number)).register()).collect();
    Stage::Solve.switch();
    for pass in 0..PASSES {
        call(&regions, 0, (rank, pass));
    }
}

fn call(regions: &[probe::Region], number: usize, seed: (usize, usize)) {
    let _call = regions[number].enter();
    let mut hasher = DefaultHasher::new();
    (number, seed).hash(&mut hasher);
    (0..hasher.finish() % 4000).for_each(|step| _ = black_box(step));
    for callee in (1..=CALLEES).map(|nth| number * CALLEES + nth).take_while(|&callee| callee < REGIONS) {
        call(regions, callee, seed);
    }
}
