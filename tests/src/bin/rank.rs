//! A rank without MPI. Each argument names a region that it enters, and counts as an event and in a counter.

use std::{env, process};

#[derive(probe::Event)]
struct Seen {
    #[event(sum)]
    letters: usize,
}

#[derive(probe::Phase)]
enum Stage {
    Working,
}

probe::counters! {
    static ITEMS: Sum;
    static DEPTH: Gauge;
    static LENGTHS: Histogram;
}

#[probe::region]
fn main() {
    Stage::Working.switch();
    for name in env::args().skip(1) {
        let _region = probe::Region::named(&name).register().enter();
        Seen { letters: name.len() }.emit();
        ITEMS.add(1);
        DEPTH.add(1);
        LENGTHS.record(name.len() as u64);
        if name == "die" {
            process::abort();
        }
    }
}
