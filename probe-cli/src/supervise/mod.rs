//! Runs a command, passes every signal on to it, and outlives it.
//!
//! Signals are blocked here, not ignored or caught, so the child starts with the dispositions that this process was
//! given: Ctrl-C stops it, and under `nohup` a hangup does not. One loop takes them in turn, the child's SIGCHLD among
//! them, so none is sent to a process id that has been given up.
//!
//! During the report, Ctrl-C ends this process at once. A request to end from a program leaves it a second.

mod recipients;
mod signals;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{io, thread};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::Signal::{
    self, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU,
};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, signal};
use nix::unistd::Pid;
use signals::{Received, Sender};

/// These ask for the end of all the work. Any other signal means what the command makes of it.
const ENDING: [Signal; 4] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP];
const STOPPING: [Signal; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];
/// A shell leaves its loop or its script only if the command has died of the key, whatever its exit code.
const HEEDED_BY_SHELLS: [Signal; 2] = [SIGINT, SIGQUIT];
/// `timeout` and batch systems signal us more than once, or later than the command. That must not cost the report.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

/// Runs commands one after another. It must be made before any other thread starts.
pub struct Supervisor {
    inherited_mask: SigSet,
    /// Those that our caller ignores and this process cannot.
    ignored_for_child: SigSet,
    /// Those of [`ENDING`] that are not ignored.
    ending: SigSet,
    interruption: Option<Signal>,
}

impl Supervisor {
    pub fn new() -> io::Result<Self> {
        extern "C" fn do_nothing(_: libc::c_int) {}

        let inherited_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let ignored = [(SIGCHLD, signals::is_ignored(SIGCHLD)), (SIGPIPE, signals::caller_ignores_sigpipe())];
        let ignored_for_child = ignored.into_iter().filter_map(|(signal, is)| is.then_some(signal)).collect();
        // SAFETY: the handler does nothing. Without one, the system may discard this signal or the child's status.
        unsafe { signal(SIGCHLD, SigHandler::Handler(do_nothing)) }?;
        let ending = ENDING.into_iter().filter(|&signal| !signals::is_ignored(signal)).collect();
        Ok(Self { inherited_mask, ignored_for_child, ending, interruption: None })
    }

    /// Waits for the command to end. After a request to end it does not start, and has the status of dying of it.
    pub fn run_to_end(&mut self, command: &mut Command) -> io::Result<ExitStatus> {
        self.take_pending()?;
        if let Some(signal) = self.interruption {
            return Ok(ExitStatus::from_raw(signal as i32));
        }
        let (mask, ignored) = (self.inherited_mask, self.ignored_for_child);
        // SAFETY: these calls are async-signal-safe and set no handler, and the closure neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                ignored.iter().try_for_each(|it| signal(it, SigHandler::SigIgn).map(drop))?;
                Ok(mask.thread_set_mask()?)
            })
        };
        let mut child = Child::new(command.spawn()?.id());
        loop {
            let signal = self.next()?;
            if let Some(status) = child.look()? {
                return Ok(status);
            }
            child.take(signal);
        }
    }

    /// Whether anyone has asked for the end of all the work.
    pub fn is_interrupted(&self) -> bool {
        self.interruption.is_some()
    }

    fn next(&mut self) -> io::Result<Received> {
        let received = signals::next(&SigSet::all())?;
        let ending = self.ending.iter().find(|&signal| received.is_among(&[signal]));
        self.interruption = ending.or(self.interruption);
        Ok(received)
    }

    /// These were meant for a command that has ended, and the next would get them before it has its handlers.
    fn take_pending(&mut self) -> io::Result<()> {
        while signals::any_pending() {
            self.next()?;
        }
        Ok(())
    }

    /// Does the last work, which a new request to end cuts short, and ends as the command did.
    pub fn finish(mut self, status: ExitStatus, work: impl FnOnce()) -> io::Result<ExitCode> {
        self.take_pending()?;
        let late = Arc::new(OnceLock::new());
        let (ending, noted) = (self.ending, Arc::clone(&late));
        thread::Builder::new().spawn(move || {
            let Ok(Received { number, sender }) = signals::next(&ending) else { return };
            let Ok(signal) = Signal::try_from(number) else { return };
            noted.get_or_init(|| signal);
            if sender != Sender::Kernel {
                thread::sleep(TIME_TO_FINISH);
            }
            signals::die_of(signal)
        })?;
        SigSet::from_iter(STOPPING).thread_unblock()?;
        work();
        let fatal = status.signal().and_then(|number| Signal::try_from(number).ok());
        if let Some(&signal) = late.get().into_iter().chain(&fatal).find(|signal| HEEDED_BY_SHELLS.contains(signal)) {
            signals::die_of(signal);
        }
        Ok(exit_code(status))
    }
}

/// The running command. A shell sees only this process, which therefore stops when the command has, if it was asked to.
struct Child {
    pid: Pid,
    is_stopped: bool,
    /// A stop that was not asked of us may be ended without us too, and we would never wake.
    asked_to_stop: Option<Signal>,
    /// We were stopped, and the SIGCONT that woke us is still to be taken.
    just_woken: bool,
}

impl Child {
    fn new(id: u32) -> Self {
        Self { pid: Pid::from_raw(id.cast_signed()), is_stopped: false, asked_to_stop: None, just_woken: false }
    }

    /// Its status, once it has ended.
    fn look(&mut self) -> io::Result<Option<ExitStatus>> {
        let (mut raw, changes) = (0, libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED);
        // SAFETY: the status outlives the call. `nix` fails for a child that a real-time signal has ended.
        while Errno::result(unsafe { libc::waitpid(self.pid.as_raw(), &mut raw, changes) })? != 0 {
            let status = ExitStatus::from_raw(raw);
            self.is_stopped = status.stopped_signal().is_some();
            if !self.is_stopped && !status.continued() {
                return Ok(Some(status));
            }
        }
        Ok(None)
    }

    fn take(&mut self, signal: Received) {
        let is_news_of_child = signal.is_among(&[SIGCHLD]) && signal.sender == Sender::Kernel;
        // A shell's `fg` continues the whole group.
        let has_had_it = signal.is_among(&[SIGCONT]) && std::mem::take(&mut self.just_woken) && !self.is_stopped;
        if !is_news_of_child && !has_had_it {
            recipients::of(signal, self.pid).into_iter().for_each(|recipient| signal.pass_to(recipient));
        }
        if signal.is_among(&STOPPING) || signal.is_among(&[SIGCONT]) {
            self.asked_to_stop = STOPPING.into_iter().find(|&stop| signal.is_among(&[stop]));
        }
        // Stopping would discard a SIGCONT that is waiting.
        if let Some(stop) = self.asked_to_stop.take_if(|_| self.is_stopped && !signals::any_pending()) {
            signals::suffer(stop);
            self.just_woken = true;
        }
    }
}

/// A command's status as our own, in a shell's terms.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// The name of the signal that ended the command, if one did.
pub fn fatal_signal(status: ExitStatus) -> Option<String> {
    let number = status.signal()?;
    Some(Signal::try_from(number).map_or_else(|_| format!("signal {number}"), |signal| signal.to_string()))
}
