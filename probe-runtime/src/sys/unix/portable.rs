//! What `linux` does, for other Unix systems, with POSIX and the standard library alone.

use std::ffi::{CStr, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

#[cfg(any(target_os = "solaris", target_os = "illumos"))]
pub(super) use libc::___errno as errno;
#[cfg(any(target_os = "android", target_os = "netbsd", target_os = "openbsd"))]
pub(super) use libc::__errno as errno;
#[cfg(any(target_os = "dragonfly", target_os = "emscripten", target_os = "redox", target_os = "hurd"))]
pub(super) use libc::__errno_location as errno;
#[cfg(any(target_vendor = "apple", target_os = "freebsd"))]
pub(super) use libc::__error as errno;

use super::{CpuClock, Errno};
use crate::sys::FileSystem;

/// There is no portable id or name for a thread.
pub fn thread_identity(_: &mut [u8; 32]) -> (u32, &[u8]) {
    (0, b"thread")
}

pub(super) const RSS_UNIT_BYTES: u64 = if cfg!(target_vendor = "apple") { 1 } else { 1024 };

/// Not every system lets one thread read another's.
pub fn cpu_clock_of_this_thread() -> Option<CpuClock> {
    None
}

pub fn context_switches() -> Option<[u64; 2]> {
    None
}

pub fn cores() -> Option<u32> {
    None
}

/// The program's arguments, each ended by a zero byte, as far as they fit. Unlike on Linux, this allocates.
pub fn arguments(buffer: &mut [u8]) -> &[u8] {
    let bytes = std::env::args_os().flat_map(|argument| argument.into_vec().into_iter().chain([0]));
    let length = buffer.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
    &buffer[..length]
}

/// A number that a process shares with the forks that it makes after its first probe.
pub fn image_id() -> u64 {
    static ID: OnceLock<u64> = OnceLock::new();
    *ID.get_or_init(|| (super::unix_ns() ^ u64::from(std::process::id()) << 32) & u64::MAX >> 16)
}

pub fn file_system(_: &CStr) -> FileSystem {
    FileSystem::Plain
}

pub(super) fn reserve(_: c_int, _: u64, _: usize) -> Result<bool, Errno> {
    Ok(false)
}

/// A POSIX lock would end when any descriptor of the file is closed, so readers go by the heartbeat.
pub(super) fn hold_lock(_: c_int) {}

/// Without `/proc`, no descendant could find it.
pub fn leave_note(_: &CStr, _: &[u8]) {}

pub fn find_note<'a>(_: &CStr, _: &'a mut [u8]) -> Option<&'a [u8]> {
    None
}

/// POSIX has no way to list a directory without `malloc`.
pub fn find_in_directory<R>(_: &CStr, _: impl FnMut(&[u8]) -> Option<R>) -> Option<R> {
    None
}

pub(super) fn find_among_writers<R>(_: &CStr, _: impl Fn(&CStr) -> Option<R>) -> Option<R> {
    None
}

pub(super) fn generation(_: c_int) -> libc::c_long {
    0
}

pub(super) fn stderr_path(_: &mut [u8]) {}

pub(super) fn stderr_was_reopened() -> bool {
    false
}

pub(super) fn widen_pipe(_: c_int, _: usize) -> bool {
    false
}

pub(super) fn name_this_thread(_: &CStr) {}

pub(super) fn is_main_program(_: *mut c_void) -> bool {
    false
}

pub fn only_heartbeats_remain() -> bool {
    false
}

pub(super) fn stack_has_signal_frame() -> bool {
    false
}

/// Nothing wakes it, so it returns soon.
pub fn sleep_while(_: &AtomicU32, _: u32) {
    super::sleep(20_000);
}

pub fn wake_one(_: &AtomicU32) {}
