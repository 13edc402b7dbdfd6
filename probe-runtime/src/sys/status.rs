//! What Linux says of this process in `/proc/self/stat`. Elsewhere every field is empty.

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
