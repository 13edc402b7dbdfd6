//! Stands in for the MPI wrappers, so that ranks can be recorded without MPI. The benchmark of merging uses it too.
//!
//! A program that has it must export `probe_mpi_attach_1`, and run with `LD_PRELOAD` set, if only to nothing.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use probe_format::layout::mpi::Exchange;

/// As in `probe-cli/mpi/recorder.h`.
#[repr(C)]
pub struct Recorder {
    region: extern "C" fn(*const c_char) -> *const c_void,
    enter: extern "C" fn(*const c_void, &[Exchange; 8], usize) -> u64,
    note: extern "C" fn(&Exchange),
    leave: extern "C" fn(u64, u64, u64),
    pub begin: extern "C" fn(u32, u32, bool),
    pub end: extern "C" fn(),
}

static RECORDER: OnceLock<&Recorder> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn probe_mpi_attach_1(recorder: &'static Recorder) {
    RECORDER.get_or_init(|| recorder);
}

pub fn recorder() -> &'static Recorder {
    RECORDER.get().expect("the runtime has attached itself")
}

/// An MPI function.
pub struct Function(*const c_void);

impl Function {
    pub fn new(name: &'static CStr) -> Self {
        Self((recorder().region)(name.as_ptr()))
    }

    /// A call in the world that lasts as long as `wait` does.
    pub fn call(&self, exchange: Exchange, wait: impl FnOnce()) {
        let exchange = Exchange { communicator: Exchange::WORLD, ..exchange };
        let token = (recorder().enter)(self.0, &[exchange; 8], usize::from(exchange.kind != 0));
        wait();
        if exchange.kind != 0 {
            (recorder().note)(&exchange);
        }
        let border = if exchange.kind == Exchange::COLLECTIVE { 1000 + exchange.number } else { 0 };
        (recorder().leave)(token, exchange.bytes, border);
    }
}

pub fn message(kind: u16, peer: u32, bytes: u64) -> Exchange {
    Exchange { kind, peer: peer.cast_signed(), tag: 7, bytes, ..Exchange::default() }
}

pub fn collective(number: u64) -> Exchange {
    Exchange { kind: Exchange::COLLECTIVE, peer: -1, number, bytes: 8, ..Exchange::default() }
}
