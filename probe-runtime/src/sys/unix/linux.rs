//! What Linux does its own way.

use std::ffi::{CStr, c_int};
use std::hash::{DefaultHasher, Hasher};

use super::{Errno, checked, keeping_errno, read_file, until_nul};

pub(super) use libc::__errno_location as errno;

/// The system's id and name for this thread. The name has at most 15 bytes.
pub fn thread_identity(name: &mut [u8; 32]) -> (u32, &[u8]) {
    // SAFETY: the call takes no arguments.
    let tid = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
    if tid == std::process::id() {
        return (tid, b"main");
    }
    // SAFETY: the kernel writes at most 16 bytes.
    let _ = checked(|| unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) });
    (tid, until_nul(name))
}

/// The program's arguments, each ended by a zero byte, as far as they fit.
pub fn arguments(buffer: &mut [u8]) -> &[u8] {
    read_file(c"/proc/self/cmdline", buffer)
}

/// A number that a process shares with its forks and with no other, even if it forked before its first probe.
pub fn image_id() -> u64 {
    // SAFETY: the kernel gives every new program 16 random bytes at this address.
    let random = unsafe { (libc::getauxval(libc::AT_RANDOM) as *const [u8; 16]).as_ref() };
    let mut hasher = DefaultHasher::new();
    hasher.write(random.unwrap_or(&[0; 16]));
    // The bytes seed the stack protector, so only a part of their hash may be seen.
    hasher.finish() >> 16
}

/// Whether a shared mapping of a file there would be unsafe, and unseen by other hosts.
pub fn is_network_file_system(directory: &CStr) -> bool {
    const NFS: u32 = 0x6969;
    const LUSTRE: u32 = 0x0bd0_0bd0;
    const GPFS: u32 = 0x4750_4653;
    const BEEGFS: u32 = 0x1983_0326;
    const PANFS: u32 = 0xaad7_aaea;
    const CEPH: u32 = 0x00c3_6400;
    const SMB: [u32; 3] = [0x517b, 0xff53_4d42, 0xfe53_4d42];
    const AFS: u32 = 0x5346_414f;
    const PLAN_9: u32 = 0x0102_1997;
    // DAOS, GlusterFS and sshfs are behind it.
    const FUSE: u32 = 0x6573_5546;
    // SAFETY: zeros are a valid `statfs`, which the call fills in.
    let kind = unsafe {
        let mut found: libc::statfs = std::mem::zeroed();
        checked(|| libc::statfs(directory.as_ptr(), &mut found)).map(|_| found.f_type as u32)
    };
    kind.is_ok_and(|kind| {
        [NFS, LUSTRE, GPFS, BEEGFS, PANFS, CEPH, AFS, PLAN_9, FUSE].contains(&kind) || SMB.contains(&kind)
    })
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
    // SAFETY: zeros are a valid `flock`, and stand for the whole file.
    keeping_errno(|| unsafe {
        let mut whole: libc::flock = std::mem::zeroed();
        whole.l_type = libc::F_WRLCK as _;
        libc::fcntl(descriptor, libc::F_OFD_SETLK, &whole)
    });
}

pub(super) fn name_this_thread(name: &CStr) {
    // SAFETY: the name ends in a zero byte.
    let _ = checked(|| unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) });
}
