//! A perf event that counts for one thread.

use std::ffi::c_int;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use probe_format::metrics::PerfEvent;

use super::perf::{self, Attributes, Page, Status};
use crate::sys::platform::{checked, file};
use crate::sys::{Count, Refusal};

const WITH_BOTH_TIMES: u64 = 3;
const GET_ID: u32 = 0x8008_2407;
const MAY_READ_COUNTER: u64 = 1 << 2;

pub struct Counter {
    descriptor: c_int,
    id: u64,
    page: Option<Page>,
}

impl Counter {
    pub fn open(event: &PerfEvent, in_kernel: bool) -> Result<Self, Refusal> {
        let descriptor = perf::open(Attributes {
            kind: if event.is_hardware { perf::HARDWARE } else { perf::SOFTWARE },
            config: event.config,
            read_format: WITH_BOTH_TIMES,
            flags: perf::EXCLUDE_HYPERVISOR | if in_kernel { 0 } else { perf::EXCLUDE_KERNEL },
            ..Attributes::default()
        })?;
        let descriptor = file::move_high(descriptor).map_err(|_| Refusal::FewDescriptors)?;
        let Some(id) = id_of(descriptor).filter(|_| leaves_enough(descriptor)) else {
            file::close(descriptor);
            return Err(Refusal::FewDescriptors);
        };
        let may_have_page = event.is_hardware && cfg!(target_arch = "x86_64");
        Ok(Self { descriptor, id, page: may_have_page.then(|| Page::map(descriptor)).flatten() })
    }

    /// `None` once the program has closed the descriptor.
    pub fn read(&self) -> Option<Count> {
        self.page.as_ref().and_then(|page| read_directly(page.status(), processors_counter)).or_else(|| self.ask())
    }

    fn ask(&self) -> Option<Count> {
        let mut words = [0u64; 3];
        // SAFETY: the length is the buffer's.
        let read = || unsafe { libc::read(self.descriptor, words.as_mut_ptr().cast(), size_of::<[u64; 3]>()) };
        self.is_ours().then(|| checked(read).ok())??;
        let [value, wanted_ns, counted_ns] = words;
        Some(Count { value, wanted_ns, counted_ns })
    }

    /// The number may be one of the program's files by now, and a read would take its data.
    fn is_ours(&self) -> bool {
        id_of(self.descriptor) == Some(self.id)
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        if self.is_ours() {
            file::close(self.descriptor);
        }
    }
}

fn id_of(descriptor: c_int) -> Option<u64> {
    let mut id = 0u64;
    // SAFETY: the call writes at most the id.
    checked(|| unsafe { libc::ioctl(descriptor, GET_ID as _, &raw mut id) }).ok().map(|_| id)
}

/// Many threads with several events each could take all descriptors. The upper half of them is left to the program.
fn leaves_enough(descriptor: c_int) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only the limit.
    checked(|| unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) }).is_ok()
        && (descriptor as u64) < limit.rlim_cur / 2
}

/// Without a system call. `None` if that is not allowed, or if the event shares a counter, since the page's times are
/// then too old to scale by.
fn read_directly(status: &Status, read_counter: impl Fn(u32) -> u64) -> Option<Count> {
    loop {
        let sequence = status.sequence.load(Relaxed);
        compiler_fence(SeqCst);
        let [wanted_ns, counted_ns] = [&status.wanted_ns, &status.counted_ns].map(|time| time.load(Relaxed));
        let is_allowed = status.capabilities.load(Relaxed) & MAY_READ_COUNTER != 0 && wanted_ns == counted_ns;
        let counter = status.counter.load(Relaxed).checked_sub(1).filter(|_| is_allowed)?;
        // The counter is signed, and narrower than a word.
        let unused_bits = u64::BITS.wrapping_sub(status.counter_bits.load(Relaxed).into());
        let since = (read_counter(counter).wrapping_shl(unused_bits) as i64).wrapping_shr(unused_bits);
        let value = status.offset.load(Relaxed).wrapping_add_signed(since);
        compiler_fence(SeqCst);
        if status.sequence.load(Relaxed) == sequence {
            return Some(Count { value, wanted_ns, counted_ns });
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn processors_counter(counter: u32) -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: the event's page has said that this thread may read this counter.
    unsafe { std::arch::asm!("rdpmc", in("ecx") counter, out("eax") low, out("edx") high, options(nostack)) };
    u64::from(high) << 32 | u64::from(low)
}

/// No page is mapped here, so nothing calls this.
#[cfg(not(target_arch = "x86_64"))]
fn processors_counter(_: u32) -> u64 {
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status() -> Status {
        let status = Status::default();
        status.capabilities.store(MAY_READ_COUNTER, Relaxed);
        status.counter.store(3, Relaxed);
        status.counter_bits.store(48, Relaxed);
        status.offset.store(1000, Relaxed);
        status
    }

    #[test]
    fn a_counter_is_signed_and_is_read_again_if_the_kernel_came_between() {
        let status = status();
        let minus_ten = |counter| {
            assert_eq!(counter, 2);
            if status.sequence.swap(2, Relaxed) == 0 { 7 } else { (1 << 48) - 10 }
        };
        assert_eq!(read_directly(&status, minus_ten).map(|count| count.value), Some(990));
    }

    #[test]
    fn a_counter_that_is_forbidden_absent_or_shared_is_not_touched() {
        let spoilers: [fn(&Status); 3] = [
            |status| status.capabilities.store(!MAY_READ_COUNTER, Relaxed),
            |status| status.counter.store(0, Relaxed),
            |status| status.wanted_ns.store(1, Relaxed),
        ];
        for spoil in spoilers {
            let status = status();
            spoil(&status);
            assert_eq!(read_directly(&status, |_| panic!("the instruction would fault")), None);
        }
    }

    #[test]
    fn the_structures_are_laid_out_as_the_kernels() {
        assert_eq!([size_of::<Attributes>(), std::mem::offset_of!(Attributes, flags)], [64, 40]);
        assert_eq!([std::mem::offset_of!(Status, offset), std::mem::offset_of!(Status, counter_bits)], [16, 48]);
    }
}
