//! A dependency that knows the library only as `timing`, and whose probes nothing reaches.

#[derive(timing::Event)]
#[event(crate = timing, level = 1, outcome = Flushed)]
pub struct Flush;

#[derive(timing::Outcome)]
#[event(crate = timing)]
enum Flushed {
    Clean,
}

#[derive(timing::Phase)]
#[phase(crate = timing)]
pub enum Disk {
    Seek,
}

timing::counters! {
    static WRITES: Sum;
}

pub fn open() {}
