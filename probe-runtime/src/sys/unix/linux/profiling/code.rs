//! Which file an instruction comes from. This runs in a signal handler, so it asks `/proc`, and not the loader.

use std::ffi::{CStr, c_int};
use std::ops::Range;

use probe_format::layout::object;

use crate::sys::platform::flavour::read_link;
use crate::sys::platform::{checked, file};
use crate::sys::{Bounded, Code, FileIdentity};

/// Room for a line of `maps` with the longest path.
const LINE_BYTES: usize = 8192;
/// What [`code_at`] needs.
pub const CODE_BUFFER_BYTES: usize = LINE_BYTES + object::START_BYTES;
/// So much of a path is compared to see whether a mapping is still the same. It is on the program's stack.
const COMPARED_BYTES: usize = 512;
const DELETED: &[u8] = b" (deleted)";
const PROGRAM: &CStr = c"/proc/self/exe";

pub fn code_at(address: usize, buffer: &mut [u8]) -> Option<Code<'_>> {
    let (lines, scratch) = buffer.split_at_mut_checked(LINE_BYTES)?;
    let maps = file::open(c"/proc/self/maps", libc::O_RDONLY).ok()?;
    let line = find_line(maps, lines, |line| parse(line).is_some_and(|(range, ..)| range.contains(&address)));
    file::close(maps);
    let line = line?;
    lines[line.end] = 0;
    let (addresses, offset, path) = parse(&lines[line.clone()])?;
    let is_program = read_link(PROGRAM, scratch) == path;
    // The link leads to the program that runs, even if a build has replaced it.
    let to_open =
        if is_program { PROGRAM } else { CStr::from_bytes_until_nul(&lines[line.end - path.len()..]).ok()? };
    let file = path.starts_with(b"/").then(|| identify(to_open, scratch)).flatten().unwrap_or_default();
    let path = path.strip_suffix(DELETED).unwrap_or(path);
    let stays = is_program || addresses.contains(&(libc::getpid as *const () as usize));
    Some(Code { may_change: !stays && is_still_mapped(&addresses, path), addresses, offset, path, file })
}

/// Whether just these addresses still hold this file. After a `dlclose` they may hold another.
pub fn is_still_mapped(addresses: &Range<usize>, path: &[u8]) -> bool {
    let (mut name, mut target) = ([0; 80], [0; COMPARED_BYTES]);
    let name =
        Bounded::format(&mut name, format_args!("/proc/self/map_files/{:x}-{:x}\0", addresses.start, addresses.end));
    let found = read_link(CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default(), &mut target);
    let is_cut = found.len() == COMPARED_BYTES;
    !found.is_empty()
        && if is_cut { path.starts_with(found) } else { found.strip_suffix(DELETED).unwrap_or(found) == path }
}

/// Where the first such line of a file is in `buffer`, without its end.
fn find_line(descriptor: c_int, buffer: &mut [u8], is_wanted: impl Fn(&[u8]) -> bool) -> Option<Range<usize>> {
    let mut filled = 0;
    loop {
        let rest = &mut buffer[filled..];
        // SAFETY: the pointer and the length are of the same slice.
        let more = checked(|| unsafe { libc::read(descriptor, rest.as_mut_ptr().cast(), rest.len()) });
        filled += more.ok().filter(|&more| more > 0)? as usize;
        let mut start = 0;
        while let Some(length) = buffer[start..filled].iter().position(|&byte| byte == b'\n') {
            if is_wanted(&buffer[start..start + length]) {
                return Some(start..start + length);
            }
            start += length + 1;
        }
        buffer.copy_within(start..filled, 0);
        filled -= start;
    }
}

/// The addresses, the offset and the path in a line of `maps`.
fn parse(line: &[u8]) -> Option<(Range<usize>, u64, &[u8])> {
    let number = |digits: &[u8]| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut ends = fields.next()?.split(|&byte| byte == b'-').map(number);
    let addresses = ends.next()?? as usize..ends.next()?? as usize;
    Some((addresses, number(fields.nth(1)?)?, fields.nth(2).unwrap_or_default().trim_ascii_start()))
}

fn identify(path: &CStr, scratch: &mut [u8]) -> Option<FileIdentity> {
    let descriptor = file::open(path, libc::O_RDONLY | libc::O_NONBLOCK).ok()?;
    let status = file::status(descriptor).ok().filter(|status| status.st_mode & libc::S_IFMT == libc::S_IFREG);
    let room = if status.is_some() { scratch.len() } else { 0 };
    let checksum = object::checksum(file::read_and_close(descriptor, &mut scratch[..room]));
    status.map(|status| FileIdentity {
        bytes: status.st_size as u64,
        modified_ns: (status.st_mtime as u64).wrapping_mul(1_000_000_000).wrapping_add(status.st_mtime_nsec as u64),
        checksum,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_have_spaces_or_be_missing() {
        let line = b"7f00-7f80 r-xp 0001a000 fe:01 4242           /opt/my lib/a-b.so (deleted)";
        assert_eq!(parse(line), Some((0x7f00..0x7f80, 0x1a000, &b"/opt/my lib/a-b.so (deleted)"[..])));
        assert_eq!(parse(b"10-20 rwxp 00000000 00:00 0 "), Some((0x10..0x20, 0, &b""[..])));
    }

    #[test]
    fn this_very_code_is_found_in_the_program() {
        let (address, mut buffer) = (parse as *const () as usize, vec![0; CODE_BUFFER_BYTES]);
        let (code, program) = (code_at(address, &mut buffer).unwrap(), std::env::current_exe().unwrap());
        assert_eq!(code.path, program.as_os_str().as_encoded_bytes());
        assert_eq!((code.file.bytes, code.may_change), (program.metadata().unwrap().len(), false));
        assert!(is_still_mapped(&code.addresses, code.path) && !is_still_mapped(&code.addresses, b"/another"));
    }
}
