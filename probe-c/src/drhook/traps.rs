//! Floating-point traps, which DrHook turns on by default and its users rely on to stop at the first NaN.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub struct Traps {
    pub invalid: bool,
    pub division_by_zero: bool,
    pub overflow: bool,
    /// Whether to say so if they cannot be had.
    pub notices: bool,
}

impl Traps {
    /// For this thread, and those that it starts from now on.
    pub fn enable(&self) {
        static TOLD: AtomicBool = AtomicBool::new(false);
        let wanted = [self.invalid, self.division_by_zero, self.overflow];
        if wanted.contains(&true) && !unmask(wanted) && self.notices && !TOLD.swap(true, Relaxed) {
            probe::host::warn(format_args!("there are no floating-point traps here; DR_HOOK_TRAPFPE=0 stops asking"));
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn unmask(wanted: [bool; 3]) -> bool {
    use std::ffi::c_int;

    /// `FE_INVALID`, `FE_DIVBYZERO` and `FE_OVERFLOW`.
    const BITS: [c_int; 3] = if cfg!(target_arch = "x86_64") { [1, 4, 8] } else { [1, 2, 4] };

    #[link(name = "m")]
    unsafe extern "C" {
        fn feclearexcept(exceptions: c_int) -> c_int;
        fn feenableexcept(exceptions: c_int) -> c_int;
    }

    let exceptions = BITS.into_iter().zip(wanted).filter_map(|(bit, wanted)| wanted.then_some(bit)).sum();
    // SAFETY: these touch no memory, and the user has asked for the traps. An old flag would trap at once on the x87.
    unsafe { feclearexcept(exceptions) == 0 && feenableexcept(exceptions) != -1 }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn unmask(_wanted: [bool; 3]) -> bool {
    false
}
