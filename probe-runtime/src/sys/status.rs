//! What Linux says of this process in `/proc/self`. Elsewhere every field is empty.

use crate::sys;

/// Counted from 1, as in the manual of `proc`.
#[derive(Clone, Copy)]
pub enum Field {
    Group = 5,
    Session = 6,
    Terminal = 7,
    StartTime = 22,
}

/// The fields from the third on.
pub struct Status<'a>(&'a [u8]);

impl<'a> Status<'a> {
    pub fn read(buffer: &'a mut [u8]) -> Self {
        // The second field is a name in parentheses, which may hold anything.
        let mut parts = sys::read_file(c"/proc/self/stat", buffer).rsplit(|&byte| byte == b')');
        Self(parts.next().unwrap_or_default().trim_ascii())
    }

    pub fn field(&self, field: Field) -> &'a [u8] {
        self.0.split(|&byte| byte == b' ').nth(field as usize - 3).unwrap_or_default()
    }
}

/// The peak resident memory of this program alone, without that of the process which started it.
pub fn own_peak_bytes(buffer: &mut [u8]) -> Option<u64> {
    let mut lines = sys::read_file(c"/proc/self/status", buffer).split(|&byte| byte == b'\n');
    let kibibytes = lines.find_map(|line| line.strip_prefix(b"VmHWM:")?.strip_suffix(b"kB"))?;
    str::from_utf8(kibibytes.trim_ascii()).ok()?.parse::<u64>().ok()?.checked_mul(1024)
}

/// How long this thread has been ready to run without a core, since it started.
pub fn waited_for_core_ns() -> Option<u64> {
    let mut buffer = [0; 64];
    let text = str::from_utf8(super::read_file(c"/proc/thread-self/schedstat", &mut buffer)).ok()?;
    text.split(' ').nth(1)?.parse().ok()
}
