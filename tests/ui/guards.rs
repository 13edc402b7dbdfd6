#![deny(unused_must_use)]

#[derive(probe::Event)]
struct Sent;

probe::counters! { static WAITING: Timer; }

fn main() {
    probe::Region::named("solve").register().enter();
    Sent.begin();
    Sent.begin_detached();
    WAITING.start();
}
