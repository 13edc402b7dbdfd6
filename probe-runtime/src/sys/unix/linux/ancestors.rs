//! The descriptors of this process and its ancestors, as `/proc` shows them.

use std::ffi::CStr;
use std::fmt::Display;

use super::super::file::{close, open, read_file};
use super::super::{checked, until_nul};
use super::read_link;
use crate::sys::{Bounded, Lossy};

/// More generations than any real tree of processes has. Ids that are reused during the walk could form a circle.
const MOST_ANCESTORS: usize = 64;

/// This process, its parent, and so on.
pub(super) fn lineage() -> impl Iterator<Item = u32> {
    std::iter::successors(this_process(), |&process| parent_of(process)).take(MOST_ANCESTORS)
}

/// The first result that `look` gives for the link of a descriptor.
pub(super) fn find_descriptor<R>(process: u32, look: impl Fn(&CStr) -> Option<R>) -> Option<R> {
    find_in_directory(in_proc(&mut [0; _], process, "fd"), |descriptor| {
        look(in_proc(&mut [0; _], process, format_args!("fd/{}", Lossy(descriptor))))
    })
}

/// The first result that `look` gives for the link of a descriptor that writes to `path`, or is a stderr, which may
/// have been renamed. Other links are not followed, since their file system may hang.
///
/// A pipe with only its reader left has ended for that reader, who would not look again.
pub fn find_among_writers<R>(path: &CStr, look: impl Fn(&CStr) -> Option<R>) -> Option<R> {
    let may_be_it =
        |link: &CStr| link.to_bytes().ends_with(b"/2") || path.to_bytes().starts_with(read_link(link, &mut [0; 256]));
    // SAFETY: the path ends in a zero byte, and zeros are a valid `stat`, which the call fills in.
    let writes = |link: &CStr| unsafe {
        let mut found = std::mem::zeroed();
        checked(|| libc::lstat(link.as_ptr(), &mut found)).is_ok() && found.st_mode & libc::S_IWUSR != 0
    };
    lineage()
        .find_map(|process| find_descriptor(process, |link| (may_be_it(link) && writes(link)).then(|| look(link))?))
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
