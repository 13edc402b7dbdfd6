//! The system's calls for signals, by number, since `nix` has no names for the real-time ones.

use std::{io, mem, process, ptr};

use nix::libc::{self, c_int};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

/// A signal that was sent to this process.
#[derive(Clone, Copy)]
pub struct Received {
    pub number: c_int,
    pub sender: Sender,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    /// The system itself, as for a key on the terminal, a timer or a child's end.
    Kernel,
    Process,
    /// A process, with this value for the handler.
    #[cfg(target_os = "linux")]
    Queue(usize),
}

impl Received {
    pub fn is_among(self, signals: &[Signal]) -> bool {
        signals.iter().any(|&signal| signal as c_int == self.number)
    }

    /// This fails only if that process has just ended, or is another user's.
    pub fn pass_to(self, recipient: Pid) {
        // SAFETY: neither call follows a pointer.
        unsafe {
            match self.sender {
                #[cfg(target_os = "linux")]
                Sender::Queue(value) => {
                    libc::sigqueue(recipient.as_raw(), self.number, libc::sigval { sival_ptr: value as _ })
                }
                Sender::Kernel | Sender::Process => libc::kill(recipient.as_raw(), self.number),
            }
        };
    }
}

/// Waits for one of these signals, which must be blocked.
#[cfg(target_os = "linux")]
pub fn next(signals: &SigSet) -> io::Result<Received> {
    loop {
        // SAFETY: zeros are a valid `siginfo_t`, which the call fills in.
        let (number, details) = unsafe {
            let mut details = mem::zeroed();
            (libc::sigwaitinfo(signals.as_ref(), &mut details), details)
        };
        match nix::errno::Errno::result(number) {
            // As after a stop.
            Err(nix::Error::EINTR) => continue,
            result => result?,
        };
        let sender = match details.si_code {
            // SAFETY: this code says that there is a value.
            libc::SI_QUEUE => Sender::Queue(unsafe { details.si_value() }.sival_ptr as usize),
            1.. => Sender::Kernel,
            _ => Sender::Process,
        };
        return Ok(Received { number, sender });
    }
}

/// Without the sender's identity, a signal counts as the kernel's if there is a terminal that may have sent it.
#[cfg(not(target_os = "linux"))]
pub fn next(signals: &SigSet) -> io::Result<Received> {
    let signal = signals.wait()?;
    let is_kernels = signal == Signal::SIGCHLD || (signal != Signal::SIGHUP && std::fs::File::open("/dev/tty").is_ok());
    Ok(Received { number: signal as c_int, sender: if is_kernels { Sender::Kernel } else { Sender::Process } })
}

pub fn any_pending() -> bool {
    /// No system has more.
    const LAST: c_int = 128;
    // SAFETY: zeros are a valid set, which the first call fills in.
    unsafe {
        let mut pending = mem::zeroed();
        libc::sigpending(&mut pending) == 0 && (1..=LAST).any(|number| libc::sigismember(&pending, number) == 1)
    }
}

pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: zeros are a valid action, which the call fills in. With no new action it changes nothing.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal as c_int, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Rust ignores SIGPIPE before `main`, and gives children its default action, so our caller's choice is noted earlier.
#[cfg(target_os = "linux")]
pub fn caller_ignores_sigpipe() -> bool {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    static IGNORED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note() {
        IGNORED.store(is_ignored(Signal::SIGPIPE), Relaxed);
    }
    #[used]
    // SAFETY: the loader calls the functions in this section, and this one needs nothing that Rust sets up.
    #[unsafe(link_section = ".init_array")]
    static AT_LOAD: extern "C" fn() = note;
    IGNORED.load(Relaxed)
}

#[cfg(not(target_os = "linux"))]
pub fn caller_ignores_sigpipe() -> bool {
    false
}

/// Lets a blocked signal have its effect on this process. After one that stops it, this returns when it is continued.
pub fn suffer(signal: Signal) {
    let only = SigSet::from(signal);
    // These fail only for a signal that does not exist.
    let _ = nix::sys::signal::raise(signal).and(only.thread_unblock()).and(only.thread_block());
}

/// Leaves no core file, which could replace the command's.
pub fn die_of(signal: Signal) -> ! {
    // SAFETY: the limit outlives its call, and the default action runs no handler.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // The limit does not hold where cores are piped to a program.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal as c_int, libc::SIG_DFL);
    }
    suffer(signal);
    // The first process of a container is immune.
    process::exit(128 + signal as c_int)
}
