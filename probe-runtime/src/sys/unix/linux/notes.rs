//! Notes that a process leaves for its descendants, without changing its environment or what they inherit.
//!
//! A note is a named file in memory. Its descriptor closes on `exec`, and a descendant finds it under `/proc`.

use std::ffi::{CStr, c_int};

use super::super::checked;
use super::super::file::{close, move_high, open, read_and_close, status, write_at};
use super::ancestors::{find_descriptor, lineage};
use super::read_link;

/// The note lasts until the process ends, calls `exec` or closes all its descriptors. Forks have it too.
pub fn leave_note(name: &CStr, text: &[u8]) {
    if let Some(inherited) = lineage().next().and_then(|process| open_note(process, name)) {
        return close(inherited);
    }
    // SAFETY: the name ends in a zero byte. Older C libraries have no wrapper for this call.
    let made = checked(|| unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) });
    if let Ok(note) = made.and_then(|low| move_high(low as c_int))
        && write_at(note, 0, text.as_ptr_range()).is_err()
    {
        close(note);
    }
}

/// The note of this name that this process has, or else its nearest ancestor of the same user.
pub fn find_note<'a>(name: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let note = lineage().find_map(|process| open_note(process, name))?;
    Some(read_and_close(note, buffer)).filter(|text| !text.is_empty())
}

fn open_note(process: u32, name: &CStr) -> Option<c_int> {
    find_descriptor(process, |path| {
        let target = &mut [0; 128];
        if read_link(path, target).strip_prefix(b"/memfd:")?.strip_suffix(b" (deleted)")? != name.to_bytes() {
            return None;
        }
        let note = open(path, libc::O_RDONLY | libc::O_NONBLOCK).ok()?;
        // SAFETY: the call takes no arguments.
        let is_own = status(note).is_ok_and(|status| status.st_uid == unsafe { libc::geteuid() });
        if !is_own {
            close(note);
        }
        is_own.then_some(note)
    })
}
