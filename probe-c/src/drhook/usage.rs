//! What a profile's heading asks the system for.

use std::ffi::CStr;

/// In DrHook's megabytes, of 2^20 bytes. They are zero on a system that does not tell.
pub struct Memory {
    pub heap: u64,
    /// At its peak, as is what was mapped.
    pub resident: u64,
    pub stack: u64,
    pub mapped: u64,
    /// Page faults that had to wait for a disk.
    pub pages_read: u64,
}

impl Memory {
    pub fn read() -> Self {
        let status = std::fs::read("/proc/self/status").unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let kilobytes =
            |key| status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok());
        let [heap, resident, stack, mapped] =
            ["VmData:", "VmHWM:", "VmStk:", "VmPeak:"].map(|key| kilobytes(key).unwrap_or(0u64) >> 10);
        // SAFETY: zeros are a valid `rusage`, which the call fills in.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        Self { heap, resident, stack, mapped, pages_read: usage.ru_majflt.try_into().unwrap_or(0) }
    }
}

/// As `20260102 150405`.
pub fn local_time(unix_seconds: u64) -> String {
    let mut text = [0u8; 32];
    // SAFETY: zeros are a valid `tm`, and the text has the room that is given.
    unsafe {
        let mut parts = std::mem::zeroed();
        libc::localtime_r(&unix_seconds.try_into().unwrap_or(0), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%Y%m%d %H%M%S".as_ptr(), &parts);
    }
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}
