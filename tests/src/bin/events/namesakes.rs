//! Probes and fields that go by the same name.

#[derive(probe::Phase)]
enum Disk {
    #[phase(name = "idle")]
    Idle,
}

#[derive(probe::Phase)]
enum Network {
    #[phase(name = "idle")]
    Idle,
}

#[derive(probe::Event)]
#[event(outcome = Granted)]
struct Asked(#[event(sum)] u64);

#[derive(probe::Outcome)]
struct Granted(#[event(sum)] u64);

#[probe::region]
fn apply(work: impl Fn()) {
    work();
}

pub fn record() {
    Disk::Idle.switch();
    Network::Idle.switch();
    Network::stop();
    Network::Idle.switch();
    Asked(100).begin().end(Granted(7));
    apply(|| {
        probe::scope!("shared");
    });
    apply(|| {
        probe::scope!("shared");
    });
}
