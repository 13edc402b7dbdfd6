//! Unix systems. What only Linux has is in `linux`, with a plainer twin in `portable`.

mod file;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod flavour;
mod library;
mod memory;
mod process;
#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/profiling/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "../no_profiling.rs"
)]
pub mod profiling;
mod signals;
mod stderr;
mod stream;
mod usage;

use std::fmt;

pub use file::{File, current_directory, make_directories, read_file, read_own_file, remove};
pub use flavour::{arguments, file_system, image_id, only_heartbeats_remain, thread_identity};
pub use flavour::{context_switches, cores, cpu_clock_of_this_thread};
pub use flavour::{find_in_directory, find_note, leave_note, sleep_while, wake_one};
pub use library::Library;
pub use memory::{Mapping, Reserve, map_private, map_words, release_zeros};
pub use process::*;
pub use signals::{Delayed, delay_signals, has_signal_stack, is_in_signal_handler, signal_stack_lacks};
pub use stderr::{stderr_width, write_stderr};
pub use usage::{CpuClock, OWN_CPU_CLOCK, cpu_ns, process_usage};

/// An error number of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(i32);

impl Errno {
    pub const NO_MEMORY: Self = Self(libc::ENOMEM);
    pub const NOT_FOUND: Self = Self(libc::ENOENT);
    pub const NAME_TOO_LONG: Self = Self(libc::ENAMETOOLONG);

    fn last() -> Self {
        // SAFETY: the pointer is this thread's `errno`.
        Self(unsafe { *flavour::errno() })
    }
}

impl fmt::Display for Errno {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = [0u8; 128];
        // SAFETY: the length is the buffer's, less a byte that stays zero.
        keeping_errno(|| unsafe { libc::strerror_r(self.0, text.as_mut_ptr().cast(), text.len() - 1) });
        crate::sys::Lossy(until_nul(&text)).fmt(out)
    }
}

/// The program may be between a failed call and its look at `errno`.
pub fn keeping_errno<R>(call: impl FnOnce() -> R) -> R {
    let before = Errno::last();
    let result = call();
    // SAFETY: the pointer is this thread's `errno`.
    unsafe { *flavour::errno() = before.0 };
    result
}

/// Makes a call that gives a negative number and sets `errno` when it fails, again if a signal interrupted it.
fn checked<T: PartialOrd + Default>(mut call: impl FnMut() -> T) -> Result<T, Errno> {
    keeping_errno(|| {
        loop {
            match call() {
                result if result >= T::default() => return Ok(result),
                _ if Errno::last().0 == libc::EINTR => {}
                _ => return Err(Errno::last()),
            }
        }
    })
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
