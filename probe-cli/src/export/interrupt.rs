//! Turns Ctrl-C into an error, so that what is half written is removed on the way out.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::{flag, low_level};

/// The signal that has arrived, or zero.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From here on, signals only make [`check`] fail. Not for a stream, where a write may wait for ever.
pub fn defer() -> io::Result<()> {
    // Under `nohup` a hangup must stay ignored, and stderr is never a terminal.
    let hangup = io::stderr().is_terminal().then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
        flag::register_usize(signal, CAUGHT.clone(), signal as usize)?;
    }
    // The write that passes `ulimit -f` then fails like one to a full disk.
    flag::register(SIGXFSZ, Arc::default()).map(drop)
}

pub fn check() -> io::Result<()> {
    if CAUGHT.load(Ordering::Relaxed) == 0 { Ok(()) } else { Err(io::Error::other("interrupted")) }
}

/// Dies of the signal that has arrived, if one has, which is how a shell knows to stop its script.
pub fn resume() -> io::Result<()> {
    match CAUGHT.load(Ordering::Relaxed) {
        0 => Ok(()),
        signal => low_level::emulate_default_handler(signal as i32),
    }
}
