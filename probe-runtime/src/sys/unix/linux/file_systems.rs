//! Which kind of file system a directory is on, by the magic number that `statfs` gives.

use std::ffi::CStr;

use super::super::checked;
use crate::sys::FileSystem;

const NETWORK: &[u32] = &[
    0x6163_6673, // ACFS
    0x5346_414f, // AFS, by OpenAFS
    0x6b41_4653, // AFS, by the kernel's own client
    0x1983_0326, // BeeGFS
    0x00c3_6400, // Ceph
    0x7375_7245, // Coda
    0x6573_5546, // FUSE, behind which are DAOS, GlusterFS, sshfs and virtiofs
    0x0116_1970, // GFS2
    0x4750_4653, // GPFS
    0x0131_11a8, // IBRIX
    0x0bd0_0bd0, // Lustre
    0x0000_6969, // NFS
    0x7461_636f, // OCFS2
    0x2003_0528, // OrangeFS
    0xaad7_aaea, // PanFS
    0x7c7c_6673, // Parallels' shared folders
    0x0102_1997, // 9P
    0x0000_517b, // SMB, by the former smbfs
    0xff53_4d42, // SMB 1
    0xfe53_4d42, // SMB 2 and 3
    0xbeef_dead, // StorNext
    0x786f_4256, // VirtualBox's shared folders
    0xbacb_acbc, // VMware's shared folders
    0xa501_fcf5, // VxFS, which may be a cluster's
    0x1803_1977, // WekaFS
];

const COPY_ON_WRITE: &[u32] = &[
    0xca45_1a4e, // bcachefs
    0x9123_683e, // Btrfs
    0x0000_3434, // NILFS
    0x2fc1_2fc1, // ZFS
];

pub fn file_system(directory: &CStr) -> FileSystem {
    // SAFETY: zeros are a valid `statfs`, which the call fills in.
    let magic = unsafe {
        let mut found: libc::statfs = std::mem::zeroed();
        checked(|| libc::statfs(directory.as_ptr(), &mut found)).map(|_| found.f_type as u32)
    };
    match magic {
        Ok(magic) if NETWORK.contains(&magic) => FileSystem::Network,
        Ok(magic) if COPY_ON_WRITE.contains(&magic) => FileSystem::CopyOnWrite,
        _ => FileSystem::Plain,
    }
}
