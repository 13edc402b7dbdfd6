//! Runs a command and outlives it.
//!
//! Signals are blocked here, not ignored or caught, so the child starts with the dispositions that this process was
//! given: Ctrl-C stops it, and under `nohup` a hangup does not.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io, thread};

use nix::sys::signal::{self, SigHandler, SigSet, SigmaskHow, Signal};
use nix::unistd::{Pid, getpgid, getpgrp};

/// A terminal sends these to its whole foreground group, and many programs take a second as an order to stop at once.
const FROM_TERMINAL: [Signal; 2] = [Signal::SIGINT, Signal::SIGQUIT];
const FORWARDED: [Signal; 2] = [Signal::SIGTERM, Signal::SIGHUP];

/// Runs commands one after another. The signals stay blocked afterwards, so that a late one cannot cost the report.
pub struct Supervisor {
    inherited_mask: SigSet,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Unset once the child has ended, when its id may be another process's.
    child: Option<Pid>,
    interruption: Option<Signal>,
}

impl Supervisor {
    pub fn new() -> io::Result<Self> {
        let signals: SigSet = FROM_TERMINAL.into_iter().chain(FORWARDED).collect();
        let inherited_mask = signals.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // SAFETY: the default action runs no handler. Were SIGCHLD ignored, the system would discard the child's status.
        unsafe { signal::signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        let ignored: SigSet = signals.iter().filter(|&signal| is_ignored(signal)).collect();
        let mut next_signal = listen(signals)?;

        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            while let Some((signal, from_terminal)) = next_signal() {
                let mut state = lock(&shared);
                if !ignored.contains(signal) {
                    state.interruption = Some(signal);
                }
                for recipient in state.child.into_iter().flat_map(|child| recipients(child, signal, from_terminal)) {
                    // It fails only if that process has just ended.
                    let _ = signal::kill(recipient, signal);
                }
            }
        });
        Ok(Self { inherited_mask, state })
    }

    /// Waits for the command to end. After a signal it is not started, and has the status of one that died of it.
    pub fn run_to_end(&self, command: &mut Command) -> io::Result<ExitStatus> {
        let mask = self.inherited_mask;
        // SAFETY: setting the signal mask is async-signal-safe, and the closure neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(mask.thread_set_mask()?)) };
        let mut child = {
            let mut state = lock(&self.state);
            if let Some(signal) = state.interruption {
                return Ok(ExitStatus::from_raw(signal as i32));
            }
            let child = command.spawn()?;
            state.child = Some(Pid::from_raw(child.id().cast_signed()));
            child
        };
        let status = child.wait();
        lock(&self.state).child = None;
        status
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The signal must be blocked, since asking for its action changes that for a moment.
fn is_ignored(signal: Signal) -> bool {
    // SAFETY: the default action runs no handler, and the inherited one is put back as it was.
    let inherited =
        unsafe { signal::signal(signal, SigHandler::SigDfl).and_then(|was| signal::signal(signal, was).and(Ok(was))) };
    matches!(inherited, Ok(SigHandler::SigIgn))
}

/// Each call of the result waits for a signal, and tells whether a terminal sent it.
#[cfg(target_os = "linux")]
fn listen(signals: SigSet) -> io::Result<impl FnMut() -> Option<(Signal, bool)>> {
    use nix::sys::signalfd::{SfdFlags, SignalFd};

    let queue = SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC)?;
    Ok(move || {
        let sent = queue.read_signal().ok()??;
        Some((Signal::try_from(sent.ssi_signo.cast_signed()).ok()?, sent.ssi_code == nix::libc::SI_KERNEL))
    })
}

/// Without the sender's identity, a signal counts as the terminal's if there is one.
#[cfg(not(target_os = "linux"))]
fn listen(signals: SigSet) -> io::Result<impl FnMut() -> Option<(Signal, bool)>> {
    Ok(move || Some((signals.wait().ok()?, fs::File::open("/dev/tty").is_ok())))
}

fn recipients(child: Pid, signal: Signal, from_terminal: bool) -> Vec<Pid> {
    let group = getpgid(Some(child));
    if FORWARDED.contains(&signal) {
        vec![child]
    } else if from_terminal && group == Ok(getpgrp()) {
        Vec::new()
    } else {
        // All that Ctrl-C would reach: a shell that gets it alone goes on waiting for its command.
        family(child).into_iter().filter(|&member| getpgid(Some(member)) == group).collect()
    }
}

/// A process, and those of its descendants that `/proc` shows.
fn family(first: Pid) -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The program's name may hold spaces and parentheses. The state follows it, and then the parent.
        let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        Some((pid, Pid::from_raw(parent)))
    };
    let mut others: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut family = vec![first];
    while let Some(index) = others.iter().position(|(_, parent)| family.contains(parent)) {
        family.push(others.swap_remove(index).0);
    }
    family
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_terminal_has_sent_to_the_group_is_not_sent_again() {
        assert_eq!(recipients(Pid::this(), Signal::SIGINT, true), []);
        assert_eq!(recipients(Pid::this(), Signal::SIGINT, false)[0], Pid::this());
        assert_eq!(recipients(Pid::this(), Signal::SIGHUP, true), [Pid::this()]);
    }
}
