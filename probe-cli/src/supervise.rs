//! Runs a command and outlives it.
//!
//! Signals are blocked here, not ignored or caught, so the child starts with the dispositions that this process was
//! given: Ctrl-C stops it, and under `nohup` a hangup does not.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use nix::sys::signal::{self, SigHandler, SigSet, SigmaskHow, Signal};
use nix::unistd::Pid;

/// A terminal sends these to the child as well, and many programs take a second one as an order to stop at once.
const FROM_TERMINAL: [Signal; 2] = [Signal::SIGINT, Signal::SIGQUIT];
const FORWARDED: [Signal; 2] = [Signal::SIGTERM, Signal::SIGHUP];

/// Once the child has ended, its id may be another process's.
static ENDED: AtomicBool = AtomicBool::new(false);

/// Waits for the command to end. The signals stay blocked afterwards, so that a late one cannot cost the report.
pub fn run_to_end(command: &mut Command) -> io::Result<ExitStatus> {
    let signals: SigSet = FROM_TERMINAL.into_iter().chain(FORWARDED).collect();
    let inherited = signals.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    // SAFETY: the default action runs no handler. Were SIGCHLD ignored, the system would discard the child's status.
    unsafe { signal::signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    // SAFETY: setting the signal mask is async-signal-safe, and the closure neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(inherited.thread_set_mask()?)) };
    let mut child = command.spawn()?;

    let pid = Pid::from_raw(child.id().cast_signed());
    thread::spawn(move || {
        while let Ok(signal) = signals.wait() {
            if FORWARDED.contains(&signal) && !ENDED.load(Ordering::Relaxed) {
                // It fails only if the child has just ended.
                let _ = signal::kill(pid, signal);
            }
        }
    });
    let status = child.wait();
    ENDED.store(true, Ordering::Relaxed);
    status
}

/// The status as a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// The name of the signal that ended the command, if one did.
pub fn fatal_signal(status: ExitStatus) -> Option<String> {
    let number = status.signal()?;
    Some(Signal::try_from(number).map_or_else(|_| format!("signal {number}"), |signal| signal.to_string()))
}
