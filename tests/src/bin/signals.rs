//! Prints its process id, and then the number of each signal that it gets, with any value that came with it.
//!
//! It ends after SIGTERM. With the argument `stoppable` it leaves SIGTSTP to the system.

#[cfg(target_os = "linux")]
fn main() {
    use nix::sys::signal::{SigSet, Signal};
    use nix::sys::signalfd::SignalFd;

    let mut signals = SigSet::all();
    if std::env::args().any(|argument| argument == "stoppable") {
        signals.remove(Signal::SIGTSTP);
    }
    signals.thread_block().unwrap();
    let queue = SignalFd::new(&signals).unwrap();
    let _listening = probe::Region::named("listening").register().enter();
    println!("{}", std::process::id());
    while let Some(signal) = queue.read_signal().unwrap().filter(|it| it.ssi_signo != Signal::SIGTERM as u32) {
        println!("{} {}", signal.ssi_signo, signal.ssi_ptr);
    }
}

#[cfg(not(target_os = "linux"))]
fn main() {}
