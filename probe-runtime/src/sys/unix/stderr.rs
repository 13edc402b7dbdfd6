//! Writing to descriptor 2, which the program may have closed, replaced or made non-blocking.
//!
//! After `close(2)`, the next file that the program opens gets the number 2, and a report would end up in its data. The
//! system keeps no record of whether a file got there like that or by a deliberate `dup2`. So we note which file was
//! stderr when the program was loaded, and write to any other only if something shows that it is meant for messages.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use libc::STDERR_FILENO as STDERR;

use super::file::{identity, status};
use super::signals::without_signal;
use super::{Errno, checked, flavour, keeping_errno, monotonic_ns};

/// How long a non-blocking stderr may stay full before we stop waiting for its reader.
const PATIENCE_NS: u64 = 5_000_000_000;
/// Copies of a descriptor are looked for among so many.
const LOW_DESCRIPTORS: c_int = 64;

/// The device and inode of the stderr that the program was loaded with, unless it had none.
static ORIGINAL: OnceLock<Option<(u64, u64)>> = OnceLock::new();

/// The first probe is too late for this, since the program may have opened files by then.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn note_original() {
        let _ = ORIGINAL.set(identity(STDERR).ok());
    }
    note_original
};

/// Not through `std`, whose lock on stderr a dead or forked-away thread may hold.
pub fn write_stderr(bytes: &[u8]) {
    // A linker takes from a static library only the objects that something refers to.
    std::hint::black_box(&AT_LOAD);
    let Ok(now) = status(STDERR) else { return };
    let write = || if is_for_messages(&now) { write_or_say_cut(bytes) } else { say_withheld() };
    let _ = without_signal(libc::SIGPIPE, libc::EPIPE, || without_signal(libc::SIGXFSZ, libc::EFBIG, write));
}

fn is_for_messages(now: &libc::stat) -> bool {
    // It is unset only while earlier constructors run.
    if ORIGINAL.get().is_none_or(|&original| original == identity(STDERR).ok()) || flavour::stderr_was_reopened() {
        return true;
    }
    // `dup2` clears this flag, so a descriptor that has it came straight from `open`.
    if !flags(STDERR, libc::F_GETFD).is_ok_and(|flags| flags & libc::FD_CLOEXEC == 0) {
        return false;
    }
    // SAFETY: the call touches no memory.
    let is_terminal = keeping_errno(|| unsafe { libc::isatty(STDERR) }) == 1;
    is_terminal
        || now.st_mode & libc::S_IFMT == libc::S_IFIFO
        || has_a_twin()
        || is_named_as_a_log(flavour::stderr_path(&mut [0; 1024]))
}

fn flags(descriptor: c_int, which: c_int) -> Result<c_int, Errno> {
    // SAFETY: the call touches no memory.
    checked(|| unsafe { libc::fcntl(descriptor, which) })
}

/// Whether another descriptor has the same file, mode and position, as the source of a `dup2` has until it is closed.
fn has_a_twin() -> bool {
    let describe = |descriptor| {
        // SAFETY: the call touches no memory, and moves nothing.
        let position = checked(|| unsafe { libc::lseek(descriptor, 0, libc::SEEK_CUR) });
        (identity(descriptor), flags(descriptor, libc::F_GETFL), position)
    };
    let stderr = describe(STDERR);
    (0..LOW_DESCRIPTORS).any(|other| other != STDERR && describe(other) == stderr)
}

/// Goes by the last word of the file's name, since numbers and `.txt` say nothing about what it holds.
fn is_named_as_a_log(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let mut words = name.rsplit(|byte| !byte.is_ascii_alphabetic());
    let last = words.find(|word| !word.is_empty() && !word.eq_ignore_ascii_case(b"txt")).unwrap_or_default();
    ["log", "logfile", "err", "stderr"].iter().any(|word| last.eq_ignore_ascii_case(word.as_bytes()))
}

/// Says once why nothing is printed, if the original stderr is still open elsewhere, as a terminal is on stdout.
fn say_withheld() -> Result<(), Errno> {
    static SAID: AtomicBool = AtomicBool::new(false);
    let is_original = |&other: &c_int| {
        identity(other).is_ok_and(|file| ORIGINAL.get() == Some(&Some(file)))
            && flags(other, libc::F_GETFL).is_ok_and(|flags| flags & libc::O_ACCMODE != libc::O_RDONLY)
    };
    let Some(original) = (0..LOW_DESCRIPTORS).find(is_original).filter(|_| !SAID.swap(true, Relaxed)) else {
        return Ok(());
    };
    let notice = "probe: nothing is printed to the file that has replaced stderr, since it may hold data; \
                  end its name in .log, or set PROBE_OUT and use `probe report`\n";
    write_while_read(original, &mut notice.as_bytes(), 0).map(drop)
}

fn write_or_say_cut(mut rest: &[u8]) -> Result<(), Errno> {
    // A reader that has let us wait in vain once is not waited for again.
    static READER_IS_STUCK: AtomicBool = AtomicBool::new(false);
    if write_while_read(STDERR, &mut rest, if READER_IS_STUCK.load(Relaxed) { 0 } else { PATIENCE_NS })? {
        return Ok(());
    }
    READER_IS_STUCK.store(true, Relaxed);
    // The reader may be waiting for the program to end first. A pipe can often be made to hold the rest until then.
    if flavour::widen_pipe(STDERR, rest.len()) && write_while_read(STDERR, &mut rest, 0)? {
        return Ok(());
    }
    // The line is finished first, since the cut may be in the middle of a character.
    let mut end_of_line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut notice = "\nprobe: the rest is cut, since stderr is non-blocking and is not being read\n".as_bytes();
    if !flavour::widen_pipe(STDERR, end_of_line.len() + notice.len()) {
        widen_socket();
    }
    write_while_read(STDERR, &mut end_of_line, 0)?;
    write_while_read(STDERR, &mut notice, 0).map(drop)
}

/// If stderr is a socket, asks for a send buffer that is larger than any default. The system grants a part of it.
fn widen_socket() {
    let bytes: c_int = 4 << 20;
    // SAFETY: the pointer and the length are of the same number.
    keeping_errno(|| unsafe {
        libc::setsockopt(STDERR, libc::SOL_SOCKET, libc::SO_SNDBUF, (&raw const bytes).cast(), size_of::<c_int>() as _)
    });
}

/// Takes what it writes off `rest`. Returns `false` if the stream stayed full for `patience_ns`.
fn write_while_read(stream: c_int, rest: &mut &[u8], patience_ns: u64) -> Result<bool, Errno> {
    let mut progress_ns = monotonic_ns();
    while !rest.is_empty() {
        // SAFETY: the pointer and the length are of the same slice.
        match checked(|| unsafe { libc::write(stream, rest.as_ptr().cast(), rest.len()) }) {
            Ok(0) => return Err(Errno(libc::ENOSPC)),
            Ok(written) => (*rest, progress_ns) = (&rest[written as usize..], monotonic_ns()),
            Err(Errno(libc::EAGAIN)) if monotonic_ns() - progress_ns >= patience_ns => return Ok(false),
            Err(Errno(libc::EAGAIN)) => wait_for_room(stream),
            Err(error) => return Err(error),
        }
    }
    Ok(true)
}

/// Returns after a tenth of a second at the latest, and sooner at a signal.
fn wait_for_room(stream: c_int) {
    let mut wanted = libc::pollfd { fd: stream, events: libc::POLLOUT, revents: 0 };
    // SAFETY: the pointer is to one entry.
    keeping_errno(|| unsafe { libc::poll(&mut wanted, 1, 100) });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_known_by_the_last_word_of_its_name() {
        for log in ["/a/log", "/a/app.LOG", "/a/app.log.3", "/a/rank-07.err", "/a/stderr.txt", "/a/run_log2.txt"] {
            assert!(is_named_as_a_log(log.as_bytes()), "{log}");
        }
        for data in ["/log/data2", "/a/catalog", "/a/log.csv", "/a/errors.txt", "/log/7.txt", "socket:[7]", ""] {
            assert!(!is_named_as_a_log(data.as_bytes()), "{data}");
        }
    }
}
