//! Where the run file goes: its directory and its name.
//!
//! A relative `PROBE_OUT` is resolved once for a whole family of processes, by the first that records. Otherwise a
//! child in another working directory would put its file where nobody looks. Rewriting the variable is no way to tell
//! the children: the program would see the change, and `setenv` can crash a thread that is reading the environment.
//!
//! So the path is kept in a descriptor, which a child finds through its chain of parents in `/proc`. A process goes by
//! its own working directory, with no warning, in these cases:
//!
//! | case | example |
//! |---|---|
//! | no ancestor has met a probe yet | a `fork` or `system` before the parent's first probe |
//! | a new program whose recording ancestor has ended | the parent starts it, and exits without waiting |
//! | a new program whose chain of parents is broken | `system("(cd sub; child) &")`, where the shell in between ends |
//! | a new program whose ancestors have closed all descriptors, or are another user's | a daemon's child, `sudo` |
//! | a new program on a system other than Linux | |
//! | after `exec`, unless the process id and `PWD` are those of the first probe | `exec` of `sh -c "cd sub; child"` |

use std::ffi::CStr;
use std::fmt::{self, Write};
use std::sync::OnceLock;

use probe_format::layout::EXTENSION;

use crate::memory::Arena;
use crate::sys::{self, Bounded, Errno};

const MAX_PATH_BYTES: usize = 4096;

/// Makes the directory that `out` names, and returns its absolute path and that of a new file in it.
pub(super) fn prepare(out: &[u8], name: FileName, arena: &Arena) -> Result<(&'static CStr, &'static CStr), Errno> {
    let scratch = arena.slice(MAX_PATH_BYTES, |_| 0).ok_or(Errno::NO_MEMORY)?;
    let directory = if out.starts_with(b"/") { join(arena, &[out, b"/"])? } else { resolve(out, scratch, arena)? };
    sys::make_directories(directory.to_bytes(), scratch)?;
    Ok((directory, join(arena, &[directory.to_bytes(), Bounded::format(scratch, name).as_bytes()])?))
}

fn resolve(relative: &[u8], scratch: &mut [u8], arena: &Arena) -> Result<&'static CStr, Errno> {
    // A forked child inherits this, even if it closes its descriptors and outlives its parent.
    static RESOLVED: OnceLock<(u64, &CStr)> = OnceLock::new();

    // A child that was given another value means another directory, and so goes by its own working directory.
    let key = sys::hash_bytes(relative);
    let note = join(arena, &[Bounded::format(scratch, format_args!("probe-out-{key:016x}")).as_bytes()])?;
    let directory = if let Some(&(_, directory)) = RESOLVED.get().filter(|&&(known, _)| known == key) {
        directory
    } else if let Some(inherited) = sys::find_note(note, scratch) {
        join(arena, &[inherited])?
    } else {
        let current = sys::current_directory(scratch)?;
        used_before_exec(relative, current, arena).map_or_else(|| join(arena, &[current, b"/", relative, b"/"]), Ok)?
    };
    sys::leave_note(note, directory.to_bytes());
    let _ = RESOLVED.set((key, directory));
    Ok(directory)
}

/// A note does not outlast `exec`. But `PWD` still says where the shell started this process, since `chdir` leaves it
/// alone, and the file of the earlier program has the same process id in its name.
fn used_before_exec(relative: &[u8], current: &[u8], arena: &Arena) -> Option<&'static CStr> {
    let has_left = |start: &[u8]| start.starts_with(b"/") && start != current;
    let under = |start: &[u8]| has_left(start).then(|| join(arena, &[start, b"/", relative, b"/"]).ok())?;
    let directory = sys::with_variable(c"PWD", under)??;
    sys::find_in_directory(directory, |name| (process_in(name)? == sys::process_id()).then_some(directory))
}

#[inline(never)]
pub(super) fn join(arena: &Arena, parts: &[&[u8]]) -> Result<&'static CStr, Errno> {
    let joined = arena.collect(parts.iter().flat_map(|part| part.iter().copied()), 1).ok_or(Errno::NO_MEMORY)?;
    CStr::from_bytes_until_nul(joined).map_err(|_| Errno::NAME_TOO_LONG)
}

/// The time in it tells apart hosts, reused process ids, and copies of the runtime in one process.
pub(super) struct FileName<'a> {
    pub program: &'a [u8],
    pub rank: Option<u32>,
}

impl fmt::Display for FileName<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, &byte) in self.program.iter().take(64).enumerate() {
            let plain = byte.is_ascii_alphanumeric() || (byte == b'-' && index > 0);
            out.write_char(if plain { byte.into() } else { '_' })?;
        }
        self.rank.map_or(Ok(()), |rank| write!(out, "-rank{rank}"))?;
        write!(out, "-{}-{:010x}.{EXTENSION}", sys::process_id(), sys::unix_ns() & 0xff_ffff_ffff)
    }
}

/// The process id in a [`FileName`].
fn process_in(name: &[u8]) -> Option<u32> {
    str::from_utf8(name).ok()?.strip_suffix(EXTENSION)?.rsplit('-').nth(1)?.parse().ok()
}
