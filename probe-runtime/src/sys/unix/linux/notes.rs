//! Notes that a process leaves for its descendants, without changing its environment or what they inherit.
//!
//! A note is a named file in memory. Its descriptor closes on `exec`, and a descendant finds it under `/proc`.

use std::ffi::{CStr, c_int};
use std::fmt::Display;

use super::super::file::{close, move_high, open, read_and_close, read_file, status, write_at};
use super::super::{checked, until_nul};
use super::read_link;
use crate::text::{Bounded, Lossy};

/// More generations than any real tree of processes has. Ids that are reused during the walk could form a circle.
const MOST_ANCESTORS: usize = 64;

/// The note lasts until the process ends, calls `exec` or closes all its descriptors. Forks have it too.
pub fn leave_note(name: &CStr, text: &[u8]) {
    if let Some(inherited) = this_process().and_then(|process| open_note(process, name)) {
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
    let mut lineage = std::iter::successors(this_process(), |&process| parent_of(process)).take(MOST_ANCESTORS);
    let note = lineage.find_map(|process| open_note(process, name))?;
    Some(read_and_close(note, buffer)).filter(|text| !text.is_empty())
}

fn open_note(process: u32, name: &CStr) -> Option<c_int> {
    find_in_directory(in_proc(&mut [0; _], process, "fd"), |descriptor| {
        let (path, target) = (&mut [0; _], &mut [0; 128]);
        let path = in_proc(path, process, format_args!("fd/{}", Lossy(descriptor)));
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

/// Not `getpid`, since `/proc` may count in another namespace.
fn this_process() -> Option<u32> {
    number(read_link(c"/proc/self", &mut [0; 16]))
}

fn parent_of(process: u32) -> Option<u32> {
    let buffer = &mut [0; 256];
    let stat = read_file(in_proc(&mut [0; _], process, "stat"), buffer);
    // The program's name is in parentheses, and may hold anything. The state and the parent follow it.
    number(stat.rsplit(|&byte| byte == b')').next()?.trim_ascii().split(|&byte| byte == b' ').nth(1)?)
}

fn number(digits: &[u8]) -> Option<u32> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn in_proc(buffer: &mut [u8; 64], process: u32, entry: impl Display) -> &CStr {
    let path = Bounded::format(buffer, format_args!("/proc/{process}/{entry}\0"));
    CStr::from_bytes_until_nul(path.as_bytes()).unwrap_or_default()
}

/// The first result that `look` gives for a name in the directory. Not by `opendir`, which calls `malloc`.
pub fn find_in_directory<R>(directory: &CStr, mut look: impl FnMut(&[u8]) -> Option<R>) -> Option<R> {
    const LENGTH_AT: usize = std::mem::offset_of!(libc::dirent64, d_reclen);
    const NAME_AT: usize = std::mem::offset_of!(libc::dirent64, d_name);
    let descriptor = open(directory, libc::O_RDONLY | libc::O_DIRECTORY).ok()?;
    let mut buffer = [0u8; 1024];
    let mut search = || loop {
        // SAFETY: the length is the buffer's.
        let read = || unsafe { libc::syscall(libc::SYS_getdents64, descriptor, buffer.as_mut_ptr(), buffer.len()) };
        let filled = checked(read).ok().filter(|&filled| filled > 0)?;
        let mut entries = buffer.get(..filled as usize)?;
        while let Some(&[low, high]) = entries.get(LENGTH_AT..LENGTH_AT + 2) {
            let entry = entries.split_off(..usize::from(u16::from_ne_bytes([low, high])))?;
            if let Some(found) = look(until_nul(entry.get(NAME_AT..)?)) {
                return Some(found);
            }
        }
    };
    let found = search();
    close(descriptor);
    found
}
