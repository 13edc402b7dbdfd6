//! Writing messages to a stream that may be non-blocking and full.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Errno, checked, flavour, keeping_errno, monotonic_ns};

/// How long a non-blocking stream may stay full before we stop waiting for its reader.
const PATIENCE_NS: u64 = 5_000_000_000;

pub(super) fn write_or_say_cut(stream: c_int, mut rest: &[u8]) -> Result<(), Errno> {
    // A reader that has let us wait in vain once is not waited for again.
    static READER_IS_STUCK: AtomicBool = AtomicBool::new(false);
    if write_while_read(stream, &mut rest, if READER_IS_STUCK.load(Relaxed) { 0 } else { PATIENCE_NS })? {
        return Ok(());
    }
    READER_IS_STUCK.store(true, Relaxed);
    // The reader may be waiting for the program to end first. A pipe can often be made to hold the rest until then.
    if flavour::widen_pipe(stream, rest.len()) && write_while_read(stream, &mut rest, 0)? {
        return Ok(());
    }
    // The line is finished first, since the cut may be in the middle of a character.
    let mut end_of_line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut notice = "\nprobe: the rest is cut, since stderr is non-blocking and is not being read\n".as_bytes();
    if !flavour::widen_pipe(stream, end_of_line.len() + notice.len()) {
        widen_socket(stream);
    }
    write_while_read(stream, &mut end_of_line, 0)?;
    write_while_read(stream, &mut notice, 0).map(drop)
}

/// If it is a socket, asks for a send buffer that is larger than any default. The system grants a part of it.
fn widen_socket(stream: c_int) {
    let bytes: c_int = 4 << 20;
    // SAFETY: the pointer and the length are of the same number.
    keeping_errno(|| unsafe {
        libc::setsockopt(stream, libc::SOL_SOCKET, libc::SO_SNDBUF, (&raw const bytes).cast(), size_of::<c_int>() as _)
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
