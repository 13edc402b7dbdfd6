//! DrHook's interface.
//!
//! The first call reads the `DR_HOOK*` variables. If DrHook is on, each thread then keeps a stack of its open calls
//! beside the recorder's, so that pairs are checked and crashes are explained whatever the recorder leaves out.

#[allow(unsafe_code)]
mod calls;
#[allow(unsafe_code)]
pub mod entry;
#[allow(unsafe_code)]
pub mod fiat;
mod listing;
mod options;
mod profile;
mod regions;
#[allow(unsafe_code)]
mod signals;
mod supplied;
mod threads;
#[allow(unsafe_code)]
mod traps;
#[allow(unsafe_code)]
mod usage;

pub(crate) use calls::{Call, print_stack};
pub(crate) use supplied::keep_host_linked;
