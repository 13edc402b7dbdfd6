//! What Linux does its own way.

mod ancestors;
mod file_systems;
mod notes;

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::AtomicU32;

use probe_format::layout::LOCKED_BYTE;

use super::process::HEARTBEAT_NAME;
use super::usage::{CpuClock, resources};
use super::{Errno, checked, keeping_errno, read_file, until_nul};

pub(super) use ancestors::find_among_writers;
pub use ancestors::find_in_directory;
pub use file_systems::file_system;
pub(super) use libc::__errno_location as errno;
pub use notes::{find_note, leave_note};

pub(super) fn thread_id() -> c_int {
    // SAFETY: the call takes no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as c_int }
}

/// The system's id and name for this thread. The name has at most 15 bytes.
pub fn thread_identity(name: &mut [u8; 32]) -> (u32, &[u8]) {
    let tid = thread_id() as u32;
    if tid == std::process::id() {
        return (tid, b"main");
    }
    // SAFETY: the kernel writes at most 16 bytes.
    let _ = checked(|| unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) });
    (tid, until_nul(name))
}

pub(super) const RSS_UNIT_BYTES: u64 = 1024;

/// For other threads to read.
pub fn cpu_clock_of_this_thread() -> Option<CpuClock> {
    let mut clock = 0;
    // SAFETY: the thread is alive, and the call writes only the clock.
    (unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0).then_some(clock)
}

/// How often this thread has given up its core, and how often that was taken from it.
pub fn context_switches() -> Option<[u64; 2]> {
    resources(libc::RUSAGE_THREAD).map(|used| [used.ru_nvcsw as u64, used.ru_nivcsw as u64])
}

/// How many cores this thread may run on.
pub fn cores() -> Option<u32> {
    // SAFETY: zeros are a valid set, and the length is its own.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        checked(|| libc::sched_getaffinity(0, size_of_val(&set), &mut set)).ok().map(|_| libc::CPU_COUNT(&set) as u32)
    }
}

/// The program's arguments, each ended by a zero byte, as far as they fit.
pub fn arguments(buffer: &mut [u8]) -> &[u8] {
    read_file(c"/proc/self/cmdline", buffer)
}

/// A number that a process shares with its forks and with no other, even if it forked before its first probe.
pub fn image_id() -> u64 {
    // SAFETY: the kernel gives every new program 16 random bytes at this address.
    let random = unsafe { (libc::getauxval(libc::AT_RANDOM) as *const [u8; 16]).as_ref() };
    // The bytes seed the stack protector, so only a part of their hash may be seen.
    crate::sys::hash_bytes(random.unwrap_or(&[0; 16])) >> 16
}

/// Reserves disk space, so that a store to a mapping of it cannot fault. `false` if the file system has no such call.
pub(super) fn reserve(descriptor: c_int, offset: u64, bytes: usize) -> Result<bool, Errno> {
    // SAFETY: the call touches no memory.
    match checked(|| unsafe { libc::fallocate(descriptor, 0, offset as _, bytes as _) }) {
        Err(Errno(libc::EOPNOTSUPP | libc::ENOSYS)) => Ok(false),
        result => result.map(|_| true),
    }
}

/// Takes the lock that tells readers that the process lives. It belongs to the descriptor, and ends with it.
pub(super) fn hold_lock(descriptor: c_int) {
    // Without 64-bit offsets there is no lock, and readers go by the table of processes.
    let Ok(start) = LOCKED_BYTE.try_into() else { return };
    // SAFETY: zeros are a valid `flock`.
    keeping_errno(|| unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        (lock.l_type, lock.l_start, lock.l_len) = (libc::F_WRLCK as _, start, 1);
        libc::fcntl(descriptor, libc::F_OFD_SETLK, &lock)
    });
}

/// Where a symbolic link points, as far as that fits; nothing if it cannot be read.
pub(super) fn read_link<'a>(link: &CStr, buffer: &'a mut [u8]) -> &'a [u8] {
    // SAFETY: the path ends in a zero byte, and the length is the buffer's.
    let length = checked(|| unsafe { libc::readlink(link.as_ptr(), buffer.as_mut_ptr().cast(), buffer.len()) });
    &buffer[..length.unwrap_or(0) as usize]
}

/// Puts it at the start of the buffer.
pub(super) fn stderr_path(buffer: &mut [u8]) {
    read_link(c"/proc/self/fd/2", buffer);
}

/// What tells a regular file from earlier ones with its inode, or zero if its file system does not say.
pub(super) fn generation(descriptor: c_int) -> libc::c_long {
    let mut generation = 0;
    // SAFETY: the call writes at most a `long`.
    let _ = checked(|| unsafe { libc::ioctl(descriptor, libc::FS_IOC_GETVERSION, &raw mut generation) });
    generation
}

/// Whether the program has pointed C's `stderr` at descriptor 2 anew, with `freopen`.
#[cfg(target_env = "gnu")]
pub(super) fn stderr_was_reopened() -> bool {
    /// glibc sets this flag on each stream that it opens, but not on the three that a program starts with.
    const TIED_PUT_GET: c_int = 0x400;
    unsafe extern "C" {
        static mut _IO_2_1_stderr_: c_int;
    }
    // SAFETY: this is the `FILE` that `stderr` starts as. It is never freed, and its first field is its flags.
    keeping_errno(|| unsafe {
        let stream = &raw mut _IO_2_1_stderr_;
        stream.read_volatile() & TIED_PUT_GET != 0 && libc::fileno(stream.cast()) == libc::STDERR_FILENO
    })
}

#[cfg(not(target_env = "gnu"))]
pub(super) fn stderr_was_reopened() -> bool {
    false
}

/// Makes a pipe hold so many bytes more. Returns whether it is a pipe, and the system allowed that.
pub(super) fn widen_pipe(descriptor: c_int, bytes: usize) -> bool {
    // SAFETY: the call touches no memory.
    let control = |command, size: c_int| checked(|| unsafe { libc::fcntl(descriptor, command, size) }).ok();
    let wanted = control(libc::F_GETPIPE_SZ, 0).and_then(|size| size.checked_add(bytes.try_into().ok()?));
    wanted.and_then(|size| control(libc::F_SETPIPE_SZ, size)).is_some()
}

pub(super) fn name_this_thread(name: &CStr) {
    // SAFETY: the name ends in a zero byte.
    let _ = checked(|| unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) });
}

/// Whether the object loaded at `base` is the program itself.
pub(super) fn is_main_program(base: *mut c_void) -> bool {
    // SAFETY: zeros are a valid `Dl_info`, which the call fills in. The address is only compared.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let headers = std::ptr::without_provenance(libc::getauxval(libc::AT_PHDR) as usize);
        libc::dladdr(headers, &mut found) != 0 && found.dli_fbase == base
    }
}

/// Whether `main` has left by `pthread_exit`, and no thread of the program is left. Only a heartbeat may ask.
pub fn only_heartbeats_remain() -> bool {
    // The link goes with the main thread. Looking at it takes no descriptor and no memory, unlike the rest.
    // SAFETY: the path ends in a zero byte, and the length is the buffer's.
    let link = checked(|| unsafe { libc::readlink(c"/proc/self/exe".as_ptr(), [0].as_mut_ptr(), 1) });
    let is_ours = |task: std::fs::DirEntry| {
        task.file_name() == *std::process::id().to_string()
            || std::fs::read(task.path().join("comm")).is_ok_and(|name| name.trim_ascii() == HEARTBEAT_NAME.to_bytes())
    };
    // A thread may start another and end between two entries, which the second look would show.
    let look =
        |_| std::fs::read_dir("/proc/self/task").is_ok_and(|mut tasks| tasks.all(|task| task.is_ok_and(is_ours)));
    link == Err(Errno::NOT_FOUND) && (0..2).all(look)
}

/// Walks this thread's stack with the unwinder that `std` links, which allocates nothing.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) fn stack_has_signal_frame() -> bool {
    const GO_ON: c_int = 0;
    const STOP: c_int = 4;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, &mut c_int) -> c_int, found: &mut c_int) -> c_int;
        fn _Unwind_GetIPInfo(frame: *mut c_void, interrupted: &mut c_int) -> usize;
    }
    extern "C" fn visit(frame: *mut c_void, interrupted: &mut c_int) -> c_int {
        // SAFETY: the frame is the one that the unwinder has just passed.
        unsafe { _Unwind_GetIPInfo(frame, interrupted) };
        if *interrupted == 0 { GO_ON } else { STOP }
    }
    let mut interrupted = 0;
    // SAFETY: the walk only reads the stack, and `visit` does not unwind.
    unsafe { _Unwind_Backtrace(visit, &mut interrupted) };
    interrupted != 0
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) fn stack_has_signal_frame() -> bool {
    false
}

fn futex(word: &AtomicU32, operation: c_int, value: u32) {
    let no_limit = std::ptr::null::<libc::timespec>();
    // SAFETY: the kernel only reads the word.
    keeping_errno(|| unsafe {
        libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, no_limit)
    });
}

/// Sleeps until [`wake_one`], unless the word has changed already. It may return sooner.
pub fn sleep_while(word: &AtomicU32, value: u32) {
    futex(word, libc::FUTEX_WAIT, value);
}

pub fn wake_one(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1);
}
