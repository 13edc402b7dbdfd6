//! The system call `perf_event_open`, and the page that the kernel keeps for an event.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use crate::sys::Refusal;
use crate::sys::platform::{Errno, checked, keeping_errno};

pub const HARDWARE: u32 = 0;
pub const SOFTWARE: u32 = 1;
pub const EXCLUDE_KERNEL: u64 = 1 << 5;
pub const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
const CLOSE_ON_EXEC: libc::c_ulong = 8;

/// The first version of `perf_event_attr`, which every kernel takes.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    pub kind: u32,
    pub size: u32,
    pub config: u64,
    pub period: u64,
    pub sample_type: u64,
    pub read_format: u64,
    pub flags: u64,
    pub rest: [u64; 2],
}

/// An event of this thread, on whichever core it runs.
pub fn open(attributes: Attributes) -> Result<c_int, Refusal> {
    let attributes = Attributes { size: size_of::<Attributes>() as u32, ..attributes };
    // SAFETY: the attributes have the size that they state.
    let open = || unsafe { libc::syscall(libc::SYS_perf_event_open, &attributes, 0, -1, -1, CLOSE_ON_EXEC) };
    checked(open).map(|descriptor| descriptor as c_int).map_err(|error| match error.0 {
        libc::EACCES | libc::EPERM => Refusal::Forbidden,
        libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP => Refusal::Absent,
        libc::ENOSYS => Refusal::Unsupported,
        libc::EMFILE => Refusal::FewDescriptors,
        _ => Refusal::Other(Errno(error.0)),
    })
}

/// The start of `perf_event_mmap_page`.
#[derive(Default)]
#[repr(C)]
pub struct Status {
    versions: [u32; 2],
    /// It moves whenever the kernel changes the rest.
    pub sequence: AtomicU32,
    /// The processor's counter plus one, or zero while the event has none.
    pub counter: AtomicU32,
    /// What is to be added to that counter.
    pub offset: AtomicU64,
    pub wanted_ns: AtomicU64,
    pub counted_ns: AtomicU64,
    pub capabilities: AtomicU64,
    pub counter_bits: AtomicU16,
}

/// It keeps its event alive, even without a descriptor. A forked child does not get it.
pub struct Page(*const Status);

impl Page {
    pub fn map(descriptor: c_int) -> Option<Self> {
        // SAFETY: the kernel chooses the address, and rounds the length up to a page.
        let start = keeping_errno(|| unsafe {
            libc::mmap(ptr::null_mut(), size_of::<Status>(), libc::PROT_READ, libc::MAP_SHARED, descriptor, 0)
        });
        (start != libc::MAP_FAILED).then(|| Self(start.cast()))
    }

    pub fn status(&self) -> &Status {
        // SAFETY: it stays mapped while this lives, and what the kernel changes is atomic and only ever loaded.
        unsafe { &*self.0 }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: this is the mapping from `map`, and nothing borrows it any more.
        keeping_errno(|| unsafe { libc::munmap(self.0.cast_mut().cast(), size_of::<Status>()) });
    }
}
