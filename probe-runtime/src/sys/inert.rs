//! Systems that are not Unix. They have no variables and no memory to give, so nothing is ever recorded.

#[path = "no_profiling.rs"]
pub mod profiling;

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::{fmt, io};

use super::FileSystem;
use crate::sys::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno;

impl Errno {
    pub const NO_MEMORY: Self = Self;
    pub const NOT_FOUND: Self = Self;
    pub const NAME_TOO_LONG: Self = Self;
}

impl fmt::Display for Errno {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("not supported on this system")
    }
}

pub enum File {}

#[derive(Clone, Copy)]
pub enum Mapping {}

pub enum Reserve {}

pub enum Library {}

pub struct Delayed;

pub type CpuClock = i32;

pub const OWN_CPU_CLOCK: CpuClock = 0;

#[derive(Clone, Copy)]
pub enum ThreadEnd {}

macro_rules! inert {
    ($(fn $name:ident$(<$($generic:tt),*>)?($($argument:ty),*) $(-> $result:ty = $value:expr)?;)*) => {
        $(pub fn $name$(<$($generic),*>)?($(_: $argument),*) $(-> $result)? { $($value)? })*
    };
}

macro_rules! impossible {
    ($(fn $name:ident($($argument:ty),*) -> $result:ty;)*) => {
        $(pub fn $name(&self, $(_: $argument),*) -> $result { match *self {} })*
    };
}

inert! {
    fn with_variable<R>(&CStr, impl FnOnce(&[u8]) -> R) -> Option<R> = None;
    fn map_private(usize) -> Option<NonNull<u8>> = None;
    fn map_words(usize) -> Option<Mapping> = None;
    fn monotonic_ns() -> u64 = 0;
    fn unix_ns() -> u64 = 0;
    fn cpu_ns(CpuClock) -> Option<u64> = None;
    fn cpu_clock_of_this_thread() -> Option<CpuClock> = None;
    fn context_switches() -> Option<[u64; 2]> = None;
    fn process_usage() -> Option<(u64, u64)> = None;
    fn cores() -> Option<u32> = None;
    fn has_signal_stack() -> bool = false;
    fn sleep(u64);
    fn sleep_while(&AtomicU32, u32);
    fn wake_one(&AtomicU32);
    fn process_id() -> u32 = 0;
    fn image_id() -> u64 = 0;
    fn host_name(&mut [u8]) -> &[u8] = &[];
    fn arguments(&mut [u8]) -> &[u8] = &[];
    fn thread_identity(&mut [u8; 32]) -> (u32, &[u8]) = (0, &[]);
    fn stderr_width() -> Option<usize> = None;
    fn write_stderr(&[u8]);
    fn signal_stack_lacks(usize) -> bool = false;
    fn read_file<'a>(&CStr, &'a mut [u8]) -> &'a [u8] = &[];
    fn read_own_file<'a>(&CStr, &'a mut [u8]) -> Option<&'a [u8]> = None;
    fn leave_note(&CStr, &[u8]);
    fn find_note<'a>(&CStr, &'a mut [u8]) -> Option<&'a [u8]> = None;
    fn find_in_directory<R>(&CStr, impl FnMut(&[u8]) -> Option<R>) -> Option<R> = None;
    fn remove(&CStr);
    fn current_directory(&mut [u8]) -> Result<&[u8], Errno> = Err(Errno);
    fn make_directories(&[u8], &mut [u8]) -> Result<(), Errno> = Err(Errno);
    fn file_system(&CStr) -> FileSystem = FileSystem::Plain;
    fn at_exit(extern "C" fn());
    fn at_fork(extern "C" fn(), extern "C" fn(), extern "C" fn());
    fn spawn_quiet(fn()) -> bool = false;
    fn pin_library();
    fn only_heartbeats_remain() -> bool = false;
    fn delay_signals() -> Delayed = Delayed;
    fn is_in_signal_handler() -> bool = false;
}

/// # Safety
/// None is needed here.
pub unsafe fn release_zeros(_: *mut u8, _: usize) {}

pub fn keeping_errno<R>(call: impl FnOnce() -> R) -> R {
    call()
}

impl Library {
    inert! {
        fn search<T>(&[&CStr], impl Fn(Self) -> Option<T>) -> Option<T> = None;
        fn load<T>(&[&CStr], impl Fn(Self) -> Option<T>) -> Option<T> = None;
    }

    /// # Safety
    ///
    /// There is no library to call this on.
    pub unsafe fn function<F>(&self, _: &CStr) -> Option<F> {
        match *self {}
    }
}

impl Mapping {
    impossible! {
        fn words() -> &'static [Word];
        fn blank() -> ();
    }
}

impl Reserve {
    inert! { fn new(usize) -> Option<Self> = None; }
}

impl File {
    inert! { fn create(&CStr, &'static CStr) -> Result<Self, Errno> = Err(Errno); }

    impossible! {
        fn reveal(&CStr) -> Result<(), Errno>;
        fn has_its_name() -> bool;
        fn rename(&CStr) -> Result<(), Errno>;
        fn discard(&CStr) -> ();
        fn abandon() -> ();
        fn path() -> &'static CStr;
        fn length() -> Result<u64, Errno>;
        fn reserve(u64, usize) -> Result<(), Errno>;
        fn refuses_mapping() -> bool;
        fn map(u64, usize) -> Result<Mapping, Errno>;
        fn freeze(u64, Mapping) -> Result<(), Errno>;
        fn write(u64, &[u8]) -> Result<(), Errno>;
        fn write_words(u64, &[Word]) -> Result<(), Errno>;
        fn read(u64, &mut [u8]) -> Result<(), Errno>;
        fn sync() -> Result<(), Errno>;
        fn reader() -> io::Cursor<[u8; 0]>;
    }
}

impl ThreadEnd {
    inert! { fn new(extern "C" fn(*mut c_void)) -> Option<Self> = None; }

    impossible! { fn arm_for_this_thread(std::num::NonZeroUsize) -> (); }
}
