//! Where messages go, when the program may have closed or replaced descriptor 2.
//!
//! After `close(2)`, the next file that the program opens gets the number 2, and a report would end up in its data.
//! `close; open` leaves the very same state as a deliberate `open; dup2; close`, and `close; dup` the same as `dup2`,
//! so no flag, name or second descriptor tells them apart. In doubt, the text goes to the stderr that the program was
//! loaded with. We look for that anew each time: holding it open would keep a daemon's caller waiting for the end of
//! its pipe.
//!
//! Descriptor 2 is trusted if it is the original; C's `stderr` after a `freopen`, with glibc; the controlling terminal;
//! or the same file as stdout in the same mode, unless that is a regular file open for reading and writing without
//! `O_APPEND`. The last three must be writable and stay open on `exec`, and a regular file must be appended to or
//! positioned at its end.
//!
//! Otherwise the original is looked for, and checked by its device and inode: on another descriptor below 1,024; on
//! Linux by its path, if it is a regular file; and through an ancestor's descriptors in `/proc`, unless it is a socket.
//! Text is appended to a file, so a shell that goes on writing there overwrites it, unless it used `2>>`. Nothing
//! reaches a closed socket, as of systemd's journal, a pipe whose last writer is closed, or the terminal that a daemon
//! has left. The text is then lost, as it is in a handler with under 8 KiB of its signal stack left.
//!
//! Handlers write on signal stacks of a few kilobytes, so the way to an unchanged stderr has few and small frames.

use std::ffi::{CStr, c_int};
use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use libc::{STDERR_FILENO as STDERR, STDOUT_FILENO as STDOUT};

use super::file::{close, move_high, open, status};
use super::signals::{signal_stack_lacks, without_write_signals};
use super::stream::write_or_say_cut;
use super::{Errno, checked, flavour};

/// Copies of the original are looked for among so many descriptors.
const LOW_DESCRIPTORS: c_int = 1024;
const MAX_PATH_BYTES: usize = 1023;
/// The stack that finding the original may take, with a margin, in a build without optimisation.
const BYTES_TO_SEARCH: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq)]
struct Identity {
    device: libc::dev_t,
    inode: libc::ino_t,
    kind: libc::mode_t,
    /// The inode of a deleted file is soon given to a new one.
    generation: libc::c_long,
}

impl Identity {
    #[inline(never)]
    fn of(descriptor: c_int) -> Option<Self> {
        // SAFETY: zeros are a valid `stat`, which the call fills in. Unlike `status`, this makes no copies on the
        // stack.
        let found = unsafe { &mut mem::zeroed() };
        // SAFETY: as above.
        checked(|| unsafe { libc::fstat(descriptor, found) }).ok()?;
        let kind = found.st_mode & libc::S_IFMT;
        let generation = if kind == libc::S_IFREG { flavour::generation(descriptor) } else { 0 };
        Some(Self { device: found.st_dev, inode: found.st_ino, kind, generation })
    }
}

/// The stderr that the program was loaded with.
struct Original {
    /// `None` if it had none.
    identity: Option<Identity>,
    /// Ends in a zero byte. For a pipe or a socket it is a label, as `pipe:[7]`.
    path: [u8; MAX_PATH_BYTES + 1],
}

static ORIGINAL: OnceLock<Original> = OnceLock::new();

/// The first probe is too late for this, since the program may have opened files by then.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn note_original() {
        let mut path = [0; _];
        flavour::stderr_path(&mut path[..MAX_PATH_BYTES]);
        let _ = ORIGINAL.set(Original { identity: Identity::of(STDERR), path });
    }
    note_original
};

/// Not through `std`, whose lock on stderr a dead or forked-away thread may hold.
pub fn write_stderr(bytes: &[u8]) {
    // A linker takes from a static library only the objects that something refers to.
    std::hint::black_box(&AT_LOAD);
    if is_for_messages() {
        let _ = without_write_signals(|| write_or_say_cut(STDERR, bytes));
    } else if let Some(original) = ORIGINAL.get().filter(|_| !signal_stack_lacks(BYTES_TO_SEARCH)) {
        original.write(bytes);
    }
}

/// The width of the terminal on stderr, if there is one and messages go to it.
pub fn stderr_width() -> Option<usize> {
    // SAFETY: zeros are a valid `winsize`, which the call fills in.
    let size = unsafe {
        let mut size: libc::winsize = mem::zeroed();
        checked(|| libc::ioctl(STDERR, libc::TIOCGWINSZ, &mut size)).map(|_| size)
    };
    size.ok().filter(|_| is_for_messages()).map(|size| if size.ws_col == 0 { 80 } else { size.ws_col.into() })
}

fn is_for_messages() -> bool {
    // It is unset only while earlier constructors run.
    ORIGINAL.get().is_none_or(|original| original.is_behind(STDERR)) || was_redirected()
}

#[inline(never)]
fn was_redirected() -> bool {
    // `dup2` clears this flag, so a descriptor that has it came straight from `open`.
    let is_inherited = flags(STDERR, libc::F_GETFD).is_ok_and(|flags| flags & libc::FD_CLOEXEC == 0);
    is_inherited && writes_at_end(STDERR) && (flavour::stderr_was_reopened() || is_own_terminal() || is_with_stdout())
}

/// Any other terminal may be a serial line, or the keyboard of another program.
fn is_own_terminal() -> bool {
    // SAFETY: the calls touch no memory.
    checked(|| unsafe { libc::tcgetsid(STDERR) }).is_ok_and(|session| session == unsafe { libc::getsid(0) })
}

/// As after `2>&1`.
fn is_with_stdout() -> bool {
    let describe = |descriptor| (Identity::of(descriptor), flags(descriptor, libc::F_GETFL));
    let stderr @ (Some(file), Ok(mode)) = describe(STDERR) else { return false };
    // A file that is open for update is more likely a database that was opened twice.
    let is_updated = file.kind == libc::S_IFREG && mode & (libc::O_ACCMODE | libc::O_APPEND) == libc::O_RDWR;
    !is_updated && describe(STDOUT) == stderr
}

fn flags(descriptor: c_int, which: c_int) -> Result<c_int, Errno> {
    // SAFETY: the call touches no memory.
    checked(|| unsafe { libc::fcntl(descriptor, which) })
}

/// Whether it can be written to, and that would overwrite nothing.
fn writes_at_end(descriptor: c_int) -> bool {
    let (Ok(mode), Ok(file)) = (flags(descriptor, libc::F_GETFL), &status(descriptor)) else { return false };
    // SAFETY: the call touches no memory, and moves nothing.
    let is_at_end = || checked(|| unsafe { libc::lseek(descriptor, 0, libc::SEEK_CUR) }) == Ok(file.st_size);
    mode & libc::O_ACCMODE != libc::O_RDONLY
        && (file.st_mode & libc::S_IFMT != libc::S_IFREG || mode & libc::O_APPEND != 0 || is_at_end())
}

impl Original {
    fn is_behind(&self, descriptor: c_int) -> bool {
        self.identity.is_some() && self.identity == Identity::of(descriptor)
    }

    #[cold]
    #[inline(never)]
    fn write(&self, bytes: &[u8]) {
        static EXPLAINED: AtomicBool = AtomicBool::new(false);
        const WHY: &[u8] = b"probe: the program has closed or replaced its stderr, and descriptor 2 may hold data, \
                             so this goes to the stderr that it started with\n";
        let write = |stream| {
            let why = if EXPLAINED.swap(true, Relaxed) { &[] } else { WHY };
            let _ = without_write_signals(|| [why, bytes].iter().try_for_each(|text| write_or_say_cut(stream, text)));
        };
        if let Some(copy) = (0..LOW_DESCRIPTORS).find(|&other| self.is_behind(other) && writes_at_end(other)) {
            write(copy);
        } else if let Some(reopened) = self.reopen() {
            write(reopened);
            close(reopened);
        }
    }

    fn reopen(&self) -> Option<c_int> {
        let (identity, path) = (self.identity?, CStr::from_bytes_until_nul(&self.path).ok()?);
        let open = |path: &CStr| {
            // Merely opening some other file may have an effect, as on the reader of a FIFO.
            // SAFETY: the path ends in a zero byte, and zeros are a valid `stat`, which the call fills in.
            let found = unsafe {
                let mut found = mem::zeroed();
                checked(|| libc::stat(path.as_ptr(), &mut found)).ok().map(|_| (found.st_dev, found.st_ino))
            };
            found.filter(|&found| found == (identity.device, identity.inode))?;
            let mode = libc::O_WRONLY | libc::O_APPEND | libc::O_NONBLOCK | libc::O_NOCTTY;
            let reopened = open(path, mode).and_then(move_high).ok()?;
            if !self.is_behind(reopened) {
                close(reopened);
                return None;
            }
            Some(reopened)
        };
        // A terminal's path and inode pass to the next person who logs in, unless someone has kept it open.
        let by_path = if identity.kind == libc::S_IFREG { open(path) } else { None };
        by_path.or_else(|| flavour::find_among_writers(path, open))
    }
}
