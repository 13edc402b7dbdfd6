//! The recorder's clock: the CPU's counter where the kernel trusts it, else monotonic nanoseconds.

use probe_format::Reading;

use crate::sys;

#[cfg(target_arch = "x86_64")]
mod cpu {
    pub const CLOCK_SOURCE: &[u8] = b"tsc";

    #[inline(always)]
    pub fn counter() -> u64 {
        // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(target_arch = "aarch64")]
mod cpu {
    pub const CLOCK_SOURCE: &[u8] = b"arch_sys_counter";

    #[inline(always)]
    pub fn counter() -> u64 {
        let ticks;
        // Without the `isb`, the processor may read the counter ahead of the instructions before it.
        // SAFETY: a kernel that uses this counter lets programs read it, and the instructions touch no memory.
        unsafe {
            std::arch::asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack, preserves_flags))
        };
        ticks
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod cpu {
    pub const CLOCK_SOURCE: &[u8] = b"none that the recorder reads";

    pub use crate::sys::monotonic_ns as counter;
}

pub use cpu::counter;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Counter,
    Monotonic,
}

impl Source {
    /// The kernel has checked that the counter is steady and the same on all cores; the CPU's own flags can be wrong.
    pub fn best() -> Self {
        let mut buffer = [0; 32];
        let current = sys::read_file(c"/sys/devices/system/clocksource/clocksource0/current_clocksource", &mut buffer);
        if current.trim_ascii() == cpu::CLOCK_SOURCE { Self::Counter } else { Self::Monotonic }
    }

    #[inline(always)]
    pub fn now(self) -> u64 {
        match self {
            Self::Counter => counter(),
            Self::Monotonic => sys::monotonic_ns(),
        }
    }

    /// The tightest of five tries, since one interrupted reading would spoil the rate of a short run.
    pub fn reading(self) -> Reading {
        let bracket = || {
            // The wall clock is inside too, since a late reading of it would look like a sleep.
            let (start, unix_ns) = (self.now(), sys::unix_ns());
            let (before, monotonic_ns, after) = (self.now(), sys::monotonic_ns(), self.now());
            let tick = if self == Self::Monotonic { monotonic_ns } else { before.midpoint(after) };
            (after.wrapping_sub(start), Reading { tick, monotonic_ns, unix_ns })
        };
        (0..5).map(|_| bracket()).min_by_key(|&(width, _)| width).unwrap_or_default().1
    }
}
